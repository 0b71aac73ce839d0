//! A model's reply as it arrives: guarded, shown to the host, and built into a message.

mod answer;
mod audio;
mod lane;
mod message;

use std::sync::Arc;

use bytes::Bytes;

use super::conclusion::Conclusion;
use super::decide::Outcome;
use super::emitter::{Emitter, media_events};
use super::history::file_id;
use super::render::Binding;
use super::resolve::Plan;
use super::secrets::Secrets;
use crate::failure::Failure;
use crate::file::mime_essence;
use crate::guard::pseudonym::{Digits, Form, Reader};
use crate::guard::{Block, Canary, Egress, Scanner};
use crate::json::is_json;
use crate::limits::{ANSWER_BYTES, CALLS_PER_STEP, ID_BYTES};
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, NoticeKind, StopKind, StreamingMode, part::Kind};
use crate::provider::ModelEvent;
use crate::schema::Partials;
use answer::Answer;
use audio::Audio;
use lane::Lane;
use message::{Content, Parts};

pub struct Draft {
    canary: Option<Arc<Canary>>,
    egress: Option<Arc<Egress>>,
    secrets: Arc<Secrets>,
    form: Form,
    text: Answer,
    /// Of all its calls, with their pseudonyms restored.
    argument_bytes: usize,
    /// `None` when thoughts are hidden.
    thoughts: Option<Lane>,
    audio: Option<Audio>,
    parts: Parts,
    /// `None` when there is no object to show as it grows.
    partials: Option<Partials>,
    is_buffered: bool,
    gates_media: bool,
    /// What waits for the reply to pass its checks.
    held: Vec<Event>,
    has_output: bool,
    withheld: usize,
    binding: Binding,
}

impl Draft {
    pub fn new(plan: &Plan) -> Self {
        let (guards, streaming) = (&plan.profile.guards, plan.profile.outputs.streaming);
        let scanner = || Scanner::new(plan.canary.as_ref(), guards.egress.as_ref());
        let is_buffered = streaming.mode() == StreamingMode::Buffered || guards.judge_whole_text();
        Self {
            canary: plan.canary.clone(),
            egress: guards.egress.clone(),
            secrets: Arc::clone(&plan.secrets),
            form: plan.answer_form(),
            text: Answer::new(&plan.secrets, for_form(scanner(), plan.answer_form())),
            argument_bytes: 0,
            thoughts: streaming
                .stream_thoughts
                .unwrap_or(true)
                .then(|| Lane::new(scanner())),
            audio: None,
            parts: Parts::default(),
            partials: (plan.schema.is_some() && !is_buffered).then(Partials::default),
            is_buffered,
            gates_media: streaming.gate_media,
            held: Vec::new(),
            has_output: false,
            withheld: 0,
            binding: Binding::default(),
        }
    }

    pub fn bind(&mut self, binding: Binding) {
        self.binding = binding;
    }

    /// Before a provider is called, since the user may have given secrets after the draft was made.
    pub fn expect_pseudonyms(&mut self) {
        let scanner = Scanner::new(self.canary.as_ref(), self.egress.as_ref());
        self.text.restore(self.form, for_form(scanner, self.form));
    }

    /// For a reply that starts in the middle of an answer, and so perhaps of an object and a string.
    pub fn go_on_from(&mut self, earlier: &str) {
        self.partials = None;
        self.text.go_on_from(earlier);
    }

    pub fn has_output(&self) -> bool {
        self.has_output
    }

    /// As the host is shown it.
    pub fn text(&self) -> &str {
        self.text.shown().released()
    }

    /// As history keeps it, with its pseudonyms.
    pub fn written_text(&self) -> &str {
        self.text.written().released()
    }

    pub fn calls(&self) -> impl Iterator<Item = &pb::ToolCall> {
        self.parts.calls()
    }

