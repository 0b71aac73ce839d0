//! Helpers that build and read JSON values.

use serde_json::Value;

/// Converts a protobuf message to ProtoJSON.
pub fn to_json<M: prost::Message + prost::Name>(message: &M) -> Value {
    let text = turnpike::json::to_string(message).unwrap();
    serde_json::from_str(&text).unwrap()
}

/// Converts ProtoJSON to a protobuf message.
pub fn from_json<M: prost::Message + prost::Name + Default>(json: &Value) -> M {
    turnpike::json::from_str(&json.to_string()).unwrap()
}

/// Returns an array's items. Any other value has none, since ProtoJSON omits an empty list.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns what each item has at the JSON pointer `pointer`, or null where it has nothing.
pub fn field_of_each(items: &[Value], pointer: &str) -> Vec<Value> {
    items
        .iter()
        .map(|item| item.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

/// Merges objects member by member, at any depth. Any other value in `overrides` replaces the one
/// in `base`.
pub fn merged(mut base: Value, overrides: Value) -> Value {
    let Value::Object(members) = &mut base else {
        return overrides;
    };
    let Value::Object(new_members) = &overrides else {
        return overrides;
    };
    for (name, new_member) in new_members {
        let member = members.entry(name).or_insert(Value::Null);
        *member = merged(member.take(), new_member.clone());
    }
    base
}

/// Returns the messages, items or steps of a request to a provider, in any dialect.
pub fn conversation(body: &Value) -> &[Value] {
    ["messages", "contents", "input"]
        .iter()
        .find_map(|name| body.get(name))
        .map_or(&[], list)
}

/// Returns the first pseudonym in a request or a message.
pub fn first_pseudonym(json: &Value) -> String {
    let text = json.to_string();
    let start = text.find("tpk_").unwrap();
    text[start..]
        .chars()
        .take_while(|character| character.is_ascii_alphanumeric() || *character == '_')
        .collect()
}
