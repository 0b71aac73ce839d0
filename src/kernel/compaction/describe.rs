//! Messages as the compactor reads them: plain text, whatever they hold.

use crate::file::is_text;
use crate::kernel::history::{file_as_text, files, kinds};
use crate::kernel::prompts;
use crate::proto as pb;
use crate::proto::part::Kind;
use crate::proto::tool_result::Value;

/// More names would crowd the summary out.
const MAX_NAMED_FILES: usize = 50;

/// Which files the compactor is given to read. Of any other it gets only the name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IncludedFiles {
    Text,
    None,
}

impl IncludedFiles {
    fn includes(self, file: &pb::Media) -> bool {
        self == Self::Text && is_text(&file.mime_type)
    }
}

/// One paragraph for each message.
pub(super) fn describe<'a>(
    messages: impl Iterator<Item = &'a pb::Message>,
    included: IncludedFiles,
) -> String {
    let paragraphs: Vec<String> = messages
        .map(|message| describe_message(message, included))
        .collect();
    paragraphs.join("\n\n")
}

/// The names of the files that no summary can stand for, such as images and PDFs.
pub(super) fn unread_file_names<'a>(
    messages: impl Iterator<Item = &'a pb::Message>,
    included: IncludedFiles,
) -> Vec<String> {
    messages
        .flat_map(files)
        .filter(|file| !included.includes(file))
        .map(file_name)
        .collect()
}

/// The paragraph that names those files at the end of a summary. It is empty if there are none.
pub(super) fn list_unread_files(mut names: Vec<String>) -> String {
    if names.is_empty() {
        return String::new();
    }
    if names.len() > MAX_NAMED_FILES {
        let more = names.len() - MAX_NAMED_FILES;
        names.truncate(MAX_NAMED_FILES);
        names.push(format!("and {more} more"));
    }
    prompts::dropped_files(&names)
}

fn describe_message(message: &pb::Message, included: IncludedFiles) -> String {
    let mut lines = Vec::new();
    for kind in kinds(message) {
        match kind {
            Kind::Text(text) => lines.push(text.clone()),
            Kind::Media(file) => lines.push(describe_file(file, included)),
            Kind::ToolCall(call) => {
                let arguments = &call.arguments_json;
                lines.push(format!("[calls {} with {arguments}]", call.name));
            }
            Kind::ToolResult(result) => {
                if let Some(Value::Text(text) | Value::ResultJson(text)) = &result.value {
                    lines.push(text.clone());
                }
                for file in &result.media {
                    lines.push(describe_file(file, included));
                }
            }
            Kind::Thought(_) => {}
        }
    }
    format!("{}: {}", message.role().word(), lines.join("\n"))
}

fn describe_file(file: &pb::Media, included: IncludedFiles) -> String {
    if included.includes(file) {
        file_as_text(file)
    } else {
        format!("[a file: {}]", file_name(file))
    }
}

fn file_name(file: &pb::Media) -> String {
    if file.name.is_empty() {
        file.mime_type.clone()
    } else {
        format!("{:?} ({})", file.name, file.mime_type)
    }
}
