//! What comes of a call to an HTTP or MCP tool.

use super::input_required::InputRequired;
use super::result::{MAX_MEDIA_BYTES, MAX_MEDIA_FILES, left_out_note, truncate_result};
use crate::limits::{Limits, MAX_TEXT_FOR_USER_BYTES};
use crate::proto as pb;

#[derive(Debug)]
pub enum CallOutcome {
    Finished(ToolOutput),
    /// The call's MCP server has questions for the user, and wants the call again with the answers.
    InputRequired(InputRequired),
}

/// All that a finished call gave.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolOutput {
    pub result: pb::ToolResult,
    /// It must reach neither a model nor history.
    pub for_user: Option<pb::ContentForUser>,
}

impl ToolOutput {
    /// Cuts what is over the limits. The user's files get the room that the result's have left, so
    /// that both fit one response.
    pub(super) fn truncate(&mut self, limits: &Limits) {
        truncate_result(&mut self.result, limits);
        let Some(content) = &mut self.for_user else {
            return;
        };

        let mut total_bytes: usize = self.result.media.iter().map(|file| file.data.len()).sum();
        let file_count = content.media.len();
        for file in std::mem::take(&mut content.media) {
            let fits = total_bytes + file.data.len() <= MAX_MEDIA_BYTES;
            if fits && content.media.len() < MAX_MEDIA_FILES {
                total_bytes += file.data.len();
                content.media.push(file);
            }
        }
        if content.media.len() < file_count {
            if !content.text.is_empty() {
                content.text.push('\n');
            }
            content.text += &left_out_note(&format!(
                "files past the limit of {MAX_MEDIA_BYTES} bytes in {MAX_MEDIA_FILES} files"
            ));
        }
        truncate_text_for_user(&mut content.text);
    }
}

impl From<pb::ToolResult> for ToolOutput {
    fn from(result: pb::ToolResult) -> Self {
        Self {
            result,
            for_user: None,
        }
    }
}

/// Cuts a text that is over its limit, and says so at its end.
pub fn truncate_text_for_user(text: &mut String) {
    if text.len() <= MAX_TEXT_FOR_USER_BYTES {
        return;
    }
    let note = left_out_note(&format!(
        "text past the limit of {MAX_TEXT_FOR_USER_BYTES} bytes"
    ));
    text.truncate(text.floor_char_boundary(MAX_TEXT_FOR_USER_BYTES - note.len()));
    text.push_str(&note);
}
