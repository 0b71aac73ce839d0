//! Decodes an interaction's events. Steps are rebuilt from their deltas, because the last event may
//! omit them.

use serde_json::Value;

use super::continuation::Continuation;
use super::wire::{Annotation, Delta, Event, FunctionCallStep, Interaction, ThoughtStep};
use crate::failure::Failure;
use crate::proto::{SourceKind, StopKind};
use crate::provider::dialect::common::billing::ServedTier;
use crate::provider::dialect::common::citations::{Citations, offset_or_zero};
use crate::provider::dialect::common::error::stream_error;
use crate::provider::dialect::common::frame_text::FrameText;
use crate::provider::dialect::common::json::{object, unless_empty};
use crate::provider::dialect::common::kept::{KeptValues, check_room_for_block};
use crate::provider::dialect::common::reply::{append, append_to_value, parse};
use crate::provider::dialect::common::{ending, lenient, model_event};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

/// Emits text, thoughts and files as they come, and a step's call or state when the step stops.
#[derive(Default)]
pub struct InteractionsDecoder {
    open_steps: Vec<OpenStep>,
    /// The length of the reply's text so far.
    text_bytes: usize,
    citations: Citations,
    kept: KeptValues,
    ending: Option<Ending>,
}

struct OpenStep {
    index: Value,
    /// The step as it will go back. It is always an object.
    json: Value,
    /// A call's arguments, or a thought's summary.
    streamed: String,
    /// A call's arguments, if they came in one piece. Any that are streamed take their place.
    whole_arguments: Option<String>,
    /// Where the step starts in the reply's text.
    text_start: usize,
}

impl Decoder for InteractionsDecoder {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let Some(json) = parse::<Value>(frame)? else {
            return Ok(());
        };
        let event: Event<'_> = lenient::read(&json);
        if let Some(id) = event.interaction.id {
            events.push(ModelEvent::InteractionId(id.to_owned()));
        }

        let position = self
            .open_steps
            .iter()
            .rposition(|step| step.index == event.index);
        match (event.event_type.unwrap_or(frame.name), position) {
            ("step.start", _) if json["step"].is_object() => {
                let position = self.open_steps.len();
                self.open_step(event.index, &json["step"], events)?;
                if lenient::type_of(&json["step"]) == "function_call" {
                    self.open_steps[position].read_whole_arguments(frame, "/step/arguments");
                }
            }
            ("step.delta", Some(position)) => {
                let delta = &json["delta"];
                self.read_delta(position, delta, events)?;
                if lenient::type_of(delta) == "function_call" {
                    self.open_steps[position].read_whole_arguments(frame, "/delta/arguments");
                }
            }
            ("step.stop", Some(position)) => self.open_steps.remove(position).close(events),
            ("interaction.completed", _) => self.complete(&event.interaction, events),
            _ if event.error.is_some() => return Err(stream_error(&json)),
            _ => {}
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.open_steps.iter().any(|step| !step.streamed.is_empty())
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        self.citations.flush(events);
        self.ending.take().unwrap_or_else(ending::cut_off)
    }
}

impl InteractionsDecoder {
    fn open_step(
        &mut self,
        index: Value,
        step: &Value,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let position = self.open_steps.len();
        check_room_for_block(position)?;
        self.kept.add(&index)?;
        self.kept.add(step)?;
        self.open_steps.push(OpenStep {
            index,
            json: step.clone(),
            streamed: String::new(),
            whole_arguments: None,
            text_start: self.text_bytes,
        });

        let content = lenient::items(&step["content"]);
        let summary = lenient::items(&step["summary"]);
        for delta in content.iter().chain(summary) {
            self.read_delta(position, delta, events)?;
        }
        Ok(())
    }

    fn read_delta(
        &mut self,
        position: usize,
        json: &Value,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let delta: Delta<'_> = lenient::read(json);
        let step = &mut self.open_steps[position];

        match (lenient::type_of(&step.json), delta.kind) {
            ("thought", "thought_summary" | "text") => {
                let summary = delta.content.map_or(delta.text, |content| content.text);
                model_event::push_thought(events, summary);
                append(&mut step.streamed, summary)?;
            }
            (_, "thought_signature") => {
                append_to_value(&mut step.json["signature"], delta.signature)?;
            }
            (step_kind, "arguments_delta") => {
                append(&mut step.streamed, delta.arguments)?;
                if step_kind == "function_call" {
                    model_event::push_arguments_of(events, &step.json, delta.arguments);
                }
            }
            ("model_output", "text") => {
                self.text_bytes += delta.text.len();
                model_event::push_text(events, delta.text);
            }
            ("model_output", "audio") => events.push(audio_event(&delta)?),
            ("model_output", "image" | "video" | "document") => {
                if let Some(base64) = delta.data {
                    events.push(model_event::file(
                        delta.mime_type.unwrap_or_default(),
                        base64,
                    )?);
                    events.push(ModelEvent::Boundary);
                }
            }
            (step_kind, delta_kind) if step_kind == delta_kind => {
                step.merge(json, &mut self.kept)?
            }
            _ => {}
        }

        for annotation in &delta.annotations {
            cite(&mut self.citations, annotation, step.text_start);
        }
        Ok(())
    }

