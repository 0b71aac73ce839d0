//! Builds results, and keeps them within bounds.

use std::time::Duration;

use bytes::Bytes;

use crate::file::{Identity, Undecodable, identify, is_media};
use crate::limits::{ID_BYTES, Limits};
use crate::proto::tool_result::Value;
use crate::proto::{self as pb};

/// All the files of one result. With its text and its call's arguments, they still fit one event.
pub(super) const MEDIA_BYTES: usize = 2 * 1024 * 1024;
const MEDIA_FILES: usize = 16;

pub fn error_result(call_id: impl Into<String>, text: impl Into<String>) -> pb::ToolResult {
    pb::ToolResult {
        call_id: call_id.into(),
        value: Some(Value::Text(text.into())),
        media: Vec::new(),
        is_error: true,
    }
}

/// What the model is told of a call that did not answer in time.
pub fn timed_out(timeout: Duration) -> String {
    format!("The tool timed out after {timeout:?}; it may or may not have run.")
}

/// Cuts a result that is past the limits. It becomes an error that keeps its start and says what happened.
pub fn cap(result: &mut pb::ToolResult, limits: &Limits) {
    let limit = limits.tool_result_bytes;
    let fitting_files = fitting_files(&result.media);
    let text_fits = match &result.value {
        Some(Value::Text(text) | Value::ResultJson(text)) => text.len() <= limit,
        None => true,
    };
    if text_fits && fitting_files == result.media.len() {
        return;
    }
    let note = format!(
        "\n[The tool ran, but its result was cut at the limit of {limit} bytes of text and \
         {MEDIA_BYTES} bytes in {MEDIA_FILES} files.]"
    );
    let (Value::Text(text) | Value::ResultJson(text)) =
        result.value.take().unwrap_or(Value::Text(String::new()));
    let kept = &text[..text.floor_char_boundary(limit.saturating_sub(note.len()))];
    result.value = Some(Value::Text([kept, &note].concat()));
    result.media.truncate(fitting_files);
    result.is_error = true;
}

/// What a tool's bytes are.
pub(super) enum Content {
    Text(String),
    File(pb::Media),
}

/// `label` is the media type that the tool gave them, if any.
pub(super) fn read_bytes(label: &str, bytes: &[u8]) -> Result<Content, Undecodable> {
    let Identity { mime_type, text } = identify(label, "", bytes)?.without_nul()?;
    if let Some(text) = text {
        return Ok(Content::Text(text.into_owned()));
    }
    let is_usable = mime_type.contains('/') && mime_type.len() <= ID_BYTES;
    Ok(Content::File(pb::Media {
        mime_type: if is_usable {
            mime_type
        } else {
            "application/octet-stream".to_owned()
        },
        data: Bytes::copy_from_slice(bytes),
        ..Default::default()
    }))
}

/// Replaces the files that no model takes, such as archives, with a note that names their type.
pub fn leave_out_binaries(result: &mut pb::ToolResult) {
    let binaries = result
        .media
        .extract_if(.., |file| !is_media(&file.mime_type));
    for file in binaries {
        let note = left_out(&format!("a file of type {}", file.mime_type));
        let text = match result.value.take() {
            Some(Value::Text(text) | Value::ResultJson(text)) => format!("{text}\n{note}"),
            None => note,
        };
        result.value = Some(Value::Text(text));
    }
}

/// Stands in a result for content that the model cannot be given.
pub(super) fn left_out(what: &str) -> String {
    format!("[Left out: {what}.]")
}

fn fitting_files(media: &[pb::Media]) -> usize {
    let totals = media.iter().take(MEDIA_FILES).scan(0, |total, file| {
        *total += file.data.len();
        Some(*total)
    });
    totals.take_while(|total| *total <= MEDIA_BYTES).count()
}
