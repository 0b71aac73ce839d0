//! Turns the complete result of an MCP call into a tool result. A block that cannot be read costs
//! only that block.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::json::is_json;
use crate::proto::{self as pb, tool_result::Value};
use crate::tool::output::ToolOutput;
use crate::tool::result::{Content, left_out_note};
use crate::tool::structured::StructuredContent;

const ONLY_FOR_USER: &str = "The tool's result is for the user alone, and was passed on to them.";

/// Each field is read by itself, so that one of the wrong type leaves the others.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallResult<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    #[serde(borrow)]
    is_error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Annotated {
    #[serde(default)]
    annotations: Json,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    Image(File),
    Audio(File),
    ResourceLink {
        name: Option<String>,
        uri: String,
    },
    Resource {
        resource: Resource,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    mime_type: Option<String>,
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    mime_type: Option<String>,
    text: Option<String>,
    blob: Option<String>,
}

/// The blocks that are for one reader.
#[derive(Default)]
struct Blocks {
    texts: Vec<String>,
    media: Vec<pb::Media>,
}

/// A result's blocks, by who may read them.
#[derive(Default)]
struct SortedBlocks {
    for_model: Blocks,
    for_user: Blocks,
    /// The text, data or address in each of the user's blocks, as the server wrote it.
    users_payloads: HashSet<String>,
}

/// An error is a message for the model.
///
/// `mask` takes secrets out of an error. A success is not masked, since a variable that the server
/// was passed may be a path that its results rightly name.
pub fn into_result(
    reply: &RawValue,
    mask: impl Fn(String) -> String,
) -> Result<ToolOutput, String> {
    let Ok(reply) = serde_json::from_str::<CallResult<'_>>(reply.get()) else {
        return Err("The tool ran, but its result is malformed.".to_owned());
    };
    let mut blocks = sort_blocks(reply.content);

    let mut structured = reply.structured_content.map(StructuredContent::new);
    let repeats_users = |json: &mut StructuredContent| json.repeats_any(&blocks.users_payloads);
    if let Some(withheld) = structured.take_if(repeats_users) {
        if !blocks.for_model.is_empty() {
            let note = left_out_note("structured content that repeats what is for the user alone");
            blocks.for_model.texts.push(note);
        }
        let for_user = &mut blocks.for_user.texts;
        for_user.extend(withheld.unless_said_by(for_user));
    }

    let text = blocks.for_model.texts.join("\n");
    let media = blocks.for_model.media;
    let mut for_user = blocks.for_user.into_content_for_user();
    let mut value = match structured {
        Some(structured) => Some(structured.merge(text)),
        None if text.is_empty() && !media.is_empty() => None,
        None if text.is_empty() && for_user.is_some() => Some(Value::Text(ONLY_FOR_USER.into())),
        None => Some(Value::Text(text)),
    };

    let is_error = reply.is_error.is_some_and(|flag| flag.get() == "true");
    if is_error {
        value = value.map(|value| mask_value(value, &mask));
    }
    if is_error && let Some(content) = &mut for_user {
        content.text = mask(std::mem::take(&mut content.text));
    }
    let result = pb::ToolResult {
        call_id: String::new(),
        value,
        media,
        is_error,
    };
    Ok(ToolOutput { result, for_user })
}

/// A mask can take part of an escape with it, and what is then no longer JSON becomes text.
fn mask_value(value: Value, mask: impl Fn(String) -> String) -> Value {
    match value {
        Value::Text(text) => Value::Text(mask(text)),
        Value::ResultJson(json) => {
            let masked = mask(json);
            if is_json(&masked) {
                Value::ResultJson(masked)
            } else {
                Value::Text(masked)
            }
        }
    }
}

fn sort_blocks(content: Option<&RawValue>) -> SortedBlocks {
    let mut sorted = SortedBlocks::default();
    let Some(content) = content else {
        return sorted;
    };
    let Ok(blocks) = serde_json::from_str::<Vec<&RawValue>>(content.get()) else {
        sorted
            .for_model
            .push(left_out("content that is not a list"));
        return sorted;
    };

    for json in blocks {
        let Ok(annotated) = serde_json::from_str::<Annotated>(json.get()) else {
            sorted.for_model.push(left_out("a malformed block"));
            continue;
        };
        let block = serde_json::from_str::<Block>(json.get()).ok();
        if annotated.is_for_model() {
            sorted.for_model.push(read_block(block));
            continue;
        }
        if let Some(payload) = block.as_ref().and_then(Block::payload)
            && !payload.is_empty()
        {
            sorted.users_payloads.insert(payload.to_owned());
        }
        sorted.for_user.push(read_block(block));
    }

    // What the model is told anyway is no secret from it.
    for text in &sorted.for_model.texts {
        sorted.users_payloads.remove(text);
    }
    sorted
}

impl Annotated {
    /// An audience that cannot be read keeps its block from the model.
    fn is_for_model(&self) -> bool {
        match &self.annotations["audience"] {
            Json::Null => true,
            Json::Array(roles) => roles.iter().any(|role| role == "assistant"),
            role => role == "assistant",
        }
    }
}

impl Block {
    fn payload(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Image(file) | Self::Audio(file) => Some(&file.data),
            Self::ResourceLink { uri, .. } => Some(uri),
            Self::Resource { resource } => resource.text.as_deref().or(resource.blob.as_deref()),
            Self::Unknown => None,
        }
    }
}

impl Blocks {
    fn push(&mut self, content: Content) {
        match content {
            Content::Text(text) => self.texts.push(text),
            Content::File(file) => self.media.push(file),
        }
    }

    fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.media.is_empty()
    }

    fn into_content_for_user(self) -> Option<pb::ContentForUser> {
        if self.is_empty() {
            return None;
        }
        Some(pb::ContentForUser {
            text: self.texts.join("\n"),
            media: self.media,
        })
    }
}

/// `block` is `None` if it is malformed.
fn read_block(block: Option<Block>) -> Content {
    let Some(block) = block else {
        return left_out("a malformed block");
    };
    match block {
        Block::Text { text } => Content::Text(text),
        Block::Image(file) | Block::Audio(file) => read_file(file.mime_type, &file.data),
        Block::ResourceLink { name, uri } => match name {
            Some(name) => Content::Text(format!("{name}: {uri}")),
            None => Content::Text(uri),
        },
        Block::Resource { resource } => read_resource(resource),
        Block::Unknown => left_out("content of an unknown kind"),
    }
}

fn read_resource(resource: Resource) -> Content {
    if let Some(text) = resource.text {
        return Content::Text(text);
    }
    match resource.blob {
        Some(blob) => read_file(resource.mime_type, &blob),
        None => left_out("a resource of an unknown kind"),
    }
}

fn read_file(mime_type: Option<String>, base64: &str) -> Content {
    let Ok(data) = BASE64_STANDARD.decode(base64) else {
        return left_out("a file that is not valid base64");
    };
    if data.is_empty() {
        return left_out("an empty file");
    }
    let mime_type = mime_type.as_deref().unwrap_or("application/octet-stream");
    match Content::from_bytes(mime_type, &data) {
        Ok(content) => content,
        Err(fault) => left_out(&format!("a file that {fault}")),
    }
}

fn left_out(what: &str) -> Content {
    Content::Text(left_out_note(what))
}
