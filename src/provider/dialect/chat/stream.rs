//! Decodes a chat stream. It reads to the end, since text, usage and errors can all follow `finish_reason`.

use serde_json::{Value, json};

use super::calls::{Calls, add_detail};
use super::chunk::{Choice, Chunk, Delta, read_usage};
use crate::failure::Failure;
use crate::proto::{SourceKind, StopKind};
use crate::provider::dialect::common::{
    Citations, Lenient, append, cut_off, decode_base64, evidence, failed, malformed, object, parse,
    state, stopped, stream_error, text, thought, unless_empty,
};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

#[derive(Default)]
pub struct Stream {
    is_mp3: bool,
    finish_reason: Option<String>,
    refused: bool,
    calls: Calls,
    /// Annotations count its characters.
    text: String,
    annotations: Vec<Value>,
    citations: Citations,
    reasoning: Reasoning,
}

/// Reasoning goes back in the form in which it came.
#[derive(Default)]
struct Reasoning {
    field: &'static str,
    text: String,
    signature: Option<Value>,
    details: Vec<Value>,
}

impl Decoder for Stream {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let as_error = || stream_error("", &serde_json::from_slice(frame.data).unwrap_or_default());
        let Some(chunk) = parse::<Chunk<'_>>(frame)? else {
            return Ok(());
        };
        let counts = chunk
            .usage
            .and_then(|counts| serde_json::from_str(counts.get()).ok());
        let groq = chunk.x_groq.unwrap_or_default();
        if let Some(counts) = counts.as_ref().or(groq.get("usage")) {
            events.extend(read_usage(counts));
        }
        if frame.name == "error" || chunk.error.is_some() {
            return Err(as_error());
        }
        if !groq["error"].is_null() {
            return Err(stream_error("", &groq));
        }
        for url in chunk
            .citations
            .iter()
            .flat_map(Value::items)
            .filter_map(Value::as_str)
        {
            self.citations.add(url, "", SourceKind::Web, None);
        }
        chunk
            .choices
            .into_iter()
            .flatten()
            .take(1)
            .try_for_each(|choice| self.choice(choice, events))
    }

    fn holds_output(&self) -> bool {
        self.calls.has_any()
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        for annotation in &self.annotations {
            self.citations.annotate(
                annotation.get("url_citation").unwrap_or(annotation),
                &self.text,
                0,
            );
        }
        events.extend(self.citations.take());
        let ending = match self.finish_reason.as_deref() {
            None => return cut_off(),
            Some(native) if self.refused || native == "content_filter" => {
                stopped(StopKind::Filtered, native)
            }
            Some(native @ ("stop" | "end_turn" | "eos" | "tool_calls" | "function_call")) => {
                stopped(StopKind::Completed, native)
            }
            Some(native @ ("length" | "model_length")) => stopped(StopKind::Length, native),
            Some(native) => return failed(native),
        };
        events.extend([
            ModelEvent::Boundary,
            state(&std::mem::take(&mut self.reasoning).into_state()),
        ]);
        events.extend(self.calls.take());
        ending
    }
}

impl Stream {
    pub fn new(is_mp3: bool) -> Self {
        Self {
            is_mp3,
            ..Self::default()
        }
    }

