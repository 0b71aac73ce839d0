//! The `structuredContent` of an MCP result, which can be any JSON value.

use std::collections::HashSet;

use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::digits::{fits_double, numbers};
use crate::limits::{MAX_MCP_MESSAGE_VALUES, has_more_json_values};
use crate::proto::tool_result::Value;
use crate::schema::parse_json;

pub(super) struct StructuredContent {
    /// Compact JSON, whose numbers are as the server wrote them.
    text: String,
    /// It is only for comparing, as it rounds numbers. It is `None` if the JSON is too deep.
    tree: Option<Json>,
}

impl StructuredContent {
    pub fn new(json: &RawValue) -> Self {
        let mut text = String::with_capacity(json.get().len());
        for piece in pieces(json.get()) {
            // A string is written anew, so that no needless escape hides a secret from a search.
            match piece {
                Piece::String(string) => text += &Json::String(string).to_string(),
                Piece::Other(other) => text.extend(other.split_ascii_whitespace()),
            }
        }
        Self {
            tree: parse_json(&text).ok(),
            text,
        }
    }

    /// Whether one of `texts` is a string in it, or is the whole of it as JSON.
    pub fn repeats_any(&self, texts: &HashSet<String>) -> bool {
        if texts.is_empty() {
            return false;
        }
        let is_repeat = |piece| matches!(piece, Piece::String(string) if texts.contains(&string));
        pieces(&self.text).any(is_repeat) || texts.iter().any(|text| self.is_spelled_by(text))
    }

    /// Returns it as text, unless one of `texts` says all that it does.
    pub fn unless_said_by(self, texts: &[String]) -> Option<String> {
        let is_said = |text: &String| self.is_spelled_by(text) || self.only_wraps(text);
        if texts.iter().any(is_said) {
            return None;
        }
        Some(self.text)
    }

    /// Joins it to the result's text, without saying anything twice.
    pub fn merge(self, text: String) -> Value {
        // Servers repeat structured content as text, for older clients.
        if text.is_empty() || self.is_spelled_by(&text) {
            return self.with_digits_of(&text).into_value();
        }

        // Any other text is meant for the model.
        if self.only_wraps(&text) {
            Value::Text(text)
        } else {
            Value::Text(format!("{text}\n{}", self.text))
        }
    }

    fn only_wraps(&self, text: &str) -> bool {
        match &self.tree {
            Some(Json::Object(fields)) => fields.values().all(|field| field == text),
            Some(other) => other == text,
            None => false,
        }
    }

    /// A server in JavaScript that passes on an API's reply has every digit in its text, and has
    /// rounded its structured content.
    fn with_digits_of(self, text: &str) -> Self {
        let has_long_number = |json| numbers(json).any(|number| !fits_double(number));
        if has_long_number(text)
            && !has_long_number(&self.text)
            && let Ok(json) = serde_json::from_str(text)
        {
            return Self::new(json);
        }
        self
    }

    fn into_value(self) -> Value {
        match self.tree {
            Some(_) => Value::ResultJson(self.text),
            None => Value::Text(self.text),
        }
    }

    /// Whether the text is this JSON. Text with more values than any message is not parsed.
    fn is_spelled_by(&self, text: &str) -> bool {
        if has_more_json_values(text.as_bytes(), MAX_MCP_MESSAGE_VALUES) {
            return false;
        }
        match &self.tree {
            Some(tree) => parse_json(text).is_ok_and(|parsed| parsed == *tree),
            None => serde_json::from_str(text).is_ok_and(|json| Self::new(json).text == self.text),
        }
    }
}

/// A string of a JSON text, or what lies between two strings.
enum Piece<'a> {
    String(String),
    Other(&'a str),
}

/// `json` must be valid. A string with half a surrogate pair reads as an empty one.
fn pieces(json: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = json;
    std::iter::from_fn(move || {
        if rest.starts_with('"') {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            let literal = values.next()?.ok()?.get();
            rest = &rest[literal.len()..];
            return Some(Piece::String(
                serde_json::from_str(literal).unwrap_or_default(),
            ));
        }
        if rest.is_empty() {
            return None;
        }
        let (other, after) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        rest = after;
        Some(Piece::Other(other))
    })
}
