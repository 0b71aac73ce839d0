//! The list of a conversation's messages, and what can be read from how it ends.

use super::check::check_history;
use super::message::{calls, results, text};
use crate::failure::Failure;
use crate::limits::Limits;
use crate::proto::part::Kind;
use crate::proto::{self as pb, Origin, Role};

/// Messages that passed the checks. Each has `parts` and no `content`, each result answers a call
/// of the message before it, and each file has its bytes.
#[derive(Debug)]
pub struct Transcript {
    messages: Vec<pb::Message>,
}

/// A call of the assistant message that history ends on.
#[derive(Clone, Copy, Debug)]
pub struct LastCall<'a> {
    pub call: &'a pb::ToolCall,
    pub has_result: bool,
}

impl Transcript {
    /// Checks the history that a request brings. `field` is its path there, for error messages.
    pub fn new(
        mut messages: Vec<pb::Message>,
        field: &str,
        limits: &Limits,
    ) -> Result<Self, Failure> {
        check_history(&mut messages, field, limits)?;
        Ok(Self { messages })
    }

    pub fn messages(&self) -> &[pb::Message] {
        &self.messages
    }

    /// For the input guards, which rewrite texts and leave the messages' shape alone.
    pub fn messages_mut(&mut self) -> &mut [pb::Message] {
        &mut self.messages
    }

    /// Appends a message without its empty parts, and returns it as it was added. A message with
    /// nothing in it is dropped, because no host could send it back.
    pub fn push(&mut self, mut message: pb::Message) -> Option<&pb::Message> {
        message.parts.retain(|part| !is_empty_text(part));
        if message.parts.is_empty() {
            return None;
        }
        self.messages.push(message);
        self.messages.last()
    }

    /// Replaces the first `count` messages.
    pub fn replace_start(&mut self, count: usize, replacement: Vec<pb::Message>) {
        self.messages.splice(..count, replacement);
    }

    pub fn last_role(&self) -> Option<Role> {
        self.messages.last().map(pb::Message::role)
    }

    /// The calls of the last message that is not a tool's. It is empty if that made no calls.
    pub fn last_calls(&self) -> Vec<LastCall<'_>> {
        let is_not_result = |message: &pb::Message| message.role() != Role::Tool;
        let Some(index) = self.messages.iter().rposition(is_not_result) else {
            return Vec::new();
        };
        let tool_messages = &self.messages[index + 1..];

        let mut last_calls = Vec::new();
        for call in calls(&self.messages[index]) {
            let mut results = tool_messages.iter().flat_map(results);
            let has_result = results.any(|result| result.call_id == call.id);
            last_calls.push(LastCall { call, has_result });
        }
        last_calls
    }

    /// The text of the answer that history ends on, joined to the earlier pieces that it continues.
    pub fn last_answer(&self) -> String {
        let mut pieces = Vec::new();
        let mut expects_piece = true;
        for message in self.messages.iter().rev() {
            let asks_to_continue =
                message.role() == Role::User && message.origin() == Origin::Continue;
            if asks_to_continue {
                expects_piece = true;
            } else if message.role() == Role::Assistant && expects_piece {
                pieces.push(text(message));
                expects_piece = false;
            } else {
                break;
            }
        }
        pieces.reverse();
        pieces.concat()
    }

    /// The user's messages that history ends on, newest first, each with its index.
    pub fn unanswered(&self) -> impl Iterator<Item = (usize, &pb::Message)> {
        let newest_first = self.messages.iter().enumerate().rev();
        newest_first.take_while(|(_, message)| message.role() == Role::User)
    }
}

/// Whether the part is a text or a thought with no words, and carries no provider state either.
fn is_empty_text(part: &pb::Part) -> bool {
    match &part.kind {
        Some(Kind::Text(text) | Kind::Thought(text)) => {
            text.is_empty() && part.provider_state.is_empty()
        }
        _ => false,
    }
}
