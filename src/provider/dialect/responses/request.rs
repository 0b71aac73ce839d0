//! The body of a request for a response.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::proto::{self as pb, Role, ThinkingLevel};
use crate::provider::dialect::common::{
    Conversation, Piece, Rules, State, Turn, arguments_text, data_url, effort, flagged_result_text,
    object, post, unless_empty, unsupported, unsupported_builtin, unsupported_file, with_state,
};
use crate::provider::dialect::{WireRequest, schema};
use crate::provider::{Builtin, Format, Prompt};

const RULES: Rules = Rules {
    system_role: true,
    assistant_files: false,
    result_files: true,
    alternates: false,
};

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    let Conversation { mut system, turns } = Conversation::arrange(prompt, RULES);
    let mut input = Vec::new();
    let format = match prompt.format {
        Format::Json => {
            // JSON mode looks for the word in the input, and not in the instructions.
            input.push(json!({"type": "message", "role": "system", "content": "Answer in JSON."}));
            Some(json!({"type": "json_object"}))
        }
        Format::Schema(original) => {
            let adapted = schema::openai(original);
            if adapted.is_none() {
                system = schema::instruct(&system, original).into();
            }
            adapted.map(|it| json!({"type": "json_schema", "name": "answer", "schema": it.schema, "strict": it.strict}))
        }
        Format::Speech { .. } => return Err(unsupported("speech output")),
        Format::Text | Format::Image { .. } => None,
    };
    turns
        .into_iter()
        .try_for_each(|turn| add_turn(turn, &mut input))?;
    let summary = (prompt.thinking.summaries == Some(true)).then_some("auto");
    let reasons = prompt.target.reasons || prompt.thinking.level > ThinkingLevel::None;
    let body = object! {
        "model": prompt.target.wire_id.as_str(),
        "instructions": unless_empty(system),
        "input": input,
        "tools": unless_empty(tools(prompt)?),
        "text": unless_empty(object! { "format": format }),
        "reasoning": unless_empty(object! { "effort": effort(prompt.thinking.level), "summary": summary }),
        "max_output_tokens": prompt.max_output_tokens,
        "temperature": prompt.temperature,
        // Models that do not reason refuse it.
        "include": reasons.then(|| json!(["reasoning.encrypted_content"])),
        "store": false,
        "stream": true,
    };
    post(prompt, "/responses", body)
}

fn add_turn(turn: Turn<'_>, input: &mut Vec<Value>) -> Result<(), Failure> {
    let mut content = Vec::new();
    for (piece, state) in turn.pieces {
        match piece {
            Piece::Text(text) if turn.role == Role::Assistant => input.push(answer(&text, state)),
            Piece::Text(text) => content.push(object! { "type": "input_text", "text": text }),
            Piece::File(media) => content.push(file(media)?),
            Piece::Call(id, call) => {
                let item = object! { "type": "function_call", "call_id": id, "name": call.name.as_str(), "arguments": arguments_text(call) };
                input.push(with_state(item, state));
            }
            Piece::Result(id, _, result) => input
                .push(object! { "type": "function_call_output", "call_id": id, "output": output(result)? }),
            Piece::Opaque => input.push(state.into()),
        }
    }
    if !content.is_empty() {
        let role = if turn.role == Role::System {
            "system"
        } else {
            "user"
        };
        input.push(object! { "type": "message", "role": role, "content": content });
    }
    Ok(())
}

/// Only a message with its id can be given in the form in which it came.
fn answer(text: &str, state: State) -> Value {
    let message = if state.contains_key("id") {
        json!({"type": "message", "role": "assistant", "status": "completed", "content": [{"type": "output_text", "text": text, "annotations": []}]})
    } else {
        object! { "type": "message", "role": "assistant", "content": text }
    };
    with_state(message, state)
}

fn output(result: &pb::ToolResult) -> Result<Value, Failure> {
    let text = flagged_result_text(result);
    if result.media.is_empty() {
        return Ok(text.into());
    }
    [Ok(object! { "type": "input_text", "text": text })]
        .into_iter()
        .chain(result.media.iter().map(file))
        .collect()
}

fn file(file: &pb::Media) -> Result<Value, Failure> {
    match file.mime_type.split_once('/').unwrap_or_default() {
        ("image", _) => {
            Ok(object! { "type": "input_image", "image_url": data_url(file), "detail": "auto" })
        }
        ("application", _) => {
            let name = if file.name.is_empty() {
                "document.pdf"
            } else {
                &file.name
            };
            Ok(object! { "type": "input_file", "filename": name, "file_data": data_url(file) })
        }
        _ => Err(unsupported_file(file)),
    }
}

fn tools(prompt: &Prompt<'_>) -> Result<Vec<Value>, Failure> {
    let functions = prompt.tools.iter().map(|tool| {
        Ok(object! {
            "type": "function",
            "name": tool.name,
            "description": unless_empty(tool.description),
            "parameters": schema::parameters(tool.parameters).into_owned(),
            // Left out, it can mean true, which most schemas do not survive.
            "strict": false,
        })
    });
    let builtins = prompt.builtins.iter().map(|builtin| match builtin {
        Builtin::WebSearch => Ok(json!({"type": "web_search"})),
        Builtin::CodeExecution => {
            Ok(json!({"type": "code_interpreter", "container": {"type": "auto"}}))
        }
        Builtin::Maps | Builtin::UrlContext => Err(unsupported_builtin(*builtin)),
    });
    let image = match prompt.format {
        Format::Image {
            aspect_ratio: "",
            size,
            mime_type,
        } => Some(Ok(
            object! { "type": "image_generation", "size": unless_empty(size), "output_format": mime_type.strip_prefix("image/") },
        )),
        Format::Image { .. } => Some(Err(unsupported(
            "`aspect_ratio`; give a `size` such as 1536x1024",
        ))),
        _ => None,
    };
    functions.chain(builtins).chain(image).collect()
}
