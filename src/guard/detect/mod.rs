//! Finds the secrets in a text.

mod cards;
mod numbers;

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

pub use cards::Cards;

use super::sensitive::{Candidate, SHAPES};
use crate::proto::SensitiveKind;

/// Looks for some kinds of secret. The same text always gives the same result.
#[derive(Clone, Debug)]
pub struct Detector {
    kinds: Vec<SensitiveKind>,
    cards: Cards,
}

impl Detector {
    pub fn new(kinds: &[SensitiveKind], cards: Cards) -> Self {
        Self {
            kinds: kinds.to_vec(),
            cards,
        }
    }

    pub fn is_off(&self) -> bool {
        self.kinds.is_empty()
    }

    /// The places of the secrets, in no order. They can overlap.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, SensitiveKind)> {
        let mut found = Vec::new();
        if self.is_off() {
            return found;
        }
        let numeric = numbers::places(text);
        let whole = 0..text.len();
        for (index, shape) in SHAPES.iter().enumerate() {
            if !self.kinds.contains(&shape.kind) {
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
                self.cards.retain(text, &mut spans);
            }
            found.extend(spans.into_iter().map(|span| (span, shape.kind)));
        }
        found
    }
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
