//! A record's content in the JSON form of `gen_ai.input.messages` and `gen_ai.output.messages`.

use serde_json::{Value, json};

use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, StopKind, part::Kind, tool_result};

/// Two attributes of this size still fit an export.
const MAX_ATTRIBUTE_BYTES: usize = 1024 * 1024;

/// Encodes all the messages that led to the answer. The result is empty if there are none.
pub(super) fn input(record: &TraceRecord) -> String {
    let answers = usize::from(answer(record).is_some());
    let messages = &record.content[..record.content.len() - answers];
    encode(messages.iter().map(message_json).collect())
}

/// Encodes the answer. The result is empty if there is none.
pub(super) fn output(record: &TraceRecord) -> String {
    let Some(answer) = answer(record) else {
        return String::new();
    };
    let stop = record.stop.as_ref().map(pb::Stop::kind).unwrap_or_default();

    let mut message = message_json(answer);
    message["finish_reason"] = finish_reason(stop).into();
    encode(vec![message])
}

/// Returns the conventions' word for a stop, or ours where they have no other.
pub(super) fn finish_reason(stop: StopKind) -> String {
    match stop {
        StopKind::Completed => "stop".into(),
        StopKind::Tool => "tool_call".into(),
        StopKind::Filtered => "content_filter".into(),
        StopKind::ProviderError => "error".into(),
        other => other.word(),
    }
}

fn answer(record: &TraceRecord) -> Option<&pb::Message> {
    let last = record.content.last();
    last.filter(|message| message.role() == pb::Role::Assistant)
}

fn encode(messages: Vec<Value>) -> String {
    if messages.is_empty() {
        return String::new();
    }

    // An attribute that is too large is left out whole, because cut JSON is of no use and a refused
    // export loses other turns.
    let json = Value::Array(messages).to_string();
    if json.len() > MAX_ATTRIBUTE_BYTES {
        return String::new();
    }
    json
}

fn message_json(message: &pb::Message) -> Value {
    let mut parts = Vec::new();
    if !message.content.is_empty() {
        parts.push(json!({"type": "text", "content": message.content}));
    }
    for kind in message.parts.iter().flat_map(|part| &part.kind) {
        parts.push(part_json(kind));
    }
    json!({"role": message.role().word(), "parts": parts})
}

fn part_json(kind: &Kind) -> Value {
    match kind {
        Kind::Text(text) => json!({"type": "text", "content": text}),
        Kind::Thought(text) => json!({"type": "reasoning", "content": text}),
        Kind::Media(media) => json!({
            "type": "file",
            "modality": media.mime_type.split('/').next(),
            "mime_type": media.mime_type,
            "file_id": media.id,
        }),
        Kind::ToolCall(call) => json!({
            "type": "tool_call",
            "id": call.id,
            "name": call.name,
            "arguments": json_or_text(&call.arguments_json),
        }),
        Kind::ToolResult(result) => json!({
            "type": "tool_call_response",
            "id": result.call_id,
            "response": result.value.as_ref().map(response_json),
        }),
    }
}

fn response_json(value: &tool_result::Value) -> Value {
    match value {
        tool_result::Value::Text(text) => Value::from(text.as_str()),
        tool_result::Value::ResultJson(json) => json_or_text(json),
    }
}

fn json_or_text(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| Value::from(text))
}
