//! The conversation, message for message as the host has it.

mod check;
mod file;
mod scrub;
pub mod texts;

use ring::digest;

pub use file::{Source, check_file};
pub use scrub::Scrubber;

use super::emitter::Emitter;
use crate::failure::Failure;
use crate::limits::Limits;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Origin, Role, part::Kind};

/// Messages that passed the checks. Each has `parts` and no `content`, and each file has its bytes.
pub struct Transcript {
    messages: Vec<pb::Message>,
    /// The last of the request's messages in which an injection was found.
    last_injection: Option<usize>,
}

impl Transcript {
    /// `field` is where the request has them.
    pub fn new(
        mut messages: Vec<pb::Message>,
        field: &str,
        limits: &Limits,
    ) -> Result<Self, Failure> {
        check::check(&mut messages, field, limits)?;
        Ok(Self {
            messages,
            last_injection: None,
        })
    }

    pub fn messages(&self) -> &[pb::Message] {
        &self.messages
    }

    pub fn messages_mut(&mut self) -> &mut [pb::Message] {
        &mut self.messages
    }

    pub fn scrub(&mut self, scrubber: &mut Scrubber<'_>) {
        let is_reply = |message: &pb::Message| message.role() == Role::Assistant;
        let last_reply = self.messages.iter().rposition(is_reply);
        let mut calls = Vec::new();
        for (index, message) in self.messages.iter_mut().enumerate() {
            scrubber.is_new = last_reply.is_none_or(|last| index > last);
            if message.role() == Role::Assistant {
                calls = self::calls(message)
                    .filter(|call| scrubber.trusts(&call.name))
                    .map(|call| call.id.clone())
                    .collect();
            }
            let injections_before = scrubber.findings.injections;
            scrubber.message(message, &calls);
            if scrubber.findings.injections > injections_before {
                self.last_injection = Some(index);
            }
        }
    }

    /// A message with nothing in it is dropped, as no host could send it back.
    pub fn commit(&mut self, mut message: pb::Message, emitter: &Emitter) {
        let is_empty = |part: &pb::Part| matches!(&part.kind, Some(Kind::Text(text) | Kind::Thought(text)) if text.is_empty());
        message
            .parts
            .retain(|part| !is_empty(part) || !part.provider_state.is_empty());
        if !message.parts.is_empty() {
            emitter.journal.message(&message);
            emitter.emit(Event::Message(without_bytes(&message)));
            self.messages.push(message);
        }
    }

    /// Appends messages that the host is not told of, for a check that then takes them off with [`Self::truncate`].
    pub fn try_out(&mut self, messages: &[pb::Message]) {
        self.messages.extend_from_slice(messages);
    }

    pub fn truncate(&mut self, length: usize) {
        self.messages.truncate(length);
    }

    pub fn replace_start(&mut self, count: usize, replacement: Vec<pb::Message>) {
        self.messages.splice(..count, replacement);
    }

    /// The calls of the assistant message that history ends on, each with whether a result follows it.
    pub fn last_calls(&self) -> Vec<(&pb::ToolCall, bool)> {
        let step = self
            .messages
            .iter()
            .rposition(|message| message.role() != Role::Tool)
            .unwrap_or(0);
        let answered = |call: &pb::ToolCall| {
            self.messages[step..]
                .iter()
                .flat_map(results)
                .any(|result| result.call_id == call.id)
        };
        self.messages
            .get(step)
            .into_iter()
            .flat_map(calls)
            .map(|call| (call, answered(call)))
            .collect()
    }

    /// The text of the answer that history ends on, with the pieces that it continues.
    pub fn last_answer(&self) -> String {
        let (mut pieces, mut is_continued) = (Vec::new(), true);
        for message in self.messages.iter().rev() {
            match (message.role(), message.origin()) {
                (Role::User, Origin::Continue) => is_continued = true,
                (Role::Assistant, _) if std::mem::take(&mut is_continued) => {
                    pieces.push(text(message))
                }
                _ => break,
            }
        }
        pieces.into_iter().rev().collect()
    }

    /// The user's messages that history ends on, each with its index.
    pub fn unanswered(&self) -> impl Iterator<Item = (usize, &pb::Message)> {
        self.messages
            .iter()
            .enumerate()
            .rev()
            .take_while(|(_, message)| message.role() == Role::User)
    }

    pub fn ends_with_injection(&self) -> bool {
        self.unanswered()
            .any(|(index, _)| Some(index) == self.last_injection)
    }
}

pub fn message(role: Role, parts: Vec<pb::Part>) -> pb::Message {
    pb::Message {
        id: new_id(),
        role: role.into(),
        parts,
        ..Default::default()
    }
}

pub fn assistant_message(parts: Vec<pb::Part>) -> pb::Message {
    message(Role::Assistant, parts)
}

pub fn user_message(origin: Origin, text: String) -> pb::Message {
    pb::Message {
        origin: origin.into(),
        ..message(Role::User, vec![part(Kind::Text(text))])
    }
}

pub fn part(kind: Kind) -> pb::Part {
    pb::Part {
        kind: Some(kind),
        ..Default::default()
    }
}

pub fn text_part(text: &str) -> pb::Part {
    part(Kind::Text(text.to_owned()))
}

pub fn new_id() -> String {
    uuid::Uuid::now_v7()
        .hyphenated()
        .encode_lower(&mut uuid::Uuid::encode_buffer())
        .to_owned()
}

pub fn file_id(data: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, data))
}

pub fn kinds(message: &pb::Message) -> impl Iterator<Item = &Kind> {
    message.parts.iter().flat_map(|part| &part.kind)
}

pub fn text(message: &pb::Message) -> String {
    kinds(message)
        .filter_map(|kind| {
            if let Kind::Text(text) = kind {
                Some(text.as_str())
            } else {
                None
            }
        })
        .collect()
}

pub fn calls(message: &pb::Message) -> impl Iterator<Item = &pb::ToolCall> {
    kinds(message).filter_map(|kind| {
        if let Kind::ToolCall(call) = kind {
            Some(call)
        } else {
            None
        }
    })
}

pub fn results(message: &pb::Message) -> impl Iterator<Item = &pb::ToolResult> {
    kinds(message).filter_map(|kind| {
        if let Kind::ToolResult(result) = kind {
            Some(result)
        } else {
            None
        }
    })
}

pub fn files(message: &pb::Message) -> impl Iterator<Item = &pb::Media> {
    kinds(message).flat_map(|kind| match kind {
        Kind::Media(file) => std::slice::from_ref(file),
        Kind::ToolResult(result) => &result.media,
        _ => &[],
    })
}

pub fn files_mut(message: &mut pb::Message) -> impl Iterator<Item = &mut pb::Media> {
    message
        .parts
        .iter_mut()
        .flat_map(|part| &mut part.kind)
        .flat_map(|kind| match kind {
            Kind::Media(file) => std::slice::from_mut(file),
            Kind::ToolResult(result) => &mut result.media,
            _ => &mut [],
        })
}

/// The message as an event carries it. The host has the bytes of its files.
pub fn without_bytes(message: &pb::Message) -> pb::Message {
    let mut message = message.clone();
    files_mut(&mut message).for_each(|file| file.data.clear());
    message
}
