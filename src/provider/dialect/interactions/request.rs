//! Encodes a prompt as a request for an interaction.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::continuation::Continuation;
use super::controls;
use crate::failure::Failure;
use crate::proto::{self as pb, Role};
use crate::provider::dialect::common::content::{arguments, base64, result_text};
use crate::provider::dialect::common::conversation::{
    Conversation, Message, MessageRules, Part, PartKind, WireCall, WireResult,
};
use crate::provider::dialect::common::json::{object, unless_empty, with_members};
use crate::provider::dialect::common::request::post;
use crate::provider::dialect::common::thinking::{self, STAND_IN_SIGNATURE};
use crate::provider::dialect::common::verbatim::{Places, VerbatimBody};
use crate::provider::dialect::gemini::resource_prefix;
use crate::provider::dialect::{WireRequest, schema};
use crate::provider::{Format, Prompt, ProviderTool};

/// A result takes fewer types of file than a user's input does.
const RESULT_FILE_TYPES: [&str; 6] = [
    "image/png",
    "image/jpeg",
    "image/webp",
    "application/pdf",
    "audio/mpeg",
    "video/mp4",
];

const RULES: MessageRules = MessageRules {
    system_role: false,
    assistant_files: true,
    result_holds: |file, _| RESULT_FILE_TYPES.contains(&file.mime_type.as_str()),
    alternates: false,
    joins_user_messages: false,
};

/// Where a body has calls' arguments.
const IN_BODY: Places = Places::Members(&[("input", Places::Items(&IN_STEP))]);
const IN_STEP: Places = Places::Members(&[("arguments", Places::Here)]);

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    controls::check(prompt)?;

    let conversation = Conversation::arrange(prompt, RULES);
    let response_format = response_format(prompt.format);

    let continuation = prompt.continuation.and_then(Continuation::decode);
    let mut previous_interaction_id = prompt.previous_interaction_id;
    let mut input = None;
    match &continuation {
        // A stored interaction has the input already, and the reply goes on from it.
        Some(unfinished) if prompt.store && !unfinished.interaction_id.is_empty() => {
            previous_interaction_id = Some(unfinished.interaction_id);
        }
        _ => input = Some(steps(conversation.messages)),
    }

    let tree = object! {
        "model": prompt.target.wire_id.as_str(),
        "system_instruction": unless_empty(conversation.system),
        "input": input,
        "tools": unless_empty(tools(prompt)),
        "response_format": response_format,
        "generation_config": unless_empty(generation_config(prompt)),
        "previous_interaction_id": previous_interaction_id,
        "continuation_token": continuation.map(|continuation| continuation.token),
        "service_tier": prompt.target.service_tier.as_deref(),
        "store": prompt.store,
        "stream": true,
    };
    let body = VerbatimBody {
        tree,
        places: &IN_BODY,
    };

    post(
        prompt,
        resource_prefix(prompt.target) + "/interactions",
        body,
    )
}

fn response_format(format: Format<'_>) -> Option<Value> {
    match format {
        Format::Text => None,
        Format::Json => Some(object! { "type": "text", "mime_type": "application/json" }),
        Format::Schema(original) => Some(object! {
            "type": "text",
            "mime_type": "application/json",
            "schema": schema::gemini(original),
        }),
        Format::Image {
            aspect_ratio,
            size,
            mime_type,
        } => Some(object! {
            "type": "image",
            "aspect_ratio": unless_empty(aspect_ratio),
            "image_size": unless_empty(size),
            "mime_type": unless_empty(mime_type),
        }),
        Format::Speech { mp3, .. } => {
            let mime_type = if mp3 { "audio/mp3" } else { "audio/l16" };
            Some(object! { "type": "audio", "mime_type": mime_type })
        }
    }
}

fn generation_config(prompt: &Prompt<'_>) -> Value {
    let thinking_summaries = match prompt.thinking.summaries {
        Some(true) => Some("auto"),
        Some(false) => Some("none"),
        None => None,
    };
    let speech_config = match prompt.format {
        Format::Speech { voice, .. } if !voice.is_empty() => Some(json!([{"voice": voice}])),
        _ => None,
    };
    object! {
        "max_output_tokens": prompt.max_output_tokens,
        "temperature": prompt.sampling.temperature,
        "top_p": prompt.sampling.top_p,
        "seed": prompt.sampling.seed,
        "stop_sequences": unless_empty(prompt.sampling.stop),
        "tool_choice": controls::tool_choice(prompt),
        "thinking_level": thinking::effort(prompt.thinking.level),
        "thinking_summaries": thinking_summaries,
        "speech_config": speech_config,
    }
}

