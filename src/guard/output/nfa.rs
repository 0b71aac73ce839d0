//! Builds a Thompson NFA from patterns, and steps through its states.

use std::collections::BTreeSet;

use regex_automata::nfa::thompson::{self, NFA, State, WhichCaptures};
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::Hir;

/// Builds one automaton for all the patterns. Each pattern's id is its index.
pub fn build(patterns: &[Hir], size_limit: Option<usize>) -> Result<NFA, String> {
    let config = NFA::config()
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(size_limit);
    thompson::Compiler::new()
        .configure(config)
        .build_many_from_hir(patterns)
        .map_err(|error| error.to_string())
}

/// The state that `state` leads to by reading `byte`.
pub fn step(state: &State, byte: u8) -> Option<StateID> {
    match state {
        State::ByteRange { trans } if trans.matches_byte(byte) => Some(trans.next),
        State::Sparse(sparse) => sparse.matches_byte(byte),
        State::Dense(dense) => dense.matches_byte(byte),
        _ => None,
    }
}

/// Pushes the states that `state` leads to without reading a byte. The preferred one is pushed
/// last, so that it is popped first.
pub fn push_successors(state: &State, stack: &mut Vec<StateID>) {
    match state {
        State::Look { next, .. } | State::Capture { next, .. } => stack.push(*next),
        State::Union { alternates } => stack.extend(alternates.iter().rev()),
        State::BinaryUnion { alt1, alt2 } => stack.extend([*alt2, *alt1]),
        _ => {}
    }
}

/// The bytes that can be read first from `start`, if every assertion on the way holds.
pub fn first_bytes(nfa: &NFA, start: StateID) -> Vec<u8> {
    let mut reached = BTreeSet::new();
    let mut stack = vec![start];
    while let Some(id) = stack.pop() {
        let is_new = reached.insert(id);
        if is_new {
            push_successors(nfa.state(id), &mut stack);
        }
    }

    let can_be_read = |byte: &u8| {
        reached
            .iter()
            .any(|id| step(nfa.state(*id), *byte).is_some())
    };
    (0..=u8::MAX).filter(can_be_read).collect()
}