    /// An error ends the reply.
    pub fn push(&mut self, event: ModelEvent, emitter: &Emitter) -> Result<(), Outcome> {
        if matches!(event, ModelEvent::Text(_) | ModelEvent::ToolCall(_)) {
            self.end_thought(Scanner::finish, emitter)?;
        }
        let is_output = !matches!(event, ModelEvent::State(_) | ModelEvent::Boundary);
        match event {
            ModelEvent::Text(text) => {
                let safe = self.text.push(text)?;
                self.parts
                    .extend(Content::Text(self.text.written().received()));
                self.show_text(safe, emitter);
            }
            ModelEvent::Thought(text) => {
                let safe = self
                    .thoughts
                    .as_mut()
                    .map(|thoughts| thoughts.push(text))
                    .transpose()?;
                self.parts.extend(Content::Thought(
                    self.thoughts.as_ref().map_or(0, Lane::received),
                ));
                self.show_thought(safe.unwrap_or_default(), emitter);
            }
            ModelEvent::ToolCall(call) => self.add_call(call)?,
            ModelEvent::File { mime_type, data } => self.add_file(&mime_type, data, emitter),
            ModelEvent::Audio { mime_type, data } => self
                .audio
                .get_or_insert_with(|| Audio::new(mime_type))
                .extend(&data),
            ModelEvent::Grounding(grounding) => {
                let sources = grounding
                    .sources
                    .iter()
                    .flat_map(|source| [source.uri.as_str(), &source.title]);
                let text = sources
                    .chain([grounding.metadata_json.as_str()])
                    .collect::<Vec<_>>()
                    .join("\n");
                self.show_attachment(&text, Event::Grounding(grounding), emitter)?;
            }
            ModelEvent::Evidence(evidence) => self.show_attachment(
                &evidence.payload_json.clone(),
                Event::Evidence(evidence),
                emitter,
            )?,
            ModelEvent::State(state) => self.parts.close(state),
            ModelEvent::Boundary => self.parts.close(Bytes::new()),
            ModelEvent::Usage(_)
            | ModelEvent::Cost(_)
            | ModelEvent::UnpricedInput
            | ModelEvent::InteractionId(_)
            | ModelEvent::End(_) => return Ok(()),
        }
        self.has_output |= is_output;
        Ok(())
    }

    /// The reply is whole, so what the guards held back can be settled.
    pub fn finish(&mut self, emitter: &Emitter) -> Result<(), Outcome> {
        self.end_thought(Scanner::finish, emitter)?;
        self.end(true, emitter)
    }

    /// The reply broke off, so a tail that the guards suspect is dropped.
    pub fn cut_off(&mut self, emitter: &Emitter) -> Result<(), Outcome> {
        self.end_thought(Scanner::cut_off, emitter)?;
        self.end(false, emitter)
    }

    /// Sends an event now, or when the reply is released if it is buffered.
    pub fn show(&mut self, event: Event, emitter: &Emitter) {
        match (self.held.last_mut(), event) {
            (Some(Event::Text(held)), Event::Text(more)) => held.text.push_str(&more.text),
            (Some(Event::Thought(held)), Event::Thought(more))
                if held.text.len() < ANSWER_BYTES =>
            {
                held.text.push_str(&more.text)
            }
            (_, event)
                if self.is_buffered || (self.gates_media && matches!(event, Event::Media(_))) =>
            {
                self.held.push(event)
            }
            (_, event) => emitter.emit(event),
        }
    }

    /// The reply stands.
    pub fn release(&mut self, emitter: &Emitter) {
        self.held.drain(..).for_each(|event| emitter.emit(event));
        let in_thoughts = self.thoughts.as_ref().map_or(0, Lane::masked);
        let masked = self.text.shown().masked() + in_thoughts + self.withheld;
        emitter.notice(NoticeKind::Masked, masked, "");
        emitter.notice(NoticeKind::PseudonymInAnswer, self.text.unrestored(), "");
    }

    fn end(&mut self, is_whole: bool, emitter: &Emitter) -> Result<(), Outcome> {
        let tail = self.text.end(is_whole)?;
        self.show_text(tail, emitter);
        if let Some((mime_type, data)) = self.audio.take().map(Audio::into_file) {
            self.add_file(&mime_type, data, emitter);
        }
        Ok(())
    }

    fn end_thought(
        &mut self,
        settle: fn(&mut Scanner) -> Result<String, Block>,
        emitter: &Emitter,
    ) -> Result<(), Block> {
        if let Some(thoughts) = self.thoughts.as_mut().filter(|thoughts| thoughts.is_open()) {
            let tail = thoughts.end(settle)?;
            thoughts.restart(Scanner::new(self.canary.as_ref(), self.egress.as_ref()));
            self.show_thought(tail, emitter);
        }
        Ok(())
    }

