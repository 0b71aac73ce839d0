//! Encodes a prompt as a ConverseStream request.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::controls;
use super::results;
use super::thinking::ThinkingFields;
use crate::failure::Failure;
use crate::proto::{self as pb, Role};
use crate::provider::dialect::anthropic::answer_schema;
use crate::provider::dialect::common::cache;
use crate::provider::dialect::common::content::{
    arguments, base64, flagged_result_text, result_text, type_and_subtype,
};
use crate::provider::dialect::common::conversation::{
    Conversation, Message, MessageRules, Part, PartKind, WireCall, WireResult,
};
use crate::provider::dialect::common::json::{object, object_of, unless_empty, with_members};
use crate::provider::dialect::common::request::{
    post, unsupported_builtin, unsupported_file, url_escape,
};
use crate::provider::dialect::common::verbatim::{Places, VerbatimBody};
use crate::provider::dialect::{Framing, WireRequest};
use crate::provider::{Prompt, ProviderTool};

const RULES: MessageRules = MessageRules {
    system_role: false,
    assistant_files: false,
    result_holds: results::holds_file,
    alternates: true,
    joins_user_messages: true,
};

/// Where a body has calls' arguments.
const IN_BODY: Places = Places::Members(&[("messages", Places::Items(&IN_MESSAGE))]);
const IN_MESSAGE: Places = Places::Members(&[("content", Places::Items(&IN_BLOCK))]);
const IN_BLOCK: Places = Places::Members(&[("toolUse", IN_CALL)]);
const IN_CALL: Places = Places::Members(&[("input", Places::Here)]);

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    controls::check(prompt)?;

    let quirks = &prompt.target.quirks;
    let conversation = Conversation::arrange(prompt, RULES);
    let text_format = answer_schema(prompt.format)?.map(text_format);

    let mut system = Vec::new();
    if !conversation.system.is_empty() {
        system.push(object! { "text": conversation.system });
    }
    let mut encoder = MessageEncoder {
        quirks,
        document_count: 0,
        called_tools: BTreeSet::new(),
    };
    let mut messages = Vec::with_capacity(conversation.messages.len());
    for message in results::set_apart(conversation.messages, quirks) {
        messages.push(encoder.message(message)?);
    }
    if quirks.cache_markers() {
        mark_for_cache(&mut system, &mut messages, cache::marker_ttl(prompt.target));
    }

    let ThinkingFields {
        max_tokens,
        model_fields,
    } = ThinkingFields::new(prompt)?;
    let tools = tools(prompt, &encoder.called_tools)?;
    let tool_config = object! {
        "tools": unless_empty(tools),
        "toolChoice": controls::tool_choice(prompt),
    };
    let inference_config = controls::inference_config(prompt, max_tokens);
    let model_fields = with_members(model_fields, controls::model_fields(prompt));
    let tree = object! {
        "system": unless_empty(system),
        "messages": messages,
        "toolConfig": unless_empty(tool_config),
        "serviceTier": unless_empty(object! { "type": prompt.target.service_tier.as_deref() }),
        "inferenceConfig": unless_empty(inference_config),
        "outputConfig": unless_empty(object! { "textFormat": text_format }),
        "additionalModelRequestFields": unless_empty(model_fields),
    };
    let body = VerbatimBody {
        tree,
        places: &IN_BODY,
    };

    let model = url_escape(&prompt.target.wire_id);
    let mut request = post(prompt, format!("/model/{model}/converse-stream"), body)?;
    request.framing = Framing::EventStream;
    Ok(request)
}

/// Bedrock takes the schema as text.
fn text_format(schema: Value) -> Value {
    json!({
        "type": "json_schema",
        "structure": {"jsonSchema": {"name": "answer", "schema": schema.to_string()}},
    })
}

/// Puts a cache point after the system text and after the last message.
fn mark_for_cache(system: &mut Vec<Value>, messages: &mut [Value], ttl: Option<&str>) {
    add_cache_point(system, ttl);
    if let Some(last) = messages.last_mut()
        && let Value::Array(blocks) = &mut last["content"]
    {
        add_cache_point(blocks, ttl);
    }
}

fn add_cache_point(blocks: &mut Vec<Value>, ttl: Option<&str>) {
    if !blocks.is_empty() {
        blocks.push(object! { "cachePoint": object! { "type": "default", "ttl": ttl } });
    }
}

/// Encodes the messages of one request, and keeps track of what they have used.
struct MessageEncoder<'a> {
    quirks: &'a pb::Quirks,
    document_count: usize,
    called_tools: BTreeSet<&'a str>,
}

