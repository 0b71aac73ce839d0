//! Fits the root of a schema that the provider shows to the model and does not enforce.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::description::note_unsent;

type Object = Map<String, Value>;

/// OpenAI and Anthropic refuse these keywords at the root.
const REFUSED_AT_ROOT: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"];

/// Returns a tool's parameters as every provider takes them when they are not strict: a plain
/// object at the root, with `properties` and without `$schema`. Most schemas are that already, and
/// are not copied.
pub fn parameters(schema: &Value) -> Cow<'_, Value> {
    if has_plain_root(schema) {
        return Cow::Borrowed(schema);
    }

    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.shift_remove("$schema");
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), all_properties(schema).into());

    let mut unsent = Object::new();
    for keyword in REFUSED_AT_ROOT {
        if let Some((keyword, value)) = root.shift_remove_entry(keyword) {
            unsent.insert(keyword, value);
        }
    }
    note_unsent(&mut root, unsent);
    Cow::Owned(root.into())
}

fn has_plain_root(schema: &Value) -> bool {
    let has = |keyword: &str| schema.get(keyword).is_some();
    schema["type"] == "object"
        && has("properties")
        && !has("$schema")
        && !REFUSED_AT_ROOT.into_iter().any(has)
}

/// Gathers the root's own properties, then those of its branches. A property on which they disagree
/// becomes a union of what they say.
fn all_properties(root: &Value) -> Object {
    // Each member is first a list of the property's schemas.
    let mut properties = Object::new();
    for source in property_sources(root) {
        for (name, schema) in source["properties"].as_object().into_iter().flatten() {
            if let Value::Array(choices) = properties.entry(name).or_insert_with(|| json!([]))
                && choices.last() != Some(schema)
            {
                choices.push(schema.clone());
            }
        }
    }

    for choices in properties.values_mut() {
        let has_several = choices.get(1).is_some();
        *choices = if has_several {
            json!({ "anyOf": choices.take() })
        } else {
            choices[0].take()
        };
    }
    properties
}

/// Lists the root and its branches, each followed by the schema that it refers to. A reference is
/// followed only once.
fn property_sources(root: &Value) -> Vec<&Value> {
    let mut branches = vec![root];
    for keyword in ["allOf", "anyOf", "oneOf"] {
        if let Value::Array(listed) = &root[keyword] {
            branches.extend(listed);
        }
    }

    let mut sources = Vec::new();
    let mut followed = HashSet::new();
    for branch in branches {
        sources.push(branch);

        let Some(pointer) = local_pointer(branch) else {
            continue;
        };
        let is_new = followed.insert(pointer);
        if is_new && let Some(target) = root.pointer(pointer) {
            sources.push(target);
        }
    }
    sources
}

/// Returns the JSON pointer of a schema's `$ref`, if that leads within the same document.
fn local_pointer(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix('#')
}