    fn show_text(&mut self, text: String, emitter: &Emitter) {
        if !text.is_empty() {
            self.show(Event::Text(pb::Delta { text }), emitter);
            if let Some(json) = self
                .partials
                .as_mut()
                .and_then(|partials| partials.next(self.text.shown().released()))
            {
                emitter.emit(Event::Structured(pb::Structured {
                    json,
                    partial: true,
                }));
            }
        }
    }

    fn show_thought(&mut self, mut text: String, emitter: &Emitter) {
        text.truncate(text.floor_char_boundary(ANSWER_BYTES));
        if !text.is_empty() {
            self.show(Event::Thought(pb::Delta { text }), emitter);
        }
    }

    /// It quotes other people's pages, so an egress match withholds it and does not end the turn.
    fn show_attachment(
        &mut self,
        text: &str,
        event: Event,
        emitter: &Emitter,
    ) -> Result<(), Block> {
        match Scanner::check_whole(self.canary.as_ref(), self.egress.as_ref(), text) {
            Ok(()) if text.len() <= 2 * ANSWER_BYTES => self.show(event, emitter),
            Ok(()) | Err(Block::Denied) => self.withheld += 1,
            Err(leak) => return Err(leak),
        }
        Ok(())
    }

    fn add_call(&mut self, mut call: pb::ToolCall) -> Result<(), Outcome> {
        let too_many = || {
            too_large(
                "call_limit",
                "The model asked for too many tool calls, or too large ones.",
            )
        };
        let restored = self.restored(&call.arguments_json).ok_or_else(too_many)?;
        self.argument_bytes += restored.len().max(call.arguments_json.len());
        if self.calls().count() >= CALLS_PER_STEP || self.argument_bytes > ANSWER_BYTES {
            return Err(too_many());
        }
        if call.id.is_empty()
            || call.id.len() > ID_BYTES * 16
            || self.calls().any(|earlier| earlier.id == call.id)
        {
            call.id = format!("call_{}", uuid::Uuid::new_v4().simple());
        }
        if call.name.is_empty() || call.name.len() > ID_BYTES {
            "unnamed".clone_into(&mut call.name);
        }
        if call.arguments_json.trim().is_empty() {
            "{}".clone_into(&mut call.arguments_json);
        }
        for text in [&call.name, &call.arguments_json] {
            Scanner::check_whole(self.canary.as_ref(), self.egress.as_ref(), text)?;
        }
        if restored != call.arguments_json {
            Scanner::check_whole(None, self.egress.as_ref(), &restored)?;
        }
        self.parts.open(Kind::ToolCall(call));
        Ok(())
    }

    /// The arguments as a tool would get them. `None` if they would be too large.
    fn restored(&self, arguments: &str) -> Option<String> {
        let vault = self.secrets.vault();
        if vault.is_empty() || !is_json(arguments) {
            return Some(arguments.to_owned());
        }
        vault
            .restore_arguments(arguments, Reader::Tool, Digits::Given, ANSWER_BYTES)
            .ok()
    }

    fn add_file(&mut self, mime_type: &str, data: Bytes, emitter: &Emitter) {
        let mime_type = Some(mime_essence(mime_type))
            .filter(|essence| essence.contains('/') && essence.len() <= ID_BYTES);
        let mime_type = mime_type.unwrap_or_else(|| "application/octet-stream".to_owned());
        if !data.is_empty() {
            let file = pb::Media {
                id: file_id(&data),
                mime_type,
                data,
                name: String::new(),
            };
            media_events(&file).for_each(|event| self.show(event, emitter));
            self.parts.open(Kind::Media(file));
        }
    }
}

fn for_form(scanner: Scanner, form: Form) -> Scanner {
    match form {
        Form::Text => scanner,
        Form::Json => scanner.for_json(),
    }
}

fn too_long() -> Outcome {
    too_large("answer_limit", "The answer is too long.")
}

fn too_large(native: &str, message: &str) -> Outcome {
    Outcome::Stopped(
        Conclusion::new(StopKind::Length, native)
            .because(Failure::new(ErrorReason::LimitExceeded, message)),
    )
}
