//! Fits a JSON Schema to the subset that a provider enforces.
//!
//! Answers are validated against the original, so an adapted schema may let through more than the original but
//! never steers the model away from every answer that the original takes. A constraint that must go is noted in
//! the description, where the model still reads it. A schema that cannot be adapted on those terms is not.

mod adapt;
mod references;
mod root;
mod subset;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde_json::Value;

pub use root::parameters;

/// A schema for OpenAI, and the `strict` flag to send beside it.
#[derive(Debug)]
pub struct OpenAiSchema<'a> {
    pub schema: Cow<'a, Value>,
    pub strict: bool,
}

/// An answer's schema for either OpenAI dialect, or `None` if the answer need not be an object, which OpenAI
/// refuses in both modes. Use [`instruct`] then.
pub fn openai(schema: &Value) -> Option<OpenAiSchema<'_>> {
    match adapt::adapt(schema, &subset::OPENAI) {
        Some(strict) if strict["type"] == "object" => Some(OpenAiSchema {
            schema: Cow::Owned(strict),
            strict: true,
        }),
        _ if schema["type"] == "object" => Some(OpenAiSchema {
            schema: parameters(schema),
            strict: false,
        }),
        _ => None,
    }
}

/// An answer's schema for Claude, or `None` if it cannot be expressed. Use [`instruct`] then.
pub fn anthropic(schema: &Value) -> Option<Value> {
    adapt::adapt(schema, &subset::ANTHROPIC)
}

/// An answer's schema for Gemini, or `None` if it cannot be expressed. Use [`instruct`] then.
pub fn gemini(schema: &Value) -> Option<Value> {
    adapt::adapt(schema, &subset::GEMINI)
}

/// A tool's parameters for Gemini.
pub fn gemini_parameters(schema: &Value) -> Cow<'_, Value> {
    let schema = parameters(schema);
    gemini(&schema).map_or(schema, Cow::Owned)
}

/// The system text with the schema added, for a provider that cannot enforce it.
pub fn instruct(system: &str, schema: &Value) -> String {
    let gap = if system.is_empty() { "" } else { "\n\n" };
    format!(
        "{system}{gap}Answer with one JSON value, and nothing else, that is valid under this JSON Schema:\n{schema}"
    )
}

/// Adds keywords that are not sent as such to a schema's description.
fn note(schema: &mut serde_json::Map<String, Value>, unsent: serde_json::Map<String, Value>) {
    if unsent.is_empty() {
        return;
    }
    let unsent = Value::Object(unsent);
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(description) => format!("{description}\nAlso: {unsent}"),
        None => format!("Also: {unsent}"),
    };
    schema.insert("description".into(), description.into());
}
