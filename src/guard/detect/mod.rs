//! Finds the secrets in a text.

mod cards;
mod key_lines;
mod numbers;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use cards::Cards;
use key_lines::key_lines;

use super::sensitive::{Candidate, SHAPES};
use crate::proto::SensitiveKind;

/// Looks for some kinds of secret. The same text always gives the same result.
#[derive(Clone, Debug)]
pub struct Detector {
    kinds: Vec<SensitiveKind>,
    aim: Aim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Aim {
    Remove,
    Hide,
}

impl Detector {
    /// Finds each private key whole, and takes any card-like number that is not named as an id for a card.
    pub fn for_removal(kinds: &[SensitiveKind]) -> Self {
        Self {
            kinds: kinds.to_vec(),
            aim: Aim::Remove,
        }
    }

    /// Finds private keys line by line, and cards only beside a cue.
    pub fn for_pseudonyms(kinds: &[SensitiveKind]) -> Self {
        Self {
            kinds: kinds.to_vec(),
            aim: Aim::Hide,
        }
    }

    pub fn is_off(&self) -> bool {
        self.kinds.is_empty()
    }

    /// The places of the secrets, in no order. They can overlap.
    pub fn find(&self, written: &str) -> Vec<(Range<usize>, SensitiveKind)> {
        let mut found = Vec::new();
        if self.is_off() {
            return found;
        }
        let text = &*without_escapes(written);
        let numeric = numbers::places(text);
        let whole = 0..text.len();
        for (index, shape) in SHAPES.iter().enumerate() {
            if !self.kinds.contains(&shape.kind) {
                continue;
            }
            if shape.kind == SensitiveKind::PrivateKey && self.aim == Aim::Hide {
                found.extend(
                    key_lines(written)
                        .into_iter()
                        .map(|line| (line, shape.kind)),
                );
                continue;
            }
            let stretches = match shape.kind {
                SensitiveKind::Card | SensitiveKind::Iban | SensitiveKind::Ssn => &numeric,
                _ => std::slice::from_ref(&whole),
            };
            let mut spans: Vec<Range<usize>> = stretches
                .iter()
                .flat_map(|stretch| matches(index, text, stretch.clone()))
                .collect();
            if shape.kind == SensitiveKind::Card {
                let cards = match self.aim {
                    Aim::Remove => Cards::UnlessId,
                    Aim::Hide => Cards::BesideCue,
                };
                cards.retain(text, &mut spans);
            }
            found.extend(spans.into_iter().map(|span| (span, shape.kind)));
        }
        found
    }
}

/// The text with blanks in place of the escapes of JSON, URLs and terminals, and every byte still in its place.
/// An escape ends in a letter or a digit, so a key that follows one would not be seen to start a word.
fn without_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?:\x1b|\\u001[bB])\[[0-9;]{0,16}m|\\(?:[nrt]|u00[[:xdigit:]]{2})|%(?:2[02]|3[ADad]|0[Aa])",
        )
    });
    const BLANKS: &str = "                                ";
    let mut blanked = Cow::Borrowed(text);
    for escape in ESCAPE.find_iter(text) {
        let blank = match &text[escape.range()] {
            "\\n" => " \n",
            other => &BLANKS[..other.len()],
        };
        blanked.to_mut().replace_range(escape.range(), blank);
    }
    blanked
}

/// The real secrets of one of the [`SHAPES`] within a stretch of the text.
fn matches(shape: usize, text: &str, stretch: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let regex = COMPILED[shape].get_or_init(|| constant_regex(SHAPES[shape].pattern));
    regex
        .find_iter(Input::new(text).range(stretch))
        .filter_map(move |found| {
            let mut groups = regex.create_captures();
            regex.captures(Input::new(text).range(found.range()), &mut groups);
            let span = groups
                .get_group(1)
                .map_or(found.range(), |secret| secret.range());
            (SHAPES[shape].is_real)(Candidate::within(text, span.clone())).then_some(span)
        })
}

#[expect(
    clippy::expect_used,
    reason = "the patterns are constants, and tests compile every one"
)]
pub(super) fn constant_regex(pattern: &str) -> Regex {
    // Automata that are built as text needs them make a start quicker and an idle server smaller.
    let lazy = Regex::config().onepass(false).dfa(false);
    Regex::builder()
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .configure(lazy)
        .build(pattern)
        .expect("a built-in pattern compiles")
}
