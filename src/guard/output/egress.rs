//! A profile's deny and mask rules, compiled to one automaton.

use regex_automata::PatternID;
use regex_automata::nfa::thompson::{self, NFA, State, WhichCaptures};
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::Hir;

use crate::guard::sensitive::{Candidate, SHAPES};
use crate::limits::{EXPRESSION_BYTES, PATTERNS};
use crate::proto::SensitiveKind;

/// For one pattern. The work for each byte of output grows with it.
const AUTOMATON_BYTES: usize = 1024 * 1024;

#[derive(Debug)]
pub struct Egress {
    pub(super) nfa: NFA,
    pub(super) rules: Vec<Rule>,
    /// For each byte, the rules whose matches can begin with it.
    pub(super) openers: Vec<Vec<(PatternID, StateID)>>,
}

#[derive(Debug)]
pub(super) struct Rule {
    pub denies: bool,
    pub is_real: fn(Candidate<'_>) -> bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct PatternError {
    pub field: &'static str,
    pub index: usize,
    pub message: String,
}

impl Egress {
    pub fn compile(
        deny: &[String],
        mask: &[String],
        deny_kinds: &[SensitiveKind],
        mask_kinds: &[SensitiveKind],
    ) -> Result<Self, Vec<PatternError>> {
        let (mut rules, mut patterns, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        let mut add = |field: &'static str, index: usize, pattern: Result<Hir, String>, is_real| {
            match pattern {
                Ok(pattern) => {
                    patterns.push(pattern);
                    rules.push(Rule {
                        denies: field.starts_with("deny"),
                        is_real,
                    });
                }
                Err(message) => errors.push(PatternError {
                    field,
                    index,
                    message,
                }),
            }
        };
        for (field, sources, room) in [
            ("deny", deny, PATTERNS),
            ("mask", mask, PATTERNS.saturating_sub(deny.len())),
        ] {
            for (index, source) in sources.iter().enumerate().take(room + 1) {
                let too_many = || Err(format!("a profile may have {PATTERNS} patterns"));
                add(
                    field,
                    index,
                    if index < room {
                        parse(source)
                    } else {
                        too_many()
                    },
                    |_| true,
                );
            }
        }
        for (field, kinds) in [("deny_kinds", deny_kinds), ("mask_kinds", mask_kinds)] {
            for (index, kind) in kinds.iter().enumerate() {
                for shape in SHAPES.iter().filter(|shape| shape.kind == *kind) {
                    add(
                        field,
                        index,
                        parse(&format!("(?-u){}", shape.pattern)),
                        shape.is_real,
                    );
                }
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let nfa = build(&patterns, None).map_err(|message| {
            vec![PatternError {
                field: "deny",
                index: 0,
                message,
            }]
        })?;
        Ok(Self {
            openers: openers(&nfa),
            nfa,
            rules,
        })
    }
}

fn parse(source: &str) -> Result<Hir, String> {
    if source.len() > EXPRESSION_BYTES {
        return Err(format!(
            "is longer than the limit of {EXPRESSION_BYTES} bytes"
        ));
    }
    let pattern = regex_syntax::parse(source).map_err(|error| match error {
        regex_syntax::Error::Parse(error) => format!("is not a valid pattern: {}", error.kind()),
        other => format!("is not a valid pattern: {other}"),
    })?;
    if pattern.properties().minimum_len() == Some(0) {
        return Err("matches empty text, and so every answer".to_owned());
    }
    build(std::slice::from_ref(&pattern), Some(AUTOMATON_BYTES))
        .map_err(|_| "is too large once its repeats are expanded")?;
    Ok(pattern)
}

fn build(patterns: &[Hir], size_limit: Option<usize>) -> Result<NFA, String> {
    let config = NFA::config()
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(size_limit);
    thompson::Compiler::new()
        .configure(config)
        .build_many_from_hir(patterns)
        .map_err(|error| error.to_string())
}

fn openers(nfa: &NFA) -> Vec<Vec<(PatternID, StateID)>> {
    let mut openers = vec![Vec::new(); 256];
    for (rule, start) in nfa
        .patterns()
        .filter_map(|rule| Some((rule, nfa.start_pattern(rule)?)))
    {
        let (mut reached, mut next) = (std::collections::BTreeSet::new(), vec![start]);
        while let Some(state) = next.pop() {
            if reached.insert(state) {
                push_successors(nfa.state(state), &mut next);
            }
        }
        for byte in (0..=u8::MAX).filter(|byte| {
            reached
                .iter()
                .any(|state| step(nfa.state(*state), *byte).is_some())
        }) {
            openers[usize::from(byte)].push((rule, start));
        }
    }
    openers
}

/// The states that `state` leads to without reading a byte, the preferred one last.
pub(super) fn push_successors(state: &State, stack: &mut Vec<StateID>) {
    match state {
        State::Look { next, .. } | State::Capture { next, .. } => stack.push(*next),
        State::Union { alternates } => stack.extend(alternates.iter().rev()),
        State::BinaryUnion { alt1, alt2 } => stack.extend([*alt2, *alt1]),
        _ => {}
    }
}

pub(super) fn step(state: &State, byte: u8) -> Option<StateID> {
    match state {
        State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
        State::Sparse(sparse) => sparse.matches_byte(byte),
        State::Dense(dense) => dense.matches_byte(byte),
        _ => None,
    }
}
