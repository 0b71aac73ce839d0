//! Writes a nested YAML value as JSON text, for the fields named `*_json`.
//!
//! It writes the text itself, and builds no `serde_json::Value`, so that digits stay as they were
//! written. So does the order of keys.

use serde_json::value::RawValue;

use super::tree::{Node, Value};

pub(super) fn to_text(node: &Node) -> String {
    let mut json = String::new();
    write(node, &mut json);
    json
}

fn write(node: &Node, json: &mut String) {
    match &node.value {
        _ if node.is_null() => json.push_str("null"),
        Value::Scalar { text, plain: true } => json.push_str(&plain_scalar(text)),
        Value::Scalar { text, plain: false } => json.push_str(&quote(text)),
        Value::List(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    json.push(',');
                }
                write(item, json);
            }
            json.push(']');
        }
        Value::Map(entries) => {
            json.push('{');
            for (index, entry) in entries.iter().enumerate() {
                if index > 0 {
                    json.push(',');
                }
                json.push_str(&quote(&entry.key));
                json.push(':');
                write(&entry.node, json);
            }
            json.push('}');
        }
    }
}

/// The JSON for a scalar that has no quotes. As in YAML 1.2, `on` and `no` are text.
fn plain_scalar(text: &str) -> String {
    if matches!(text, "true" | "True" | "TRUE" | "false" | "False" | "FALSE") {
        return text.to_lowercase();
    }
    number(text).unwrap_or_else(|| quote(text))
}

/// The JSON for a number. `007` and `+4412` are none, since they are likely codes.
fn number(text: &str) -> Option<String> {
    let sign = if text.starts_with('-') { "-" } else { "" };
    let is_signed_fraction = text.starts_with('+') && text.contains('.');
    let digits = if !sign.is_empty() || is_signed_fraction {
        &text[1..]
    } else {
        text
    };

    let json = match digits.chars().next()? {
        '.' => format!("{sign}0{digits}"),
        '0'..='9' => format!("{sign}{digits}"),
        _ => return None,
    };
    let is_valid = serde_json::from_str::<&RawValue>(&json).is_ok();
    is_valid.then_some(json)
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
