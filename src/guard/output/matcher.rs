//! Runs the egress automaton over a stream.
//!
//! No regex crate can say where a match that is still open began, which is what decides how much to
//! hold back. So this follows every possible match at once, as a Pike VM does, and reads each byte
//! once.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use regex_automata::PatternID;
use regex_automata::nfa::thompson::State;
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;

use super::block::BlockReason;
use super::egress::{Action, Egress};
use super::nfa::{push_successors, step};
use crate::guard::sensitive::Candidate;

const MASK_MARKER: &str = "[masked]";
/// The entry in `visited` of a state that counts as not visited at any position.
const NOT_VISITED: usize = 0;

/// Applies the egress rules to one stream. It releases no byte while a match that includes the byte
/// is still open. All positions count bytes from the start of the stream.
pub struct Matcher {
    egress: Arc<Egress>,
    /// The end of the stream: what is held, and at least one character before it for word
    /// boundaries.
    buffer: String,
    /// The position of the buffer's first byte.
    buffer_start: usize,
    /// The position up to which the text has been released or masked.
    released: usize,
    /// The open matches, earliest first.
    threads: Vec<Thread>,
    /// For each state, one more than the last position at which it was visited.
    visited: Vec<usize>,
    /// The masks that are not released yet. They are in order, and apart from each other.
    masks: VecDeque<Range<usize>>,
    masked: usize,
    last_mask_end: Option<usize>,
}

/// A match that has begun and may still succeed.
#[derive(Clone, Copy)]
struct Thread {
    rule: PatternID,
    state: StateID,
    start: usize,
}

/// The work space for moving the threads over one byte.
struct Cursor {
    position: usize,
    /// This is `None` at the end of the text.
    byte: Option<u8>,
    /// The states of the current thread that are still to visit, the preferred one last.
    stack: Vec<StateID>,
    /// The rules that have a match which ends here.
    matched_rules: Vec<PatternID>,
}

impl Matcher {
    pub fn new(egress: Arc<Egress>) -> Self {
        Self {
            visited: vec![NOT_VISITED; egress.nfa.states().len()],
            egress,
            buffer: String::new(),
            buffer_start: 0,
            released: 0,
            threads: Vec::new(),
            masks: VecDeque::new(),
            masked: 0,
            last_mask_end: None,
        }
    }

    /// How many spans were masked.
    pub fn mask_count(&self) -> usize {
        self.masked
    }

    /// Takes the next chunk, and returns the text that has become safe to release.
    pub fn push(&mut self, text: &str) -> Result<String, BlockReason> {
        let positions = self.append(text);
        self.scan(positions)
    }

    /// Takes the last chunk, and returns all the text that is left.
    pub fn finish(&mut self, text: &str) -> Result<String, BlockReason> {
        let positions = self.append(text);
        // One step past the last byte decides the matches that are still open.
        self.scan(positions.start..positions.end + 1)
    }

    /// Returns the positions of the new bytes.
    fn append(&mut self, text: &str) -> Range<usize> {
        let start = self.end();
        self.buffer.push_str(text);
        start..self.end()
    }

    fn scan(&mut self, positions: Range<usize>) -> Result<String, BlockReason> {
        // The clone lets the rules be borrowed while the matcher changes.
        let egress = Arc::clone(&self.egress);
        for position in positions {
            self.advance(&egress, position)?;
        }

        let safe_end = match self.threads.first() {
            Some(earliest) => earliest.start,
            None => self.end(),
        };
        let safe = self.release(safe_end);
        self.trim_buffer(safe_end);
        Ok(safe)
    }

    /// Moves every open match over the byte at `position`, or over the end of the text, and begins
    /// the matches that can start there.
    fn advance(&mut self, egress: &Egress, position: usize) -> Result<(), BlockReason> {
        let byte = self
            .buffer
            .as_bytes()
            .get(position - self.buffer_start)
            .copied();
        let mut cursor = Cursor {
            position,
            byte,
            stack: Vec::new(),
            matched_rules: Vec::new(),
        };

        for thread in mem::take(&mut self.threads) {
            // A match puts an end to the less preferred ways of matching the same text.
            if !cursor.matched_rules.contains(&thread.rule) {
                self.follow(egress, thread, &mut cursor)?;
            }
        }

        let Some(byte) = byte else {
            return Ok(());
        };
        for start in &egress.starts_by_byte[usize::from(byte)] {
            let thread = Thread {
                rule: start.rule,
                state: start.state,
                start: position,
            };
            self.follow(egress, thread, &mut cursor)?;
        }
        Ok(())
    }

