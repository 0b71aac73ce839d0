//! Compiles a profile's deny and mask rules to one automaton.

use std::slice;

use regex_automata::PatternID;
use regex_automata::nfa::thompson::NFA;
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::Hir;

use super::nfa;
use crate::guard::sensitive::{Candidate, SHAPES};
use crate::limits::{MAX_EXPRESSION_BYTES, MAX_PATTERNS};
use crate::proto::SensitiveKind;

/// The size of one pattern's automaton. The work for each byte of output grows with it.
const MAX_AUTOMATON_BYTES: usize = 1024 * 1024;

/// A profile's rules on what may leave in a model's output. No rule matches empty text, and the
/// work for each byte of output is bounded. Streams share it, and each runs its own matcher.
#[derive(Debug)]
pub struct Egress {
    pub(super) nfa: NFA,
    /// The rules, indexed by the id of their pattern in `nfa`.
    pub(super) rules: Vec<EgressRule>,
    /// For each byte, the rules whose matches can begin with it.
    pub(super) starts_by_byte: Vec<Vec<RuleStart>>,
}

#[derive(Debug)]
pub(super) struct EgressRule {
    pub action: Action,
    /// A match counts only if it passes this check.
    pub is_real: fn(Candidate<'_>) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Deny,
    Mask,
}

/// The state in which a rule's matches begin.
#[derive(Clone, Copy, Debug)]
pub(super) struct RuleStart {
    pub rule: PatternID,
    pub state: StateID,
}

/// Why an entry of one of the policy's lists cannot be enforced.
#[derive(Debug, PartialEq, Eq)]
pub struct PatternError {
    /// The list's name in the policy.
    pub field: &'static str,
    pub index: usize,
    pub message: String,
}

impl Egress {
    /// Compiles the four lists of a policy, or reports every entry that cannot be enforced.
    pub fn compile(
        deny: &[String],
        mask: &[String],
        deny_kinds: &[SensitiveKind],
        mask_kinds: &[SensitiveKind],
    ) -> Result<Self, Vec<PatternError>> {
        let mut builder = Builder::default();
        builder.add_patterns("deny", Action::Deny, deny, MAX_PATTERNS);
        builder.add_patterns(
            "mask",
            Action::Mask,
            mask,
            MAX_PATTERNS.saturating_sub(deny.len()),
        );
        builder.add_kinds("deny_kinds", Action::Deny, deny_kinds);
        builder.add_kinds("mask_kinds", Action::Mask, mask_kinds);
        builder.build()
    }
}

/// Collects the rules, each with the pattern of the same index, and the errors.
#[derive(Default)]
struct Builder {
    rules: Vec<EgressRule>,
    patterns: Vec<Hir>,
    errors: Vec<PatternError>,
}

impl Builder {
    fn add_patterns(
        &mut self,
        field: &'static str,
        action: Action,
        sources: &[String],
        max_count: usize,
    ) {
        for (index, source) in sources.iter().enumerate() {
            if index == max_count {
                self.add_error(
                    field,
                    index,
                    format!("a profile may have {MAX_PATTERNS} patterns"),
                );
                return;
            }
            let is_real = |_: Candidate<'_>| true;
            self.add_rule(field, index, source, EgressRule { action, is_real });
        }
    }

    fn add_kinds(&mut self, field: &'static str, action: Action, kinds: &[SensitiveKind]) {
        for (index, kind) in kinds.iter().enumerate() {
            for shape in SHAPES.iter().filter(|shape| shape.kind == *kind) {
                let without_unicode = format!("(?-u){}", shape.pattern);
                let is_real = shape.is_real;
                self.add_rule(
                    field,
                    index,
                    &without_unicode,
                    EgressRule { action, is_real },
                );
            }
        }
    }

    fn add_rule(&mut self, field: &'static str, index: usize, source: &str, rule: EgressRule) {
        match parse(source) {
            Ok(pattern) => {
                self.patterns.push(pattern);
                self.rules.push(rule);
            }
            Err(message) => self.add_error(field, index, message),
        }
    }

    fn add_error(&mut self, field: &'static str, index: usize, message: String) {
        self.errors.push(PatternError {
            field,
            index,
            message,
        });
    }

    fn build(mut self) -> Result<Egress, Vec<PatternError>> {
        if !self.errors.is_empty() {
            return Err(self.errors);
        }

        match nfa::build(&self.patterns, None) {
            Ok(nfa) => Ok(Egress {
                starts_by_byte: starts_by_byte(&nfa),
                nfa,
                rules: self.rules,
            }),
            Err(message) => {
                // No one entry is to blame, so the error is put on the first.
                self.add_error("deny", 0, message);
                Err(self.errors)
            }
        }
    }
}

/// Parses one pattern, and checks that it can be enforced.
fn parse(source: &str) -> Result<Hir, String> {
    if source.len() > MAX_EXPRESSION_BYTES {
        return Err(format!(
            "is longer than the limit of {MAX_EXPRESSION_BYTES} bytes"
        ));
    }

    let pattern = regex_syntax::parse(source).map_err(|error| match error {
        regex_syntax::Error::Parse(error) => format!("is not a valid pattern: {}", error.kind()),
        other => format!("is not a valid pattern: {other}"),
    })?;
    if pattern.properties().minimum_len() == Some(0) {
        return Err("matches empty text, and so every answer".to_owned());
    }
    if nfa::build(slice::from_ref(&pattern), Some(MAX_AUTOMATON_BYTES)).is_err() {
        return Err("is too large once its repeats are expanded".to_owned());
    }
    Ok(pattern)
}

fn starts_by_byte(nfa: &NFA) -> Vec<Vec<RuleStart>> {
    let mut starts = vec![Vec::new(); usize::from(u8::MAX) + 1];
    for rule in nfa.patterns() {
        let Some(state) = nfa.start_pattern(rule) else {
            continue;
        };
        for byte in nfa::first_bytes(nfa, state) {
            starts[usize::from(byte)].push(RuleStart { rule, state });
        }
    }
    starts
}
