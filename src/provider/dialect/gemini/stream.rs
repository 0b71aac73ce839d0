//! Decodes a generateContent stream. It has no end marker, and content can follow `finishReason`.

use serde_json::{Value, json};

use super::arguments::Arguments;
use super::grounding::{add_grounding, add_recitations};
use super::wire::{Chunk, FunctionCall, InlineData, Part};
use crate::failure::Failure;
use crate::proto::StopKind;
use crate::provider::dialect::common::billing::ServedTier;
use crate::provider::dialect::common::citations::Citations;
use crate::provider::dialect::common::error::stream_error;
use crate::provider::dialect::common::frame_text::FrameText;
use crate::provider::dialect::common::json::object;
use crate::provider::dialect::common::kept::KeptValues;
use crate::provider::dialect::common::reply::parse;
use crate::provider::dialect::common::{ending, lenient, model_event};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

/// Emits each part as it comes. A signature is kept with the part that it came on, because it must
/// go back there.
#[derive(Default)]
pub struct GeminiDecoder {
    ending: Option<Ending>,
    open_call: Option<OpenCall>,
    citations: Citations,
    kept: KeptValues,
    /// Every chunk repeats it, and it is an event only when it changes.
    service_tier: Option<ServedTier>,
}

/// A call whose arguments are still streaming.
struct OpenCall {
    id: Value,
    name: String,
    arguments: Arguments,
    signature: Option<Value>,
}

/// Where a part is written, for the sake of its call's numbers.
#[derive(Clone, Copy)]
struct PartText<'a> {
    frame: &'a FrameText<'a>,
    position: usize,
}

impl PartText<'_> {
    /// Returns the JSON at a path within the part's call.
    fn json_in_call(self, path: &str) -> Option<String> {
        let position = self.position;
        let pointer = format!("/candidates/0/content/parts/{position}/functionCall/{path}");
        self.frame.json_at(&pointer)
    }
}

impl Decoder for GeminiDecoder {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let Some(json) = parse::<Value>(frame)? else {
            return Ok(());
        };
        let chunk: Chunk<'_> = lenient::read(&json);
        if chunk.error.is_some() {
            return Err(stream_error(&json));
        }

        let frame = &FrameText::new(frame);
        let parts = lenient::items(&json["candidates"][0]["content"]["parts"]);
        for (position, part) in parts.iter().enumerate() {
            self.read_part(part, PartText { frame, position }, events)?;
        }

        let candidate = chunk.candidates.into_iter().next().unwrap_or_default();
        add_grounding(&mut self.citations, candidate.grounding_metadata);
        add_recitations(&mut self.citations, &candidate.citation_metadata);
        if let Some(pages) = &candidate.url_context_metadata {
            events.push(model_event::evidence("url_context", pages));
        }
        if let Some(counts) = chunk.usage_metadata.counts() {
            events.push(ModelEvent::Usage(counts));
        }
        if let Some(tier) = chunk.usage_metadata.served_tier()
            && self.service_tier != Some(tier)
        {
            self.service_tier = Some(tier);
            events.push(tier.event());
        }

        if let Some(native) = chunk.prompt_feedback.block_reason {
            self.ending = Some(ending::blocked(native));
        } else if let Some(native) = candidate.finish_reason {
            self.ending = Some(ending_of(native, candidate.continuation_token));
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.open_call.is_some()
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        self.citations.flush(events);
        match self.ending.take() {
            // A reply cannot be complete in the middle of a call.
            Some(Ending::Stopped {
                kind: StopKind::Completed,
                ..
            }) if self.open_call.is_some() => ending::cut_off(),
            Some(ending) => ending,
            None => ending::cut_off(),
        }
    }
}

