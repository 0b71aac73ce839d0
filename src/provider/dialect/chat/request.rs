//! The body of a chat completion.

use serde_json::{Value, json};

use super::messages::{RULES, messages};
use crate::failure::Failure;
use crate::proto::{ThinkingLevel, ThinkingStyle};
use crate::provider::dialect::common::{
    Conversation, budget, effort, object, post, unless_empty, unsupported_builtin,
};
use crate::provider::dialect::{WireRequest, schema};
use crate::provider::{Builtin, Format, Prompt};

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    let quirks = &prompt.target.quirks;
    let mut conversation = Conversation::arrange(prompt, RULES);
    let response_format = response_format(prompt.format, &mut conversation);
    let mut body = object! {
        "model": prompt.target.wire_id.as_str(),
        "messages": messages(conversation, quirks)?,
        "tools": unless_empty(tools(prompt)?),
        "response_format": response_format,
        "temperature": prompt.temperature,
        "stream": true,
        "stream_options": json!({"include_usage": true}),
    };
    if let Some(limit) = prompt.max_output_tokens {
        body[if quirks.max_completion_tokens() {
            "max_completion_tokens"
        } else {
            "max_tokens"
        }] = limit.into();
    }
    if quirks.stores_by_default() {
        body["store"] = false.into();
    }
    if quirks.openrouter_extensions() && quirks.cache_markers() {
        body["cache_control"] = json!({"type": "ephemeral"});
    }
    if !quirks.openrouter_extensions() && prompt.builtins.contains(&Builtin::WebSearch) {
        body["web_search_options"] = json!({});
    }
    add_thinking(prompt, &mut body);
    add_media_output(prompt.format, &mut body);
    post(prompt, "/chat/completions", body)
}

fn response_format(format: Format<'_>, conversation: &mut Conversation<'_>) -> Option<Value> {
    match format {
        Format::Json => Some(json!({"type": "json_object"})),
        Format::Schema(original) => {
            let Some(adapted) = schema::openai(original) else {
                conversation.system = schema::instruct(&conversation.system, original).into();
                return None;
            };
            Some(
                json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": adapted.schema, "strict": adapted.strict}}),
            )
        }
        _ => None,
    }
}

fn tools(prompt: &Prompt<'_>) -> Result<Vec<Value>, Failure> {
    let functions = prompt.tools.iter().map(|tool| {
        let parameters = schema::parameters(tool.parameters).into_owned();
        let function = object! { "name": tool.name, "description": unless_empty(tool.description), "parameters": parameters };
        Ok(object! { "type": "function", "function": function })
    });
    let builtins = prompt.builtins.iter().filter_map(|builtin| {
        match (builtin, prompt.target.quirks.openrouter_extensions()) {
            (Builtin::WebSearch, true) => Some(Ok(json!({"type": "openrouter:web_search"}))),
            (Builtin::UrlContext, true) => Some(Ok(json!({"type": "openrouter:web_fetch"}))),
            (Builtin::WebSearch, false) => None,
            _ => Some(Err(unsupported_builtin(*builtin))),
        }
    });
    functions.chain(builtins).collect()
}

fn add_thinking(prompt: &Prompt<'_>, body: &mut Value) {
    let (quirks, level) = (&prompt.target.quirks, prompt.thinking.level);
    let is_on = level > ThinkingLevel::None;
    if quirks.openrouter_extensions() {
        let by_budget = is_on && quirks.thinking_style() == ThinkingStyle::Budget;
        let reasoning = unless_empty(object! {
            "effort": effort(level).filter(|_| !by_budget),
            "max_tokens": budget(level).filter(|_| by_budget),
            "summary": (prompt.thinking.summaries == Some(true)).then_some("auto"),
        });
        if !reasoning.is_null() {
            body["reasoning"] = reasoning;
        }
    } else if let Some(effort) = effort(level) {
        let by_switch = quirks.thinking_style() == ThinkingStyle::Switch;
        if by_switch {
            body["thinking"] = json!({"type": if is_on { "enabled" } else { "disabled" }});
        }
        if is_on || !by_switch {
            body["reasoning_effort"] = effort.into();
        }
    }
}

fn add_media_output(format: Format<'_>, body: &mut Value) {
    match format {
        Format::Image {
            aspect_ratio,
            size,
            mime_type,
        } => {
            body["modalities"] = json!(["image", "text"]);
            body["image_config"] = object! {
                "aspect_ratio": unless_empty(aspect_ratio),
                "image_size": unless_empty(size),
                "output_format": mime_type.strip_prefix("image/"),
            };
        }
        Format::Speech { voice, mp3 } => {
            body["modalities"] = json!(["text", "audio"]);
            // The API has no default voice.
            let voice = if voice.is_empty() { "alloy" } else { voice };
            body["audio"] = json!({"voice": voice, "format": if mp3 { "mp3" } else { "pcm16" }});
        }
        _ => {}
    }
}
