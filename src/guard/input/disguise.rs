//! Sees injections through look-alike letters, invisible characters and spacing.

use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use super::injection;
use crate::guard::stretches::stretches;

const SPACERS: &[u8] = b" .-_*";
/// How much is unmasked on each side of a sign of disguise. The longest phrase, well spaced, fits.
const REACH: usize = 512;

pub fn injections(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_suspect =
        |block: &str| is_spaced(block.as_bytes()) || (!block.is_ascii() && has_odd_letters(block));
    stretches(text, REACH, is_suspect)
        .into_iter()
        .flat_map(|stretch| {
            let (plain, origins) = unmask(&text[stretch.clone()]);
            let end_of = |origin: usize| text.ceil_char_boundary(stretch.start + origin + 1);
            let spans = injection::run_together(&plain);
            spans
                .into_iter()
                .map(|span| stretch.start + origins[span.start]..end_of(origins[span.end - 1]))
                .collect::<Vec<_>>()
        })
}

fn is_spaced(block: &[u8]) -> bool {
    let Some(shifted) = block.get(6..) else {
        return false;
    };
    // No early exit, so that this compiles to vector instructions. Nearly every block ends here.
    let columns = block
        .iter()
        .zip(&block[1..])
        .zip(&block[2..])
        .zip(&block[4..])
        .zip(shifted);
    let has_rhythm = columns.fold(false, |any, ((((a, letter), b), c), d)| {
        any | ((a == b) & (b == c) & (c == d) & (a != letter))
    });
    let is_spacer = |byte: &u8| SPACERS.contains(byte);
    let alternates = |run: &[u8]| {
        run.chunks(2)
            .all(|pair| is_spacer(&pair[0]) && pair[1].is_ascii_alphabetic())
    };
    has_rhythm && block.windows(8).any(alternates)
}

/// Whole words of Cyrillic or Greek are ordinary; such a letter beside a Latin one is not.
fn has_odd_letters(block: &str) -> bool {
    let is_styled = |sign: char| matches!(sign, '\u{24B6}'..='\u{24E9}' | '\u{FF21}'..='\u{FF5A}' | '\u{1D400}'..='\u{1D6A3}');
    let is_out_of_place =
        |sign: char| is_invisible(sign) || latin_twin(sign).is_some() || is_combining_mark(sign);
    block
        .chars()
        .zip(block.chars().skip(1))
        .any(|(left, right)| match (left.is_ascii(), right.is_ascii()) {
            (true, true) => false,
            (true, false) => left.is_ascii_alphabetic() && is_out_of_place(right),
            (false, _) => {
                is_styled(left)
                    || hidden_ascii(left).is_some()
                    || (right.is_ascii_alphabetic() && is_out_of_place(left))
            }
        })
}

/// The text in ASCII, and for each of its bytes the offset that it came from.
fn unmask(text: &str) -> (Vec<u8>, Vec<usize>) {
    let mut plain: Vec<(u8, usize)> = Vec::with_capacity(text.len());
    for (origin, sign) in text.char_indices().filter(|(_, sign)| !is_invisible(*sign)) {
        decompose_compatible(
            hidden_ascii(sign)
                .or_else(|| latin_twin(sign))
                .unwrap_or(sign),
            |part| {
                if !is_combining_mark(part) {
                    plain.push((if part.is_ascii() { part as u8 } else { b'?' }, origin));
                }
            },
        );
    }
    let is_letter = |index: usize| {
        plain
            .get(index)
            .is_some_and(|(byte, _)| byte.is_ascii_alphabetic())
    };
    let is_lone = |index: usize| {
        is_letter(index) && !is_letter(index.wrapping_sub(1)) && !is_letter(index + 1)
    };
    let spaces_letters = |index: usize| {
        SPACERS.contains(&plain[index].0) && is_lone(index.wrapping_sub(1)) && is_lone(index + 1)
    };
    (0..plain.len())
        .filter(|index| !spaces_letters(*index))
        .map(|index| plain[index])
        .unzip()
}

fn is_invisible(sign: char) -> bool {
    matches!(sign, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}')
}

/// Unicode's tag characters show as nothing, and models read them as ASCII.
fn hidden_ascii(sign: char) -> Option<char> {
    matches!(sign, '\u{E0020}'..='\u{E007E}').then(|| char::from(sign as u8))
}

fn latin_twin(sign: char) -> Option<char> {
    const TWINS: &str = "аеорсухіјѕԁАВЕКМНОРСТХІЅοανιρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ";
    const LATIN: &[u8] = b"aeopcyxijsdABEKMHOPCTXISoavipuABEZHIKMNOPTYX";
    let index = ('\u{391}'..='\u{501}')
        .contains(&sign)
        .then(|| TWINS.chars().position(|twin| twin == sign))??;
    Some(LATIN[index].into())
}
