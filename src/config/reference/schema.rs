//! The JSON Schema for editors. It has the spellings that the docs use, so that completion offers each key once.

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value, json};

use super::{comment, element, messages};
use crate::config::yaml::names;

pub fn document(root: &MessageDescriptor) -> Value {
    let define = |message: &MessageDescriptor| (message.name().to_owned(), message_schema(message));
    let definitions: Map<_, _> = messages(root).iter().skip(1).map(define).collect();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Turnpike config",
        "type": "object",
        "properties": properties(root),
        "patternProperties": { "^x-": { "description": "A place to define anchors." } },
        "additionalProperties": false,
        "$defs": definitions,
    })
}

fn message_schema(message: &MessageDescriptor) -> Value {
    let object = json!({ "type": ["object", "null"], "properties": properties(message), "additionalProperties": false });
    match names::wrapped_list(message) {
        Some(list) => json!({ "anyOf": [object, field_schema(&list)] }),
        None => object,
    }
}

fn properties(message: &MessageDescriptor) -> Map<String, Value> {
    message
        .fields()
        .map(|field| (names::key(&field).to_owned(), field_schema(&field)))
        .collect()
}

fn field_schema(field: &FieldDescriptor) -> Value {
    let element = element_schema(&element(field));
    let mut schema = match (field.is_map(), field.is_list()) {
        _ if names::holds_json(field) => json!({}),
        (true, _) => json!({ "type": "object", "additionalProperties": element }),
        (_, true) => json!({ "type": "array", "items": element }),
        _ => element,
    };
    schema["description"] = comment(&field.parent_file(), field.path()).into();
    schema
}

fn element_schema(kind: &Kind) -> Value {
    match kind {
        Kind::Message(message) if message.package_name() == "google.protobuf" => {
            json!({ "type": "string" })
        }
        Kind::Message(message) => json!({ "$ref": format!("#/$defs/{}", message.name()) }),
        Kind::Enum(choice) => {
            let mut spellings: Vec<_> = names::choices(choice)
                .into_iter()
                .flat_map(|(name, _)| [name.replace('_', "-"), name])
                .collect();
            spellings.dedup();
            json!({ "enum": spellings })
        }
        // A text field takes any scalar as it is written.
        Kind::String | Kind::Bytes => json!({ "type": ["string", "number", "boolean"] }),
        Kind::Bool => json!({ "type": "boolean" }),
        Kind::Float | Kind::Double => json!({ "type": "number" }),
        _ => json!({ "type": "integer" }),
    }
}
