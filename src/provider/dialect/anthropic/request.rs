//! Encodes a prompt as a request for a message.

use serde_json::{Value, json};

use super::thinking::ThinkingSettings;
use super::{controls, version};
use crate::failure::Failure;
use crate::proto::{self as pb, Role};
use crate::provider::dialect::common::cache;
use crate::provider::dialect::common::content::{arguments, base64, result_text};
use crate::provider::dialect::common::conversation::{
    Conversation, Message, MessageRules, Part, PartKind, WireCall, WireResult,
};
use crate::provider::dialect::common::json::{object, unless_empty, with_members};
use crate::provider::dialect::common::request::{
    post, unsupported, unsupported_builtin, unsupported_file, url_escape,
};
use crate::provider::dialect::common::verbatim::{Places, VerbatimBody};
use crate::provider::dialect::{WireRequest, schema};
use crate::provider::{Format, Prompt, ProviderTool};

const RULES: MessageRules = MessageRules {
    system_role: false,
    assistant_files: false,
    result_holds: |_, _| true,
    alternates: true,
    joins_user_messages: true,
};

/// Where a body has calls' arguments.
const IN_BODY: Places = Places::Members(&[("messages", Places::Items(&IN_MESSAGE))]);
const IN_MESSAGE: Places = Places::Members(&[("content", Places::Items(&IN_BLOCK))]);
const IN_BLOCK: Places = Places::Members(&[("input", Places::Here)]);

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    controls::check(prompt)?;

    let target = prompt.target;
    let conversation = Conversation::arrange(prompt, RULES);
    let answer_schema = answer_schema(prompt.format)?;

    let mut system = Vec::new();
    if !conversation.system.is_empty() {
        system.push(object! { "type": "text", "text": conversation.system });
    }
    let mut messages = Vec::with_capacity(conversation.messages.len());
    for message in conversation.messages {
        messages.push(encode_message(message)?);
    }
    if target.quirks.cache_markers.unwrap_or(true) {
        mark_for_cache(&mut system, &mut messages, cache::marker_ttl(target));
    }

    let settings = ThinkingSettings::new(prompt)?;
    let format = answer_schema.map(|schema| object! { "type": "json_schema", "schema": schema });
    let version = version::for_prompt(prompt);

    // Vertex takes the model in the path and the version in the body.
    let vertex_parent = target.hosting.vertex_parent();
    let is_vertex = vertex_parent.is_some();
    let tree = object! {
        "model": (!is_vertex).then_some(target.wire_id.as_str()),
        "anthropic_version": is_vertex.then_some(version),
        "system": unless_empty(system),
        "messages": messages,
        "tools": unless_empty(tools(prompt)?),
        "tool_choice": controls::tool_choice(prompt),
        "max_tokens": settings.max_tokens,
        "thinking": settings.thinking,
        "output_config": unless_empty(object! { "effort": settings.effort, "format": format }),
        "temperature": prompt.sampling.temperature,
        "top_p": prompt.sampling.top_p,
        "top_k": prompt.sampling.top_k,
        "stop_sequences": unless_empty(prompt.sampling.stop),
        "service_tier": target.service_tier.as_deref(),
        "stream": true,
    };
    let body = VerbatimBody {
        tree,
        places: &IN_BODY,
    };

    if let Some(parent) = vertex_parent {
        let model = url_escape(&target.wire_id);
        let path = format!("/v1/{parent}/publishers/anthropic/models/{model}:streamRawPredict");
        return post(prompt, path, body);
    }
    let mut request = post(prompt, "/v1/messages", body)?;
    request.headers = vec![(version::HEADER, version.to_owned())];
    Ok(request)
}

/// Returns the schema that Claude is to enforce.
pub fn answer_schema(format: Format<'_>) -> Result<Option<Value>, Failure> {
    match format {
        Format::Text | Format::Json => Ok(None),
        Format::Image { .. } | Format::Speech { .. } => Err(unsupported("image or speech output")),
        Format::Schema(original) => Ok(schema::anthropic(original)),
    }
}

