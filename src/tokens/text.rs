//! Counts the tokens of one text, a window at a time, and caches the count.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use quick_cache::sync::Cache;
use tiktoken_rs::o200k_base_singleton;

/// The tokenizer is slower than linear on a long unbroken run, and panics on a very long one.
const WINDOW_BYTES: usize = 8 * 1024;
const MAX_CACHED_TEXTS: usize = 100_000;

/// Counts through a cache, since hosts send the same history again with each turn. The cache holds
/// keyed hashes, and no text.
pub(super) fn count_cached(text: &str) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    static CACHE: LazyLock<Cache<u64, u64>> = LazyLock::new(|| Cache::new(MAX_CACHED_TEXTS));

    if text.is_empty() {
        return 0;
    }
    let key = HASHER.hash_one(text);
    if let Some(tokens) = CACHE.get(&key) {
        return tokens;
    }

    let tokens = count_in_windows(text, WINDOW_BYTES);
    CACHE.insert(key, tokens);
    tokens
}

fn count_in_windows(mut text: &str, window_bytes: usize) -> u64 {
    let mut tokens = 0;
    while !text.is_empty() {
        let (window, rest) = text.split_at(window_end(text, window_bytes));
        tokens += o200k_base_singleton().count_ordinary(window) as u64;
        text = rest;
    }
    tokens
}

/// The last place within `window_bytes` that no token spans, so that the sum of the windows' counts
/// is that of the whole text. Where there is no such place, the cut may add a token or two.
fn window_end(text: &str, window_bytes: usize) -> usize {
    if text.len() <= window_bytes {
        return text.len();
    }

    let window = &text[..text.floor_char_boundary(window_bytes)];
    let preceding = window.chars().rev().skip(1);
    for (before, (index, after)) in preceding.zip(window.char_indices().rev()) {
        if is_token_boundary(before, after) {
            return index;
        }
    }
    window.len()
}

/// Whether the encoding's pattern always ends a piece between these two characters, whatever
/// surrounds them.
fn is_token_boundary(before: char, after: char) -> bool {
    match (before, after) {
        (_, ' ') => !before.is_whitespace(),
        ('\n', _) => !after.is_whitespace() && after != '/',
        _ => before.is_ascii_alphanumeric() && after.is_ascii_punctuation() && after != '\'',
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const AWKWARD_TEXT: &str = "[ \n\r\t/'.,{stAB12é\u{301}\u{a0}東。]{0,24}";

    fn count_whole(text: &str) -> u64 {
        count_in_windows(text, usize::MAX)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn cutting_at_a_boundary_leaves_the_count_as_it_was(text in AWKWARD_TEXT) {
            let whole = count_whole(&text);
            for (before, (index, after)) in text.chars().zip(text.char_indices().skip(1)) {
                if is_token_boundary(before, after) {
                    let (head, tail) = text.split_at(index);
                    prop_assert_eq!(count_whole(head) + count_whole(tail), whole);
                }
            }
        }
    }
}