    fn complete(&mut self, interaction: &Interaction<'_>, events: &mut Vec<ModelEvent>) {
        for step in self.open_steps.drain(..) {
            step.close(events);
        }
        events.push(ModelEvent::Usage(interaction.usage.counts()));
        events.extend(interaction.service_tier.map(ServedTier::event));
        self.ending = Some(ending_of(interaction));
    }
}

impl OpenStep {
    fn read_whole_arguments(&mut self, frame: Frame<'_>, pointer: &str) {
        if let Some(arguments) = FrameText::new(frame).json_at(pointer) {
            self.whole_arguments = Some(arguments);
        }
    }

    /// A delta of the step's own type carries members of the step, such as a search's queries.
    fn merge(&mut self, delta: &Value, kept: &mut KeptValues) -> Result<(), Failure> {
        for (name, value) in delta.as_object().into_iter().flatten() {
            kept.set_member(&mut self.json, name, value)?;
        }
        Ok(())
    }

    fn close(self, events: &mut Vec<ModelEvent>) {
        match lenient::type_of(&self.json) {
            "model_output" => events.push(ModelEvent::Boundary),
            "thought" => self.close_thought(events),
            "function_call" => self.close_call(events),
            // Any other step, known or not, is evidence and goes back whole.
            kind => {
                events.push(model_event::evidence(kind, &self.json));
                events.push(ModelEvent::Boundary);
                events.push(model_event::state(&self.json));
            }
        }
    }

    fn close_thought(self, events: &mut Vec<ModelEvent>) {
        let thought: ThoughtStep<'_> = lenient::read(&self.json);
        // An unsigned thought would be refused if it were sent back.
        if thought.signature.is_empty() {
            events.push(ModelEvent::Boundary);
            return;
        }

        let mut state = object! { "type": "thought", "signature": thought.signature };
        if !self.streamed.is_empty() {
            state["summary"] = vec![object! { "type": "text", "text": self.streamed }].into();
        }
        events.push(model_event::state(&state));
    }

    fn close_call(self, events: &mut Vec<ModelEvent>) {
        let call: FunctionCallStep<'_> = lenient::read(&self.json);
        let arguments = match self.whole_arguments {
            Some(arguments) if self.streamed.is_empty() => arguments,
            _ => self.streamed,
        };
        let state = object! { "signature": unless_empty(call.signature) };

        events.push(model_event::call(call.id, call.name, arguments));
        events.push(model_event::call_state(call.id, state));
    }
}

fn audio_event(delta: &Delta<'_>) -> Result<ModelEvent, Failure> {
    let mut mime_type = delta.mime_type.unwrap_or("audio/l16").to_owned();
    if let Some(rate) = delta.sample_rate {
        mime_type.push_str(&format!(";rate={rate}"));
    }
    if let Some(channels) = delta.channels {
        mime_type.push_str(&format!(";channels={channels}"));
    }
    model_event::audio(mime_type, delta.data.unwrap_or_default())
}

fn cite(citations: &mut Citations, annotation: &Annotation<'_>, text_start: usize) {
    let start = text_start + offset_or_zero(annotation.start_index);
    let end = text_start + offset_or_zero(annotation.end_index);
    let span = Some(start..end);

    let url = annotation.url;
    match annotation.kind {
        "place_citation" => citations.add(url, annotation.name, SourceKind::Place, span),
        "file_citation" => citations.add(url, annotation.file_name, SourceKind::Document, span),
        _ => citations.add(url, annotation.title, SourceKind::Web, span),
    }
}

fn ending_of(interaction: &Interaction<'_>) -> Ending {
    let native = interaction.status;
    match (native, interaction.continuation_token) {
        ("requires_action", _) => ending::stopped(StopKind::Completed, native),
        ("requires_continuation" | "incomplete", Some(token)) => {
            let continuation = Continuation {
                interaction_id: interaction.id.unwrap_or_default(),
                token,
            };
            ending::unfinished(native, Some(continuation.encode()))
        }
        ("requires_continuation" | "incomplete", _) => ending::stopped(StopKind::Length, native),
        ("cancelled", _) => ending::stopped(StopKind::Cancelled, native),
        ("queued" | "in_progress" | "idle", _) => ending::cut_off(),
        ("failed", _) if !interaction.errors.is_empty() => {
            Ending::Failed(stream_error(&interaction.errors[0]))
        }
        _ => ending::named(native),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::proto::ErrorReason;
    use crate::provider::dialect::common::testing::decode;

    #[test]
    fn an_error_event_fails_the_reply() {
        let error = json!({"code": "rate_limit_exceeded", "message": null, "unknown": 1});
        let failure = decode::<InteractionsDecoder>("error", &json!({"error": error})).unwrap_err();
        assert_eq!(failure.reason(), ErrorReason::RateLimit);
    }

    #[test]
    fn an_unknown_event_is_passed_over() {
        let event = json!({"event_type": "unknown", "interaction": [], "error": null});
        assert_eq!(decode::<InteractionsDecoder>("", &event), Ok(Vec::new()));
    }
}