impl<'a> MessageEncoder<'a> {
    fn message(&mut self, message: Message<'a>) -> Result<Value, Failure> {
        let mut content = Vec::with_capacity(message.parts.len());
        for part in message.parts {
            content.push(self.block(part)?);
        }

        // Bedrock refuses a document that has no text beside it.
        let has_block = |kind: &str| content.iter().any(|block| block.get(kind).is_some());
        if has_block("document") && !has_block("text") {
            content.push(object! { "text": "(See the document.)" });
        }

        let role = match message.role {
            Role::Assistant => "assistant",
            _ => "user",
        };
        Ok(object! { "role": role, "content": content })
    }

    fn block(&mut self, part: Part<'a>) -> Result<Value, Failure> {
        match part.kind {
            PartKind::Text(text) => Ok(object! { "text": text }),
            PartKind::File(file) => self.file_block(file),
            PartKind::Call(call) => Ok(self.call_block(call)),
            PartKind::Result(result) => self.result_block(result),
            PartKind::Opaque => Ok(part.state.into()),
        }
    }

    fn call_block(&mut self, WireCall { id, call }: WireCall<'a>) -> Value {
        self.called_tools.insert(&call.name);
        let tool_use = object! {
            "toolUseId": id,
            "name": call.name.as_str(),
            "input": arguments(call),
        };
        object! { "toolUse": tool_use }
    }

    fn result_block(
        &mut self,
        WireResult {
            call,
            result,
            files,
        }: WireResult<'_>,
    ) -> Result<Value, Failure> {
        let takes_status = self.quirks.tool_result_status();
        let text = if takes_status {
            result_text(result).into()
        } else {
            flagged_result_text(result)
        };
        let mut content = vec![object! { "text": text }];
        for file in files {
            content.push(self.file_block(file)?);
        }

        let tool_result = object! {
            "toolUseId": call.id,
            "content": content,
            "status": (takes_status && result.is_error).then_some("error"),
        };
        Ok(object! { "toolResult": tool_result })
    }

    fn file_block(&mut self, file: &pb::Media) -> Result<Value, Failure> {
        let FileType { block, format } =
            FileType::of(file).ok_or_else(|| unsupported_file(file))?;

        // A document's name must be unique and plain, which users' file names are not.
        let mut name = None;
        if block == "document" {
            self.document_count += 1;
            name = Some(format!("document {}", self.document_count));
        }

        let content = object! {
            "format": format,
            "name": name,
            "source": object! { "bytes": base64(file) },
        };
        Ok(object_of([(block, content)]))
    }
}

/// Bedrock's words for a media type.
pub struct FileType<'a> {
    block: &'a str,
    format: &'a str,
}

impl<'a> FileType<'a> {
    pub fn of(file: &'a pb::Media) -> Option<Self> {
        let (kind, subtype) = type_and_subtype(file);
        let format = match (kind, subtype) {
            ("image", "png" | "jpeg" | "gif" | "webp") => subtype,
            ("video", "mp4" | "webm" | "mpeg") => subtype,
            ("video", "quicktime") => "mov",
            ("video", "x-matroska") => "mkv",
            ("audio", "wav" | "flac" | "ogg" | "aac" | "mp4" | "webm") => subtype,
            ("audio", "mpeg") => "mp3",
            ("application", _) => document_format(subtype)?,
            _ => return None,
        };
        let block = if kind == "application" {
            "document"
        } else {
            kind
        };
        Some(Self { block, format })
    }
}

fn document_format(subtype: &str) -> Option<&'static str> {
    match subtype {
        "pdf" => Some("pdf"),
        "msword" => Some("doc"),
        "vnd.ms-excel" => Some("xls"),
        "vnd.openxmlformats-officedocument.wordprocessingml.document" => Some("docx"),
        "vnd.openxmlformats-officedocument.spreadsheetml.sheet" => Some("xlsx"),
        _ => None,
    }
}

fn tools(prompt: &Prompt<'_>, called_tools: &BTreeSet<&str>) -> Result<Vec<Value>, Failure> {
    let mut tools = Vec::with_capacity(prompt.tools.len());
    for tool in prompt.tools {
        let parameters = tool.parameters.clone();
        tools.push(tool_spec(tool.name, tool.description, parameters));
    }

    // A history with calls is refused unless some tool is declared.
    if prompt.tools.is_empty() {
        for name in called_tools {
            let description = "No longer available. Do not call it.";
            tools.push(tool_spec(name, description, json!({"type": "object"})));
        }
    }

    for provider_tool in prompt.provider_tools {
        let name = match provider_tool {
            ProviderTool::WebSearch => "nova_grounding",
            ProviderTool::CodeExecution => "nova_code_interpreter",
            ProviderTool::Maps | ProviderTool::UrlContext => {
                return Err(unsupported_builtin(*provider_tool));
            }
        };
        tools.push(json!({"systemTool": {"name": name}}));
    }
    Ok(tools)
}

fn tool_spec(name: &str, description: &str, parameters: Value) -> Value {
    let spec = object! {
        "name": name,
        "description": unless_empty(description),
        "inputSchema": object! { "json": parameters },
    };
    object! { "toolSpec": spec }
}
