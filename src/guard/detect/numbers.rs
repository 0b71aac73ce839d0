//! Finds where a card, an IBAN or a social security number could be. They have no prefix to search
//! for.

use std::ops::Range;

use crate::guard::prefilter::{runs, suspect_ranges};

/// A social security number is the shortest of the three, with nine digits and two hyphens.
const MIN_DIGITS: usize = 9;
const MIN_BYTES: usize = MIN_DIGITS + 2;

/// The ranges that could hold such a number, in order. Most text has too few digits to hold one,
/// and in the rest the digits are mostly short dates and versions.
pub fn possible_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for suspect in suspect_ranges(text, 0, block_has_enough_digits) {
        let bytes = text[suspect.clone()].as_bytes();
        for run in runs::<8>(bytes, MIN_BYTES, can_be_in_number) {
            let digits = bytes[run.clone()]
                .iter()
                .filter(|byte| byte.is_ascii_digit());
            if digits.count() >= MIN_DIGITS {
                ranges.push(suspect.start + run.start..suspect.start + run.end);
            }
        }
    }
    ranges
}

/// The sum is narrow, so that it compiles to vector instructions. A block is too short to overflow
/// it.
fn block_has_enough_digits(block: &str) -> bool {
    let digits: u16 = block
        .bytes()
        .map(|byte| u16::from(byte.is_ascii_digit()))
        .sum();
    usize::from(digits) >= MIN_DIGITS
}

/// This has no branch, so that it compiles to vector instructions.
fn can_be_in_number(byte: u8) -> bool {
    byte.is_ascii_digit() | byte.is_ascii_uppercase() | (byte == b' ') | (byte == b'-')
}
