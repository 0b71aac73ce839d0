//! Builds JSON trees without copying what goes into them. Members keep the order of their writing.

use serde_json::{Map, Value};

/// Builds an object from values that are moved in, where `json!` would copy them. A member that is
/// null or `None` is left out.
macro_rules! object {
    ($($name:literal: $value:expr),* $(,)?) => {
        $crate::provider::dialect::common::json::object_of([
            $(($name, serde_json::Value::from($value))),*
        ])
    };
}
pub(crate) use object;

/// Does the work of [`object!`], and serves where a member's name is not a literal.
pub fn object_of<const N: usize>(members: [(&str, Value); N]) -> Value {
    members
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .collect()
}

/// Turns an empty string, list or object into null, so that [`object!`] leaves it out.
pub fn unless_empty(value: impl Into<Value>) -> Value {
    match value.into() {
        Value::String(text) if text.is_empty() => Value::Null,
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Object(members) if members.is_empty() => Value::Null,
        value => value,
    }
}

/// Adds members to an object. One whose name is there already replaces the value in its place.
pub fn with_members(mut object: Value, more: Map<String, Value>) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.extend(more);
    }
    object
}
