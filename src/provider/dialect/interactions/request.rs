//! The body of a request for an interaction.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::proto::{self as pb, Role};
use crate::provider::dialect::common::{
    Conversation, Piece, Rules, Turn, arguments, base64, effort, object, post, result_text,
    unless_empty, with_state,
};
use crate::provider::dialect::gemini::path_prefix;
use crate::provider::dialect::{WireRequest, schema};
use crate::provider::{Builtin, Format, Prompt};

const RULES: Rules = Rules {
    system_role: false,
    assistant_files: true,
    result_files: true,
    alternates: false,
};

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    let Conversation { mut system, turns } = Conversation::arrange(prompt, RULES);
    let json = |schema: Option<Value>| object! { "type": "text", "mime_type": "application/json", "schema": schema };
    let mut speech = None;
    let format = match prompt.format {
        Format::Text => Value::Null,
        Format::Json => json(None),
        Format::Schema(original) => json(schema::gemini(original).or_else(|| {
            system = schema::instruct(&system, original).into();
            None
        })),
        Format::Image {
            aspect_ratio,
            size,
            mime_type,
        } => object! {
            "type": "image",
            "aspect_ratio": unless_empty(aspect_ratio),
            "image_size": unless_empty(size),
            "mime_type": unless_empty(mime_type),
        },
        Format::Speech { voice, mp3 } => {
            speech = (!voice.is_empty()).then(|| json!([{"voice": voice}]));
            json!({"type": "audio", "mime_type": if mp3 { "audio/mp3" } else { "audio/l16" }})
        }
    };
    let settings = object! {
        "max_output_tokens": prompt.max_output_tokens,
        "temperature": prompt.temperature,
        "thinking_level": effort(prompt.thinking.level),
        "thinking_summaries": prompt.thinking.summaries.map(|wanted| if wanted { "auto" } else { "none" }),
        "speech_config": speech,
    };
    let mut steps = Vec::new();
    turns
        .into_iter()
        .for_each(|turn| add_turn(turn, &mut steps));
    // A kept interaction has the input already, and is what the reply goes on from.
    let (unfinished, token) = prompt
        .continuation
        .and_then(|both| both.split_once(' '))
        .unzip();
    let kept = unfinished.filter(|id| prompt.store && !id.is_empty());
    let body = object! {
        "model": prompt.target.wire_id.as_str(),
        "system_instruction": unless_empty(system),
        "input": kept.is_none().then_some(steps),
        "tools": unless_empty(tools(prompt)),
        "response_format": format,
        "generation_config": unless_empty(settings),
        "previous_interaction_id": kept.or(prompt.previous_interaction_id),
        "continuation_token": token,
        "store": prompt.store,
        "stream": true,
    };
    post(prompt, path_prefix(prompt.target) + "/interactions", body)
}

fn add_turn(turn: Turn<'_>, steps: &mut Vec<Value>) {
    let (kind, first) = (
        if turn.role == Role::Assistant {
            "model_output"
        } else {
            "user_input"
        },
        steps.len(),
    );
    for (piece, state) in turn.pieces {
        let content = match piece {
            Piece::Text(text) => object! { "type": "text", "text": text },
            Piece::File(media) => file(media),
            Piece::Call(id, call) => {
                let step = object! { "type": "function_call", "id": id, "name": call.name.as_str(), "arguments": arguments(call) };
                steps.push(with_state(step, state));
                continue;
            }
            Piece::Result(id, call, result) => {
                let text = object! { "type": "text", "text": result_text(result) };
                steps.push(object! {
                    "type": "function_result",
                    "call_id": id,
                    "name": call.name.as_str(),
                    "result": [text].into_iter().chain(result.media.iter().map(file)).collect::<Value>(),
                    "is_error": result.is_error.then_some(true),
                });
                continue;
            }
            Piece::Opaque => {
                steps.push(state.into());
                continue;
            }
        };
        match steps[first..]
            .last_mut()
            .filter(|step| step["type"] == kind)
            .and_then(|step| step["content"].as_array_mut())
        {
            Some(contents) => contents.push(content),
            None => steps.push(object! { "type": kind, "content": vec![content] }),
        }
    }
}

fn file(file: &pb::Media) -> Value {
    let kind = file
        .mime_type
        .split('/')
        .next()
        .filter(|kind| ["image", "audio", "video"].contains(kind));
    object! { "type": kind.unwrap_or("document"), "mime_type": file.mime_type.as_str(), "data": base64(file) }
}

fn tools(prompt: &Prompt<'_>) -> Vec<Value> {
    let functions = prompt.tools.iter().map(|tool| {
        let parameters = schema::gemini_parameters(tool.parameters).into_owned();
        object! { "type": "function", "name": tool.name, "description": unless_empty(tool.description), "parameters": parameters }
    });
    let builtins = prompt.builtins.iter().map(|builtin| match builtin {
        Builtin::Maps => json!({"type": "google_maps"}),
        Builtin::WebSearch => json!({"type": "google_search"}),
        Builtin::CodeExecution | Builtin::UrlContext => json!({"type": builtin.name()}),
    });
    functions.chain(builtins).collect()
}
