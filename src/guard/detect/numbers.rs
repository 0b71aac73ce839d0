//! Finds where a card, an IBAN or a social security number could be. They have no prefix to search for.

use std::ops::Range;

use crate::guard::stretches::{runs, stretches};

/// A social security number is the shortest, with its two hyphens.
const FEWEST_DIGITS: usize = 9;
const SHORTEST: usize = FEWEST_DIGITS + 2;

/// Most text has too few digits to hold one, and in the rest they are mostly short dates and versions.
pub fn places(text: &str) -> Vec<Range<usize>> {
    let is_in_number = |byte: u8| {
        byte.is_ascii_digit() | byte.is_ascii_uppercase() | (byte == b' ') | (byte == b'-')
    };
    let mut places = Vec::new();
    for stretch in stretches(text, 0, |block| {
        usize::from(digits_in_block(block)) >= FEWEST_DIGITS
    }) {
        let found = runs::<8>(text[stretch.clone()].as_bytes(), SHORTEST, is_in_number)
            .map(|run| stretch.start + run.start..stretch.start + run.end);
        places.extend(found.filter(|run| {
            text[run.clone()].bytes().filter(u8::is_ascii_digit).count() >= FEWEST_DIGITS
        }));
    }
    places
}

/// A narrow sum, so that this compiles to vector instructions.
fn digits_in_block(block: &str) -> u16 {
    block
        .bytes()
        .map(|byte| u16::from(byte.is_ascii_digit()))
        .sum()
}
