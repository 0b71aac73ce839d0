//! The values that have been recognized as secrets, and the search for them.

use std::collections::HashSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::capacity::{self, VaultFull};
use crate::guard::detect::Detection;
use crate::proto::SensitiveKind;

/// A bounded set of values that can all be searched for in one pass over a text.
#[derive(Default)]
pub struct KnownValues {
    /// The values, oldest first.
    entries: Vec<Entry>,
    /// The same values, for telling quickly whether one is new.
    index: HashSet<String>,
    used_bytes: usize,
    /// Its patterns are the values of `entries`, in their order. It is built when it is needed.
    automaton: Option<AhoCorasick>,
}

struct Entry {
    value: String,
    kind: SensitiveKind,
}

impl KnownValues {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// A value that is known already keeps its first kind.
    pub fn add(&mut self, value: &str, kind: SensitiveKind) -> Result<(), VaultFull> {
        if self.index.contains(value) {
            return Ok(());
        }

        self.used_bytes = capacity::add(self.used_bytes, value)?;
        self.index.insert(value.to_owned());
        self.entries.push(Entry {
            value: value.to_owned(),
            kind,
        });
        self.automaton = None;
        Ok(())
    }

    /// Forgets all but the first `count` values.
    pub fn truncate(&mut self, count: usize) {
        for entry in self.entries.drain(count..) {
            self.used_bytes -= capacity::size(&entry.value);
            self.index.remove(&entry.value);
        }
        self.automaton = None;
    }

    /// Where the values stand in the text. The spans are in order, and do not overlap.
    pub fn find(&mut self, text: &str) -> Result<Vec<Detection>, VaultFull> {
        if self.is_empty() {
            return Ok(Vec::new());
        }

        let automaton = match &self.automaton {
            Some(automaton) => automaton,
            None => self.automaton.insert(build_automaton(&self.entries)?),
        };
        let detections = automaton.find_iter(text).map(|found| Detection {
            span: found.range(),
            kind: self.entries[found.pattern().as_usize()].kind,
        });
        Ok(detections.collect())
    }
}

fn build_automaton(entries: &[Entry]) -> Result<AhoCorasick, VaultFull> {
    // An NFA takes a small part of a DFA's memory, which for one private key would be a megabyte.
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(entries.iter().map(|entry| &entry.value))
        .map_err(|_| VaultFull)
}
