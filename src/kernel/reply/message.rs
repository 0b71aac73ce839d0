//! The parts of a reply, and the message that they become.

use bytes::Bytes;
use prost::Message as _;

use super::{Draft, Lane};
use crate::kernel::emitter::Emitter;
use crate::kernel::history::{assistant_message, without_bytes};
use crate::keyring::Keyring;
use crate::limits::EVENT_BYTES;
use crate::proto::{self as pb, NoticeKind, part::Kind};

#[derive(Default)]
pub struct Parts {
    /// Each with its provider state, which may be empty.
    parts: Vec<(Content, Bytes)>,
    last_is_open: bool,
}

/// Text is kept in its lane, since a guard can release it after its part has closed. A part has only where it ends.
pub enum Content {
    Text(usize),
    Thought(usize),
    Other(Option<Kind>),
}

impl Parts {
    pub fn extend(&mut self, content: Content) {
        match (self.parts.last_mut().filter(|_| self.last_is_open), content) {
            (Some((Content::Text(end), _)), Content::Text(later))
            | (Some((Content::Thought(end), _)), Content::Thought(later)) => *end = later,
            (_, content) => self.parts.push((content, Bytes::new())),
        }
        self.last_is_open = true;
    }

    pub fn open(&mut self, kind: Kind) {
        self.extend(Content::Other(Some(kind)));
    }

    pub fn close(&mut self, state: Bytes) {
        match self.parts.last_mut().filter(|_| self.last_is_open) {
            Some((_, kept)) => *kept = state,
            None if state.is_empty() => {}
            None => self.parts.push((Content::Other(None), state)),
        }
        self.last_is_open = false;
    }

    pub fn calls(&self) -> impl Iterator<Item = &pb::ToolCall> {
        self.parts.iter().filter_map(|part| {
            if let (Content::Other(Some(Kind::ToolCall(call))), _) = part {
                Some(call)
            } else {
                None
            }
        })
    }
}

impl Draft {
    /// What a provider that paused its own turn wants back.
    pub fn unfinished_message(&self) -> Option<pb::Message> {
        Some(assistant_message(self.assemble())).filter(|message| !message.parts.is_empty())
    }

    /// A reply that is not `whole` keeps only its text and files: its calls must not run, and its state describes them.
    pub fn into_message(self, whole: bool, keyring: &Keyring, emitter: &Emitter) -> pb::Message {
        let mut message = pb::Message {
            incomplete: !whole,
            ..assistant_message(self.assemble())
        };
        let states = message
            .parts
            .iter()
            .filter(|part| !part.provider_state.is_empty())
            .count();
        let fits = states == 0 || without_bytes(&message).encoded_len() <= EVENT_BYTES;
        emitter.notice(
            NoticeKind::StateDropped,
            if whole && !fits { states } else { 0 },
            "too large for an event",
        );
        for part in message
            .parts
            .iter_mut()
            .filter(|part| !part.provider_state.is_empty())
        {
            part.provider_state = if whole && fits {
                self.binding.seal(&part.provider_state, keyring)
            } else {
                Bytes::new()
            };
        }
        message.parts.retain(|part| match part.kind {
            Some(Kind::Text(_) | Kind::Media(_)) => true,
            Some(_) => whole,
            None => !part.provider_state.is_empty(),
        });
        message
    }

    fn assemble(&self) -> Vec<pb::Part> {
        let (mut text, mut thoughts) = (
            Cutter::new(Some(self.text.written())),
            Cutter::new(self.thoughts.as_ref()),
        );
        let part = |(content, state): &(Content, Bytes)| {
            let kind = match content {
                Content::Text(end) => Some(Kind::Text(text.up_to(*end))),
                Content::Thought(end) => Some(thoughts.up_to(*end))
                    .filter(|thought| !thought.is_empty())
                    .map(Kind::Thought),
                Content::Other(kind) => kind.clone(),
            };
            pb::Part {
                kind,
                provider_state: state.clone(),
            }
        };
        self.parts.parts.iter().map(part).collect()
    }
}

/// Divides a lane's text among its parts. Masking moves the cuts a little, and the last part takes what is left.
struct Cutter<'a> {
    released: &'a str,
    received: usize,
    start: usize,
}

impl<'a> Cutter<'a> {
    fn new(lane: Option<&'a Lane>) -> Self {
        Self {
            released: lane.map_or("", Lane::released),
            received: lane.map_or(0, Lane::received),
            start: 0,
        }
    }

    fn up_to(&mut self, end: usize) -> String {
        let end = if end == self.received {
            self.released.len()
        } else {
            self.released.floor_char_boundary(end)
        };
        self.released[std::mem::replace(&mut self.start, end)..end].to_owned()
    }
}
