//! A chunk of a streamed chat completion.
//!
//! One is parsed for every few characters of an answer, so it is read straight from the frame's
//! bytes. Only the members that most chunks lack are read by way of a JSON tree, and the large ones
//! among them are boxed to keep a chunk cheap to move.

use std::borrow::Cow;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::usage::Usage;
use crate::provider::dialect::common::billing::ServedTier;
use crate::provider::dialect::common::citations::Annotation;
use crate::provider::dialect::common::frame_text::FrameText;
use crate::provider::dialect::common::lenient::{self, Buffered, Shape};

#[derive(Debug, Deserialize, Serialize)]
pub struct Chunk {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<Choice>>,
    #[serde(default, deserialize_with = "usage_if_readable")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Box<Usage>>,
    #[serde(default, deserialize_with = "lenient::optional")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_tier: Option<ServedTier>,
    /// Venice gives the cost here, as an object with an amount for each currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<Value>>,
    /// This is kept whole, because an error in it is reported with all that is around it. [`Groq`]
    /// describes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x_groq: Option<Box<Value>>,
    /// The URLs of the pages that the answer draws on.
    #[serde(default, deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub citations: Vec<Option<String>>,
}

/// Groq's own place for usage, and for the error that stopped a reply early.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Groq {
    #[serde(deserialize_with = "lenient::unless_null")]
    pub usage: Option<Box<Usage>>,
    pub error: Option<Value>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Choice {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delta: Option<Delta>,
    #[serde(default, deserialize_with = "lenient::optional")]
    pub finish_reason: Option<String>,
    /// The reason that the provider behind OpenRouter gave.
    #[serde(default, deserialize_with = "lenient::optional")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native_finish_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<Value>>,
}

