//! Small pieces of a reply. A member that is missing or of the wrong type reads as empty.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use super::turns::{OWN_ID, is_portable};
use crate::failure::Failure;
use crate::limits::EVENT_BYTES;
use crate::proto::{self as pb, ErrorReason, StopKind};
use crate::provider::dialect::Frame;
use crate::provider::{Ending, ModelEvent};

pub trait Lenient {
    fn text(&self) -> &str;
    fn count(&self) -> i32;
    fn items(&self) -> &[Value];
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> i32 {
        self.as_u64()
            .map_or(0, |count| count.try_into().unwrap_or(i32::MAX))
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// `None` for the end marker that some servers send in every dialect.
pub fn parse<'a, T: Deserialize<'a>>(frame: Frame<'a>) -> Result<Option<T>, Failure> {
    match frame.data.trim_ascii() {
        b"[DONE]" | b"" => Ok(None),
        data => serde_json::from_slice(data).map(Some).map_err(|error| {
            // Serde's own words can quote the reply.
            malformed(format!(
                "a frame is not what the dialect sends, at column {}",
                error.column()
            ))
        }),
    }
}

pub fn malformed(detail: impl Into<String>) -> Failure {
    Failure::provider(ErrorReason::BadResponse, detail)
}

/// Joins fragments, within a bound that an endless stream meets.
pub fn append(whole: &mut String, fragment: &str) -> Result<(), Failure> {
    if whole.len() + fragment.len() > EVENT_BYTES {
        return Err(Failure::provider(
            ErrorReason::LimitExceeded,
            format!("a block is over {EVENT_BYTES} bytes"),
        ));
    }
    whole.push_str(fragment);
    Ok(())
}

pub fn append_to(member: &mut Value, fragment: &str) -> Result<(), Failure> {
    match member {
        Value::String(whole) => append(whole, fragment),
        _ => {
            *member = fragment.into();
            Ok(())
        }
    }
}

/// As MIME reads it: whatever is outside the alphabet, such as a line break, is skipped.
pub fn decode_base64(text: &str) -> Result<Bytes, Failure> {
    const UNPADDED: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let letters: Vec<u8> = text
        .bytes()
        .filter(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte))
        .collect();
    UNPADDED
        .decode(letters)
        .map(Bytes::from)
        .map_err(|_| malformed("a file is not valid base64"))
}

pub fn text(text: &str) -> Option<ModelEvent> {
    (!text.is_empty()).then(|| ModelEvent::Text(text.to_owned()))
}

pub fn thought(text: &str) -> Option<ModelEvent> {
    (!text.is_empty()).then(|| ModelEvent::Thought(text.to_owned()))
}

pub fn call(id: &str, name: &str, arguments_json: String) -> ModelEvent {
    ModelEvent::ToolCall(pb::ToolCall {
        id: id.to_owned(),
        name: name.to_owned(),
        arguments_json,
    })
}

/// Closes a call's part. An id that other providers would refuse is kept, as its own provider needs it back.
pub fn call_state(id: &str, mut kept: Value) -> ModelEvent {
    if !is_portable(id) {
        kept[OWN_ID] = id.into();
    }
    state(&kept)
}

pub fn cursor(token: &Value) -> Option<String> {
    token
        .as_str()
        .filter(|token| !token.is_empty())
        .map(str::to_owned)
}

/// Closes the open part, with this state if there is any.
pub fn state(state: &Value) -> ModelEvent {
    match state.as_object() {
        Some(members) if !members.is_empty() => ModelEvent::State(state.to_string().into()),
        _ => ModelEvent::Boundary,
    }
}

pub fn evidence(kind: &str, payload: &Value) -> ModelEvent {
    ModelEvent::Evidence(pb::Evidence {
        kind: kind.to_owned(),
        payload_json: payload.to_string(),
    })
}

/// Fills in the total.
pub fn usage(usage: pb::Usage) -> ModelEvent {
    ModelEvent::Usage(pb::Usage {
        total_tokens: usage.input_tokens.saturating_add(usage.output_tokens),
        ..usage
    })
}

pub fn stopped(kind: StopKind, native: &str) -> Ending {
    Ending::Stopped {
        kind,
        native: native.to_owned(),
    }
}

/// An ending that is a failure, or that we do not know.
pub fn failed(native: &str) -> Ending {
    Ending::Failed(
        malformed(format!("the reply ended with {native:?}"))
            .with_code(native)
            .with_retryable(false),
    )
}

pub fn cut_off() -> Ending {
    Ending::CutOff(malformed(
        "the stream ended before the provider had finished",
    ))
}
