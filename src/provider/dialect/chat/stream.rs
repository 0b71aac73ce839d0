//! Decodes a chat stream. It is read to its end, since text, usage and errors can all follow the
//! `finish_reason`.

use serde_json::Value;
use serde_json::value::RawValue;

use super::calls::PendingCalls;
use super::reasoning::Reasoning;
use super::wire::chunk::{Audio, Choice, Chunk, Content, Delta, Groq, Image};
use super::wire::usage::Usage;
use crate::failure::Failure;
use crate::proto::{SourceKind, StopKind};
use crate::provider::dialect::common::billing::{self, ServedTier};
use crate::provider::dialect::common::citations::{Annotation, Citations};
use crate::provider::dialect::common::error::stream_error;
use crate::provider::dialect::common::finish_reason::FinishReason;
use crate::provider::dialect::common::frame_text::FrameText;
use crate::provider::dialect::common::lenient::{self, Buffered};
use crate::provider::dialect::common::reply::{malformed, parse};
use crate::provider::dialect::common::{ending, model_event};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, Format, ModelEvent};

/// Later annotations are dropped, as citations past their own bounds are.
const MAX_ANNOTATIONS: usize = 10_000;

/// Emits text and thoughts as they come. Calls and reasoning state are emitted at the end, and only
/// if the provider finished the reply.
#[derive(Default)]
pub struct ChatDecoder {
    /// The stream does not name the format of its speech, so the request's is remembered.
    speech_is_mp3: bool,
    finish_reason: Option<String>,
    has_refused: bool,
    /// Every chunk may repeat it, and it is an event only when it changes.
    service_tier: Option<ServedTier>,
    calls: PendingCalls,
    /// The text so far, which is kept because annotations count its characters.
    text: String,
    annotations: Vec<Annotation>,
    citations: Citations,
    reasoning: Reasoning,
}

impl Decoder for ChatDecoder {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let Some(mut chunk) = parse::<Chunk>(frame)? else {
            return Ok(());
        };
        chunk.restore_digits(&FrameText::new(frame));

        let x_groq = chunk.x_groq.take();
        let x_groq = x_groq.as_deref().unwrap_or(&Value::Null);
        let groq: Groq = lenient::read(x_groq);
        let usage = chunk.usage.take();
        let cost = chunk.cost.take();
        if let Some(tier) = chunk.service_tier
            && self.service_tier != Some(tier)
        {
            self.service_tier = Some(tier);
            events.push(tier.event());
        }

        let outcome = if frame.name == "error" || chunk.error.is_some() {
            let body = serde_json::from_slice(frame.data).unwrap_or_default();
            Err(stream_error(&body))
        } else if groq.error.is_some() {
            Err(stream_error(x_groq))
        } else {
            self.read_chunk(chunk, events)
        };

        // Usage follows the text that it counts. A reply that fails is still paid for.
        for usage in [groq.usage, usage].into_iter().flatten() {
            push_usage(events, &usage);
        }
        if let Some(cost) = cost {
            events.extend(chunk_cost(&cost));
        }
        outcome
    }

    fn holds_output(&self) -> bool {
        !self.calls.is_empty()
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        for annotation in &self.annotations {
            let annotation = annotation.url_citation.as_deref().unwrap_or(annotation);
            self.citations.add_annotation(annotation, &self.text, 0);
        }
        self.citations.flush(events);

        let Some(native) = self.finish_reason.as_deref() else {
            return ending::cut_off();
        };
        let ending = if self.has_refused {
            ending::stopped(StopKind::Filtered, "refusal")
        } else {
            ending::named(native)
        };
        if matches!(ending, Ending::Failed(_)) {
            return ending;
        }

        let reasoning = std::mem::take(&mut self.reasoning);
        events.push(ModelEvent::Boundary);
        events.push(model_event::state(&reasoning.into_state()));
        self.calls.flush(events);
        ending
    }
}

impl ChatDecoder {
    pub fn new(format: Format<'_>) -> Self {
        Self {
            speech_is_mp3: matches!(format, Format::Speech { mp3: true, .. }),
            ..Self::default()
        }
    }

    fn read_chunk(&mut self, chunk: Chunk, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        for url in chunk.citations.iter().flatten() {
            self.citations.add(url, "", SourceKind::Web, None);
        }
        match chunk.choices.unwrap_or_default().into_iter().next() {
            Some(choice) => self.read_choice(choice, events),
            None => Ok(()),
        }
    }

    fn read_choice(&mut self, choice: Choice, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        if let Some(error) = choice.error {
            return Err(stream_error(&error));
        }

        let finish_reason = match choice.native_finish_reason {
            // OpenRouter can report `stop` for a reply that broke upstream.
            Some(native) if names_a_failure(&native) => Some(native),
            _ => choice.finish_reason,
        };
        // Some servers write a reason that has not come yet as a string.
        if let Some(reason) = finish_reason
            && !matches!(reason.as_str(), "" | "null")
        {
            self.finish_reason = Some(reason);
        }

        match choice.delta {
            Some(delta) => self.read_delta(delta, events),
            None => Ok(()),
        }
    }

