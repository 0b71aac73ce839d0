//! Arranges a conversation by a dialect's rules, so that its encoder has only to spell each piece.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use ring::digest;
use serde_json::{Map, Value};

use crate::proto::{self as pb, Role, part::Kind};
use crate::provider::Prompt;

/// What a decoder kept: more members for its piece's JSON object or, on [`Piece::Opaque`], a whole object.
pub type State = Map<String, Value>;

/// The member of a call's state that has the id which its provider gave it.
pub const OWN_ID: &str = "own_id";

pub struct Conversation<'a> {
    /// With the system messages that history starts with.
    pub system: Cow<'a, str>,
    pub turns: Vec<Turn<'a>>,
}

pub struct Turn<'a> {
    pub role: Role,
    /// At least one.
    pub pieces: Vec<(Piece<'a>, State)>,
}

pub enum Piece<'a> {
    Text(Cow<'a, str>),
    File(&'a pb::Media),
    /// With an id that is valid on the wire and unique in the conversation.
    Call(String, &'a pb::ToolCall),
    Result(String, &'a pb::ToolCall, &'a pb::ToolResult),
    Opaque,
}

/// What a dialect's messages can hold. Whatever they cannot is carried by a user turn.
#[derive(Clone, Copy)]
pub struct Rules {
    pub system_role: bool,
    pub assistant_files: bool,
    pub result_files: bool,
    /// Results go in user turns, and the two roles must alternate.
    pub alternates: bool,
}

struct Arranger<'a> {
    rules: Rules,
    short_ids: bool,
    turns: Vec<Turn<'a>>,
    wire_ids: HashSet<String>,
    calls: HashMap<&'a str, (String, &'a pb::ToolCall)>,
    carried: Vec<&'a pb::Media>,
}

impl<'a> Conversation<'a> {
    pub fn arrange(prompt: &Prompt<'a>, rules: Rules) -> Self {
        let leading = prompt
            .messages
            .iter()
            .take_while(|message| message.role() == Role::System)
            .count();
        let mut system = Cow::Borrowed(prompt.system);
        for part in prompt.messages[..leading]
            .iter()
            .flat_map(|message| &message.parts)
        {
            if let Some(Kind::Text(text)) = &part.kind {
                let gap = if system.is_empty() { "" } else { "\n\n" };
                system.to_mut().extend([gap, text]);
            }
        }
        let (turns, wire_ids, calls, carried) = Default::default();
        let mut arranger = Arranger {
            rules,
            short_ids: prompt.target.quirks.short_call_ids(),
            turns,
            wire_ids,
            calls,
            carried,
        };
        prompt.messages[leading..]
            .iter()
            .for_each(|message| arranger.add(message));
        arranger.hand_over_files();
        if !rules.system_role
            && arranger
                .turns
                .first()
                .is_none_or(|turn| turn.role != Role::User)
        {
            arranger
                .turns
                .insert(0, Turn::saying(Role::User, "(The conversation begins.)"));
        }
        Self {
            system,
            turns: arranger.turns,
        }
    }
}

impl Turn<'_> {
    pub fn saying(role: Role, text: &'static str) -> Self {
        Self {
            role,
            pieces: vec![(Piece::Text(text.into()), State::new())],
        }
    }
}

impl<'a> Arranger<'a> {
    fn add(&mut self, message: &'a pb::Message) {
        let role = message.role();
        if role != Role::Tool {
            self.hand_over_files();
        }
        let pieces = message
            .parts
            .iter()
            .filter_map(|part| self.piece(role, part))
            .collect();
        let speaks_as_user = (role == Role::System && !self.rules.system_role)
            || (role == Role::Tool && self.rules.alternates);
        self.push(Turn {
            role: if speaks_as_user { Role::User } else { role },
            pieces,
        });
    }

    fn piece(&mut self, role: Role, part: &'a pb::Part) -> Option<(Piece<'a>, State)> {
        let state = (!part.provider_state.is_empty())
            .then(|| serde_json::from_slice(&part.provider_state).ok());
        let mut state: State = state.flatten().unwrap_or_default();
        let piece = match &part.kind {
            // Several providers refuse a block of nothing but white space.
            Some(Kind::Text(text))
                if text.trim_start().is_empty() && (state.is_empty() || self.rules.alternates) =>
            {
                return None;
            }
            Some(Kind::Text(text)) if role == Role::System && !self.rules.system_role => {
                Piece::Text(format!("<system>\n{text}\n</system>").into())
            }
            Some(Kind::Text(text)) => Piece::Text(text.into()),
            // Speech is only the voice of the text beside it.
            Some(Kind::Media(file))
                if role == Role::Assistant && file.mime_type.starts_with("audio/") =>
            {
                return None;
            }
            Some(Kind::Media(file)) if role == Role::Assistant && !self.rules.assistant_files => {
                self.carried.push(file);
                Piece::Text("(I made a file.)".into())
            }
            Some(Kind::Media(file)) => Piece::File(file),
            Some(Kind::ToolCall(call)) => {
                Piece::Call(self.wire_id(call, state.shift_remove(OWN_ID)), call)
            }
            Some(Kind::ToolResult(result)) => {
                self.carried
                    .extend(result.media.iter().filter(|_| !self.rules.result_files));
                let (id, call) = self.calls.get(result.call_id.as_str())?;
                Piece::Result(id.clone(), call, result)
            }
            Some(Kind::Thought(_)) | None if state.is_empty() => return None,
            Some(Kind::Thought(_)) | None => Piece::Opaque,
        };
        Some((piece, state))
    }

    fn hand_over_files(&mut self) {
        if !self.carried.is_empty() {
            let mut turn = Turn::saying(Role::User, "(These files belong to the message above.)");
            turn.pieces.extend(
                self.carried
                    .drain(..)
                    .map(|file| (Piece::File(file), State::new())),
            );
            self.push(turn);
        }
    }

    fn push(&mut self, turn: Turn<'a>) {
        match self.turns.last_mut() {
            _ if turn.pieces.is_empty() => {}
            Some(last) if self.rules.alternates && last.role == turn.role => {
                last.pieces.extend(turn.pieces)
            }
            _ => self.turns.push(turn),
        }
    }

    /// An id stays if this provider made it or every provider takes it. Any other becomes nine characters that
    /// depend only on what came before.
    fn wire_id(&mut self, call: &'a pb::ToolCall, own_id: Option<Value>) -> String {
        let is_valid = if own_id.is_some_and(|own| own == call.id) {
            true
        } else if self.short_ids {
            call.id.len() == 9 && call.id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        } else {
            is_portable(&call.id)
        };
        let mut id = call.id.clone();
        if !is_valid || self.wire_ids.contains(&id) {
            id = hex::encode(digest::digest(
                &digest::SHA256,
                format!("{} {id}", self.wire_ids.len()).as_bytes(),
            ));
            id.truncate(9);
        }
        self.wire_ids.insert(id.clone());
        self.calls.insert(&call.id, (id.clone(), call));
        id
    }
}

pub fn is_portable(id: &str) -> bool {
    id.len() <= 40
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
