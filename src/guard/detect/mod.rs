//! Finds the secrets in a whole text.

mod cards;
mod key_lines;
mod numbers;

use std::borrow::Cow;
use std::ops::Range;
use std::slice;
use std::sync::{LazyLock, OnceLock};

use regex_automata::Input;
use regex_automata::meta::Regex;

use super::built_in_regex::built_in_regex;
use super::sensitive::{Candidate, SHAPES};
use crate::proto::SensitiveKind;
use cards::CardPolicy;
use key_lines::key_lines;

/// Looks for some kinds of secret. The same text always gives the same result.
#[derive(Clone, Debug)]
pub struct Detector {
    kinds: Vec<SensitiveKind>,
    private_keys: PrivateKeys,
    cards: CardPolicy,
}

/// How a private key is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum PrivateKeys {
    Whole,
    LineByLine,
}

/// A secret's place in a text, and its kind.
pub struct Detection {
    pub span: Range<usize>,
    pub kind: SensitiveKind,
}

impl Detector {
    /// A detector that finds each private key whole, and takes any card-like number for a card
    /// unless it is named as an id.
    pub fn for_removal(kinds: &[SensitiveKind]) -> Self {
        Self {
            kinds: kinds.to_vec(),
            private_keys: PrivateKeys::Whole,
            cards: CardPolicy::UnlessId,
        }
    }

    /// A detector that finds private keys line by line, and cards only beside a cue.
    pub fn for_pseudonyms(kinds: &[SensitiveKind]) -> Self {
        Self {
            kinds: kinds.to_vec(),
            private_keys: PrivateKeys::LineByLine,
            cards: CardPolicy::BesideCue,
        }
    }

    pub fn is_off(&self) -> bool {
        self.kinds.is_empty()
    }

    /// The secrets in `text`. They are not sorted, and they can overlap.
    pub fn find(&self, text: &str) -> Vec<Detection> {
        let mut detections = Vec::new();
        if self.is_off() {
            return detections;
        }

        let blanked = blank_escapes(text);
        let numeric_ranges = numbers::possible_ranges(&blanked);
        let whole_text = 0..text.len();
        for (shape_index, shape) in SHAPES.iter().enumerate() {
            let kind = shape.kind;
            if !self.kinds.contains(&kind) {
                continue;
            }

            let spans = match kind {
                SensitiveKind::PrivateKey if self.private_keys == PrivateKeys::LineByLine => {
                    key_lines(text)
                }
                SensitiveKind::Card => {
                    let numbers = find_shape(shape_index, &blanked, &numeric_ranges);
                    self.cards.select(&blanked, numbers)
                }
                SensitiveKind::Iban | SensitiveKind::Ssn => {
                    find_shape(shape_index, &blanked, &numeric_ranges)
                }
                _ => find_shape(shape_index, &blanked, slice::from_ref(&whole_text)),
            };
            detections.extend(spans.into_iter().map(|span| Detection { span, kind }));
        }
        detections
    }
}

/// The text with blanks in place of the escapes of terminals, JSON and URLs, and every byte still
/// in its place. An escape ends in a letter or a digit, so a key that follows one would not be seen
/// to start a word.
fn blank_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        built_in_regex(concat!(
            r"(?:\x1b|\\u001[bB])\[[0-9;]{0,16}m",
            r"|\\(?:[nrt]|u00[[:xdigit:]]{2})",
            r"|%(?:2[02]|3[ADad]|0[Aa])",
        ))
    });
    /// This is longer than any escape.
    const BLANKS: &str = "                                ";

    let mut blanked = Cow::Borrowed(text);
    for escape in ESCAPE.find_iter(text) {
        let blank = match &text[escape.range()] {
            // A line break stays one, since tables are read by line.
            "\\n" => " \n",
            other => &BLANKS[..other.len()],
        };
        blanked.to_mut().replace_range(escape.range(), blank);
    }
    blanked
}

/// The real secrets of one of the [`SHAPES`] within `ranges` of the text, in order.
fn find_shape(shape_index: usize, text: &str, ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let is_real = SHAPES[shape_index].is_real;
    let mut spans = Vec::new();
    for range in ranges {
        // A pattern is not compiled until there is a range to search with it.
        let regex = shape_regex(shape_index);
        for found in regex.find_iter(Input::new(text).range(range.clone())) {
            let span = secret_within(regex, text, found.range());
            if is_real(Candidate::within(text, span.clone())) {
                spans.push(span);
            }
        }
    }
    spans
}

fn shape_regex(shape_index: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    COMPILED[shape_index].get_or_init(|| built_in_regex(SHAPES[shape_index].pattern))
}

/// The part of a match that is the secret: the pattern's group if it has one, or else all of it.
fn secret_within(regex: &Regex, text: &str, matched: Range<usize>) -> Range<usize> {
    let mut captures = regex.create_captures();
    regex.captures(Input::new(text).range(matched.clone()), &mut captures);
    match captures.get_group(1) {
        Some(group) => group.range(),
        None => matched,
    }
}
