//! Where new ids come from.

use std::fmt::Debug;

use uuid::Uuid;

/// Makes the ids of turns, messages, tokens and tool calls. No id is given twice.
pub trait Ids: Debug + Send + Sync {
    /// Returns a hyphenated UUID of version 7. The version matters: it is how a message that
    /// Turnpike wrote is told from one that a host wrote.
    fn new_id(&self) -> String;

    /// Returns an id for a tool call that came from its provider with no usable one.
    fn new_call_id(&self) -> String;
}

/// Ids made from the system's clock and its random numbers.
#[derive(Debug)]
pub struct RandomIds;

impl Ids for RandomIds {
    fn new_id(&self) -> String {
        // This is quicker than `to_string`, and every message needs an id.
        let mut buffer = Uuid::encode_buffer();
        let id = Uuid::now_v7().hyphenated().encode_lower(&mut buffer);
        id.to_owned()
    }

    fn new_call_id(&self) -> String {
        format!("call_{}", Uuid::new_v4().simple())
    }
}
