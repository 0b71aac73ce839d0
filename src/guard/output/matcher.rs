//! Runs the egress automaton over a stream.
//!
//! No regex crate can say where a match that is still open began, which is what decides how much to hold back.
//! So this follows every possible match at once, as a Pike VM does, and reads each byte once.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use regex_automata::PatternID;
use regex_automata::nfa::thompson::State;
use regex_automata::util::primitives::StateID;

use super::Block;
use super::egress::{Egress, push_successors, step};
use crate::guard::sensitive::Candidate;

const MASK: &str = "[masked]";

/// Positions count bytes from the start of the stream.
pub struct Matcher {
    egress: Arc<Egress>,
    /// The text from `base` on: what is held, and one character before it for word boundaries.
    text: String,
    base: usize,
    released: usize,
    /// The open matches, earliest first.
    threads: Vec<Thread>,
    /// For each state, one more than the last position at which it was reached.
    reached: Vec<usize>,
    /// In order, and apart from each other.
    masks: VecDeque<Range<usize>>,
    masked: usize,
    last_mask_end: Option<usize>,
}

#[derive(Clone, Copy)]
struct Thread {
    rule: PatternID,
    state: StateID,
    start: usize,
}

impl Matcher {
    pub fn new(egress: Arc<Egress>) -> Self {
        let reached = vec![0; egress.nfa.states().len()];
        let (text, threads, masks) = Default::default();
        Self {
            egress,
            text,
            base: 0,
            released: 0,
            threads,
            reached,
            masks,
            masked: 0,
            last_mask_end: None,
        }
    }

    pub fn masked(&self) -> usize {
        self.masked
    }

    pub fn push(&mut self, text: &str, is_last: bool) -> Result<String, Block> {
        let (egress, from) = (Arc::clone(&self.egress), self.base + self.text.len());
        self.text.push_str(text);
        let end = from + text.len();
        for at in from..end + usize::from(is_last) {
            self.advance(&egress, at)?;
        }
        Ok(self.release(self.threads.first().map_or(end, |thread| thread.start)))
    }

    /// Moves every open match over the byte at `at`, or over the end of the text.
    fn advance(&mut self, egress: &Egress, at: usize) -> Result<(), Block> {
        let byte = self.text.as_bytes().get(at - self.base).copied();
        let openers = byte.map_or(&[][..], |byte| &egress.openers[usize::from(byte)]);
        let opened = openers.iter().map(|&(rule, state)| Thread {
            rule,
            state,
            start: at,
        });
        let (mut stack, mut matched) = (Vec::new(), Vec::new());
        for thread in std::mem::take(&mut self.threads).into_iter().chain(opened) {
            // A match puts an end to the less preferred ways of matching the same text.
            if thread.start < at && matched.contains(&thread.rule) {
                continue;
            }
            stack.push(thread.state);
            while let Some(id) = stack.pop() {
                if std::mem::replace(&mut self.reached[id], at + 1) == at + 1 {
                    continue;
                }
                match egress.nfa.state(id) {
                    State::Look { look, .. }
                        if !egress.nfa.look_matcher().matches(
                            *look,
                            self.text.as_bytes(),
                            at - self.base,
                        ) => {}
                    State::Match { .. } => {
                        let rule = &egress.rules[thread.rule];
                        if !(rule.is_real)(Candidate::within(
                            &self.text,
                            thread.start - self.base..at - self.base,
                        )) {
                            self.reached[id] = 0;
                        } else if rule.denies {
                            return Err(Block::Denied);
                        } else {
                            self.mask(thread.start..at);
                            matched.push(thread.rule);
                            stack.clear();
                        }
                    }
                    state => match byte.and_then(|byte| step(state, byte)) {
                        Some(state) => self.threads.push(Thread { state, ..thread }),
                        None => push_successors(state, &mut stack),
                    },
                }
            }
        }
        Ok(())
    }

    fn mask(&mut self, mut span: Range<usize>) {
        while let Some(earlier) = self.masks.pop_back_if(|earlier| earlier.end >= span.start) {
            span.start = span.start.min(earlier.start);
        }
        self.masks.push_back(span);
    }

    fn release(&mut self, up_to: usize) -> String {
        let mut safe = String::new();
        while let Some(mask) = self.masks.pop_front_if(|mask| mask.start < up_to) {
            // One that touches the last is part of it, whichever chunk it came in.
            if self.last_mask_end.is_none_or(|end| end < mask.start) {
                safe.extend([
                    &self.text[self.released - self.base..mask.start - self.base],
                    MASK,
                ]);
                self.masked += 1;
            }
            self.released = mask.end;
            self.last_mask_end = Some(mask.end);
        }
        if self.released < up_to {
            safe.push_str(&self.text[self.released - self.base..up_to - self.base]);
            self.released = up_to;
        }
        let spent = self
            .text
            .floor_char_boundary((up_to - self.base).saturating_sub(1));
        if spent > self.text.len() / 2 {
            self.text.drain(..spent);
            self.base += spent;
        }
        safe
    }
}
