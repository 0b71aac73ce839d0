//! The body of a request for a message.

use serde_json::{Value, json};

use super::{Claude, version};
use crate::failure::Failure;
use crate::proto::{self as pb, Role};
use crate::provider::dialect::common::{
    Conversation, Piece, Rules, State, arguments, base64, escaped, object, post, result_text,
    unless_empty, unsupported, unsupported_builtin, unsupported_file, with_state,
};
use crate::provider::dialect::{WireRequest, schema};
use crate::provider::{Builtin, Format, Home, Prompt};

const RULES: Rules = Rules {
    system_role: false,
    assistant_files: false,
    result_files: true,
    alternates: true,
};

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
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
    let mut system: Vec<Value> = (!system.is_empty())
        .then(|| object! { "type": "text", "text": system })
        .into_iter()
        .collect();
    let mut messages = Vec::with_capacity(turns.len());
    for turn in turns {
        let content = turn
            .pieces
            .into_iter()
            .map(|(piece, state)| block(piece, state))
            .collect::<Result<Vec<_>, _>>()?;
        messages.push(object! { "role": if turn.role == Role::Assistant { "assistant" } else { "user" }, "content": content });
    }
    if prompt.target.quirks.cache_markers.unwrap_or(true) {
        mark_for_cache(&mut system, &mut messages);
    }

    let (claude, target) = (Claude::new(prompt)?, prompt.target);
    let (version, is_vertex) = (
        version(target, prompt.temperature.is_some()),
        matches!(target.home, Home::Vertex { .. }),
    );
    let format = format.map(|schema| object! { "type": "json_schema", "schema": schema });
    let body = object! {
        "model": (!is_vertex).then_some(target.wire_id.as_str()),
        "anthropic_version": is_vertex.then_some(version.as_str()),
        "system": unless_empty(system),
        "messages": messages,
        "tools": unless_empty(tools(prompt)?),
        "max_tokens": claude.max_tokens,
        "thinking": claude.thinking,
        "output_config": unless_empty(object! { "effort": claude.effort, "format": format }),
        "temperature": prompt.temperature,
        "stream": true,
    };
    match target.home.vertex_parent() {
        Some(parent) => post(
            prompt,
            format!(
                "/v1/{parent}/publishers/anthropic/models/{}:streamRawPredict",
                escaped(&target.wire_id)
            ),
            body,
        ),
        None => Ok(WireRequest {
            headers: vec![("anthropic-version", version)],
            ..post(prompt, "/v1/messages", body)?
        }),
    }
}

/// The system text serves other conversations too. The last two user turns are where this request and the one
/// before it end, so the cache is found however many blocks lie between them.
fn mark_for_cache(system: &mut [Value], messages: &mut [Value]) {
    let user_turns = messages
        .iter_mut()
        .rev()
        .filter(|message| message["role"] == "user")
        .take(2);
    let last_blocks =
        user_turns.filter_map(|message| message["content"].as_array_mut()?.last_mut());
    for block in system.iter_mut().chain(last_blocks) {
        block["cache_control"] = json!({"type": "ephemeral"});
    }
}

fn block(piece: Piece<'_>, state: State) -> Result<Value, Failure> {
    let block = match piece {
        Piece::Text(text) => object! { "type": "text", "text": text },
        Piece::File(media) => file(media)?,
        Piece::Call(id, call) => {
            object! { "type": "tool_use", "id": id, "name": call.name.as_str(), "input": arguments(call) }
        }
        Piece::Result(id, _, result) => {
            let text = object! { "type": "text", "text": result_text(result) };
            let content = [Ok(text)]
                .into_iter()
                .chain(result.media.iter().map(file))
                .collect::<Result<Value, _>>()?;
            object! { "type": "tool_result", "tool_use_id": id, "content": content, "is_error": result.is_error.then_some(true) }
        }
        Piece::Opaque => object! {},
    };
    Ok(with_state(block, state))
}

fn file(file: &pb::Media) -> Result<Value, Failure> {
    let source = || object! { "type": "base64", "media_type": file.mime_type.as_str(), "data": base64(file) };
    match file.mime_type.as_str() {
        "image/jpeg" | "image/png" | "image/gif" | "image/webp" => {
            Ok(object! { "type": "image", "source": source() })
        }
        "application/pdf" => Ok(
            object! { "type": "document", "source": source(), "title": unless_empty(file.name.as_str()) },
        ),
        _ => Err(unsupported_file(file)),
    }
}

fn tools(prompt: &Prompt<'_>) -> Result<Vec<Value>, Failure> {
    let functions = prompt.tools.iter().map(|tool| {
        let parameters = schema::parameters(tool.parameters).into_owned();
        Ok(object! { "name": tool.name, "description": unless_empty(tool.description), "input_schema": parameters })
    });
    // The earliest versions that every current model takes.
    let builtins = prompt.builtins.iter().map(|builtin| match builtin {
        Builtin::WebSearch => Ok(json!({"type": "web_search_20250305", "name": "web_search"})),
        Builtin::UrlContext => Ok(json!({"type": "web_fetch_20250910", "name": "web_fetch"})),
        Builtin::CodeExecution => {
            Ok(json!({"type": "code_execution_20250825", "name": "code_execution"}))
        }
        Builtin::Maps => Err(unsupported_builtin(*builtin)),
    });
    functions.chain(builtins).collect()
}
