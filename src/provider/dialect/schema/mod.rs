//! Fits a JSON Schema, of an answer or of a tool, to the subset that a provider takes. The schema
//! is in the normal form that [`Schema::value`](crate::schema::Schema::value) has.
//!
//! Answers are validated against the original, so an adapted schema may let through more than the
//! original does. It must never steer the model away from every answer that the original takes. A
//! constraint that cannot be sent is noted in the description, where the model still reads it. A
//! schema that cannot be adapted on those terms is not adapted at all, and the kernel puts it in
//! the system text. A tool's schema has no such place to go, so [`ToolSchema`] always has a form
//! for it.

mod adapt;
mod description;
mod inline;
mod keywords;
mod names;
mod portable;
mod references;
mod rewrite;
mod root;
mod subset;
#[cfg(test)]
mod tests;
mod tool;
#[cfg(test)]
mod tool_tests;
mod types;

use serde_json::Value;

use self::adapt::adapt;
use self::tool::object_schema;
pub use self::tool::{ToolSchema, ToolSchemaRules};
use crate::proto::SchemaSubset;

/// A schema for OpenAI, and the `strict` flag to send beside it.
#[derive(Debug)]
pub struct OpenAiSchema {
    pub schema: Value,
    pub strict: bool,
}

/// Whether the schema is that of an object, as OpenAI's dialects need an answer's to be.
pub fn describes_object(schema: &Value) -> bool {
    match schema.get("type") {
        Some(types) => types == "object",
        None => schema.get("properties").is_some(),
    }
}

/// Adapts an answer's schema for either of OpenAI's dialects, in strict mode where it can. The
/// schema is one that [`describes_object`].
pub fn openai(schema: &Value, subset: SchemaSubset) -> OpenAiSchema {
    let strict_subset = match subset {
        SchemaSubset::Full => &subset::OPENAI,
        _ => &subset::OPENAI_PORTABLE,
    };
    match adapt(schema, strict_subset) {
        Some(strict) if strict["type"] == "object" => OpenAiSchema {
            schema: strict,
            strict: true,
        },
        _ => OpenAiSchema {
            schema: object_schema(schema, subset),
            strict: false,
        },
    }
}

/// Adapts an answer's schema for Claude, if Claude's subset can express it.
pub fn anthropic(schema: &Value) -> Option<Value> {
    adapt(schema, &subset::ANTHROPIC)
}

/// Adapts an answer's schema for Gemini, if Gemini's subset can express it.
pub fn gemini(schema: &Value) -> Option<Value> {
    adapt(schema, &subset::GEMINI)
}
