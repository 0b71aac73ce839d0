//! The values that have been recognized as secrets, and the search for them.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::vault::{Full, OVERHEAD_BYTES};
use crate::limits::HIDDEN_BYTES;
use crate::proto::SensitiveKind;

#[derive(Default)]
pub struct Values {
    list: Vec<(String, SensitiveKind)>,
    known: HashSet<String>,
    bytes: usize,
    /// Has the patterns of `list`, in its order. It is built when it is needed.
    automaton: Option<AhoCorasick>,
}

impl Values {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn add(&mut self, value: &str, kind: SensitiveKind) -> Result<(), Full> {
        if self.known.contains(value) {
            return Ok(());
        }
        let bytes = self.bytes + value.len() + OVERHEAD_BYTES;
        if bytes > HIDDEN_BYTES {
            return Err(Full);
        }
        self.bytes = bytes;
        self.known.insert(value.to_owned());
        self.list.push((value.to_owned(), kind));
        self.automaton = None;
        Ok(())
    }

    /// Forgets all but the first `count`.
    pub fn truncate(&mut self, count: usize) {
        for (value, _) in self.list.drain(count..) {
            self.bytes -= value.len() + OVERHEAD_BYTES;
            self.known.remove(&value);
        }
        self.automaton = None;
    }

    /// Where they stand in the text, in order and apart from each other.
    pub fn find(&mut self, text: &str) -> Result<Vec<(Range<usize>, SensitiveKind)>, Full> {
        if self.list.is_empty() {
            return Ok(Vec::new());
        }
        let automaton = match self.automaton.take() {
            Some(automaton) => automaton,
            None => self.build()?,
        };
        let found = automaton
            .find_iter(text)
            .map(|found| (found.range(), self.list[found.pattern().as_usize()].1))
            .collect();
        self.automaton = Some(automaton);
        Ok(found)
    }

    fn build(&self) -> Result<AhoCorasick, Full> {
        // An NFA takes a small part of a DFA's memory, which for one private key would be a megabyte.
        AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(self.list.iter().map(|(value, _)| value))
            .map_err(|_| Full)
    }
}
