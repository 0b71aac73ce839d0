//! Small pieces of a request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde_json::{Value, json};

use super::State;
use crate::failure::Failure;
use crate::proto::{self as pb, ErrorReason, ThinkingLevel, tool_result};
use crate::provider::dialect::{Framing, WireRequest};
use crate::provider::{Builtin, Prompt};

/// What Turnpike adds to a request by itself. Every other parameter carries something that was asked for.
const DISPENSABLE: [&str; 4] = ["stream_options", "include", "store", "cache_control"];

/// Builds an object from values that are moved in, where `json!` would copy them. Null members are left out.
macro_rules! object {
    ($($name:literal: $value:expr),* $(,)?) => {
        $crate::provider::dialect::common::object_of([$(($name, serde_json::Value::from($value))),*])
    };
}
pub(crate) use object;

pub fn object_of<const N: usize>(members: [(&str, Value); N]) -> Value {
    members
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .collect()
}

/// Null for an empty text, list or object, so that [`object!`] leaves it out.
pub fn unless_empty(value: impl Into<Value>) -> Value {
    match value.into() {
        Value::String(text) if text.is_empty() => Value::Null,
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Object(members) if members.is_empty() => Value::Null,
        value => value,
    }
}

pub fn with_state(mut object: Value, state: State) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.extend(state);
    }
    object
}

/// A POST whose reply is server-sent events.
pub fn post(
    prompt: &Prompt<'_>,
    path: impl Into<String>,
    mut body: Value,
) -> Result<WireRequest, Failure> {
    for name in &prompt.target.quirks.unsupported_parameters {
        let was_there = body
            .as_object_mut()
            .and_then(|members| members.shift_remove(name))
            .is_some();
        if was_there && !DISPENSABLE.contains(&name.as_str()) {
            return Err(unsupported(format_args!(
                "`{name}`, by its `unsupported_parameters`"
            )));
        }
    }
    // Room for the whole body at once, as a long one would be copied many times while it grew.
    let messages: usize = prompt
        .messages
        .iter()
        .map(prost::Message::encoded_len)
        .sum();
    let mut bytes = Vec::with_capacity(1024 + prompt.system.len() + messages + messages / 4);
    serde_json::to_writer(&mut bytes, &body)
        .map_err(|error| Failure::new(ErrorReason::Internal, error.to_string()))?;
    Ok(WireRequest {
        path: path.into(),
        headers: Vec::new(),
        body: bytes,
        framing: Framing::Sse,
    })
}

/// Text as one segment of a path, or one value of a query.
pub fn escaped(text: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~')
        .remove(b'@');
    utf8_percent_encode(text, RESERVED)
}

pub fn base64(file: &pb::Media) -> String {
    STANDARD.encode(&file.data)
}

pub fn data_url(file: &pb::Media) -> String {
    let mut url = format!("data:{};base64,", file.mime_type);
    STANDARD.encode_string(&file.data, &mut url);
    url
}

/// A call's arguments. Those that were not an object were answered with an error, and go back as an empty one.
pub fn arguments(call: &pb::ToolCall) -> Value {
    serde_json::from_str(&call.arguments_json)
        .ok()
        .filter(Value::is_object)
        .unwrap_or_else(|| json!({}))
}

/// As [`arguments`], for dialects that take them as text. Valid ones keep their bytes.
pub fn arguments_text(call: &pb::ToolCall) -> &str {
    let is_object = call.arguments_json.trim_start().starts_with('{');
    if is_object && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments_json).is_ok() {
        &call.arguments_json
    } else {
        "{}"
    }
}

/// Never blank, which some providers refuse.
pub fn result_text(result: &pb::ToolResult) -> &str {
    match &result.value {
        Some(tool_result::Value::Text(text) | tool_result::Value::ResultJson(text))
            if !text.trim().is_empty() =>
        {
            text
        }
        _ => "(no text)",
    }
}

/// For dialects with no error flag.
pub fn flagged_result_text(result: &pb::ToolResult) -> String {
    format!(
        "{}{}",
        if result.is_error { "Error: " } else { "" },
        result_text(result)
    )
}

pub fn effort(level: ThinkingLevel) -> Option<String> {
    (level != ThinkingLevel::Unspecified).then(|| level.word())
}

/// For models that think by a number of tokens. Every such model takes from 1,024 to 24,576.
pub fn budget(level: ThinkingLevel) -> Option<u32> {
    match level {
        ThinkingLevel::Unspecified => None,
        ThinkingLevel::None => Some(0),
        ThinkingLevel::Minimal => Some(1024),
        ThinkingLevel::Low => Some(2048),
        ThinkingLevel::Medium => Some(8192),
        ThinkingLevel::High => Some(16_384),
        ThinkingLevel::Xhigh | ThinkingLevel::Max => Some(24_576),
    }
}

pub fn unsupported(what: impl std::fmt::Display) -> Failure {
    Failure::new(
        ErrorReason::Unsupported,
        format!("This model's API does not support {what}."),
    )
}

pub fn unsupported_file(file: &pb::Media) -> Failure {
    unsupported(format_args!("files of type {:?}", file.mime_type))
}

pub fn unsupported_builtin(builtin: Builtin) -> Failure {
    unsupported(format_args!("the builtin `{}`", builtin.name()))
}
