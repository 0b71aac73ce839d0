//! The body of a generateContent request.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::path_prefix;
use crate::failure::Failure;
use crate::proto::{self as pb, Role, ThinkingLevel, ThinkingStyle, tool_result};
use crate::provider::dialect::common::{
    Conversation, Piece, Rules, Turn, arguments, base64, budget, effort, escaped, object, post,
    result_text, unless_empty, unsupported, with_state,
};
use crate::provider::dialect::{WireRequest, schema};
use crate::provider::{Builtin, Format, Home, Prompt};

const RULES: Rules = Rules {
    system_role: false,
    assistant_files: true,
    result_files: false,
    alternates: false,
};
/// Google's stand-in for the signature of a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    let Conversation { mut system, turns } = Conversation::arrange(prompt, RULES);
    let format = match prompt.format {
        Format::Text => object! {},
        Format::Json => object! { "responseMimeType": "application/json" },
        Format::Schema(original) => {
            let adapted = schema::gemini(original);
            if adapted.is_none() {
                system = schema::instruct(&system, original).into();
            }
            object! { "responseMimeType": "application/json", "responseJsonSchema": adapted }
        }
        Format::Image {
            aspect_ratio,
            size,
            mime_type,
        } => image(aspect_ratio, size, mime_type, &prompt.target.home)?,
        Format::Speech { mp3: true, .. } => return Err(unsupported("speech as MP3")),
        Format::Speech { voice, .. } => object! {
            "responseModalities": json!(["AUDIO"]),
            "speechConfig": (!voice.is_empty()).then(|| json!({"voiceConfig": {"prebuiltVoiceConfig": {"voiceName": voice}}})),
        },
    };
    let settings = object! {
        "maxOutputTokens": prompt.max_output_tokens,
        "temperature": prompt.temperature,
        "thinkingConfig": unless_empty(thinking(prompt)),
    };
    let mixes_tools = !prompt.tools.is_empty() && !prompt.builtins.is_empty();
    let mut ids = HashMap::new();
    let body = object! {
        "systemInstruction": (!system.is_empty()).then(|| json!({"parts": [{"text": system}]})),
        "contents": turns.into_iter().map(|turn| content(turn, &mut ids)).collect::<Value>(),
        "tools": unless_empty(tools(prompt)),
        "toolConfig": mixes_tools.then(|| json!({"includeServerSideToolInvocations": true})),
        "generationConfig": unless_empty(with_state(settings, format.as_object().cloned().unwrap_or_default())),
        "continuationToken": prompt.continuation,
    };
    let publisher = if prompt.target.home == Home::Direct {
        ""
    } else {
        "/publishers/google"
    };
    let model = escaped(prompt.target.wire_id.trim_start_matches("models/"));
    post(
        prompt,
        format!(
            "{}{publisher}/models/{model}:streamGenerateContent?alt=sse",
            path_prefix(prompt.target)
        ),
        body,
    )
}

/// `ids` has the ids that Gemini itself gave to calls. Any other is ours alone, and is not sent.
fn content(turn: Turn<'_>, ids: &mut HashMap<String, Value>) -> Value {
    let mut is_first_call = true;
    let parts = turn.pieces.into_iter().map(|(piece, mut state)| {
        let part = match piece {
            Piece::Text(text) => object! { "text": text },
            Piece::File(file) => object! { "inlineData": object! { "mimeType": file.mime_type.as_str(), "data": base64(file) } },
            Piece::Call(id, call) => {
                let own_id = ids.entry(id).or_insert(state.shift_remove("id").unwrap_or_default()).clone();
                object! {
                    "functionCall": object! { "id": own_id, "name": call.name.as_str(), "args": arguments(call) },
                    "thoughtSignature": std::mem::take(&mut is_first_call).then_some(NO_SIGNATURE),
                }
            }
            Piece::Result(id, call, result) => {
                object! { "functionResponse": object! { "id": ids.remove(&id), "name": call.name.as_str(), "response": response(result) } }
            }
            Piece::Opaque => object! {},
        };
        with_state(part, state)
    });
    object! { "role": if turn.role == Role::Assistant { "model" } else { "user" }, "parts": parts.collect::<Value>() }
}

fn response(result: &pb::ToolResult) -> Value {
    let json = match &result.value {
        Some(tool_result::Value::ResultJson(json)) => serde_json::from_str(json).ok(),
        _ => None,
    };
    let value: Value = json.unwrap_or_else(|| result_text(result).into());
    [(if result.is_error { "error" } else { "output" }, value)]
        .into_iter()
        .collect()
}

fn thinking(prompt: &Prompt<'_>) -> Value {
    let level = prompt.thinking.level;
    let by_budget = level == ThinkingLevel::None
        || prompt.target.quirks.thinking_style() == ThinkingStyle::Budget;
    object! {
        "includeThoughts": prompt.thinking.summaries,
        "thinkingBudget": budget(level).filter(|_| by_budget),
        "thinkingLevel": effort(level).filter(|_| !by_budget).map(|name| name.to_uppercase()),
    }
}

fn image(aspect_ratio: &str, size: &str, mime_type: &str, home: &Home) -> Result<Value, Failure> {
    if *home == Home::Direct && !mime_type.is_empty() {
        return Err(unsupported("a choice of the image's `mime_type`"));
    }
    let output = unless_empty(object! { "mimeType": unless_empty(mime_type) });
    let config = object! { "aspectRatio": unless_empty(aspect_ratio), "imageSize": unless_empty(size), "imageOutputOptions": output };
    Ok(
        object! { "responseModalities": json!(["TEXT", "IMAGE"]), "imageConfig": unless_empty(config) },
    )
}

fn tools(prompt: &Prompt<'_>) -> Vec<Value> {
    let declarations = prompt.tools.iter().map(|tool| {
        let parameters = schema::gemini_parameters(tool.parameters).into_owned();
        object! { "name": tool.name, "description": unless_empty(tool.description), "parametersJsonSchema": parameters }
    });
    let functions = (!prompt.tools.is_empty())
        .then(|| object! { "functionDeclarations": declarations.collect::<Value>() });
    let builtins = prompt.builtins.iter().map(|builtin| match builtin {
        Builtin::CodeExecution => json!({"codeExecution": {}}),
        Builtin::Maps => json!({"googleMaps": {}}),
        Builtin::UrlContext => json!({"urlContext": {}}),
        Builtin::WebSearch => json!({"googleSearch": {}}),
    });
    functions.into_iter().chain(builtins).collect()
}
