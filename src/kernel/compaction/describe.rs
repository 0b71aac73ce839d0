//! Messages as the compactor reads them.

use crate::file::is_text;
use crate::kernel::history::{files, kinds};
use crate::kernel::prompts;
use crate::kernel::render::file_as_text;
use crate::proto::{self as pb, part::Kind, tool_result::Value};

/// More names would crowd the summary out.
const NAMED_FILES: usize = 50;

/// Which files the compactor is given to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    TextFiles,
    NoFiles,
}

impl Reading {
    fn covers(self, file: &pb::Media) -> bool {
        self == Self::TextFiles && is_text(&file.mime_type)
    }
}

pub fn describe<'a>(messages: impl Iterator<Item = &'a pb::Message>, reading: Reading) -> String {
    let paragraphs: Vec<String> = messages
        .map(|message| describe_message(message, reading))
        .collect();
    paragraphs.join("\n\n")
}

fn describe_message(message: &pb::Message, reading: Reading) -> String {
    let mut lines = Vec::new();
    for kind in kinds(message) {
        match kind {
            Kind::Text(text) => lines.push(text.clone()),
            Kind::Media(file) => lines.push(describe_file(file, reading)),
            Kind::ToolCall(call) => lines.push(format!(
                "[calls {} with {}]",
                call.name, call.arguments_json
            )),
            Kind::ToolResult(result) => {
                if let Some(Value::Text(text) | Value::ResultJson(text)) = &result.value {
                    lines.push(text.clone());
                }
                lines.extend(result.media.iter().map(|file| describe_file(file, reading)));
            }
            Kind::Thought(_) => {}
        }
    }
    format!("{}: {}", message.role().word(), lines.join("\n"))
}

/// The files that no summary can stand for, such as images and PDFs.
pub fn unread_files<'a>(
    messages: impl Iterator<Item = &'a pb::Message>,
    reading: Reading,
) -> Vec<&'a pb::Media> {
    messages
        .flat_map(files)
        .filter(|file| !reading.covers(file))
        .collect()
}

/// Names the files for the end of a summary. Empty if there are none.
pub fn list_unread(files: &[&pb::Media]) -> String {
    if files.is_empty() {
        return String::new();
    }
    let mut names: Vec<String> = files.iter().take(NAMED_FILES).copied().map(name).collect();
    if files.len() > NAMED_FILES {
        names.push(format!("and {} more", files.len() - NAMED_FILES));
    }
    prompts::dropped_files(&names)
}

fn describe_file(file: &pb::Media, reading: Reading) -> String {
    if reading.covers(file) {
        file_as_text(file)
    } else {
        format!("[a file: {}]", name(file))
    }
}

fn name(file: &pb::Media) -> String {
    if file.name.is_empty() {
        file.mime_type.clone()
    } else {
        format!("{:?} ({})", file.name, file.mime_type)
    }
}
