//! Decodes a message's events. Each block is rebuilt whole, since most must go back unchanged.

use serde_json::Value;

use crate::failure::Failure;
use crate::proto::{self as pb, SourceKind, StopKind};
use crate::provider::dialect::common::{
    Citations, Lenient, append, append_to, call, call_state, cut_off, evidence, failed, object,
    parse, state, stopped, stream_error, text, thought, unless_empty, usage,
};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

#[derive(Default)]
pub struct Stream {
    /// The open blocks, by index. Compatible servers interleave them.
    blocks: Vec<Block>,
    text_bytes: usize,
    citations: Citations,
    /// Later counts replace earlier ones.
    counts: serde_json::Map<String, Value>,
    stop_reason: String,
    has_stopped: bool,
}

struct Block {
    index: Value,
    value: Value,
    input_json: String,
    citations: Vec<Value>,
    text_start: usize,
}

impl Decoder for Stream {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let Some(event) = parse::<Value>(frame)? else {
            return Ok(());
        };
        let position = self
            .blocks
            .iter()
            .rposition(|block| block.index == event["index"]);
        match (event["type"].as_str().unwrap_or(frame.name), position) {
            ("message_start", _) => {
                let message = &event["message"];
                for whole in message["content"].items() {
                    let block = self.open(&Value::Null, whole, events);
                    self.close(block, events);
                }
                self.progress(message, &message["usage"], events);
            }
            ("content_block_start", _) => {
                let block = self.open(&event["index"], &event["content_block"], events);
                self.blocks.push(block);
            }
            ("content_block_delta", Some(position)) => {
                self.delta(position, &event["delta"], events)?
            }
            ("content_block_stop", Some(position)) => {
                let block = self.blocks.remove(position);
                self.close(block, events);
            }
            ("message_delta", _) => self.progress(&event["delta"], &event["usage"], events),
            ("message_stop", _) => self.has_stopped = true,
            ("error", _) => return Err(stream_error("", &event)),
            _ => {}
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.blocks.iter().any(|block| !block.input_json.is_empty())
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        events.extend(self.citations.take());
        match self.stop_reason.as_str() {
            _ if !self.has_stopped => cut_off(),
            native @ ("end_turn" | "stop_sequence" | "tool_use") => {
                stopped(StopKind::Completed, native)
            }
            native @ ("max_tokens" | "model_context_window_exceeded") => {
                stopped(StopKind::Length, native)
            }
            native @ "refusal" => stopped(StopKind::Filtered, native),
            native @ "pause_turn" => Ending::Unfinished {
                native: native.to_owned(),
                token: None,
            },
            native => failed(native),
        }
    }
}

impl Stream {
    fn open(&mut self, index: &Value, block: &Value, events: &mut Vec<ModelEvent>) -> Block {
        let text_start = self.text_bytes;
        self.text_bytes += block["text"].text().len();
        events.extend(text(block["text"].text()).or_else(|| thought(block["thinking"].text())));
        let value = if block.is_object() {
            block.clone()
        } else {
            object! {}
        };
        Block {
            index: index.clone(),
            value,
            input_json: String::new(),
            citations: block["citations"].items().to_vec(),
            text_start,
        }
    }

    fn delta(
        &mut self,
        position: usize,
        delta: &Value,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let block = &mut self.blocks[position];
        match delta["type"].text() {
            "text_delta" => {
                self.text_bytes += delta["text"].text().len();
                events.extend(text(delta["text"].text()));
            }
            "thinking_delta" => {
                events.extend(thought(delta["thinking"].text()));
                append_to(&mut block.value["thinking"], delta["thinking"].text())?;
            }
            "signature_delta" => {
                append_to(&mut block.value["signature"], delta["signature"].text())?
            }
            "compaction_delta" => append_to(&mut block.value["content"], delta["content"].text())?,
            "input_json_delta" => append(&mut block.input_json, delta["partial_json"].text())?,
            "citations_delta" => block.citations.push(delta["citation"].clone()),
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, block: Block, events: &mut Vec<ModelEvent>) {
        let Block {
            mut value,
            input_json,
            citations,
            text_start,
            ..
        } = block;
        match value["type"].text() {
            "text" if self.text_bytes == text_start => {}
            "text" => {
                for citation in &citations {
                    let span = Some((text_start, self.text_bytes));
                    match citation["url"].as_str() {
                        Some(url) => {
                            self.citations
                                .add(url, citation["title"].text(), SourceKind::Web, span)
                        }
                        None => self.citations.add(
                            "",
                            citation["document_title"].text(),
                            SourceKind::Document,
                            span,
                        ),
                    }
                }
                events.push(state(&object! { "citations": unless_empty(citations) }));
            }
            "thinking" | "redacted_thinking" => events.push(state(&value)),
            "tool_use" => {
                let given = || value.get("input").map(Value::to_string).unwrap_or_default();
                events.push(call(
                    value["id"].text(),
                    value["name"].text(),
                    if input_json.is_empty() {
                        given()
                    } else {
                        input_json
                    },
                ));
                let caller = value
                    .get("caller")
                    .filter(|caller| caller["type"] != "direct")
                    .cloned();
                events.push(call_state(value["id"].text(), object! { "caller": caller }));
            }
            _ => {
                if let Ok(input) = serde_json::from_str(&input_json) {
                    value["input"] = input;
                }
                events.extend([
                    evidence(value["type"].text(), &value),
                    ModelEvent::Boundary,
                    state(&value),
                ]);
            }
        }
    }

    fn progress(&mut self, message: &Value, counts: &Value, events: &mut Vec<ModelEvent>) {
        if let Some(reason) = message["stop_reason"].as_str() {
            reason.clone_into(&mut self.stop_reason);
        }
        let given = counts
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, count)| !count.is_null());
        self.counts
            .extend(given.map(|(name, count)| (name.clone(), count.clone())));
        let count = |name: &str| self.counts.get(name).unwrap_or(&Value::Null);
        let (read, written) = (
            count("cache_read_input_tokens").count(),
            count("cache_creation_input_tokens").count(),
        );
        events.push(usage(pb::Usage {
            input_tokens: count("input_tokens")
                .count()
                .saturating_add(read)
                .saturating_add(written),
            output_tokens: count("output_tokens").count(),
            reasoning_tokens: count("output_tokens_details")["thinking_tokens"].count(),
            cache_read_tokens: read,
            cache_write_tokens: written,
            cache_write_long_tokens: count("cache_creation")["ephemeral_1h_input_tokens"].count(),
            ..Default::default()
        }));
    }
}
