//! A record's content in the JSON form of `gen_ai.input.messages` and `gen_ai.output.messages`.

use serde_json::{Value, json};

use crate::digits::NumberTable;
use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, StopKind, part::Kind, tool_result};

/// Two attributes of this size still fit an export.
const MAX_ATTRIBUTE_BYTES: usize = 1024 * 1024;

/// Encodes all the messages that led to the answer. The result is empty if there are none.
pub(super) fn input(record: &TraceRecord) -> String {
    let answers = usize::from(answer(record).is_some());
    let messages = &record.content[..record.content.len() - answers];

    let mut numbers = NumberTable::default();
    let mut trees = Vec::with_capacity(messages.len());
    for message in messages {
        trees.push(message_json(message, &mut numbers));
    }
    encode(trees, &numbers)
}

/// Encodes the answer. The result is empty if there is none.
pub(super) fn output(record: &TraceRecord) -> String {
    let Some(answer) = answer(record) else {
        return String::new();
    };
    let stop = record.stop.as_ref().map(pb::Stop::kind).unwrap_or_default();

    let mut numbers = NumberTable::default();
    let mut message = message_json(answer, &mut numbers);
    message["finish_reason"] = finish_reason(stop).into();
    encode(vec![message], &numbers)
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

fn encode(messages: Vec<Value>, numbers: &NumberTable) -> String {
    if messages.is_empty() {
        return String::new();
    }

    // An attribute that is too large is left out whole, because cut JSON is of no use and a refused
    // export loses other turns.
    let json = numbers.write(&Value::Array(messages));
    if json.len() > MAX_ATTRIBUTE_BYTES {
        return String::new();
    }
    json
}

fn message_json(message: &pb::Message, numbers: &mut NumberTable) -> Value {
    let mut parts = Vec::new();
    if !message.content.is_empty() {
        parts.push(json!({"type": "text", "content": message.content}));
    }
    for kind in message.parts.iter().flat_map(|part| &part.kind) {
        parts.push(part_json(kind, numbers));
    }
    json!({"role": message.role().word(), "parts": parts})
}

fn part_json(kind: &Kind, numbers: &mut NumberTable) -> Value {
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
            "arguments": json_or_text(&call.arguments_json, numbers),
        }),
        Kind::ToolResult(result) => json!({
            "type": "tool_call_response",
            "id": result.call_id,
            "response": response_json(result, numbers),
        }),
    }
}

fn response_json(result: &pb::ToolResult, numbers: &mut NumberTable) -> Value {
    match &result.value {
        Some(tool_result::Value::Text(text)) => Value::from(text.as_str()),
        Some(tool_result::Value::ResultJson(json)) => json_or_text(json, numbers),
        None => Value::Null,
    }
}

fn json_or_text(text: &str, numbers: &mut NumberTable) -> Value {
    numbers.parse(text).unwrap_or_else(|_| Value::from(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_calls_numbers_keep_their_digits() {
        let arguments = r#"{"n":[1.10,12345678901234567890123,1e400]}"#;
        let call = pb::ToolCall {
            arguments_json: arguments.to_owned(),
            ..Default::default()
        };
        let part = pb::Part {
            kind: Some(Kind::ToolCall(call)),
            ..Default::default()
        };
        let answer = pb::Message {
            role: pb::Role::Assistant.into(),
            parts: vec![part],
            ..Default::default()
        };
        let record = TraceRecord {
            content: vec![answer],
            ..Default::default()
        };

        assert!(output(&record).contains(&format!(r#""arguments":{arguments}"#)));
    }
}