fn steps(messages: Vec<Message<'_>>) -> Vec<Value> {
    let mut steps = Vec::with_capacity(messages.len());
    for message in messages {
        let mut writer = StepWriter::new(&mut steps, message.role);
        for part in message.parts {
            writer.add(part);
        }
    }
    steps
}

/// Adds the steps of one message. Text and files that follow each other share a step, and any
/// other part is a step of its own.
struct StepWriter<'a> {
    steps: &'a mut Vec<Value>,
    /// Where the message's own steps start.
    first_step: usize,
    /// The type of a step that holds text and files.
    content_step_type: &'static str,
}

impl<'a> StepWriter<'a> {
    fn new(steps: &'a mut Vec<Value>, role: Role) -> Self {
        let content_step_type = match role {
            Role::Assistant => "model_output",
            _ => "user_input",
        };
        Self {
            first_step: steps.len(),
            steps,
            content_step_type,
        }
    }

    fn add(&mut self, Part { kind, state }: Part<'_>) {
        match kind {
            PartKind::Text(text) => self.add_content(object! { "type": "text", "text": text }),
            PartKind::File(file) => self.add_content(file_content(file)),
            PartKind::Call(call) => self.add_call(with_members(call_step(call), state)),
            PartKind::Result(result) => self.steps.push(result_step(result)),
            PartKind::Opaque => self.steps.push(state.into()),
        }
    }

    /// Gemini refuses a reply's first call unless that, or a thought before it, is signed.
    fn add_call(&mut self, mut call: Value) {
        let covers_call =
            |step: &Value| step["type"] == "thought" || step["type"] == "function_call";
        let is_covered = self.steps[self.first_step..].iter().any(covers_call);
        if !is_covered && call.get("signature").is_none() {
            call["signature"] = STANDARD.encode(STAND_IN_SIGNATURE).into();
        }
        self.steps.push(call);
    }

    fn add_content(&mut self, content: Value) {
        let step_type = self.content_step_type;
        if let Some(last) = self.steps[self.first_step..].last_mut()
            && last["type"] == step_type
            && let Value::Array(contents) = &mut last["content"]
        {
            contents.push(content);
            return;
        }
        self.steps
            .push(object! { "type": step_type, "content": vec![content] });
    }
}

fn call_step(WireCall { id, call }: WireCall<'_>) -> Value {
    object! {
        "type": "function_call",
        "id": id,
        "name": call.name.as_str(),
        "arguments": arguments(call),
    }
}

fn result_step(
    WireResult {
        call,
        result,
        files,
    }: WireResult<'_>,
) -> Value {
    let WireCall { id, call } = call;
    let mut contents = vec![object! { "type": "text", "text": result_text(result) }];
    contents.extend(files.into_iter().map(file_content));
    object! {
        "type": "function_result",
        "call_id": id,
        "name": call.name.as_str(),
        "result": contents,
        "is_error": result.is_error.then_some(true),
    }
}

fn file_content(file: &pb::Media) -> Value {
    let top_level_type = file.mime_type.split('/').next().unwrap_or_default();
    let kind = match top_level_type {
        "image" | "audio" | "video" => top_level_type,
        _ => "document",
    };
    object! { "type": kind, "mime_type": file.mime_type.as_str(), "data": base64(file) }
}

fn tools(prompt: &Prompt<'_>) -> Vec<Value> {
    let mut tools = Vec::with_capacity(prompt.tools.len());
    for tool in prompt.tools {
        tools.push(object! {
            "type": "function",
            "name": tool.name,
            "description": unless_empty(tool.description),
            "parameters": tool.parameters.clone(),
        });
    }
    for provider_tool in prompt.provider_tools {
        let kind = match provider_tool {
            ProviderTool::CodeExecution => "code_execution",
            ProviderTool::Maps => "google_maps",
            ProviderTool::UrlContext => "url_context",
            ProviderTool::WebSearch => "google_search",
        };
        tools.push(object! { "type": kind });
    }
    tools
}