    /// Visits the states that one thread reaches at the cursor, in order of preference. Each that
    /// reads the cursor's byte becomes a thread for the next position.
    fn follow(
        &mut self,
        egress: &Egress,
        thread: Thread,
        cursor: &mut Cursor,
    ) -> Result<(), BlockReason> {
        let position = cursor.position;
        cursor.stack.push(thread.state);
        while let Some(id) = cursor.stack.pop() {
            if self.visited[id] == position + 1 {
                continue;
            }
            self.visited[id] = position + 1;

            match egress.nfa.state(id) {
                State::Look { look, .. } if !self.assertion_holds(*look, position) => {}
                State::Match { .. } => {
                    let rule = &egress.rules[thread.rule];
                    let span = thread.start..position;
                    if !(rule.is_real)(Candidate::within(&self.buffer, self.in_buffer(&span))) {
                        // A thread that began later may still have a real match here.
                        self.visited[id] = NOT_VISITED;
                        continue;
                    }
                    match rule.action {
                        Action::Deny => return Err(BlockReason::Denied),
                        Action::Mask => self.add_mask(span),
                    }
                    cursor.matched_rules.push(thread.rule);
                    cursor.stack.clear();
                }
                state => match cursor.byte.and_then(|byte| step(state, byte)) {
                    Some(state) => self.threads.push(Thread { state, ..thread }),
                    None => push_successors(state, &mut cursor.stack),
                },
            }
        }
        Ok(())
    }

    fn assertion_holds(&self, look: Look, position: usize) -> bool {
        let offset = position - self.buffer_start;
        self.egress
            .nfa
            .look_matcher()
            .matches(look, self.buffer.as_bytes(), offset)
    }

    /// Adds a mask, merged with those that it touches.
    fn add_mask(&mut self, mut span: Range<usize>) {
        while let Some(earlier) = self.masks.pop_back_if(|earlier| earlier.end >= span.start) {
            span.start = span.start.min(earlier.start);
        }
        self.masks.push_back(span);
    }

    /// The text up to `safe_end` that was not released yet, with a marker for each mask.
    fn release(&mut self, safe_end: usize) -> String {
        let mut safe = String::new();
        while let Some(mask) = self.masks.pop_front_if(|mask| mask.start < safe_end) {
            // A mask that touches the last one is part of it, whichever chunk it came in.
            let extends_last = self.last_mask_end.is_some_and(|end| end >= mask.start);
            if !extends_last {
                safe.push_str(self.text(self.released..mask.start));
                safe.push_str(MASK_MARKER);
                self.masked += 1;
            }
            self.released = mask.end;
            self.last_mask_end = Some(mask.end);
        }

        if self.released < safe_end {
            safe.push_str(self.text(self.released..safe_end));
            self.released = safe_end;
        }
        safe
    }

    /// Drops the text before `safe_end` but for its last character. It waits until that is most of
    /// the buffer, so that all the copying together takes linear time.
    fn trim_buffer(&mut self, safe_end: usize) {
        let last_safe_byte = (safe_end - self.buffer_start).saturating_sub(1);
        let unneeded_bytes = self.buffer.floor_char_boundary(last_safe_byte);
        if unneeded_bytes > self.buffer.len() / 2 {
            self.buffer.drain(..unneeded_bytes);
            self.buffer_start += unneeded_bytes;
        }
    }

    fn end(&self) -> usize {
        self.buffer_start + self.buffer.len()
    }

    fn text(&self, span: Range<usize>) -> &str {
        &self.buffer[self.in_buffer(&span)]
    }

    fn in_buffer(&self, span: &Range<usize>) -> Range<usize> {
        span.start - self.buffer_start..span.end - self.buffer_start
    }
}
