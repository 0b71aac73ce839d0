//! Encodes a prompt as a generateContent request.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{controls, path};
use crate::digits::{fits_double, has_double, numbers};
use crate::failure::Failure;
use crate::proto::{self as pb, Role, ThinkingLevel, ThinkingStyle, tool_result};
use crate::provider::dialect::common::content::{
    arguments, base64, parse_for_request, result_text, with_digits,
};
use crate::provider::dialect::common::conversation::{
    Conversation, Message, MessageRules, Part, PartKind, State, WireCall, WireResult,
};
use crate::provider::dialect::common::json::{object, unless_empty, with_members};
use crate::provider::dialect::common::request::{post, unsupported};
use crate::provider::dialect::common::thinking::{self, STAND_IN_SIGNATURE};
use crate::provider::dialect::common::verbatim::{Places, VerbatimBody};
use crate::provider::dialect::{WireRequest, schema};
use crate::provider::{Format, Hosting, Prompt, ProviderTool};

const RULES: MessageRules = MessageRules {
    system_role: false,
    assistant_files: true,
    result_holds: |_, _| false,
    alternates: false,
    joins_user_messages: false,
};

/// Where a body has calls' arguments and their results.
const IN_BODY: Places = Places::Members(&[("contents", Places::Items(&IN_CONTENT))]);
const IN_CONTENT: Places = Places::Members(&[("parts", Places::Items(&IN_PART))]);
const IN_PART: Places = Places::Members(&[
    ("functionCall", Places::Members(&[("args", Places::Here)])),
    (
        "functionResponse",
        Places::Members(&[("response", Places::Here)]),
    ),
]);

/// Vertex gives this tier to what the account's provisioned throughput has no room for.
const VERTEX_TIER_HEADER: &str = "x-vertex-ai-llm-shared-request-type";

/// Every model that thinks by a budget takes this one.
const MIN_THINKING_BUDGET: u32 = 512;

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    controls::check(prompt)?;

    let conversation = Conversation::arrange(prompt, RULES);
    let generation_config = generation_config(prompt)?;

    let mut system_instruction = None;
    if !conversation.system.is_empty() {
        system_instruction = Some(json!({"parts": [{"text": conversation.system}]}));
    }
    let mut encoder = ContentEncoder::default();
    let mut contents = Vec::with_capacity(conversation.messages.len());
    for message in conversation.messages {
        contents.push(encoder.content(message));
    }

    // Gemini needs this to mix its own tools with functions.
    let mixes_tools = !prompt.tools.is_empty() && !prompt.provider_tools.is_empty();
    let tool_config = object! {
        "includeServerSideToolInvocations": mixes_tools.then_some(true),
        "functionCallingConfig": controls::function_calling_config(prompt),
    };

    let tier = prompt.target.service_tier.as_deref();
    let is_vertex = matches!(prompt.target.hosting, Hosting::Vertex { .. });
    let tree = object! {
        "systemInstruction": system_instruction,
        "contents": contents,
        "tools": unless_empty(tools(prompt)),
        "toolConfig": unless_empty(tool_config),
        "generationConfig": unless_empty(generation_config),
        "continuationToken": prompt.continuation,
        "serviceTier": if is_vertex { None } else { tier },
    };
    let body = VerbatimBody {
        tree,
        places: &IN_BODY,
    };

    let mut request = post(prompt, path::stream_generate_content(prompt.target), body)?;
    if is_vertex && let Some(tier) = tier {
        request.headers.push((VERTEX_TIER_HEADER, tier.to_owned()));
    }
    Ok(request)
}

fn generation_config(prompt: &Prompt<'_>) -> Result<Value, Failure> {
    let mut config = object! {
        "maxOutputTokens": prompt.max_output_tokens,
        "temperature": prompt.sampling.temperature,
        "topP": prompt.sampling.top_p,
        "topK": prompt.sampling.top_k,
        "seed": prompt.sampling.seed,
        "stopSequences": unless_empty(prompt.sampling.stop),
        "frequencyPenalty": prompt.sampling.frequency_penalty,
        "presencePenalty": prompt.sampling.presence_penalty,
        "thinkingConfig": unless_empty(thinking_config(prompt)),
    };
    if let Value::Object(members) = output_config(prompt)? {
        config = with_members(config, members);
    }
    Ok(config)
}

/// Gemini takes a budget or a level, and not both. Only a budget can turn thinking off.
fn thinking_config(prompt: &Prompt<'_>) -> Value {
    let level = prompt.thinking.level;
    let takes_budget = prompt.target.quirks.thinking_style() == ThinkingStyle::Budget;
    if takes_budget || level == ThinkingLevel::None {
        object! {
            "includeThoughts": prompt.thinking.summaries,
            "thinkingBudget": thinking_budget(prompt),
        }
    } else {
        object! {
            "includeThoughts": prompt.thinking.summaries,
            "thinkingLevel": thinking::effort(level).map(|word| word.to_uppercase()),
        }
    }
}

/// Thinking counts against the output limit, and could otherwise use all of it.
fn thinking_budget(prompt: &Prompt<'_>) -> Option<u32> {
    let budget = thinking::budget_under_limit(prompt.thinking.level, prompt.max_output_tokens)?;
    if prompt.thinking.level == ThinkingLevel::None {
        return Some(budget);
    }
    Some(budget.max(MIN_THINKING_BUDGET))
}

