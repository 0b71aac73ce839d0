//! Valid JSON for an answer that is still growing.

use jiter::{JsonValue, PartialMode};
use serde_json::Value;

use super::unfence;

/// Parses again only when the text has grown by a tenth, so all the parsing together is linear.
#[derive(Debug, Default)]
pub struct Partials {
    parsed_bytes: usize,
    last: String,
}

impl Partials {
    /// `text` is the whole answer so far. `None` when there is nothing new to show.
    pub fn next(&mut self, text: &str) -> Option<String> {
        if text.len() <= self.parsed_bytes + self.parsed_bytes / 10 {
            return None;
        }
        self.parsed_bytes = text.len();
        let value = JsonValue::parse_with_config(
            unfence(text).as_bytes(),
            false,
            PartialMode::TrailingStrings,
        )
        .ok()?;
        let json = convert(&value).to_string();
        (json != self.last).then(|| {
            self.last.clone_from(&json);
            json
        })
    }
}

fn convert(value: &JsonValue<'_>) -> Value {
    match value {
        JsonValue::Null => Value::Null,
        JsonValue::Bool(value) => (*value).into(),
        JsonValue::Int(value) => (*value).into(),
        JsonValue::Float(value) => (*value).into(),
        JsonValue::Str(text) => text.as_ref().into(),
        JsonValue::Array(items) => items.iter().map(convert).collect(),
        JsonValue::Object(members) => members
            .iter()
            .map(|(key, member)| (key.as_ref(), convert(member)))
            .collect(),
    }
}
