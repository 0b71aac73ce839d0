//! Decodes ConverseStream's events. Only tool blocks are announced, and usage comes after the stop.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::proto::{self as pb, SourceKind, StopKind};
use crate::provider::dialect::common::{
    Citations, Lenient, append, call, call_state, cut_off, evidence, failed, object, parse, state,
    stopped, stream_error, text, thought, unless_empty, usage,
};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

#[derive(Default)]
pub struct Stream {
    blocks: Vec<Block>,
    citations: Citations,
    stop_reason: Option<String>,
}

#[derive(Default)]
struct Block {
    index: Value,
    start: Value,
    /// A call's input, or reasoning.
    streamed: String,
    signature: String,
    redacted: String,
    results: Vec<Value>,
}

impl Decoder for Stream {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let event: Value = parse(frame)?.unwrap_or_default();
        match frame.name {
            "contentBlockStart" => self.block(&event).start = event["start"].clone(),
            "contentBlockDelta" => self.delta(&event, events)?,
            "contentBlockStop" => {
                let closed = self
                    .blocks
                    .extract_if(.., |block| block.index == event["contentBlockIndex"]);
                closed.for_each(|block| block.close(events));
            }
            "messageStop" => {
                self.blocks.drain(..).for_each(|block| block.close(events));
                self.stop_reason = Some(event["stopReason"].text().to_owned());
            }
            "metadata" => events.push(read_usage(&event["usage"])),
            name if name.ends_with("Exception") => return Err(stream_error(name, &event)),
            _ => {}
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.blocks.iter().any(|block| !block.streamed.is_empty())
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        events.extend(self.citations.take());
        match self.stop_reason.as_deref() {
            None => cut_off(),
            Some(native @ ("end_turn" | "stop_sequence" | "tool_use")) => {
                stopped(StopKind::Completed, native)
            }
            Some(native @ ("max_tokens" | "model_context_window_exceeded")) => {
                stopped(StopKind::Length, native)
            }
            Some(native @ ("guardrail_intervened" | "content_filtered")) => {
                stopped(StopKind::Filtered, native)
            }
            Some(native) => failed(native),
        }
    }
}

impl Stream {
    fn block(&mut self, event: &Value) -> &mut Block {
        let index = &event["contentBlockIndex"];
        let position = self
            .blocks
            .iter()
            .rposition(|block| block.index == *index)
            .unwrap_or(self.blocks.len());
        if position == self.blocks.len() {
            self.blocks.push(Block {
                index: index.clone(),
                ..Block::default()
            });
        }
        &mut self.blocks[position]
    }

    fn delta(&mut self, event: &Value, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let (delta, reasoning) = (&event["delta"], &event["delta"]["reasoningContent"]);
        events.extend(text(delta["text"].text()).or_else(|| thought(reasoning["text"].text())));
        if let Some(citation) = delta.get("citation") {
            let url = citation["location"]["web"]["url"].text();
            self.citations.add(
                url,
                citation["title"].text(),
                if url.is_empty() {
                    SourceKind::Document
                } else {
                    SourceKind::Web
                },
                None,
            );
        }
        let block = self.block(event);
        block.results.extend_from_slice(delta["toolResult"].items());
        append(
            &mut block.streamed,
            delta["toolUse"]["input"]
                .as_str()
                .unwrap_or(reasoning["text"].text()),
        )?;
        append(&mut block.signature, reasoning["signature"].text())?;
        append(&mut block.redacted, reasoning["redactedContent"].text())
    }
}

impl Block {
    fn close(self, events: &mut Vec<ModelEvent>) {
        let (tool, result) = (&self.start["toolUse"], &self.start["toolResult"]);
        if tool["type"] == "server_tool_use" {
            let input = serde_json::from_str::<Value>(&self.streamed).ok();
            events.push(evidence(
                "server_tool_use",
                &json!({"toolUseId": tool["toolUseId"], "name": tool["name"], "input": input}),
            ));
        } else if !tool.is_null() {
            events.push(call(
                tool["toolUseId"].text(),
                tool["name"].text(),
                self.streamed,
            ));
            events.push(call_state(tool["toolUseId"].text(), object! {}));
        } else if !result.is_null() {
            events.push(evidence(
                "tool_result",
                &json!({"toolUseId": result["toolUseId"], "content": self.results}),
            ));
        } else if !self.redacted.is_empty() {
            events.push(state(
                &json!({"reasoningContent": {"redactedContent": self.redacted}}),
            ));
        } else if !self.signature.is_empty() {
            let reasoning =
                object! { "text": self.streamed, "signature": unless_empty(self.signature) };
            events.push(state(
                &json!({"reasoningContent": {"reasoningText": reasoning}}),
            ));
        }
        events.push(ModelEvent::Boundary);
    }
}

fn read_usage(counts: &Value) -> ModelEvent {
    let (read, written) = (
        counts["cacheReadInputTokens"].count(),
        counts["cacheWriteInputTokens"].count(),
    );
    let (input, output_tokens) = (
        counts["inputTokens"].count(),
        counts["outputTokens"].count(),
    );
    let cached = read.saturating_add(written);
    // Some models count the cache in their input, and only the total shows it.
    let includes_cache =
        input >= cached && counts["totalTokens"].count() == input.saturating_add(output_tokens);
    let long_lived = counts["cacheDetails"]
        .items()
        .iter()
        .find(|detail| detail["ttl"] == "1h");
    usage(pb::Usage {
        input_tokens: if includes_cache {
            input
        } else {
            input.saturating_add(cached)
        },
        output_tokens,
        cache_read_tokens: read,
        cache_write_tokens: written,
        cache_write_long_tokens: long_lived.map_or(0, |detail| detail["inputTokens"].count()),
        ..Default::default()
    })
}