/// What a chunk adds to the assistant's message.
#[derive(Debug, Deserialize, Serialize)]
pub struct Delta {
    #[serde(default, deserialize_with = "lenient::optional")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Content>,
    #[serde(default, deserialize_with = "lenient::optional")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(default, deserialize_with = "lenient::optional")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// Some servers use this name for `reasoning`.
    #[serde(default, deserialize_with = "lenient::optional")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<String>,
    /// OpenRouter needs these back as they came. [`ReasoningDetail`] describes one.
    #[serde(default, deserialize_with = "lenient::list")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_details: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_calls: Option<Vec<Buffered<ToolCallDelta>>>,
    /// The tools that Groq ran itself.
    #[serde(default, deserialize_with = "lenient::list")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executed_tools: Option<Vec<Value>>,
    #[serde(default, deserialize_with = "lenient::list")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Vec<Buffered<Annotation>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Vec<Buffered<Image>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audio: Option<Box<Buffered<Audio>>>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    /// Mistral sends a list when its model thinks.
    Parts(Vec<Buffered<ContentPart>>),
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ContentPart {
    #[serde(deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(deserialize_with = "lenient::objects")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thinking: Vec<ThinkingText>,
    #[serde(deserialize_with = "lenient::present_value")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Value>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ThinkingText {
    #[serde(deserialize_with = "lenient::or_default")]
    pub text: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ReasoningDetail<'a> {
    #[serde(rename = "type", deserialize_with = "lenient::or_default")]
    pub kind: &'a str,
    pub index: Value,
    #[serde(deserialize_with = "lenient::or_default")]
    pub text: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub summary: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub signature: &'a str,
}

/// A fragment of a tool call. As a rule, only a call's first fragment has its id and its name.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ToolCallDelta {
    #[serde(deserialize_with = "lenient::optional")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<u64>,
    #[serde(deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    #[serde(deserialize_with = "lenient::object")]
    pub function: FunctionDelta,
    /// Gemini's signature, from its OpenAI-compatible API.
    #[serde(deserialize_with = "lenient::present_value")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Value>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct FunctionDelta {
    #[serde(deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub arguments: Arguments,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Arguments {
    /// More of the arguments' text.
    Fragment(String),
    /// Some servers send all the arguments at once, as an object.
    Whole(Box<RawValue>),
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Image {
    #[serde(deserialize_with = "lenient::object")]
    pub image_url: ImageUrl,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ImageUrl {
    #[serde(deserialize_with = "lenient::or_default")]
    pub url: String,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Audio {
    #[serde(deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub transcript: String,
    /// The sound, as a string of base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Value>,
}

impl Chunk {
    /// Arguments that come as an object are read by way of a tree, which rounds their numbers. This
    /// takes the first choice's again from the text.
    pub fn restore_digits(&mut self, frame: &FrameText<'_>) {
        let choice = self.choices.iter_mut().flatten().next();
        let delta = choice.and_then(|choice| choice.delta.as_mut());
        let Some(calls) = delta.and_then(|delta| delta.tool_calls.as_mut()) else {
            return;
        };

        for (position, Buffered(call)) in calls.iter_mut().enumerate() {
            let Arguments::Whole(arguments) = &mut call.function.arguments else {
                continue;
            };
            let pointer = format!("/choices/0/delta/tool_calls/{position}/function/arguments");
            if let Some(json) = frame.json_at(&pointer)
                && let Ok(written) = RawValue::from_string(json)
            {
                *arguments = written;
            }
        }
    }
}

impl Audio {
    /// Speech ends with a chunk that has its expiry and no sound.
    pub fn is_last(&self) -> bool {
        self.expires_at.is_some() && self.data.is_none()
    }
}

/// Reads the usage apart from its chunk, so that JSON which no tree can hold, such as a number out
/// of range, loses the usage and not the reply.
fn usage_if_readable<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<Usage>>, D::Error> {
    let Some(raw) = Option::<&RawValue>::deserialize(deserializer)? else {
        return Ok(None);
    };
    match serde_json::from_str(raw.get()) {
        Ok(Buffered(usage)) => Ok(Some(usage)),
        Err(_) => Ok(None),
    }
}

impl<'de> Shape<'de> for Content {
    fn from_string(text: Cow<'de, str>) -> Option<Self> {
        Some(Self::Text(text.into_owned()))
    }

    fn from_list<A: SeqAccess<'de>>(list: A) -> Result<Option<Self>, A::Error> {
        let parts = Vec::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(Some(Self::Parts(parts)))
    }
}

impl Default for Arguments {
    fn default() -> Self {
        Self::Fragment(String::new())
    }
}

impl<'de> Shape<'de> for Arguments {
    fn from_string(text: Cow<'de, str>) -> Option<Self> {
        Some(Self::Fragment(text.into_owned()))
    }

    fn from_object<A: MapAccess<'de>>(members: A) -> Result<Option<Self>, A::Error> {
        let whole = Value::deserialize(MapAccessDeserializer::new(members))?;
        let whole = to_raw_value(&whole).map_err(A::Error::custom)?;
        Ok(Some(Self::Whole(whole)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_chunk_is_written_as_it_was_read() {
        let call = json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{"}});
        let choice =
            json!({"delta": {"content": "Hi", "tool_calls": [call]}, "finish_reason": null});
        let text = json!({"choices": [choice], "usage": {"prompt_tokens": 1}}).to_string();

        let chunk: Chunk = serde_json::from_str(&text).unwrap();
        assert_eq!(serde_json::to_string(&chunk).unwrap(), text);
    }

    #[test]
    fn odd_members_do_not_fail_a_chunk() {
        let deltas = [
            r#"{"content": 1, "audio": "a", "unknown": {}}"#,
            r#"{"content": [null, {"text": 1, "thinking": "a"}]}"#,
            r#"{"tool_calls": [null, {"index": "0", "id": null, "function": []}]}"#,
            r#"{"tool_calls": [{"id": "a", "id": "a"}]}"#,
            r#"{"reasoning": {"text": "a"}, "reasoning_content": [], "refusal": false}"#,
            r#"{"reasoning_details": {}, "executed_tools": "", "annotations": 1}"#,
            r#"{"annotations": [1, {"url_citation": null}], "images": null}"#,
        ];
        for delta in deltas {
            let text = format!(r#"{{"choices": [{{"delta": {delta}}}], "citations": {{}}}}"#);
            assert!(serde_json::from_str::<Chunk>(&text).is_ok(), "{delta}");
        }
    }

    #[test]
    fn a_finish_reason_of_another_type_is_none() {
        let text = r#"{"finish_reason": 0, "native_finish_reason": {"type": "stop"}}"#;
        let choice: Choice = serde_json::from_str(text).unwrap();
        assert_eq!(choice.finish_reason, None);
        assert_eq!(choice.native_finish_reason, None);
    }

    #[test]
    fn unreadable_usage_is_passed_over() {
        let chunk: Chunk = serde_json::from_str(r#"{"usage": {"cost": 1e999}}"#).unwrap();
        assert!(chunk.usage.is_none());
    }
}
