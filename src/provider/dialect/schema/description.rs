//! Tells the model of the constraints that its provider will not enforce.

use serde_json::{Map, Value};

/// Appends keywords that are not sent as such to a schema's description.
pub fn note_unsent(schema: &mut Map<String, Value>, unsent: Map<String, Value>) {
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
