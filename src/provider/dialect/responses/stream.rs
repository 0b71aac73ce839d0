//! Decodes a response's events. Items come from `output_item.done`, as the last event may list none.

use serde_json::Value;

use crate::failure::Failure;
use crate::proto::{self as pb, StopKind};
use crate::provider::dialect::common::{
    Citations, Lenient, call, call_state, cut_off, decode_base64, evidence, failed, object, parse,
    state, stopped, stream_error, text, thought, unless_empty, usage,
};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

#[derive(Default)]
pub struct Stream {
    ending: Option<Ending>,
    refused: bool,
    has_begun_call: bool,
    /// Of the reply's text so far, and of that in finished items.
    text_bytes: usize,
    finished_bytes: usize,
    /// An item cannot go back, so those after it must go back without the ids that tie them to it.
    lost_item: bool,
    /// A reasoning item, which is refused unless the item that followed it goes back too.
    reasoning: Vec<Value>,
    citations: Citations,
}

impl Decoder for Stream {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let Some(event) = parse::<Value>(frame)? else {
            return Ok(());
        };
        let delta = event["delta"].text();
        match event["type"].text().trim_start_matches("response.") {
            kind @ ("output_text.delta" | "refusal.delta") => {
                self.refused |= kind == "refusal.delta";
                self.keep_reasoning(events);
                self.text_bytes += delta.len();
                events.extend(text(delta));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => {
                events.extend(thought(delta))
            }
            "function_call_arguments.delta" => self.has_begun_call = true,
            "output_item.done" => self.item(&event["item"], events)?,
            status @ ("completed" | "done" | "incomplete" | "failed" | "cancelled") => {
                self.end(status, &event["response"], events)?
            }
            "error" => return Err(stream_error("", &event)),
            "" if !event["error"].is_null() => return Err(stream_error("", &event)),
            _ => {}
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.has_begun_call
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        events.extend(self.citations.take());
        self.ending.take().unwrap_or_else(cut_off)
    }
}

impl Stream {
    fn item(&mut self, item: &Value, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let id = Some(item["id"].clone()).filter(|_| !self.lost_item);
        match item["type"].text() {
            "reasoning"
                if item["encrypted_content"].text().is_empty()
                    && item["content"].items().is_empty() =>
            {
                self.lost_item = true
            }
            "reasoning" => self.reasoning.push(object! {
                "type": "reasoning",
                "id": item["id"].clone(),
                "summary": item["summary"].items(),
                "content": unless_empty(item["content"].items()),
                "encrypted_content": item["encrypted_content"].clone(),
            }),
            "message" => {
                self.keep_reasoning(events);
                if self.message(item, events) {
                    events.push(state(&object! { "id": id, "phase": item["phase"].clone() }));
                }
            }
            "function_call" => {
                self.keep_reasoning(events);
                events.push(call(
                    item["call_id"].text(),
                    item["name"].text(),
                    item["arguments"].text().to_owned(),
                ));
                let kept = object! { "id": id, "namespace": item["namespace"].clone() };
                events.push(call_state(item["call_id"].text(), kept));
            }
            "image_generation_call" => {
                self.reasoning.clear();
                self.lost_item = true;
                let mime_type =
                    format!("image/{}", item["output_format"].as_str().unwrap_or("png"));
                events.extend([
                    ModelEvent::File {
                        mime_type,
                        data: decode_base64(item["result"].text())?,
                    },
                    ModelEvent::Boundary,
                ]);
            }
            kind => {
                self.keep_reasoning(events);
                events.extend([evidence(kind, item), ModelEvent::Boundary]);
                events.extend((!self.lost_item).then(|| state(item)));
            }
        }
        Ok(())
    }

    fn keep_reasoning(&mut self, events: &mut Vec<ModelEvent>) {
        events.extend(self.reasoning.drain(..).map(|item| state(&item)));
    }

    /// Whether it has any text.
    fn message(&mut self, item: &Value, events: &mut Vec<ModelEvent>) -> bool {
        let (start, was_streamed) = (self.finished_bytes, self.text_bytes > self.finished_bytes);
        for part in item["content"].items() {
            let words = part["text"].as_str().unwrap_or(part["refusal"].text());
            self.refused |= part["type"] == "refusal";
            events.extend(text(words).filter(|_| !was_streamed));
            part["annotations"].items().iter().for_each(|annotation| {
                self.citations
                    .annotate(annotation, words, self.finished_bytes)
            });
            self.finished_bytes += words.len();
        }
        self.text_bytes = self.text_bytes.max(self.finished_bytes);
        self.finished_bytes = self.text_bytes;
        self.text_bytes > start
    }

    fn end(
        &mut self,
        event: &str,
        response: &Value,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let counts = &response["usage"];
        let input_tokens = counts["input_tokens"].count();
        events.push(usage(pb::Usage {
            input_tokens,
            output_tokens: counts["output_tokens"]
                .count()
                .max(counts["total_tokens"].count() - input_tokens),
            reasoning_tokens: counts["output_tokens_details"]["reasoning_tokens"].count(),
            cache_read_tokens: counts["input_tokens_details"]["cached_tokens"].count(),
            cache_write_tokens: counts["input_tokens_details"]["cache_write_tokens"].count(),
            ..Default::default()
        }));
        self.ending = Some(
            match (
                response["status"].as_str().unwrap_or(event),
                response["incomplete_details"]["reason"].text(),
            ) {
                ("failed", _) => return Err(stream_error("", &response["error"])),
                ("completed", _) if self.refused => stopped(StopKind::Filtered, "refusal"),
                ("completed", _) => stopped(StopKind::Completed, "completed"),
                ("cancelled", _) => stopped(StopKind::Cancelled, "cancelled"),
                (_, "content_filter") => stopped(StopKind::Filtered, "content_filter"),
                (
                    _,
                    native @ ("max_output_tokens" | "max_messages" | "reasoning_deadline_exceeded"),
                ) => stopped(StopKind::Length, native),
                (native, "") | (_, native) => failed(native),
            },
        );
        Ok(())
    }
}
