//! One hidden value: its pseudonym, and who is known to have it.

use std::collections::BTreeSet;
use std::fmt;

use super::capacity;
use crate::proto::SensitiveKind;

/// Who gave a text, and so has the values that stand in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    User,
    /// The tools of one origin: an MCP server, an HTTP origin or the host.
    Tool(String),
    /// The model or Turnpike, which only repeat others. A value that has no other source counts as
    /// the user's.
    Relay,
}

/// A value that is hidden behind a pseudonym. Its `Debug` output leaves the value out, so that no
/// log can show it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret {
    /// The pseudonym.
    pub name: String,
    pub value: String,
    pub kind: SensitiveKind,
    /// Whether it was a JSON number, and not text.
    pub is_number: bool,
    pub is_from_user: bool,
    /// The origins of the tools that gave it.
    pub origins: BTreeSet<String>,
}

impl Secret {
    /// The bytes that it counts for toward the most that a conversation can hide.
    pub fn size(&self) -> usize {
        capacity::size(&self.value)
    }

    /// Whether the tools of `origin` may have it without anyone being asked.
    pub fn may_go_to(&self, origin: &str) -> bool {
        self.is_from_user || self.origins.contains(origin)
    }

    pub(super) fn add_source(&mut self, source: &Source) {
        match source {
            Source::User => self.is_from_user = true,
            Source::Tool(origin) if !self.origins.contains(origin) => {
                self.origins.insert(origin.clone());
            }
            Source::Relay if self.origins.is_empty() => self.is_from_user = true,
            Source::Tool(_) | Source::Relay => {}
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