impl GeminiDecoder {
    fn read_part(
        &mut self,
        json: &Value,
        written: PartText<'_>,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let part: Part<'_> = lenient::read(json);
        let signature = part.thought_signature;

        if let Some(fragment) = part.function_call {
            self.read_call(fragment, written, signature, events)?;
        } else if let Some(kind) = provider_work_kind(json) {
            events.push(model_event::evidence(kind, json));
            keep_whole(json, events);
        } else if part.thought || part.text == Some("") {
            // An image among the thoughts is a draft, and is not shown.
            model_event::push_thought(events, part.text.unwrap_or_default());
            if signature.is_some() {
                keep_whole(json, events);
            }
        } else if let Some(file) = &part.inline_data {
            read_file(file, signature, events)?;
        } else if let Some(text) = part.text {
            model_event::push_text(events, text);
            if let Some(signature) = signature {
                events.push(signature_state(signature));
            }
        } else if let Some(signature) = signature {
            keep_whole(&json!({"text": "", "thoughtSignature": signature}), events);
        }
        Ok(())
    }

    fn read_call(
        &mut self,
        fragment: FunctionCall<'_>,
        written: PartText<'_>,
        signature: Option<Value>,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        let last_argument = fragment.partial_args.last();
        let will_continue =
            fragment.will_continue || last_argument.is_some_and(|last| last.will_continue);

        if let Some(name) = fragment.name {
            self.close_call(events);
            self.open_call = Some(OpenCall {
                id: fragment.id,
                name: name.to_owned(),
                arguments: Arguments::new(written.json_in_call("args").as_deref()),
                signature,
            });
        }
        if let Some(call) = &mut self.open_call {
            for (index, partial) in fragment.partial_args.iter().enumerate() {
                let number = written.json_in_call(&format!("partialArgs/{index}/numberValue"));
                call.arguments
                    .add(partial, number.as_deref(), &mut self.kept)?;
            }
        }
        if !will_continue {
            self.close_call(events);
        }
        Ok(())
    }

    fn close_call(&mut self, events: &mut Vec<ModelEvent>) {
        let Some(call) = self.open_call.take() else {
            return;
        };
        let id = call.id.as_str().unwrap_or_default();
        events.push(model_event::call(id, &call.name, call.arguments.to_json()));

        let state = object! { "id": call.id, "thoughtSignature": call.signature };
        events.push(model_event::state(&state));
    }
}

/// Returns the kind of evidence that a part is, if it records work that the provider did itself.
fn provider_work_kind(part: &Value) -> Option<&'static str> {
    let has = |member: &str| part.get(member).is_some();
    if has("executableCode") {
        Some("executable_code")
    } else if has("codeExecutionResult") {
        Some("code_execution_result")
    } else if has("toolCall") {
        Some("tool_call")
    } else if has("toolResponse") {
        Some("tool_response")
    } else {
        None
    }
}

/// Keeps a part as state of its own, so that it goes back unchanged.
fn keep_whole(part: &Value, events: &mut Vec<ModelEvent>) {
    events.push(ModelEvent::Boundary);
    events.push(model_event::state(part));
}

fn read_file(
    file: &InlineData<'_>,
    signature: Option<Value>,
    events: &mut Vec<ModelEvent>,
) -> Result<(), Failure> {
    if file.mime_type.starts_with("audio/") {
        events.push(model_event::audio(file.mime_type, file.data)?);
        return Ok(());
    }

    events.push(model_event::file(file.mime_type, file.data)?);
    events.push(signature.map_or(ModelEvent::Boundary, signature_state));
    Ok(())
}

fn signature_state(signature: Value) -> ModelEvent {
    model_event::state(&json!({"thoughtSignature": signature}))
}

fn ending_of(native: &str, continuation_token: Option<&str>) -> Ending {
    match continuation_token {
        Some(token) if native == "CONTINUATION" => {
            ending::unfinished(native, Some(token.to_owned()))
        }
        _ => ending::named(native),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::ErrorReason;
    use crate::provider::dialect::common::testing::decode;

    #[test]
    fn an_error_chunk_fails_the_reply() {
        let chunk = json!({"error": {"code": 429, "message": null, "details": [null]}});
        let failure = decode::<GeminiDecoder>("", &chunk).unwrap_err();
        assert_eq!(failure.reason(), ErrorReason::RateLimit);
    }

    #[test]
    fn an_unknown_part_is_passed_over() {
        let content = json!({"parts": [{"unknown": {}}, null, {"text": 1}]});
        let chunk = json!({"candidates": [{"content": content}], "error": null});
        assert_eq!(decode::<GeminiDecoder>("", &chunk), Ok(Vec::new()));
    }
}
