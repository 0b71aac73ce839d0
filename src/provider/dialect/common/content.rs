//! The forms in which files, calls and tool results are sent.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::json::is_json;
use crate::proto::{self as pb, tool_result};

pub fn base64(file: &pb::Media) -> String {
    STANDARD.encode(&file.data)
}

pub fn data_url(file: &pb::Media) -> String {
    let mut url = format!("data:{};base64,", file.mime_type);
    STANDARD.encode_string(&file.data, &mut url);
    url
}

/// Splits a file's media type at its slash. The subtype is passed on as it is written, so it is not
/// parsed any further.
pub fn type_and_subtype(file: &pb::Media) -> (&str, &str) {
    file.mime_type.split_once('/').unwrap_or_default()
}

/// Returns a document's name for OpenAI, which needs one.
pub fn document_name(file: &pb::Media) -> &str {
    if file.name.is_empty() {
        "document.pdf"
    } else {
        &file.name
    }
}

/// Returns a call's arguments as an object. A call whose arguments were not an object was answered
/// with an error, and goes back with an empty one.
pub fn arguments(call: &pb::ToolCall) -> Value {
    match serde_json::from_str(&call.arguments_json) {
        Ok(arguments @ Value::Object(_)) => arguments,
        _ => json!({}),
    }
}

/// Returns [`arguments`] for dialects that take them as text. Valid ones keep their bytes.
pub fn arguments_text(call: &pb::ToolCall) -> &str {
    let text = &call.arguments_json;
    if text.trim_start().starts_with('{') && is_json(text) {
        text
    } else {
        "{}"
    }
}

/// Returns a result's text. It is never blank, because some providers refuse that.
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

/// Returns a result's text for dialects with no error flag, where the text must say that it failed.
pub fn flagged_result_text(result: &pb::ToolResult) -> Cow<'_, str> {
    let text = result_text(result);
    if result.is_error {
        format!("Error: {text}").into()
    } else {
        text.into()
    }
}
