//! The texts within a message, for the guards to read and replace.

use bytes::Bytes;

use crate::file::is_text;
use crate::guard::pseudonym::Form;
use crate::json::is_json;
use crate::proto::{self as pb, part::Kind, tool_result::Value};

pub enum Text<'a> {
    Plain(&'a mut String),
    /// Valid JSON.
    Json(&'a mut String),
    /// The content of a text file, which the transcript keeps as UTF-8.
    File(&'a mut Bytes),
}

impl Text<'_> {
    pub fn get(&self) -> &str {
        match self {
            Self::Plain(text) | Self::Json(text) => text,
            Self::File(data) => std::str::from_utf8(data).unwrap_or_default(),
        }
    }

    pub fn set(&mut self, replacement: String) {
        match self {
            Self::Plain(text) | Self::Json(text) => **text = replacement,
            Self::File(data) => **data = replacement.into(),
        }
    }

    pub fn form(&self) -> Form {
        match self {
            Self::Json(_) => Form::Json,
            Self::Plain(_) | Self::File(_) => Form::Text,
        }
    }
}

pub fn of_message(message: &mut pb::Message) -> Vec<Text<'_>> {
    let kinds = message.parts.iter_mut().flat_map(|part| &mut part.kind);
    kinds.flat_map(of_kind).collect()
}

/// Thoughts are not among them, since their text never goes back to a model.
pub fn of_kind(kind: &mut Kind) -> Vec<Text<'_>> {
    match kind {
        Kind::Text(text) => vec![Text::Plain(text)],
        Kind::Media(file) => of_file(file),
        Kind::ToolCall(call) => {
            if is_json(&call.arguments_json) {
                vec![Text::Json(&mut call.arguments_json)]
            } else {
                vec![Text::Plain(&mut call.arguments_json)]
            }
        }
        Kind::ToolResult(result) => of_result(result),
        Kind::Thought(_) => Vec::new(),
    }
}

pub fn of_result(result: &mut pb::ToolResult) -> Vec<Text<'_>> {
    let mut texts = match &mut result.value {
        Some(Value::Text(text)) => vec![Text::Plain(text)],
        Some(Value::ResultJson(json)) => vec![Text::Json(json)],
        None => Vec::new(),
    };
    texts.extend(result.media.iter_mut().flat_map(of_file));
    texts
}

fn of_file(file: &mut pb::Media) -> Vec<Text<'_>> {
    let mut texts = vec![Text::Plain(&mut file.name)];
    if is_text(&file.mime_type) {
        texts.push(Text::File(&mut file.data));
    }
    texts
}
