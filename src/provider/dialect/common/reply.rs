//! Reads the raw material of a reply: frames, streamed fragments and base64.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::digits::{NumberTable, parse_rounded};
use crate::failure::Failure;
use crate::limits::{MAX_EVENT_BYTES, MAX_FRAME_VALUES, has_more_json_values};
use crate::proto::ErrorReason;
use crate::provider::dialect::Frame;

/// Parses a frame's JSON. An empty frame gives `None`, and so does the end marker, which some
/// servers send in every dialect. Numbers are rounded, so JSON that is passed on is taken from a
/// [`FrameText`](super::frame_text::FrameText).
pub fn parse<T: DeserializeOwned>(frame: Frame<'_>) -> Result<Option<T>, Failure> {
    let data = frame.data.trim_ascii();
    if matches!(data, b"[DONE]" | b"") {
        return Ok(None);
    }

    match parse_rounded(data) {
        Ok(parsed) => Ok(Some(parsed)),
        // Serde's own message is left out, because it can quote the reply.
        Err(error) => Err(malformed(format!(
            "a frame is not what the dialect sends, at column {}",
            error.column()
        ))),
    }
}

/// Parses JSON that was streamed as text, unless it is malformed or has more values than a frame.
pub fn parse_streamed(json: &str, numbers: &mut NumberTable) -> Option<Value> {
    if has_more_json_values(json.as_bytes(), MAX_FRAME_VALUES) {
        return None;
    }
    numbers.parse(json).ok()
}

pub fn malformed(detail: impl Into<String>) -> Failure {
    Failure::provider(ErrorReason::BadResponse, detail)
}

/// Appends a streamed fragment. The whole is bounded, so that an endless stream fails.
pub fn append(whole: &mut String, fragment: &str) -> Result<(), Failure> {
    if whole.len() + fragment.len() > MAX_EVENT_BYTES {
        return Err(Failure::provider(
            ErrorReason::LimitExceeded,
            format!("a block is over {MAX_EVENT_BYTES} bytes"),
        ));
    }
    whole.push_str(fragment);
    Ok(())
}

/// Appends a streamed fragment to a JSON string. Any other value is replaced by the fragment.
pub fn append_to_value(value: &mut Value, fragment: &str) -> Result<(), Failure> {
    match value {
        Value::String(whole) => append(whole, fragment),
        _ => {
            *value = fragment.into();
            Ok(())
        }
    }
}

/// Decodes base64 as MIME does: whatever is outside the alphabet, such as a line break, is skipped.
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

/// Reads the cursor in a page of a model list. An empty one means that no page follows.
pub fn page_cursor(token: &Value) -> Option<String> {
    match token.as_str()? {
        "" => None,
        token => Some(token.to_owned()),
    }
}
