//! The config's JSON Schema, for editors. It has only the spellings that the docs use, so that
//! completion offers each key once.

use prost_reflect::{EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value, json};

use super::descriptors::{comment, element_kind, is_well_known, reachable_messages};
use crate::config::yaml::names;

pub fn document(root: &MessageDescriptor) -> Value {
    let mut definitions = Map::new();
    for message in reachable_messages(root) {
        if message != *root {
            definitions.insert(message.name().to_owned(), message_schema(&message));
        }
    }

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
    let object = json!({
        "type": ["object", "null"],
        "properties": properties(message),
        "additionalProperties": false,
    });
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
    let element = element_schema(&element_kind(field));
    let mut schema = if names::holds_json(field) {
        json!({})
    } else if field.is_map() {
        json!({ "type": "object", "additionalProperties": element })
    } else if field.is_list() {
        json!({ "type": "array", "items": element })
    } else {
        element
    };
    schema["description"] = comment(&field.parent_file(), field.path()).into();
    schema
}

fn element_schema(kind: &Kind) -> Value {
    match kind {
        Kind::Message(message) if is_well_known(message) => {
            json!({ "type": "string" })
        }
        Kind::Message(message) => json!({ "$ref": format!("#/$defs/{}", message.name()) }),
        Kind::Enum(enumeration) => json!({ "enum": spellings(enumeration) }),
        // A text field takes any scalar as it is written.
        Kind::String | Kind::Bytes => json!({ "type": ["string", "number", "boolean"] }),
        Kind::Bool => json!({ "type": "boolean" }),
        Kind::Float | Kind::Double => json!({ "type": "number" }),
        _ => json!({ "type": "integer" }),
    }
}

/// Each value of the enum, with hyphens and with underscores.
fn spellings(enumeration: &EnumDescriptor) -> Vec<String> {
    let mut spellings = Vec::new();
    for choice in names::choices(enumeration) {
        spellings.push(choice.short_name.replace('_', "-"));
        spellings.push(choice.short_name);
    }
    spellings.dedup();
    spellings
}
