//! Saves and loads a conversation. Version 1 of the format, which every Turnpike client shares, is
//! the ProtoJSON of a `RunTurnRequest` that has no new input.

use crate::proto as pb;
use crate::{Conversation, json};

impl Conversation {
    /// Saves the history, the session permissions and any pause, in a form that every Turnpike
    /// client loads. Call it between turns.
    pub fn to_json(&self) -> Result<String, json::Error> {
        let mut saved = self.request(pb::TurnInput::default());
        saved.resume = Some(self.resume_with(Vec::new()));
        json::to_string(&saved)
    }

    /// Loads a conversation that any Turnpike client saved.
    pub fn from_json(saved: &str) -> Result<Self, json::Error> {
        let saved: pb::RunTurnRequest = json::from_str(saved)?;
        let token = saved.resume.unwrap_or_default().token;

        let mut conversation = Self::new(saved.profile);
        conversation.id = saved.conversation_id;
        conversation.subject = saved.subject;
        conversation.history = saved.input.unwrap_or_default().history;
        conversation.session_permissions = saved.session_permissions;
        if !token.is_empty() {
            conversation.resume_token = Some(token);
        }
        Ok(conversation)
    }
}