    fn read_delta(
        &mut self,
        mut delta: Delta,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        self.reasoning.add_delta(&mut delta, events)?;
        if let Some(content) = delta.content {
            self.read_content(content, events)?;
        }
        if let Some(refusal) = delta.refusal
            && !refusal.is_empty()
        {
            self.has_refused = true;
            self.add_text(refusal, events);
        }

        if let Some(fragments) = delta.tool_calls {
            for Buffered(fragment) in fragments {
                self.calls.add(fragment, events)?;
            }
        }
        if let Some(annotations) = delta.annotations {
            let room = MAX_ANNOTATIONS - self.annotations.len();
            for Buffered(annotation) in annotations.into_iter().take(room) {
                self.annotations.push(annotation);
            }
        }
        if let Some(tools) = delta.executed_tools {
            for tool in &tools {
                events.push(model_event::evidence("executed_tool", tool));
            }
        }

        if let Some(images) = delta.images {
            for Buffered(image) in &images {
                events.push(image_event(image)?);
            }
        }
        if let Some(Buffered(audio)) = delta.audio.as_deref() {
            self.read_audio(audio, events)?;
        }
        Ok(())
    }

    fn read_content(
        &mut self,
        content: Content,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        match content {
            Content::Text(text) => self.add_text(text, events),
            Content::Parts(parts) => {
                for Buffered(part) in parts {
                    self.reasoning.add_content_part(&part, events)?;
                    self.add_text(part.text, events);
                }
            }
        }
        Ok(())
    }

    /// The text is taken by value, so that the event reuses the string that the parser allocated.
    fn add_text(&mut self, text: String, events: &mut Vec<ModelEvent>) {
        if !text.is_empty() {
            self.text.push_str(&text);
            events.push(ModelEvent::Text(text));
        }
    }

    fn read_audio(&mut self, audio: &Audio, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        model_event::push_text(events, &audio.transcript);
        if let Some(Value::String(base64)) = &audio.data {
            let mime_type = if self.speech_is_mp3 {
                "audio/mpeg"
            } else {
                "audio/l16;rate=24000"
            };
            events.push(model_event::audio(mime_type, base64)?);
        }

        // No finish reason follows speech.
        if audio.is_last() && self.finish_reason.is_none() {
            self.finish_reason = Some("stop".to_owned());
        }
        Ok(())
    }
}

fn push_usage(events: &mut Vec<ModelEvent>, usage: &Usage) {
    events.push(ModelEvent::Usage(usage.counts()));
    events.extend(usage.cost.event());
    events.extend(usage.service_tier.map(ServedTier::event));
}

fn chunk_cost(cost: &RawValue) -> Option<ModelEvent> {
    let amounts: Value = serde_json::from_str(cost.get()).ok()?;
    billing::cost_event(billing::usd(&amounts["usd"])?)
}

fn names_a_failure(finish_reason: &str) -> bool {
    if FinishReason::parse(finish_reason) == Some(FinishReason::BadGeneration) {
        return true;
    }
    let reason = finish_reason.to_lowercase();
    ["network", "error", "fail"]
        .iter()
        .any(|word| reason.contains(word))
}

fn image_event(image: &Image) -> Result<ModelEvent, Failure> {
    let after_scheme = image.image_url.url.strip_prefix("data:");
    match after_scheme.and_then(|rest| rest.split_once(";base64,")) {
        Some((mime_type, base64)) => model_event::file(mime_type, base64),
        None => Err(malformed("an image is not a data URL")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::proto::ErrorReason;
    use crate::provider::dialect::common::testing::decode;

    #[test]
    fn an_error_fails_the_reply_wherever_a_server_puts_it() {
        let error = json!({"code": 429, "message": null, "unknown": 1});
        let chunks = [
            json!({"error": error}),
            json!({"choices": [{"error": error}]}),
            json!({"x_groq": {"error": error}}),
        ];
        for chunk in chunks {
            let failure = decode::<ChatDecoder>("", &chunk).unwrap_err();
            assert_eq!(failure.reason(), ErrorReason::RateLimit, "{chunk}");
        }
    }

    #[test]
    fn a_null_usage_does_not_replace_earlier_counts() {
        let chunk = json!({"usage": null, "x_groq": {"usage": null}, "choices": []});
        assert_eq!(decode::<ChatDecoder>("", &chunk), Ok(Vec::new()));
    }

    #[test]
    fn a_null_error_is_no_error() {
        let chunk = json!({"error": null, "x_groq": {"error": null}, "choices": [{"error": null}]});
        assert_eq!(decode::<ChatDecoder>("", &chunk), Ok(Vec::new()));
    }
}
