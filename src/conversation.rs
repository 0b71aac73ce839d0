//! The rules by which a host keeps a conversation from the events of its turns.
//!
//! Both `turnpike-client` and the `turnpike` command compile this file, as
//! `clients/rust/src/conversation.rs` is a link to it. So it may use only `crate::proto` and the
//! crates that both depend on. The command cannot depend on the client's crate instead, because
//! `cargo package` turns a path dependency into one on a registry, and leaves out every folder
//! that has a manifest of its own. The server's package would then not install by itself.

use std::collections::HashMap;
use std::slice;

use bytes::Bytes;
use ring::digest::{SHA256, digest};
use uuid::Uuid;

use crate::proto::{self as pb, part::Kind, turn_event::Event};

/// A conversation as its host keeps it: the history, the session permissions and any pause.
///
/// It does no I/O. [`say`](Self::say) and [`resume`](Self::resume) build a request, and
/// [`apply`](Self::apply) takes in each event of that request's turn, one turn at a time. Only an
/// event changes the history or the pause, so a request that the server refuses can be corrected
/// and sent again.
#[derive(Clone, Debug)]
pub struct Conversation {
    /// The profile that runs its turns.
    pub profile: String,
    /// The host's name for the conversation, which is random unless it is set.
    pub id: String,
    /// The end user, who may be unnamed.
    pub subject: String,
    pub(crate) history: Vec<pb::Message>,
    pub(crate) session_permissions: Vec<String>,
    pub(crate) resume_token: Option<String>,
    /// The results in the latest request, which join the history with its turn's first event.
    unconfirmed_results: Vec<pb::Message>,
    /// The current turn's whole files by id. An event's message names a file without its bytes.
    files: HashMap<String, Bytes>,
    /// The files whose last piece has not arrived, by id.
    partial_files: HashMap<String, Vec<u8>>,
}

impl Conversation {
    /// Starts an empty conversation on a profile.
    pub fn new(profile: impl Into<String>) -> Self {
        Self {
            profile: profile.into(),
            id: Uuid::new_v4().to_string(),
            subject: String::new(),
            history: Vec::new(),
            session_permissions: Vec::new(),
            resume_token: None,
            unconfirmed_results: Vec::new(),
            files: HashMap::new(),
            partial_files: HashMap::new(),
        }
    }

    /// The messages so far, oldest first, with their files' bytes.
    pub fn history(&self) -> &[pb::Message] {
        &self.history
    }

    /// The token of the pause that the history ends with, if it ends with one.
    pub fn resume_token(&self) -> Option<&str> {
        self.resume_token.as_deref()
    }

    /// Builds the request for a new turn. The conversation's history replaces the input's.
    ///
    /// During a pause, new input takes the token along, so that the server closes the waiting
    /// calls as not run.
    pub fn say(&mut self, input: impl Into<pb::TurnInput>) -> pb::RunTurnRequest {
        let input = input.into();
        self.unconfirmed_results.clear();
        for media in input.attachments.iter().chain(&input.voice) {
            self.files.insert(file_id(media), media.data.clone());
        }

        let has_input =
            !input.text.is_empty() || !input.attachments.is_empty() || !input.voice.is_empty();
        let mut request = self.request(input);
        if has_input && self.resume_token.is_some() {
            request.resume = Some(self.resume_with(Vec::new()));
        }
        request
    }

    /// Builds the request that goes on from a pause, with a decision for each call that needs
    /// approval and a result for each call that the host ran.
    pub fn resume(
        &mut self,
        decisions: Vec<pb::CallDecision>,
        results: Vec<pb::ToolResult>,
    ) -> pb::RunTurnRequest {
        self.unconfirmed_results = results.into_iter().map(result_message).collect();

        let mut request = self.request(pb::TurnInput::default());
        let input = request.input.get_or_insert_default();
        input.history.extend_from_slice(&self.unconfirmed_results);
        request.resume = Some(self.resume_with(decisions));
        request
    }

    /// As [`resume`](Self::resume), with an answer for each question that an MCP server asks.
    pub fn resume_with_answers(
        &mut self,
        answers: Vec<pb::ElicitationAnswer>,
        decisions: Vec<pb::CallDecision>,
        results: Vec<pb::ToolResult>,
    ) -> pb::RunTurnRequest {
        let mut request = self.resume(decisions, results);
        request.resume.get_or_insert_default().answers = answers;
        request
    }

    /// Drops the pause's token, for when the server refuses it as `BAD_TOKEN`. The model is then
    /// told, with the next input, that the waiting calls may have run.
    pub fn forget_pause(&mut self) {
        self.resume_token = None;
    }

