//! Gives each tool call in a conversation an id that the provider will take.
//!
//! History can come from another provider, whose ids may be too long, hold other characters or
//! repeat.

use std::collections::{HashMap, HashSet};

use ring::digest::{SHA256, digest};
use serde_json::Value;

use crate::proto as pb;

/// The member of a call's state that holds the id which its provider gave it.
pub const OWN_ID: &str = "own_id";

/// Mistral takes ids of exactly this many letters and digits, and every other provider does too.
const SHORT_ID_LEN: usize = 9;
const MAX_PORTABLE_ID_LEN: usize = 40;

/// A call with the id under which it is sent, which is valid and unique in its conversation.
#[derive(Clone)]
pub struct WireCall<'a> {
    pub id: String,
    pub call: &'a pb::ToolCall,
}

/// The calls of one conversation so far. A new id depends only on what came before it, so a longer
/// conversation keeps the ids of a shorter one.
pub struct CallIds<'a> {
    needs_short_ids: bool,
    used: HashSet<String>,
    by_original_id: HashMap<&'a str, WireCall<'a>>,
}

impl<'a> CallIds<'a> {
    pub fn new(quirks: &pb::Quirks) -> Self {
        Self {
            needs_short_ids: quirks.short_call_ids(),
            used: HashSet::new(),
            by_original_id: HashMap::new(),
        }
    }

    /// Keeps the call's id if it is unused, and this provider made it or takes it. Any other id is
    /// replaced. `own_id` is the [`OWN_ID`] of the call's state.
    pub fn assign(&mut self, call: &'a pb::ToolCall, own_id: Option<Value>) -> WireCall<'a> {
        let is_own = own_id.is_some_and(|own_id| own_id == call.id);
        let is_valid = is_own || self.provider_takes(&call.id);
        let id = if is_valid && !self.used.contains(&call.id) {
            call.id.clone()
        } else {
            self.replacement(&call.id)
        };

        self.used.insert(id.clone());
        let wire_call = WireCall { id, call };
        self.by_original_id.insert(&call.id, wire_call.clone());
        wire_call
    }

    /// Finds the latest call that had this id in the history.
    pub fn find(&self, original_id: &str) -> Option<WireCall<'a>> {
        self.by_original_id.get(original_id).cloned()
    }

    fn provider_takes(&self, id: &str) -> bool {
        if self.needs_short_ids {
            id.len() == SHORT_ID_LEN && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        } else {
            is_portable(id)
        }
    }

    fn replacement(&self, original_id: &str) -> String {
        let seed = format!("{} {original_id}", self.used.len());
        let mut id = hex::encode(digest(&SHA256, seed.as_bytes()));
        id.truncate(SHORT_ID_LEN);
        id
    }
}

/// Whether the id is taken by every provider that does not need short ones.
pub fn is_portable(id: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    id.len() <= MAX_PORTABLE_ID_LEN && id.bytes().all(is_allowed)
}
