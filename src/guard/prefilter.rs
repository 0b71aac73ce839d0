//! Finds the few parts of a text that need a slower search.

use std::iter;
use std::ops::Range;

const BLOCK_BYTES: usize = 256;
/// Blocks overlap by more than the length of anything that makes one suspect, so that no such
/// thing is split between two.
const OVERLAP_BYTES: usize = 48;

/// The blocks of `text` that are suspect, with `margin` bytes on each side. The ranges are in order
/// and apart from each other.
pub fn suspect_ranges(
    text: &str,
    margin: usize,
    is_suspect: impl Fn(&str) -> bool,
) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for start in (0..text.len()).step_by(BLOCK_BYTES) {
        let end = start + BLOCK_BYTES + OVERLAP_BYTES;
        if !is_suspect(&text[to_whole_characters(text, start..end)]) {
            continue;
        }

        let range = to_whole_characters(text, start.saturating_sub(margin)..end + margin);
        match ranges.last_mut() {
            Some(last) if last.end >= range.start => last.end = range.end,
            _ => ranges.push(range),
        }
    }
    ranges
}

/// Widens a range to character boundaries, and ends it at the end of the text at the latest.
fn to_whole_characters(text: &str, range: Range<usize>) -> Range<usize> {
    text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end)
}

/// The whole runs of `min_length` or more bytes of an alphabet. It tests `PROBE` bytes at a time,
/// just often enough to land inside each such run.
pub fn runs<const PROBE: usize>(
    text: &[u8],
    min_length: usize,
    in_alphabet: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let mut position = 0;
    iter::from_fn(move || {
        loop {
            let probe: &[u8; PROBE] = text.get(position..)?.first_chunk()?;
            // The fold has no early exit, so that it compiles to vector instructions.
            let is_inside_run = probe
                .iter()
                .fold(true, |all, byte| all & in_alphabet(*byte));
            if !is_inside_run {
                position += min_length - PROBE + 1;
                continue;
            }

            let run = run_around(text, position, &in_alphabet);
            position = run.end;
            if run.len() >= min_length {
                return Some(run);
            }
        }
    })
}

fn run_around(text: &[u8], position: usize, in_alphabet: impl Fn(u8) -> bool) -> Range<usize> {
    let (before, after) = text.split_at(position);
    let bytes_before = before
        .iter()
        .rev()
        .take_while(|byte| in_alphabet(**byte))
        .count();
    let bytes_after = after.iter().take_while(|byte| in_alphabet(**byte)).count();
    position - bytes_before..position + bytes_after
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probing_finds_the_runs_that_reading_every_byte_does() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2_000 {
            let words: Vec<String> = (0..random.usize(..6))
                .map(|_| "a".repeat(random.usize(..16)))
                .collect();
            let text = words.join(" ");
            let long_words: Vec<&String> = words.iter().filter(|word| word.len() >= 11).collect();

            let found: Vec<&str> = runs::<8>(text.as_bytes(), 11, |byte| byte == b'a')
                .map(|run| &text[run])
                .collect();

            assert_eq!(found, long_words, "{text}");
        }
    }
}
