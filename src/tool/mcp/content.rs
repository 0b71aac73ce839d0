//! Turns MCP's content blocks into a result.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::proto::{self as pb, tool_result::Value};
use crate::schema;
use crate::tool::result::{self, Content, read_bytes};

pub(super) fn convert(result: CallToolResult) -> pb::ToolResult {
    let (mut texts, mut media) = (Vec::new(), Vec::new());
    for block in result.content {
        match piece(block) {
            Content::Text(text) => texts.push(text),
            Content::File(file) => media.push(file),
        }
    }
    let text = texts.join("\n");
    let value = match result.structured_content {
        // Servers repeat structured content as text, for older clients. Any other text is meant for the model.
        Some(json)
            if text.is_empty() || schema::parse_json(&text).is_ok_and(|copy| copy == json) =>
        {
            Some(Value::ResultJson(json.to_string()))
        }
        Some(json)
            if !json
                .as_object()
                .is_some_and(|fields| fields.values().all(|field| field == &text)) =>
        {
            Some(Value::Text(format!("{text}\n{json}")))
        }
        _ => (!text.is_empty() || media.is_empty()).then_some(Value::Text(text)),
    };
    pb::ToolResult {
        call_id: String::new(),
        value,
        media,
        is_error: result.is_error.unwrap_or(false),
    }
}

fn piece(block: ContentBlock) -> Content {
    match block {
        ContentBlock::Text(text) => Content::Text(text.text),
        ContentBlock::Image(image) => file(&image.mime_type, &image.data),
        ContentBlock::Audio(audio) => file(&audio.mime_type, &audio.data),
        ContentBlock::ResourceLink(link) => Content::Text(format!("{}: {}", link.name, link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => Content::Text(text),
            ResourceContents::BlobResourceContents {
                mime_type, blob, ..
            } => file(
                mime_type.as_deref().unwrap_or("application/octet-stream"),
                &blob,
            ),
            _ => left_out("a resource of an unknown kind"),
        },
        _ => left_out("content of an unknown kind"),
    }
}

fn file(mime_type: &str, base64: &str) -> Content {
    let Ok(data) = STANDARD.decode(base64) else {
        return left_out("a file that is not valid base64");
    };
    if data.is_empty() {
        return left_out("an empty file");
    }
    read_bytes(mime_type, &data).unwrap_or_else(|fault| left_out(&format!("a file that {fault}")))
}

fn left_out(what: &str) -> Content {
    Content::Text(result::left_out(what))
}
