//! Builds results, and keeps them within bounds.

use std::time::Duration;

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

/// Whether a tool's bytes of this type are a file for the model, and not text.
pub(super) fn is_media(mime_type: &str) -> bool {
    let kinds = ["image/", "audio/", "video/", "application/pdf"];
    mime_type.len() <= ID_BYTES && kinds.iter().any(|kind| mime_type.starts_with(kind))
}

fn fitting_files(media: &[pb::Media]) -> usize {
    let totals = media.iter().take(MEDIA_FILES).scan(0, |total, file| {
        *total += file.data.len();
        Some(*total)
    });
    totals.take_while(|total| *total <= MEDIA_BYTES).count()
}