    /// Takes in one event of the current turn.
    pub fn apply(&mut self, event: &pb::TurnEvent) {
        self.history.append(&mut self.unconfirmed_results);
        match &event.event {
            Some(Event::Message(message)) => self.add_message(message),
            Some(Event::Compacted(compacted)) => self.compact(compacted),
            Some(Event::Media(piece)) => self.add_piece(&piece.id, &piece.data, piece.last),
            Some(Event::Reset(_)) => self.partial_files.clear(),
            Some(Event::Done(done)) => self.end_turn(done),
            _ => {}
        }
    }

    /// A request with this input and all that the conversation keeps, but for the pause.
    pub(crate) fn request(&self, mut input: pb::TurnInput) -> pb::RunTurnRequest {
        input.history = self.history().to_vec();
        pb::RunTurnRequest {
            profile: self.profile.clone(),
            conversation_id: self.id.clone(),
            subject: self.subject.clone(),
            session_permissions: self.session_permissions.clone(),
            input: Some(input),
            ..Default::default()
        }
    }

    pub(crate) fn resume_with(&self, decisions: Vec<pb::CallDecision>) -> pb::Resume {
        let token = self.resume_token().unwrap_or_default().to_owned();
        pb::Resume {
            token,
            decisions,
            answers: Vec::new(),
        }
    }

    fn add_message(&mut self, message: &pb::Message) {
        // The history has gone past the pause, even if the stream breaks before its `done`.
        if message.role() != pb::Role::Tool {
            self.resume_token = None;
        }
        let message = self.with_file_bytes(message);
        self.history.push(message);
    }

    fn compact(&mut self, compacted: &pb::Compacted) {
        let replacement: Vec<_> = compacted
            .replacement
            .iter()
            .map(|message| self.with_file_bytes(message))
            .collect();
        let drop_count = usize::try_from(compacted.drop_count).unwrap_or(0);
        let dropped = ..drop_count.min(self.history.len());
        self.history.splice(dropped, replacement);
    }

    fn add_piece(&mut self, id: &str, data: &[u8], is_last: bool) {
        let mut file = self.partial_files.remove(id).unwrap_or_default();
        file.extend_from_slice(data);
        if is_last {
            self.files.insert(id.to_owned(), file.into());
        } else {
            self.partial_files.insert(id.to_owned(), file);
        }
    }

    fn end_turn(&mut self, done: &pb::Done) {
        // A `done` with no usage stands in for a turn that was lost, and knows nothing of it.
        if done.usage.is_none() {
            return;
        }
        self.session_permissions = done.session_permissions.clone();
        self.resume_token = if done.resume_token.is_empty() {
            None
        } else {
            Some(done.resume_token.clone())
        };
        self.files.clear();
    }

    fn with_file_bytes(&self, message: &pb::Message) -> pb::Message {
        let mut message = message.clone();
        for media in message.parts.iter_mut().flat_map(media_in_mut) {
            if let Some(bytes) = self.file_bytes(&media.id) {
                media.data = bytes.clone();
            }
        }
        message
    }

    /// Looks in the history too, as compaction can keep a message of an earlier turn.
    fn file_bytes(&self, id: &str) -> Option<&Bytes> {
        if let Some(bytes) = self.files.get(id) {
            return Some(bytes);
        }
        let parts = self.history.iter().flat_map(|message| &message.parts);
        let media = parts.flat_map(media_in).rfind(|media| media.id == id)?;
        Some(&media.data)
    }
}

/// The message that carries a tool's result in the history.
pub(crate) fn result_message(result: pb::ToolResult) -> pb::Message {
    let part = pb::Part {
        kind: Some(Kind::ToolResult(result)),
        ..Default::default()
    };
    pb::Message {
        role: pb::Role::Tool.into(),
        parts: vec![part],
        ..Default::default()
    }
}

/// The server names a file by its hash when the host gives it no id.
fn file_id(media: &pb::Media) -> String {
    if media.id.is_empty() {
        hex::encode(digest(&SHA256, &media.data))
    } else {
        media.id.clone()
    }
}

fn media_in(part: &pb::Part) -> &[pb::Media] {
    match &part.kind {
        Some(Kind::Media(media)) => slice::from_ref(media),
        Some(Kind::ToolResult(result)) => &result.media,
        _ => &[],
    }
}

fn media_in_mut(part: &mut pb::Part) -> &mut [pb::Media] {
    match &mut part.kind {
        Some(Kind::Media(media)) => slice::from_mut(media),
        Some(Kind::ToolResult(result)) => &mut result.media,
        _ => &mut [],
    }
}
