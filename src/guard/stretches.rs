//! Finds the few parts of a text that deserve a slower look.

use std::ops::Range;

const BLOCK: usize = 256;
/// Blocks overlap by more than any sign is long, so that none is split between two.
const OVERLAP: usize = 48;

/// The suspect blocks with `reach` bytes on each side, in order and apart from each other.
pub fn stretches(text: &str, reach: usize, is_suspect: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for start in (0..text.len()).step_by(BLOCK) {
        let end = start + BLOCK + OVERLAP;
        if is_suspect(&text[text.floor_char_boundary(start)..text.ceil_char_boundary(end)]) {
            let (from, to) = (
                text.floor_char_boundary(start.saturating_sub(reach)),
                text.ceil_char_boundary(end + reach),
            );
            match stretches.last_mut() {
                Some(last) if last.end >= from => last.end = to,
                _ => stretches.push(from..to),
            }
        }
    }
    stretches
}

/// The whole runs of `shortest` or more bytes of an alphabet. It probes just often enough to land inside each.
pub fn runs<const PROBE: usize>(
    text: &[u8],
    shortest: usize,
    is_inside: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            // No early exit, so that this compiles to vector instructions.
            while !text
                .get(at..)?
                .first_chunk::<PROBE>()?
                .iter()
                .fold(true, |all, byte| all & is_inside(*byte))
            {
                at += shortest - PROBE + 1;
            }
            let start = at
                - text[..at]
                    .iter()
                    .rev()
                    .take_while(|byte| is_inside(**byte))
                    .count();
            at += text[at..]
                .iter()
                .take_while(|byte| is_inside(**byte))
                .count();
            if at - start >= shortest {
                return Some(start..at);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probing_finds_the_runs_that_reading_every_byte_does() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2_000 {
            let words: Vec<_> = (0..random.usize(..6))
                .map(|_| "a".repeat(random.usize(..16)))
                .collect();
            let text = words.join(" ");
            let found = runs::<8>(text.as_bytes(), 11, |byte| byte == b'a').map(|run| &text[run]);
            assert!(
                found.eq(words.iter().filter(|word| word.len() >= 11)),
                "{text}"
            );
        }
    }
}
