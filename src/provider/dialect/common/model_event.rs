//! Builds the events that every decoder emits.

use serde_json::Value;

use super::call_ids::{OWN_ID, is_portable};
use super::reply::decode_base64;
use crate::failure::Failure;
use crate::limits::MAX_ID_BYTES;
use crate::proto as pb;
use crate::provider::ModelEvent;

/// Emits text, unless it is empty.
pub fn push_text(events: &mut Vec<ModelEvent>, text: &str) {
    if !text.is_empty() {
        events.push(ModelEvent::Text(text.to_owned()));
    }
}

/// Emits a thought, unless it is empty.
pub fn push_thought(events: &mut Vec<ModelEvent>, text: &str) {
    if !text.is_empty() {
        events.push(ModelEvent::Thought(text.to_owned()));
    }
}

/// Emits a fragment of a call's arguments. Each event repeats the id and the name, so a call with
/// a very long one has no fragments. Nor has a call that lacks either.
pub fn push_arguments(events: &mut Vec<ModelEvent>, id: &str, name: &str, arguments: &str) {
    let is_usable = |text: &str| !text.is_empty() && text.len() <= MAX_ID_BYTES;
    if is_usable(id) && is_usable(name) && !arguments.is_empty() {
        events.push(ModelEvent::ArgumentsDelta(pb::ToolDelta {
            call_id: id.to_owned(),
            name: name.to_owned(),
            arguments: arguments.to_owned(),
        }));
    }
}

/// As [`push_arguments`], for a call that began as a JSON object with an `id` and a `name`.
pub fn push_arguments_of(events: &mut Vec<ModelEvent>, call: &Value, arguments: &str) {
    let id = call["id"].as_str().unwrap_or_default();
    let name = call["name"].as_str().unwrap_or_default();
    push_arguments(events, id, name, arguments);
}

pub fn call(id: &str, name: &str, arguments_json: String) -> ModelEvent {
    ModelEvent::ToolCall(pb::ToolCall {
        id: id.to_owned(),
        name: name.to_owned(),
        arguments_json,
    })
}

/// Closes a call's part with an object of state. An id that other providers would refuse is added
/// to the state, because the provider that made the id needs it back.
pub fn call_state(id: &str, mut members: Value) -> ModelEvent {
    if !is_portable(id) {
        members[OWN_ID] = id.into();
    }
    state(&members)
}

/// Closes the open part, and gives it this state if that is an object with any member.
pub fn state(state: &Value) -> ModelEvent {
    match state.as_object() {
        Some(members) if !members.is_empty() => ModelEvent::State(state.to_string().into()),
        _ => ModelEvent::Boundary,
    }
}

/// Records work that the provider did itself, such as a search.
pub fn evidence(kind: &str, payload: &Value) -> ModelEvent {
    written_evidence(kind, payload.to_string())
}

/// As [`evidence`], for a payload that is JSON text already.
pub fn written_evidence(kind: &str, payload_json: String) -> ModelEvent {
    ModelEvent::Evidence(pb::Evidence {
        kind: kind.to_owned(),
        payload_json,
    })
}

pub fn file(mime_type: impl Into<String>, base64: &str) -> Result<ModelEvent, Failure> {
    Ok(ModelEvent::File {
        mime_type: mime_type.into(),
        data: decode_base64(base64)?,
    })
}

pub fn audio(mime_type: impl Into<String>, base64: &str) -> Result<ModelEvent, Failure> {
    Ok(ModelEvent::Audio {
        mime_type: mime_type.into(),
        data: decode_base64(base64)?,
    })
}
