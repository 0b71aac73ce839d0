//! The rules on order, names and signatures for which real providers answer 400.

use std::collections::HashSet;

use serde_json::Value;

use super::{DIALECTS, list};

/// A request's messages, items or steps.
pub fn conversation(body: &Value) -> &[Value] {
    list(
        ["messages", "contents", "input"]
            .iter()
            .find_map(|name| body.get(name))
            .unwrap_or(&Value::Null),
    )
}

pub fn check(dialect: &str, body: &Value) -> Result<(), String> {
    let require = |holds: bool, rule: &str| {
        if holds {
            Ok(())
        } else {
            Err(format!("{dialect}: {rule}: {body}"))
        }
    };
    let is_foreign = |other: &&str| {
        *other != dialect && body.to_string().contains(&format!("signed-by-{other}."))
    };
    require(
        !DIALECTS.iter().any(is_foreign),
        "a signature is another provider's",
    )?;

    let (mut open, mut used, mut last_role, mut is_answering) =
        (Vec::new(), HashSet::new(), "", false);
    for entry in conversation(body) {
        let role = entry["role"]
            .as_str()
            .or(entry["type"].as_str())
            .unwrap_or_default();
        if matches!(dialect, "anthropic" | "bedrock") {
            require(
                role != last_role && (!last_role.is_empty() || role == "user"),
                "roles alternate, from the user",
            )?;
        }
        last_role = role;
        let blocks = ["content", "parts", "tool_calls"]
            .iter()
            .flat_map(|name| list(&entry[name]));
        for block in [entry].into_iter().chain(blocks) {
            require(
                dialect == "gemini" || block["text"] != "",
                "no text is empty",
            )?;
            if let Some(id) = call_id(block) {
                let is_portable = id.len() <= 40
                    && id
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
                require(
                    dialect == "gemini" || (is_portable && used.insert(id)),
                    "call ids are plain and unique",
                )?;
                require(
                    dialect != "gemini"
                        || !open.is_empty()
                        || block["thoughtSignature"].is_string(),
                    "a step's first call is signed",
                )?;
                require(
                    dialect != "bedrock" || body["toolConfig"].is_object(),
                    "calls need a toolConfig",
                )?;
                require(!is_answering, "every call is answered before the next step")?;
                open.push(id);
            } else if let Some(id) = result_id(block) {
                require(
                    open.first() == Some(&id),
                    "results follow their calls, in order",
                )?;
                open.remove(0);
                is_answering = !open.is_empty();
            } else if matches!(role, "user" | "user_input")
                && (block["text"].is_string() || block["content"].is_string())
            {
                require(open.is_empty(), "results come before the user's text")?;
            }
        }
    }
    require(open.is_empty(), "every call is answered")?;
    require(
        !matches!(
            last_role,
            "assistant" | "model" | "model_output" | "reasoning" | ""
        ),
        "there is no prefill",
    )
}

fn call_id(block: &Value) -> Option<&str> {
    let is_call = matches!(
        block["type"].as_str(),
        Some("function" | "function_call" | "tool_use")
    );
    let id = block["call_id"]
        .as_str()
        .or(block["id"].as_str())
        .filter(|_| is_call);
    id.or(block["toolUse"]["toolUseId"].as_str())
        .or(block["functionCall"]["name"].as_str())
}

fn result_id(block: &Value) -> Option<&str> {
    let ids = [
        &block["tool_call_id"],
        &block["call_id"],
        &block["tool_use_id"],
        &block["toolResult"]["toolUseId"],
        &block["functionResponse"]["name"],
    ];
    ids.into_iter().find_map(Value::as_str)
}
