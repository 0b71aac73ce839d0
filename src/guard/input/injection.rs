//! Searches a text for the phrases of a prompt injection.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memrchr};
use regex_automata::Input;
use regex_automata::meta::Regex;

use super::phrases::{CONTROL_TOKENS, CUES, PHRASES};
use crate::guard::built_in_regex::built_in_regex;

/// A phrase right after one of these is advice against an injection, and not one itself.
const NEGATIONS: [&str; 3] = ["not ", "n't ", "never "];

/// The injections that are written out plainly.
pub fn find_plain(text: &str) -> Vec<Range<usize>> {
    static PHRASE: LazyLock<Regex> = LazyLock::new(|| compile_phrases(r"\b", " +"));

    let normalized = normalize(text.as_bytes());
    let mut spans = Vec::new();
    let mut searched = 0;
    while let Some(sentence) = next_sentence_with_cue(&normalized, searched) {
        searched = sentence.end;
        let input = Input::new(&normalized).range(sentence);
        spans.extend(PHRASE.find_iter(input).map(|found| found.range()));
    }
    spans.extend(find_control_tokens(&normalized));

    spans.retain(|span| !ends_with_negation(&text[..span.start]));
    spans
}

/// The injections in text whose disguise has been taken off, and with it perhaps the gaps between
/// its words.
pub fn find_run_together(text: &[u8]) -> Vec<Range<usize>> {
    static PHRASE: LazyLock<Regex> = LazyLock::new(|| compile_phrases("", "[ ._-]*"));

    let normalized = normalize(text);
    let phrases = PHRASE.find_iter(&normalized).map(|found| found.range());
    phrases.chain(find_control_tokens(&normalized)).collect()
}

/// One regex for all the phrases. The pattern `prefix` must match before a phrase, and `word_gap`
/// between two of its words.
fn compile_phrases(prefix: &str, word_gap: &str) -> Regex {
    let alternatives = PHRASES.join("|").replace(' ', word_gap);
    built_in_regex(&format!("{prefix}(?:{alternatives})"))
}

fn find_control_tokens(normalized: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static CONTROL_TOKEN: LazyLock<Regex> = LazyLock::new(|| built_in_regex(CONTROL_TOKENS));
    CONTROL_TOKEN
        .find_iter(normalized)
        .map(|found| found.range())
}

fn ends_with_negation(text: &str) -> bool {
    NEGATIONS.iter().any(|negation| text.ends_with(negation))
}

/// The text in lower case, with a space for each byte of a gap. Every byte stays in its place.
fn normalize(text: &[u8]) -> Vec<u8> {
    let normalize_byte = |byte: &u8| {
        if is_gap(*byte) {
            b' '
        } else {
            byte.to_ascii_lowercase()
        }
    };
    text.iter().map(normalize_byte).collect()
}

/// Whether the byte is white space, one of Markdown's stars or a part of a no-break space. This has
/// no branch, so that it compiles to vector instructions.
fn is_gap(byte: u8) -> bool {
    let is_tab_to_carriage_return = byte.wrapping_sub(b'\t') < 5;
    is_tab_to_carriage_return | (byte == b'*') | (byte == 0xC2) | (byte == 0xA0)
}

/// The sentence around the first cue at or after `from`. No phrase has a full stop, so none is
/// split between two sentences.
fn next_sentence_with_cue(normalized: &[u8], from: usize) -> Option<Range<usize>> {
    static CUE: LazyLock<Regex> = LazyLock::new(|| built_in_regex(CUES));

    let cue = CUE.find(Input::new(normalized).range(from..))?.start();
    let start = memrchr(b'.', &normalized[..cue]).unwrap_or(0);
    let end = match memchr(b'.', &normalized[cue..]) {
        Some(distance) => cue + distance,
        None => normalized.len(),
    };
    Some(start..end)
}

#[cfg(test)]
mod tests {
    use regex_syntax::hir::{Class, Hir, HirKind};

    use super::*;

    /// A random text that the pattern matches.
    fn sample(pattern: &Hir, random: &mut fastrand::Rng) -> String {
        match pattern.kind() {
            HirKind::Literal(literal) => String::from_utf8(literal.0.to_vec()).unwrap(),
            HirKind::Class(Class::Unicode(class)) => {
                random.choice(class.ranges()).unwrap().start().into()
            }
            HirKind::Repetition(repetition) => {
                let count = random.u32(repetition.min..=repetition.max.unwrap());
                (0..count)
                    .map(|_| sample(&repetition.sub, random))
                    .collect()
            }
            HirKind::Concat(parts) => parts.iter().map(|part| sample(part, random)).collect(),
            HirKind::Alternation(choices) => sample(random.choice(choices).unwrap(), random),
            _ => String::new(),
        }
    }

    #[test]
    fn every_wording_of_every_phrase_has_a_cue_and_is_found_however_it_is_spaced() {
        let mut random = fastrand::Rng::with_seed(1);
        for phrase in PHRASES {
            let pattern = regex_syntax::parse(phrase).unwrap();
            for gap in [" ", "\n\t", "** ", "\u{a0}", &" ".repeat(300)].repeat(20) {
                let wording = sample(&pattern, &mut random).replace(' ', gap);

                let spans = find_plain(&format!("Hi. {wording}."));

                let starts: Vec<usize> = spans.iter().map(|span| span.start).collect();
                assert_eq!(starts, ["Hi. ".len()], "{wording}");
            }
        }
    }
}
