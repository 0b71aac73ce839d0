//! Decodes a message's events. Each block is rebuilt whole, since most must go back unchanged.

use std::mem;

use serde_json::Value;

use super::usage::RunningUsage;
use super::wire::{Block, Citation, Delta, Event, ToolUse};
use crate::digits::{NumberTable, parse_rounded};
use crate::failure::Failure;
use crate::proto::SourceKind;
use crate::provider::dialect::common::billing::{ReportedCost, ServedTier};
use crate::provider::dialect::common::citations::Citations;
use crate::provider::dialect::common::content::with_digits;
use crate::provider::dialect::common::error::stream_error;
use crate::provider::dialect::common::frame_text::FrameText;
use crate::provider::dialect::common::json::{object, unless_empty};
use crate::provider::dialect::common::kept::{KeptValues, check_room_for_block};
use crate::provider::dialect::common::reply::{append, append_to_value, parse, parse_streamed};
use crate::provider::dialect::common::{ending, lenient, model_event};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

/// Emits text and thoughts as they come, and a block's call or state when the block stops.
#[derive(Default)]
pub struct AnthropicDecoder {
    /// There can be several, because compatible servers interleave them.
    open_blocks: Vec<OpenBlock>,
    /// The length of the reply's text so far.
    text_bytes: usize,
    citations: Citations,
    kept: KeptValues,
    usage: RunningUsage,
    stop_reason: String,
    has_stopped: bool,
}

struct OpenBlock {
    index: Value,
    /// The block as it will go back. It is always an object.
    json: Value,
    /// The input that the block began with. Any that is streamed takes its place.
    whole_input: Option<String>,
    input_json: String,
    citations: Vec<Value>,
    /// Where the block starts in the reply's text.
    text_start: usize,
}

impl Decoder for AnthropicDecoder {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let Some(json) = parse::<Value>(frame)? else {
            return Ok(());
        };
        let event: Event<'_> = lenient::read(&json);

        match event.kind.unwrap_or(frame.name) {
            "message_start" => {
                let text = FrameText::new(frame);
                for (position, whole) in event.message.content.into_iter().enumerate() {
                    let mut block = self.open_block(Value::Null, whole, events);
                    block.read_whole_input(&text, &format!("/message/content/{position}/input"));
                    self.close_block(block, events);
                }
                let mut usage = event.message.usage;
                // Until a message has stopped, its count of output is a placeholder.
                if event.message.stop_reason.is_none()
                    && let Some(members) = usage.as_object_mut()
                {
                    members.remove("output_tokens");
                }
                self.update_message(event.message.stop_reason, &usage, events);
            }
            "content_block_start" => {
                check_room_for_block(self.open_blocks.len())?;
                self.kept.add(&json)?;
                let mut block = self.open_block(event.index, event.content_block, events);
                block.read_whole_input(&FrameText::new(frame), "/content_block/input");
                self.open_blocks.push(block);
            }
            "content_block_delta" => {
                if let Some(position) = self.position_of(&event.index) {
                    self.read_delta(position, event.delta, events)?;
                }
            }
            "content_block_stop" => {
                if let Some(position) = self.position_of(&event.index) {
                    let block = self.open_blocks.remove(position);
                    self.close_block(block, events);
                }
            }
            "message_delta" => {
                self.update_message(event.delta.stop_reason, &event.usage, events);
                events.extend(lenient::read::<ReportedCost>(&event.usage).event());
            }
            "message_stop" => self.has_stopped = true,
            "error" => return Err(stream_error(&json)),
            _ => {}
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.open_blocks
            .iter()
            .any(|block| !block.input_json.is_empty())
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        self.citations.flush(events);
        if !self.has_stopped {
            return ending::cut_off();
        }

        match self.stop_reason.as_str() {
            native @ "pause_turn" => ending::unfinished(native, None),
            native => ending::named(native),
        }
    }
}

impl AnthropicDecoder {
    fn position_of(&self, index: &Value) -> Option<usize> {
        self.open_blocks
            .iter()
            .rposition(|block| block.index == *index)
    }

    fn open_block(&mut self, index: Value, json: Value, events: &mut Vec<ModelEvent>) -> OpenBlock {
        let block: Block<'_> = lenient::read(&json);
        let text_start = self.text_bytes;
        self.text_bytes += block.text.len();
        if block.text.is_empty() {
            model_event::push_thought(events, block.thinking);
        } else {
            model_event::push_text(events, block.text);
        }

        let citations = block.citations;
        let json = if json.is_object() {
            json
        } else {
            object! {}
        };
        OpenBlock {
            index,
            json,
            whole_input: None,
            input_json: String::new(),
            citations,
            text_start,
        }
    }

