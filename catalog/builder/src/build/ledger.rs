//! The record of what became of each input row.

use std::collections::BTreeMap;

use turnpike::proto as pb;

use crate::Result;
use crate::fact::Fact;

/// Accounts for the sources' rows. A ledger closes only if every row was either used or left out
/// with a reason.
#[derive(Default)]
pub struct Ledger {
    /// What was left out or changed, and why.
    pub rejections: Vec<pb::Rejection>,
    /// Where a source differs from what ships.
    pub disagreements: Vec<pb::Rejection>,
    /// Each source's counts, by its id.
    pub row_counts: BTreeMap<String, RowCounts>,
}

#[derive(Default)]
pub struct RowCounts {
    pub used: usize,
    pub left_out: usize,
}

/// Why a row is left out.
pub struct Exclusion {
    /// The group that the census counts it in.
    class: String,
    reason: String,
}

impl Ledger {
    /// Counts one of a source's rows as used.
    pub fn accept(&mut self, source: &str) {
        self.counts_mut(source).used += 1;
    }

    /// Counts one of a source's rows as left out, and says why.
    pub fn reject(&mut self, source: &str, key: &str, exclusion: &Exclusion) {
        self.counts_mut(source).left_out += 1;
        self.note(source, key, &exclusion.class, &exclusion.reason);
    }

    /// Records a change to a row, or a value that was not read. No row is counted.
    pub fn note(&mut self, source: &str, key: &str, class: &str, reason: &str) {
        self.rejections.push(entry(source, key, class, reason));
    }

    /// Records that `source` differs from the shipped row about `subject`.
    pub fn note_disagreement(&mut self, source: &str, key: &str, subject: &str, detail: &str) {
        self.disagreements.push(entry(source, key, subject, detail));
    }

    /// Adds what `sync` skipped, checks that no row is unaccounted for, and sorts the entries.
    pub fn close(&mut self, facts_by_source: &BTreeMap<String, Vec<Fact>>) -> Result {
        for (source, facts) in facts_by_source {
            let mut rows = 0;
            for fact in facts {
                match fact {
                    Fact::Skipped { key, class, reason } => self.note(source, key, class, reason),
                    Fact::Provider(_) | Fact::Model(_) => rows += 1,
                }
            }

            let counted = self.row_counts.get(source).map(RowCounts::total);
            if counted != Some(rows) {
                let message = format!(
                    "some of the {rows} rows of {source} are neither used nor in the ledger"
                );
                return Err(message.into());
            }
        }

        sort_and_dedup(&mut self.rejections);
        sort_and_dedup(&mut self.disagreements);
        Ok(())
    }

    fn counts_mut(&mut self, source: &str) -> &mut RowCounts {
        self.row_counts.entry(source.to_owned()).or_default()
    }
}

impl RowCounts {
    pub fn total(&self) -> usize {
        self.used + self.left_out
    }
}

impl Exclusion {
    pub fn new(class: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            class: class.into(),
            reason: reason.into(),
        }
    }

    pub fn listed_twice() -> Self {
        Self::new("duplicate-id", "the source lists it twice")
    }
}

/// An entry with no key is about the source as a whole, and is filed under the source's id.
fn entry(source: &str, key: &str, class: &str, reason: &str) -> pb::Rejection {
    let key = if key.is_empty() { source } else { key };
    pb::Rejection {
        key: key.to_owned(),
        source: source.to_owned(),
        class: class.to_owned(),
        reason: reason.to_owned(),
    }
}

fn sort_and_dedup(entries: &mut Vec<pb::Rejection>) {
    fn sort_key(entry: &pb::Rejection) -> [&str; 4] {
        [&entry.key, &entry.source, &entry.class, &entry.reason]
    }
    entries.sort_by(|left, right| sort_key(left).cmp(&sort_key(right)));
    entries.dedup();
}
