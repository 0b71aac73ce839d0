//! Builds tool results, and keeps them within bounds.

use std::time::Duration;

use bytes::Bytes;

use crate::file::{Identity, Undecodable, identify, is_media};
use crate::limits::{Limits, MAX_ID_BYTES};
use crate::proto::{self as pb, tool_result::Value};

/// The limit on all the files of one result. With its text and its call's arguments, they still
/// fit one event.
pub(super) const MAX_MEDIA_BYTES: usize = 2 * 1024 * 1024;
pub(super) const MAX_MEDIA_FILES: usize = 16;

/// A piece of what a tool answered.
pub(super) enum Content {
    Text(String),
    File(pb::Media),
}

impl Content {
    /// `label` is the media type that the tool gave the bytes. It may be empty.
    pub fn from_bytes(label: &str, bytes: &[u8]) -> Result<Self, Undecodable> {
        let Identity { mime_type, text } = identify(label, "", bytes)?.without_nul()?;
        if let Some(text) = text {
            return Ok(Self::Text(text.into_owned()));
        }

        let is_usable = mime_type.contains('/') && mime_type.len() <= MAX_ID_BYTES;
        let mime_type = if is_usable {
            mime_type
        } else {
            "application/octet-stream".to_owned()
        };
        Ok(Self::File(pb::Media {
            mime_type,
            data: Bytes::copy_from_slice(bytes),
            ..Default::default()
        }))
    }
}

/// A result that tells the model that its call failed.
pub fn error_result(call_id: impl Into<String>, text: impl Into<String>) -> pb::ToolResult {
    pb::ToolResult {
        call_id: call_id.into(),
        value: Some(Value::Text(text.into())),
        media: Vec::new(),
        is_error: true,
    }
}

/// What the model is told of a call that did not answer in time.
pub fn timeout_message(timeout: Duration) -> String {
    format!("The tool timed out after {timeout:?}; it may or may not have run.")
}

/// Cuts a result that is over the limits. It becomes an error that keeps its start and says what
/// happened.
pub fn truncate_result(result: &mut pb::ToolResult, limits: &Limits) {
    let max_text_bytes = limits.tool_result_bytes;
    let text = match &result.value {
        Some(Value::Text(text) | Value::ResultJson(text)) => text.as_str(),
        None => "",
    };
    let fitting_files = count_fitting_files(&result.media);
    if text.len() <= max_text_bytes && fitting_files == result.media.len() {
        return;
    }

    let note = format!(
        "\n[The tool ran, but its result was cut at the limit of {max_text_bytes} bytes of text \
         and {MAX_MEDIA_BYTES} bytes in {MAX_MEDIA_FILES} files.]"
    );
    let end = text.floor_char_boundary(max_text_bytes.saturating_sub(note.len()));
    result.value = Some(Value::Text([&text[..end], &note].concat()));
    result.media.truncate(fitting_files);
    result.is_error = true;
}

/// Replaces the files that no model takes, such as archives, with a note that names their type.
pub fn leave_out_binaries(result: &mut pb::ToolResult) {
    let is_binary = |file: &mut pb::Media| !is_media(&file.mime_type);
    let binaries: Vec<_> = result.media.extract_if(.., is_binary).collect();
    for file in binaries {
        let note = left_out_note(&format!("a file of type {}", file.mime_type));
        append_to_result(result, "\n", &note);
    }
}

/// Adds to a result's text, which makes plain text of one that was JSON. `separator` goes only
/// between two texts.
pub fn append_to_result(result: &mut pb::ToolResult, separator: &str, more: &str) {
    let text = match result.value.take() {
        Some(Value::Text(text) | Value::ResultJson(text)) => text + separator + more,
        None => more.to_owned(),
    };
    result.value = Some(Value::Text(text));
}

/// The note that stands in a result for content that the model cannot be given.
pub fn left_out_note(what: &str) -> String {
    format!("[Left out: {what}.]")
}

/// Counts the files, from the first, that are within both limits.
fn count_fitting_files(files: &[pb::Media]) -> usize {
    let mut total_bytes = 0;
    for (index, file) in files.iter().enumerate() {
        total_bytes += file.data.len();
        if index == MAX_MEDIA_FILES || total_bytes > MAX_MEDIA_BYTES {
            return index;
        }
    }
    files.len()
}
