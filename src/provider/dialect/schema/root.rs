//! The root of a schema that the provider shows to the model and does not enforce.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::note;

type Object = Map<String, Value>;

/// OpenAI and Anthropic refuse these at the root.
const REFUSED: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"];

/// A tool's parameters as every provider takes them when they are not strict: a plain object at the root, with
/// `properties` and without `$schema`.
pub fn parameters(schema: &Value) -> Cow<'_, Value> {
    let has = |keyword: &str| schema.get(keyword).is_some();
    if schema["type"] == "object"
        && has("properties")
        && !has("$schema")
        && !REFUSED.into_iter().any(has)
    {
        return Cow::Borrowed(schema);
    }
    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.shift_remove("$schema");
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), Value::Object(all_properties(schema)));
    let unsent = REFUSED
        .into_iter()
        .filter_map(|keyword| root.shift_remove_entry(keyword))
        .collect();
    note(&mut root, unsent);
    Cow::Owned(Value::Object(root))
}

/// The root's own properties, then those of its branches. One that branches disagree on may be any of theirs.
fn all_properties(root: &Value) -> Object {
    let branches = ["allOf", "anyOf", "oneOf"]
        .into_iter()
        .filter_map(|keyword| root[keyword].as_array())
        .flatten();
    let mut followed = HashSet::new();
    let mut choices = Object::new();
    for branch in [root].into_iter().chain(branches) {
        let pointer = branch["$ref"]
            .as_str()
            .and_then(|reference| reference.strip_prefix('#'));
        let target = pointer
            .filter(|pointer| followed.insert(*pointer))
            .and_then(|pointer| root.pointer(pointer));
        for (name, schema) in [branch]
            .into_iter()
            .chain(target)
            .filter_map(|it| it["properties"].as_object())
            .flatten()
        {
            if let Value::Array(list) = choices.entry(name).or_insert_with(|| json!([]))
                && list.last() != Some(schema)
            {
                list.push(schema.clone());
            }
        }
    }
    for choice in choices.values_mut() {
        *choice = if choice.get(1).is_none() {
            choice[0].take()
        } else {
            json!({ "anyOf": choice.take() })
        };
    }
    choices
}