    fn choice(&mut self, choice: Choice, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        if let Some(error) = choice.error {
            return Err(stream_error("", &error));
        }
        // OpenRouter can report `stop` for a reply that broke upstream.
        let is_fault = |native: &String| {
            ["network", "error", "fail"]
                .iter()
                .any(|sign| native.to_lowercase().contains(sign))
        };
        if let Some(reason) = choice
            .native_finish_reason
            .filter(is_fault)
            .or(choice.finish_reason)
            .filter(|it| !it.is_empty())
        {
            self.finish_reason = Some(reason);
        }
        let Some(mut delta) = choice.delta else {
            return Ok(());
        };
        self.reasoning.add(&mut delta, events)?;
        match delta.content {
            Some(Value::String(more)) => self.add_text(more, events),
            Some(Value::Array(parts)) => parts
                .iter()
                .try_for_each(|part| self.content_part(part, events))?,
            _ => {}
        }
        if let Some(refusal) = delta.refusal.filter(|refusal| !refusal.is_empty()) {
            self.refused = true;
            self.add_text(refusal, events);
        }
        delta
            .tool_calls
            .into_iter()
            .flatten()
            .try_for_each(|fragment| self.calls.add(fragment))?;
        self.annotations
            .extend(delta.annotations.into_iter().flatten());
        events.extend(
            delta
                .executed_tools
                .iter()
                .flatten()
                .map(|tool| evidence("executed_tool", tool)),
        );
        for image in delta.images.iter().flatten() {
            let url = image["image_url"]["url"]
                .text()
                .strip_prefix("data:")
                .and_then(|url| url.split_once(";base64,"));
            let (mime_type, data) = url.ok_or_else(|| malformed("an image is not a data URL"))?;
            events.push(ModelEvent::File {
                mime_type: mime_type.to_owned(),
                data: decode_base64(data)?,
            });
        }
        delta
            .audio
            .map_or(Ok(()), |audio| self.audio(&audio, events))
    }

    fn add_text(&mut self, more: String, events: &mut Vec<ModelEvent>) {
        if !more.is_empty() {
            self.text.push_str(&more);
            events.push(ModelEvent::Text(more));
        }
    }

    fn content_part(&mut self, part: &Value, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        for piece in part["thinking"].items() {
            self.reasoning
                .add_text("thinking", piece["text"].text(), events)?;
        }
        self.reasoning.signature = part
            .get("signature")
            .cloned()
            .or(self.reasoning.signature.take());
        self.add_text(part["text"].text().to_owned(), events);
        Ok(())
    }

    fn audio(&mut self, audio: &Value, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        events.extend(text(audio["transcript"].text()));
        if let Some(data) = audio["data"].as_str() {
            let mime_type = if self.is_mp3 {
                "audio/mpeg"
            } else {
                "audio/l16;rate=24000"
            };
            events.push(ModelEvent::Audio {
                mime_type: mime_type.to_owned(),
                data: decode_base64(data)?,
            });
        }
        // Speech ends with its expiry, and no finish reason.
        if !audio["expires_at"].is_null() && audio["data"].is_null() {
            self.finish_reason.get_or_insert_with(|| "stop".to_owned());
        }
        Ok(())
    }
}

impl Reasoning {
    fn add(&mut self, delta: &mut Delta, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let fields = [
            ("reasoning_content", &delta.reasoning_content),
            ("reasoning", &delta.reasoning),
        ];
        let plain = fields.into_iter().find_map(|(field, text)| {
            Some((field, text.as_ref().filter(|text| !text.is_empty())?))
        });
        if let Some((field, text)) = plain {
            self.add_text(field, text, events)?;
        }
        for detail in delta
            .reasoning_details
            .take()
            .into_iter()
            .flatten()
            .filter(Value::is_object)
        {
            if plain.is_none() {
                events.extend(
                    thought(detail["text"].text()).or_else(|| thought(detail["summary"].text())),
                );
            }
            add_detail(&mut self.details, detail)?;
        }
        Ok(())
    }

    fn add_text(
        &mut self,
        field: &'static str,
        text: &str,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        self.field = field;
        events.extend(thought(text));
        append(&mut self.text, text)
    }

    fn into_state(self) -> Value {
        let mut state = object! { "reasoning_details": unless_empty(self.details) };
        match self.field {
            "" => {}
            "reasoning" if state.get("reasoning_details").is_some() => {}
            "thinking" => {
                let chunks = json!([{"type": "text", "text": self.text}]);
                state["thinking"] =
                    object! { "type": "thinking", "thinking": chunks, "signature": self.signature };
            }
            field => state[field] = self.text.into(),
        }
        state
    }
}