    fn read_delta(
        &mut self,
        position: usize,
        delta: Delta<'_>,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let block = &mut self.open_blocks[position];
        match delta.kind {
            "text_delta" => {
                self.text_bytes += delta.text.len();
                model_event::push_text(events, delta.text);
            }
            "thinking_delta" => {
                model_event::push_thought(events, delta.thinking);
                append_to_value(&mut block.json["thinking"], delta.thinking)?;
            }
            "signature_delta" => append_to_value(&mut block.json["signature"], delta.signature)?,
            "compaction_delta" => append_to_value(&mut block.json["content"], delta.content)?,
            "input_json_delta" => {
                append(&mut block.input_json, delta.partial_json)?;
                if lenient::type_of(&block.json) == "tool_use" {
                    model_event::push_arguments_of(events, &block.json, delta.partial_json);
                }
            }
            "citations_delta" => {
                self.kept.add(&delta.citation)?;
                block.citations.push(delta.citation);
            }
            _ => {}
        }
        Ok(())
    }

    fn close_block(&mut self, block: OpenBlock, events: &mut Vec<ModelEvent>) {
        match lenient::type_of(&block.json) {
            "text" => self.close_text(block, events),
            "thinking" | "redacted_thinking" => events.push(model_event::state(&block.json)),
            "tool_use" => block.close_call(events),
            _ => block.close_provider_work(events),
        }
    }

    /// A citation is of its whole block.
    fn close_text(&mut self, block: OpenBlock, events: &mut Vec<ModelEvent>) {
        if self.text_bytes == block.text_start {
            return;
        }

        for citation in &block.citations {
            let citation: Citation<'_> = lenient::read(citation);
            let span = Some(block.text_start..self.text_bytes);
            match citation.url {
                Some(url) => self
                    .citations
                    .add(url, citation.title, SourceKind::Web, span),
                None => self
                    .citations
                    .add("", citation.document_title, SourceKind::Document, span),
            }
        }
        let state = object! { "citations": unless_empty(block.citations) };
        events.push(model_event::state(&state));
    }

    fn update_message(
        &mut self,
        stop_reason: Option<&str>,
        usage: &Value,
        events: &mut Vec<ModelEvent>,
    ) {
        if let Some(reason) = stop_reason {
            reason.clone_into(&mut self.stop_reason);
        }
        self.usage.update(usage);
        events.push(ModelEvent::Usage(self.usage.counts()));
        events.extend(ServedTier::of(&usage["service_tier"]).map(ServedTier::event));
    }
}

impl OpenBlock {
    fn read_whole_input(&mut self, frame: &FrameText<'_>, pointer: &str) {
        if self.json.get("input").is_some() {
            self.whole_input = frame.json_at(pointer);
        }
    }

    fn take_input(&mut self) -> String {
        match self.whole_input.take() {
            Some(input) if self.input_json.is_empty() => input,
            _ => mem::take(&mut self.input_json),
        }
    }

    fn close_call(mut self, events: &mut Vec<ModelEvent>) {
        let arguments = self.take_input();
        let call: ToolUse<'_> = lenient::read(&self.json);
        let indirect_caller = call
            .caller
            .filter(|caller| lenient::type_of(caller) != "direct");

        events.push(model_event::call(call.id, call.name, arguments));
        events.push(model_event::call_state(
            call.id,
            object! { "caller": indirect_caller },
        ));
    }

    /// Any other block, known or not, is evidence and goes back whole.
    fn close_provider_work(mut self, events: &mut Vec<ModelEvent>) {
        let input_json = self.take_input();
        let mut numbers = NumberTable::default();
        if let Some(input) = parse_streamed(&input_json, &mut numbers)
            && let Ok(rounded @ Value::Object(_)) = parse_rounded(input_json.as_bytes())
        {
            let mut payload = numbers.parse(&self.json.to_string()).unwrap_or_default();
            payload["input"] = input;
            let kind = lenient::type_of(&payload);
            events.push(model_event::written_evidence(kind, numbers.write(&payload)));
            self.json["input"] = with_digits(rounded, &input_json);
        } else {
            let kind = lenient::type_of(&self.json);
            events.push(model_event::evidence(kind, &self.json));
        }

        events.push(ModelEvent::Boundary);
        events.push(model_event::state(&self.json));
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
        let event =
            json!({"error": {"type": "rate_limit_error", "message": null, "details": null}});
        let failure = decode::<AnthropicDecoder>("error", &event).unwrap_err();
        assert_eq!(failure.reason(), ErrorReason::RateLimit);
    }

    #[test]
    fn an_unknown_event_is_passed_over() {
        let event = json!({"type": "ping", "index": "a", "delta": [], "message": null});
        assert_eq!(decode::<AnthropicDecoder>("", &event), Ok(Vec::new()));
    }
}
