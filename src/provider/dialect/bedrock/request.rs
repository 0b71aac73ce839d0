//! The body of a ConverseStream request.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::proto::{self as pb, Role};
use crate::provider::dialect::anthropic::Claude;
use crate::provider::dialect::common::{
    Conversation, Piece, Rules, Turn, arguments, base64, effort, escaped, flagged_result_text,
    object, post, result_text, unless_empty, unsupported, unsupported_builtin, unsupported_file,
};
use crate::provider::dialect::{Framing, WireRequest, schema};
use crate::provider::{Builtin, Format, Prompt};

const RULES: Rules = Rules {
    system_role: false,
    assistant_files: false,
    result_files: true,
    alternates: true,
};

/// What the messages have used so far.
struct Blocks<'a> {
    quirks: &'a pb::Quirks,
    documents: usize,
    called: BTreeSet<&'a str>,
}

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    let (quirks, level) = (&prompt.target.quirks, prompt.thinking.level);
    let Conversation { mut system, turns } = Conversation::arrange(prompt, RULES);
    let format = match prompt.format {
        Format::Text | Format::Json => None,
        Format::Schema(original) => schema::anthropic(original).or_else(|| {
            system = schema::instruct(&system, original).into();
            None
        }),
        Format::Image { .. } | Format::Speech { .. } => {
            return Err(unsupported("image or speech output"));
        }
    };
    let format = format.map(|it| json!({"type": "json_schema", "structure": {"jsonSchema": {"name": "answer", "schema": it.to_string()}}}));

    let mut blocks = Blocks {
        quirks,
        documents: 0,
        called: BTreeSet::new(),
    };
    let mut messages = turns
        .into_iter()
        .map(|turn| blocks.message(turn))
        .collect::<Result<Vec<_>, _>>()?;
    let mut system: Vec<Value> = (!system.is_empty())
        .then(|| object! { "text": system })
        .into_iter()
        .collect();
    if quirks.cache_markers() {
        let last = messages
            .last_mut()
            .and_then(|message| message["content"].as_array_mut());
        for blocks in last
            .into_iter()
            .chain([&mut system])
            .filter(|blocks| !blocks.is_empty())
        {
            blocks.push(json!({"cachePoint": {"type": "default"}}));
        }
    }
    let (max_tokens, thinking, effort) = if quirks.claude_thinking() {
        let claude = Claude::new(prompt)?;
        (Some(claude.max_tokens), claude.thinking, claude.effort)
    } else {
        (prompt.max_output_tokens, None, effort(level))
    };
    let body = object! {
        "system": unless_empty(system),
        "messages": messages,
        "toolConfig": unless_empty(object! { "tools": unless_empty(tools(prompt, &blocks.called)?) }),
        "inferenceConfig": unless_empty(object! { "maxTokens": max_tokens, "temperature": prompt.temperature }),
        "outputConfig": unless_empty(object! { "textFormat": format, "effort": effort }),
        "additionalModelRequestFields": unless_empty(object! { "thinking": thinking }),
    };
    let path = format!("/model/{}/converse-stream", escaped(&prompt.target.wire_id));
    Ok(WireRequest {
        framing: Framing::EventStream,
        ..post(prompt, path, body)?
    })
}

impl<'a> Blocks<'a> {
    fn message(&mut self, turn: Turn<'a>) -> Result<Value, Failure> {
        let mut content = Vec::new();
        for (piece, state) in turn.pieces {
            content.push(match piece {
                Piece::Text(text) => object! { "text": text },
                Piece::File(file) => self.file(file)?,
                Piece::Call(id, call) => {
                    self.called.insert(&call.name);
                    object! { "toolUse": object! { "toolUseId": id, "name": call.name.as_str(), "input": arguments(call) } }
                }
                Piece::Result(id, _, result) => object! { "toolResult": self.result(id, result)? },
                Piece::Opaque => state.into(),
            });
        }
        let has = |member: &str| content.iter().any(|block| block.get(member).is_some());
        if has("document") && !has("text") {
            content.push(json!({"text": "(See the document.)"}));
        }
        Ok(
            object! { "role": if turn.role == Role::Assistant { "assistant" } else { "user" }, "content": content },
        )
    }

    fn result(&mut self, id: String, result: &pb::ToolResult) -> Result<Value, Failure> {
        let has_status = self.quirks.tool_result_status();
        let text = object! { "text": if has_status { result_text(result).to_owned() } else { flagged_result_text(result) } };
        let content = [Ok(text)]
            .into_iter()
            .chain(result.media.iter().map(|file| self.file(file)))
            .collect::<Result<Value, _>>()?;
        Ok(
            object! { "toolUseId": id, "content": content, "status": (has_status && result.is_error).then_some("error") },
        )
    }

    fn file(&mut self, file: &pb::Media) -> Result<Value, Failure> {
        let (kind, format) = match file.mime_type.split_once('/').unwrap_or_default() {
            ("image", format @ ("png" | "jpeg" | "gif" | "webp")) => ("image", format),
            ("video", format @ ("mp4" | "webm" | "mpeg")) => ("video", format),
            ("video", "quicktime") => ("video", "mov"),
            ("video", "x-matroska") => ("video", "mkv"),
            ("audio", format @ ("wav" | "flac" | "ogg" | "aac" | "mp4" | "webm")) => {
                ("audio", format)
            }
            ("audio", "mpeg") => ("audio", "mp3"),
            ("application", "pdf") => ("document", "pdf"),
            ("application", "msword") => ("document", "doc"),
            ("application", "vnd.ms-excel") => ("document", "xls"),
            ("application", "vnd.openxmlformats-officedocument.wordprocessingml.document") => {
                ("document", "docx")
            }
            ("application", "vnd.openxmlformats-officedocument.spreadsheetml.sheet") => {
                ("document", "xlsx")
            }
            _ => return Err(unsupported_file(file)),
        };
        // Names must be unique and plain, which users' file names are not.
        let name = (kind == "document").then(|| {
            self.documents += 1;
            format!("document {}", self.documents)
        });
        Ok([(
            kind,
            object! { "format": format, "name": name, "source": object! { "bytes": base64(file) } },
        )]
        .into_iter()
        .collect())
    }
}

fn tools(prompt: &Prompt<'_>, called: &BTreeSet<&str>) -> Result<Vec<Value>, Failure> {
    let spec = |name: &str, description: &str, parameters: Value| {
        let spec = object! { "name": name, "description": unless_empty(description), "inputSchema": object! { "json": parameters } };
        Ok(object! { "toolSpec": spec })
    };
    let functions = prompt.tools.iter().map(|tool| {
        spec(
            tool.name,
            tool.description,
            schema::parameters(tool.parameters).into_owned(),
        )
    });
    let builtins = prompt.builtins.iter().map(|builtin| match builtin {
        Builtin::WebSearch => Ok(json!({"systemTool": {"name": "nova_grounding"}})),
        Builtin::CodeExecution => Ok(json!({"systemTool": {"name": "nova_code_interpreter"}})),
        Builtin::Maps | Builtin::UrlContext => Err(unsupported_builtin(*builtin)),
    });
    // History with calls is refused unless some tool is declared.
    let retired = called.iter().filter(|_| prompt.tools.is_empty());
    let retired = retired.map(|name| {
        spec(
            name,
            "No longer available. Do not call it.",
            json!({"type": "object"}),
        )
    });
    functions.chain(retired).chain(builtins).collect()
}