/// Marks the system text, which other conversations share, and the last two user messages. Those
/// are where this request and the one before it end, so the cache is found however many blocks lie
/// between them.
fn mark_for_cache(system: &mut [Value], messages: &mut [Value], ttl: Option<&str>) {
    let mark = |block: &mut Value| {
        block["cache_control"] = object! { "type": "ephemeral", "ttl": ttl };
    };

    for block in system {
        mark(block);
    }
    let user_messages = messages
        .iter_mut()
        .filter(|message| message["role"] == "user");
    for message in user_messages.rev().take(2) {
        if let Value::Array(blocks) = &mut message["content"]
            && let Some(last) = blocks.last_mut()
        {
            mark(last);
        }
    }
}

fn encode_message(message: Message<'_>) -> Result<Value, Failure> {
    let role = match message.role {
        Role::Assistant => "assistant",
        _ => "user",
    };
    let mut content = Vec::with_capacity(message.parts.len());
    for part in message.parts {
        content.push(block(part)?);
    }
    Ok(object! { "role": role, "content": content })
}

fn block(part: Part<'_>) -> Result<Value, Failure> {
    let block = match part.kind {
        PartKind::Text(text) => object! { "type": "text", "text": text },
        PartKind::File(file) => file_block(file)?,
        PartKind::Call(WireCall { id, call }) => object! {
            "type": "tool_use",
            "id": id,
            "name": call.name.as_str(),
            "input": arguments(call),
        },
        PartKind::Result(result) => result_block(result)?,
        PartKind::Opaque => object! {},
    };
    Ok(with_members(block, part.state))
}

fn result_block(
    WireResult {
        call,
        result,
        files,
    }: WireResult<'_>,
) -> Result<Value, Failure> {
    let mut content = vec![object! { "type": "text", "text": result_text(result) }];
    for file in files {
        content.push(file_block(file)?);
    }
    Ok(object! {
        "type": "tool_result",
        "tool_use_id": call.id,
        "content": content,
        "is_error": result.is_error.then_some(true),
    })
}

pub fn file_block(file: &pb::Media) -> Result<Value, Failure> {
    match file.mime_type.as_str() {
        "image/jpeg" | "image/png" | "image/gif" | "image/webp" => Ok(object! {
            "type": "image",
            "source": file_source(file),
        }),
        "application/pdf" => Ok(object! {
            "type": "document",
            "source": file_source(file),
            "title": unless_empty(file.name.as_str()),
        }),
        _ => Err(unsupported_file(file)),
    }
}

fn file_source(file: &pb::Media) -> Value {
    object! { "type": "base64", "media_type": file.mime_type.as_str(), "data": base64(file) }
}

fn tools(prompt: &Prompt<'_>) -> Result<Vec<Value>, Failure> {
    let mut tools = Vec::with_capacity(prompt.tools.len());
    for tool in prompt.tools {
        tools.push(object! {
            "name": tool.name,
            "description": unless_empty(tool.description),
            "input_schema": tool.parameters.clone(),
        });
    }
    for provider_tool in prompt.provider_tools {
        tools.push(builtin_tool(*provider_tool, prompt.max_builtin_uses)?);
    }
    Ok(tools)
}

/// Each tool is named in the earliest version that every current model takes.
fn builtin_tool(provider_tool: ProviderTool, max_uses: Option<u32>) -> Result<Value, Failure> {
    match provider_tool {
        ProviderTool::WebSearch => Ok(object! {
            "type": "web_search_20250305",
            "name": "web_search",
            "max_uses": max_uses,
        }),
        ProviderTool::UrlContext => Ok(object! {
            "type": "web_fetch_20250910",
            "name": "web_fetch",
            "max_uses": max_uses,
        }),
        ProviderTool::CodeExecution => {
            Ok(json!({"type": "code_execution_20250825", "name": "code_execution"}))
        }
        ProviderTool::Maps => Err(unsupported_builtin(provider_tool)),
    }
}
