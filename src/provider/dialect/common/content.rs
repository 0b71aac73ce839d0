//! The forms in which files, calls and tool results are sent.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::digits::{NumberTable, has_double, parse_rounded, quote_out_of_range};
use crate::file::is_blank;
use crate::proto::{self as pb, tool_result};
use crate::schema::json_depth;

/// Google reads a request as protobuf, whose parsers stop at 100 nested messages, and each level of
/// a JSON object takes three of those.
const MAX_SENT_DEPTH: usize = 30;

/// A file with only a type, for asking an encoder whether it takes that type.
pub fn empty_file(mime_type: &str) -> pb::Media {
    pb::Media {
        mime_type: mime_type.to_owned(),
        ..Default::default()
    }
}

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

/// Parses JSON that is to be a part of a request's own, unless it is too deep for that.
pub fn parse_for_request(json: &str) -> Option<Value> {
    let value = parse_rounded(json.as_bytes()).ok()?;
    (json_depth(&value) <= MAX_SENT_DEPTH).then_some(value)
}

/// Returns a call's arguments for one of a body's [`Places`](super::verbatim::Places). Those that
/// are no object, or that a provider could not parse, go back as an empty one.
pub fn arguments(call: &pb::ToolCall) -> Value {
    match parse_for_request(&call.arguments_json) {
        Some(arguments @ Value::Object(_)) => with_digits(arguments, &call.arguments_json),
        _ => json!({}),
    }
}

/// Returns [`arguments`] for dialects that take them as text. Valid ones keep their bytes, but for
/// the quotes that [`with_digits`] explains.
pub fn arguments_text(call: &pb::ToolCall) -> Cow<'_, str> {
    let json = &call.arguments_json;
    match parse_for_request(json) {
        Some(arguments @ Value::Object(_)) if has_double(&arguments) => quote_out_of_range(json),
        Some(Value::Object(_)) => json.into(),
        _ => "{}".into(),
    }
}

/// Takes an object and the JSON that it was parsed from. Returns the object if it has every digit,
/// and otherwise its text.
///
/// A number beyond a double's range is put in quotes. Google's parser and llama.cpp's refuse one,
/// and so would refuse every later request of the conversation.
pub fn with_digits(object: Value, json: &str) -> Value {
    if !has_double(&object) {
        return object;
    }

    // The text is written afresh, because it may repeat a key, which a provider can refuse.
    let mut numbers = NumberTable::default();
    match numbers.parse(&quote_out_of_range(json)) {
        Ok(tree) => numbers.write(&tree).into(),
        Err(_) => object,
    }
}

/// Returns a result's text. It is never blank, because some providers refuse that.
pub fn result_text(result: &pb::ToolResult) -> &str {
    match &result.value {
        Some(tool_result::Value::Text(text) | tool_result::Value::ResultJson(text))
            if !is_blank(text) =>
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
