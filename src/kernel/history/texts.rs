//! The texts within a message, for the guards to read and replace.

use bytes::Bytes;

use crate::file::is_text;
use crate::guard::pseudonym::TextFormat;
use crate::json::is_json;
use crate::proto as pb;
use crate::proto::part::Kind;
use crate::proto::tool_result::Value;

/// One text of a message, which can be replaced in place.
pub enum Text<'a> {
    Plain(&'a mut String),
    /// Valid JSON, which must still be valid after a guard has changed it.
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

    pub fn form(&self) -> TextFormat {
        match self {
            Self::Json(_) => TextFormat::Json,
            Self::Plain(_) | Self::File(_) => TextFormat::Text,
        }
    }
}

pub fn in_message(message: &mut pb::Message) -> Vec<Text<'_>> {
    let kinds = message.parts.iter_mut().flat_map(|part| &mut part.kind);
    kinds.flat_map(in_part).collect()
}

/// A thought has none, since its text never goes back to a model.
pub fn in_part(kind: &mut Kind) -> Vec<Text<'_>> {
    match kind {
        Kind::Text(text) => vec![Text::Plain(text)],
        Kind::Media(file) => in_file(file),
        Kind::ToolCall(call) => {
            if is_json(&call.arguments_json) {
                vec![Text::Json(&mut call.arguments_json)]
            } else {
                vec![Text::Plain(&mut call.arguments_json)]
            }
        }
        Kind::ToolResult(result) => in_result(result),
        Kind::Thought(_) => Vec::new(),
    }
}

pub fn in_result(result: &mut pb::ToolResult) -> Vec<Text<'_>> {
    let mut texts = match &mut result.value {
        Some(Value::Text(text)) => vec![Text::Plain(text)],
        Some(Value::ResultJson(json)) => vec![Text::Json(json)],
        None => Vec::new(),
    };
    texts.extend(result.media.iter_mut().flat_map(in_file));
    texts
}

fn in_file(file: &mut pb::Media) -> Vec<Text<'_>> {
    let mut texts = vec![Text::Plain(&mut file.name)];
    if is_text(&file.mime_type) {
        texts.push(Text::File(&mut file.data));
    }
    texts
}
