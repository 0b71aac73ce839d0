//! Builds the events that every decoder emits.

use serde_json::Value;

use super::call_ids::{OWN_ID, is_portable};
use super::reply::decode_base64;
use crate::failure::Failure;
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
    ModelEvent::Evidence(pb::Evidence {
        kind: kind.to_owned(),
        payload_json: payload.to_string(),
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