/// Returns the members of the generation config that say what the model is to produce.
fn output_config(prompt: &Prompt<'_>) -> Result<Value, Failure> {
    match prompt.format {
        Format::Text => Ok(object! {}),
        Format::Json => Ok(object! { "responseMimeType": "application/json" }),
        Format::Schema(original) => Ok(object! {
            "responseMimeType": "application/json",
            "responseJsonSchema": schema::gemini(original),
        }),
        Format::Image {
            aspect_ratio,
            size,
            mime_type,
        } => {
            if prompt.target.hosting == Hosting::Direct && !mime_type.is_empty() {
                return Err(unsupported("a choice of the image's `mime_type`"));
            }
            Ok(image_output(aspect_ratio, size, mime_type))
        }
        Format::Speech { mp3: true, .. } => Err(unsupported("speech as MP3")),
        Format::Speech { voice, .. } => Ok(speech_output(voice)),
    }
}

fn image_output(aspect_ratio: &str, size: &str, mime_type: &str) -> Value {
    let image_config = object! {
        "aspectRatio": unless_empty(aspect_ratio),
        "imageSize": unless_empty(size),
        "imageOutputOptions": unless_empty(object! { "mimeType": unless_empty(mime_type) }),
    };
    object! {
        "responseModalities": json!(["TEXT", "IMAGE"]),
        "imageConfig": unless_empty(image_config),
    }
}

fn speech_output(voice: &str) -> Value {
    let mut output = json!({"responseModalities": ["AUDIO"]});
    if !voice.is_empty() {
        output["speechConfig"] =
            json!({"voiceConfig": {"prebuiltVoiceConfig": {"voiceName": voice}}});
    }
    output
}

/// Encodes the messages of one request.
#[derive(Default)]
struct ContentEncoder {
    /// The id that Gemini itself gave to each unanswered call, by the call's id in the
    /// conversation. It is null where Gemini gave none, and then no id is sent.
    gemini_ids: HashMap<String, Value>,
}

impl ContentEncoder {
    fn content(&mut self, message: Message<'_>) -> Value {
        // Gemini signs only the first of parallel calls. A real signature in the call's state
        // replaces the stand-in.
        let mut signature = Some(STAND_IN_SIGNATURE);

        let mut parts = Vec::with_capacity(message.parts.len());
        for Part { kind, mut state } in message.parts {
            let part = match kind {
                PartKind::Text(text) => object! { "text": text },
                PartKind::File(file) => object! { "inlineData": inline_data(file) },
                PartKind::Call(call) => object! {
                    "functionCall": self.function_call(call, &mut state),
                    "thoughtSignature": signature.take(),
                },
                PartKind::Result(WireResult { call, result, .. }) => object! {
                    "functionResponse": self.function_response(&call, result),
                },
                PartKind::Opaque => object! {},
            };
            parts.push(with_members(part, state));
        }

        let role = match message.role {
            Role::Assistant => "model",
            _ => "user",
        };
        object! { "role": role, "parts": parts }
    }

    /// Takes Gemini's id out of the state, because it belongs in the call and not beside it.
    fn function_call(&mut self, WireCall { id, call }: WireCall<'_>, state: &mut State) -> Value {
        let gemini_id = state.shift_remove("id").unwrap_or_default();
        let gemini_id = self.gemini_ids.entry(id).or_insert(gemini_id);
        object! { "id": gemini_id.clone(), "name": call.name.as_str(), "args": arguments(call) }
    }

    fn function_response(&mut self, answered: &WireCall<'_>, result: &pb::ToolResult) -> Value {
        let gemini_id = self.gemini_ids.remove(&answered.id);
        object! {
            "id": gemini_id,
            "name": answered.call.name.as_str(),
            "response": response(result),
        }
    }
}

fn inline_data(file: &pb::Media) -> Value {
    object! { "mimeType": file.mime_type.as_str(), "data": base64(file) }
}

/// A response must be an object, so the result is wrapped in one, even if it is a JSON null.
fn response(result: &pb::ToolResult) -> Value {
    let name = if result.is_error { "error" } else { "output" };
    if let Some(tool_result::Value::ResultJson(json)) = &result.value
        && let Some(response) = json_response(name, json)
    {
        return response;
    }
    Value::from_iter([(name, result_text(result))])
}

/// Returns `None` for JSON that has to go as text. Gemini holds each number as a double, so the
/// model would be shown a long one rounded.
fn json_response(name: &str, json: &str) -> Option<Value> {
    let value = parse_for_request(json)?;
    if has_reference(&value) || !numbers(json).all(fits_double) {
        return None;
    }

    let response = Value::from_iter([(name, value)]);
    if !has_double(&response) {
        return Some(response);
    }
    Some(with_digits(response, &format!(r#"{{"{name}":{json}}}"#)))
}

/// Gemini reads a `$ref` key in a response as the name of a file, and refuses one that names none.
fn has_reference(json: &Value) -> bool {
    match json {
        Value::Object(members) => {
            members.contains_key("$ref") || members.values().any(has_reference)
        }
        Value::Array(items) => items.iter().any(has_reference),
        _ => false,
    }
}

fn tools(prompt: &Prompt<'_>) -> Vec<Value> {
    let mut declarations = Vec::with_capacity(prompt.tools.len());
    for tool in prompt.tools {
        declarations.push(object! {
            "name": tool.name,
            "description": unless_empty(tool.description),
            "parametersJsonSchema": tool.parameters.clone(),
        });
    }

    let mut tools = Vec::new();
    if !declarations.is_empty() {
        tools.push(object! { "functionDeclarations": declarations });
    }
    for provider_tool in prompt.provider_tools {
        tools.push(match provider_tool {
            ProviderTool::CodeExecution => json!({"codeExecution": {}}),
            ProviderTool::Maps => json!({"googleMaps": {}}),
            ProviderTool::UrlContext => json!({"urlContext": {}}),
            ProviderTool::WebSearch => json!({"googleSearch": {}}),
        });
    }
    tools
}
