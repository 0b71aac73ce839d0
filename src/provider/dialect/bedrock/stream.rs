//! Decodes ConverseStream's events. Only the blocks of tools are announced, and usage comes after
//! the stop.

use serde_json::{Value, json};

use super::wire::{BlockStart, Citation, Delta, Event, ToolStart};
use crate::digits::NumberTable;
use crate::failure::Failure;
use crate::proto::SourceKind;
use crate::provider::dialect::common::billing::ServedTier;
use crate::provider::dialect::common::citations::Citations;
use crate::provider::dialect::common::error::named_stream_error;
use crate::provider::dialect::common::json::object;
use crate::provider::dialect::common::kept::{KeptValues, check_room_for_block};
use crate::provider::dialect::common::reply::{append, parse, parse_streamed};
use crate::provider::dialect::common::{ending, lenient, model_event};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

/// Emits text and thoughts as they come, and a block's call or state when the block stops.
#[derive(Default)]
pub struct BedrockDecoder {
    /// No two have the same index.
    open_blocks: Vec<OpenBlock>,
    citations: Citations,
    kept: KeptValues,
    stop_reason: Option<String>,
}

#[derive(Default)]
struct OpenBlock {
    index: Value,
    start: BlockStart,
    /// A call's input, or the text of reasoning.
    streamed: String,
    signature: String,
    redacted_reasoning: String,
    results: Vec<Value>,
}

impl Decoder for BedrockDecoder {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let json: Value = parse(frame)?.unwrap_or_default();
        let event: Event<'_> = lenient::read(&json);

        match frame.name {
            "contentBlockStart" => {
                self.kept.add(&json)?;
                self.block(event.content_block_index)?.start = event.start;
            }
            "contentBlockDelta" => {
                self.read_delta(event.content_block_index, event.delta, events)?;
            }
            "contentBlockStop" => {
                if let Some(position) = self.position_of(&event.content_block_index) {
                    self.open_blocks.remove(position).close(events);
                }
            }
            "messageStop" => {
                for block in self.open_blocks.drain(..) {
                    block.close(events);
                }
                self.stop_reason = Some(event.stop_reason.to_owned());
            }
            "metadata" => {
                events.push(ModelEvent::Usage(event.usage.counts()));
                events.extend(ServedTier::of(&json["serviceTier"]["type"]).map(ServedTier::event));
            }
            name if name.ends_with("Exception") => return Err(named_stream_error(name, &json)),
            _ => {}
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.open_blocks
            .iter()
            .any(|block| !block.streamed.is_empty())
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        self.citations.flush(events);

        match &self.stop_reason {
            Some(native) => ending::named(native),
            None => ending::cut_off(),
        }
    }
}

impl BedrockDecoder {
    fn position_of(&self, index: &Value) -> Option<usize> {
        self.open_blocks
            .iter()
            .rposition(|block| block.index == *index)
    }

    /// Returns the block with this index, which is opened if it is new.
    fn block(&mut self, index: Value) -> Result<&mut OpenBlock, Failure> {
        let position = self.position_of(&index).unwrap_or(self.open_blocks.len());
        if position == self.open_blocks.len() {
            check_room_for_block(position)?;
            self.kept.add(&index)?;
            self.open_blocks.push(OpenBlock {
                index,
                ..OpenBlock::default()
            });
        }
        Ok(&mut self.open_blocks[position])
    }

    fn read_delta(
        &mut self,
        index: Value,
        delta: Delta<'_>,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let reasoning = delta.reasoning_content;
        if delta.text.is_empty() {
            model_event::push_thought(events, reasoning.text);
        } else {
            model_event::push_text(events, delta.text);
        }
        if let Some(citation) = &delta.citation {
            self.cite(citation);
        }

        for result in &delta.tool_result {
            self.kept.add(result)?;
        }

        let block = self.block(index)?;
        block.results.extend(delta.tool_result);
        let streamed = delta.tool_use.input.unwrap_or(reasoning.text);
        append(&mut block.streamed, streamed)?;
        if let Some(tool) = &block.start.tool_use
            && !tool.is_run_by_provider()
        {
            model_event::push_arguments(events, tool.id(), tool.name(), streamed);
        }
        append(&mut block.signature, reasoning.signature)?;
        append(&mut block.redacted_reasoning, reasoning.redacted_content)
    }

    fn cite(&mut self, citation: &Citation<'_>) {
        let url = citation.location.web.url;
        let kind = if url.is_empty() {
            SourceKind::Document
        } else {
            SourceKind::Web
        };
        self.citations.add(url, citation.title, kind, None);
    }
}

impl OpenBlock {
    fn close(self, events: &mut Vec<ModelEvent>) {
        if let Some(tool) = &self.start.tool_use {
            close_tool_use(tool, self.streamed, events);
        } else if let Some(result) = &self.start.tool_result {
            let payload = json!({"toolUseId": result.tool_use_id, "content": self.results});
            events.push(model_event::evidence("tool_result", &payload));
        } else if !self.redacted_reasoning.is_empty() {
            let reasoning = object! { "redactedContent": self.redacted_reasoning };
            events.push(model_event::state(
                &object! { "reasoningContent": reasoning },
            ));
        } else if !self.signature.is_empty() {
            let signed_text = object! { "text": self.streamed, "signature": self.signature };
            let reasoning = object! { "reasoningText": signed_text };
            events.push(model_event::state(
                &object! { "reasoningContent": reasoning },
            ));
        }
        events.push(ModelEvent::Boundary);
    }
}

fn close_tool_use(tool: &ToolStart, input: String, events: &mut Vec<ModelEvent>) {
    if tool.is_run_by_provider() {
        let mut numbers = NumberTable::default();
        let input = parse_streamed(&input, &mut numbers);
        let payload = json!({"toolUseId": tool.id(), "name": tool.name(), "input": input});
        let payload = numbers.write(&payload);
        events.push(model_event::written_evidence("server_tool_use", payload));
        return;
    }

    events.push(model_event::call(tool.id(), tool.name(), input));
    events.push(model_event::call_state(tool.id(), object! {}));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::ErrorReason;
    use crate::provider::dialect::common::testing::decode;

    #[test]
    fn an_exception_is_known_by_the_name_of_its_frame() {
        let event = json!({"message": null, "p": "abc"});
        let failure = decode::<BedrockDecoder>("throttlingException", &event).unwrap_err();
        assert_eq!(failure.reason(), ErrorReason::RateLimit);
    }

    #[test]
    fn an_unknown_delta_is_passed_over() {
        let event = json!({"delta": {"image": {}, "text": null, "toolUse": 1}});
        let events = decode::<BedrockDecoder>("contentBlockDelta", &event);
        assert_eq!(events, Ok(Vec::new()));
    }
}
