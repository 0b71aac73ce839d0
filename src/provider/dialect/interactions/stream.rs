//! Decodes an interaction's events. Steps are rebuilt from their deltas, as the last event may omit them.

use serde_json::Value;

use crate::failure::Failure;
use crate::proto::{self as pb, SourceKind, StopKind};
use crate::provider::dialect::common::{
    Citations, Lenient, append, append_to, call, call_state, cut_off, decode_base64, evidence,
    failed, object, parse, state, stopped, stream_error, text, thought, unless_empty, usage,
};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

#[derive(Default)]
pub struct Stream {
    steps: Vec<Step>,
    text_bytes: usize,
    citations: Citations,
    ending: Option<Ending>,
}

struct Step {
    index: Value,
    value: Value,
    /// A call's arguments, or a thought's summary.
    streamed: String,
    text_start: usize,
}

impl Decoder for Stream {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let Some(event) = parse::<Value>(frame)? else {
            return Ok(());
        };
        let position = self
            .steps
            .iter()
            .rposition(|step| step.index == event["index"]);
        events.extend(
            event["interaction"]["id"]
                .as_str()
                .map(|id| ModelEvent::InteractionId(id.to_owned())),
        );
        match (event["event_type"].as_str().unwrap_or(frame.name), position) {
            ("step.start", _) if event["step"].is_object() => {
                let (index, value) = (event["index"].clone(), event["step"].clone());
                self.steps.push(Step {
                    index,
                    value,
                    streamed: String::new(),
                    text_start: self.text_bytes,
                });
                for content in event["step"]["content"]
                    .items()
                    .iter()
                    .chain(event["step"]["summary"].items())
                {
                    self.delta(self.steps.len() - 1, content, events)?;
                }
            }
            ("step.delta", Some(position)) => self.delta(position, &event["delta"], events)?,
            ("step.stop", Some(position)) => self.steps.remove(position).close(events),
            ("interaction.completed", _) => self.complete(&event["interaction"], events),
            _ if !event["error"].is_null() => return Err(stream_error("", &event)),
            _ => {}
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.steps.iter().any(|step| !step.streamed.is_empty())
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        events.extend(self.citations.take());
        self.ending.take().unwrap_or_else(cut_off)
    }
}

impl Stream {
    fn delta(
        &mut self,
        position: usize,
        delta: &Value,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let step = &mut self.steps[position];
        match (step.value["type"].text(), delta["type"].text()) {
            ("thought", "thought_summary" | "text") => {
                let summary = delta.get("content").unwrap_or(delta)["text"].text();
                events.extend(thought(summary));
                append(&mut step.streamed, summary)?;
            }
            (_, "thought_signature") => {
                append_to(&mut step.value["signature"], delta["signature"].text())?
            }
            (_, "arguments_delta") => append(&mut step.streamed, delta["arguments"].text())?,
            ("model_output", "text") => {
                self.text_bytes += delta["text"].text().len();
                events.extend(text(delta["text"].text()));
            }
            ("model_output", "audio") => {
                let mut mime_type = delta["mime_type"]
                    .as_str()
                    .unwrap_or("audio/l16")
                    .to_owned();
                mime_type.extend(
                    delta["sample_rate"]
                        .as_u64()
                        .map(|rate| format!(";rate={rate}")),
                );
                mime_type.extend(
                    delta["channels"]
                        .as_u64()
                        .map(|channels| format!(";channels={channels}")),
                );
                events.push(ModelEvent::Audio {
                    mime_type,
                    data: decode_base64(delta["data"].text())?,
                });
            }
            ("model_output", "image" | "video" | "document") if delta["data"].is_string() => {
                let file = ModelEvent::File {
                    mime_type: delta["mime_type"].text().to_owned(),
                    data: decode_base64(delta["data"].text())?,
                };
                events.extend([file, ModelEvent::Boundary]);
            }
            (kind, delta_kind) if kind == delta_kind => {
                delta
                    .as_object()
                    .into_iter()
                    .flatten()
                    .for_each(|(name, member)| step.value[name] = member.clone());
            }
            _ => {}
        }
        for annotation in delta["annotations"].items() {
            let offset = |name: &str| step.text_start + annotation[name].count() as usize;
            let (kind, title) = match annotation["type"].text() {
                "place_citation" => (SourceKind::Place, "name"),
                "file_citation" => (SourceKind::Document, "file_name"),
                _ => (SourceKind::Web, "title"),
            };
            self.citations.add(
                annotation["url"].text(),
                annotation[title].text(),
                kind,
                Some((offset("start_index"), offset("end_index"))),
            );
        }
        Ok(())
    }

    fn complete(&mut self, interaction: &Value, events: &mut Vec<ModelEvent>) {
        self.steps.drain(..).for_each(|step| step.close(events));
        let counts = &interaction["usage"];
        let reasoning_tokens = counts["total_thought_tokens"].count();
        events.push(usage(pb::Usage {
            input_tokens: counts["total_input_tokens"]
                .count()
                .saturating_add(counts["total_tool_use_tokens"].count()),
            output_tokens: counts["total_output_tokens"]
                .count()
                .saturating_add(reasoning_tokens),
            reasoning_tokens,
            cache_read_tokens: counts["total_cached_tokens"].count(),
            ..Default::default()
        }));
        let native = interaction["status"].text();
        self.ending = Some(match (native, interaction["continuation_token"].as_str()) {
            ("completed" | "requires_action", _) => stopped(StopKind::Completed, native),
            ("requires_continuation" | "incomplete", Some(token)) => {
                // The encoder needs the id too, and the token is all that comes back to it.
                let token = format!("{} {token}", interaction["id"].text());
                Ending::Unfinished {
                    native: native.to_owned(),
                    token: Some(token),
                }
            }
            ("requires_continuation" | "incomplete" | "budget_exceeded", _) => {
                stopped(StopKind::Length, native)
            }
            ("cancelled", _) => stopped(StopKind::Cancelled, native),
            ("queued" | "in_progress" | "idle", _) => cut_off(),
            _ => failed(native),
        });
    }
}

impl Step {
    fn close(self, events: &mut Vec<ModelEvent>) {
        let Self {
            mut value,
            streamed,
            ..
        } = self;
        match value["type"].text() {
            "model_output" => events.push(ModelEvent::Boundary),
            // An unsigned thought is refused when it is sent back.
            "thought" if value["signature"].text().is_empty() => events.push(ModelEvent::Boundary),
            "thought" => {
                let summary = (!streamed.is_empty())
                    .then(|| vec![object! { "type": "text", "text": streamed }]);
                events.push(state(&object! { "type": "thought", "signature": value["signature"].take(), "summary": summary }));
            }
            "function_call" => {
                let given = || {
                    value
                        .get("arguments")
                        .map(Value::to_string)
                        .unwrap_or_default()
                };
                events.push(call(
                    value["id"].text(),
                    value["name"].text(),
                    if streamed.is_empty() {
                        given()
                    } else {
                        streamed
                    },
                ));
                let signature = unless_empty(value["signature"].take());
                events.push(call_state(
                    value["id"].text(),
                    object! { "signature": signature },
                ));
            }
            kind => events.extend([evidence(kind, &value), ModelEvent::Boundary, state(&value)]),
        }
    }
}
