//! A record's content in the JSON form of `gen_ai.input.messages` and `gen_ai.output.messages`.

use serde_json::{Value, json};

use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, StopKind, part::Kind, tool_result};

/// Two attributes of this size still fit an export.
const ATTRIBUTE_BYTES: usize = 1024 * 1024;

/// All that led to the answer. Empty when there is no content.
pub(super) fn input(record: &TraceRecord) -> String {
    attribute(split(record).0.iter().map(message).collect())
}

pub(super) fn output(record: &TraceRecord) -> String {
    let Some(mut answer) = split(record).1.map(message) else {
        return String::new();
    };
    answer["finish_reason"] =
        finish_reason(record.stop.as_ref().map(pb::Stop::kind).unwrap_or_default()).into();
    attribute(vec![answer])
}

pub(super) fn finish_reason(stop: StopKind) -> String {
    match stop {
        StopKind::Completed => "stop".into(),
        StopKind::Tool => "tool_call".into(),
        StopKind::Filtered => "content_filter".into(),
        StopKind::ProviderError => "error".into(),
        other => other.word(),
    }
}

fn split(record: &TraceRecord) -> (&[pb::Message], Option<&pb::Message>) {
    match record.content.split_last() {
        Some((last, before)) if last.role() == pb::Role::Assistant => (before, Some(last)),
        _ => (&record.content, None),
    }
}

/// One that is too large is left out whole, as cut JSON is no use and a refused export loses other turns.
fn attribute(messages: Vec<Value>) -> String {
    let json = (!messages.is_empty()).then(|| Value::Array(messages).to_string());
    json.filter(|json| json.len() <= ATTRIBUTE_BYTES)
        .unwrap_or_default()
}

fn message(message: &pb::Message) -> Value {
    let short =
        (!message.content.is_empty()).then(|| json!({"type": "text", "content": message.content}));
    let parts: Vec<_> = short
        .into_iter()
        .chain(message.parts.iter().flat_map(|part| &part.kind).map(part))
        .collect();
    json!({"role": message.role().word(), "parts": parts})
}

fn part(kind: &Kind) -> Value {
    let parsed = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| Value::from(json));
    match kind {
        Kind::Text(text) => json!({"type": "text", "content": text}),
        Kind::Thought(text) => json!({"type": "reasoning", "content": text}),
        Kind::Media(media) => {
            let modality = media.mime_type.split('/').next();
            json!({"type": "file", "modality": modality, "mime_type": media.mime_type, "file_id": media.id})
        }
        Kind::ToolCall(call) => {
            json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": parsed(&call.arguments_json)})
        }
        Kind::ToolResult(result) => {
            let response = result.value.as_ref().map(|value| match value {
                tool_result::Value::Text(text) => Value::from(text.as_str()),
                tool_result::Value::ResultJson(json) => parsed(json),
            });
            json!({"type": "tool_call_response", "id": result.call_id, "response": response})
        }
    }
}
