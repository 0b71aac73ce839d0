//! A nested YAML value as JSON text, for the fields named `*_json`. Key order and digits stay as written.

use serde_json::value::RawValue;

use super::tree::{Node, Value};

pub(super) fn text(node: &Node) -> String {
    let mut json = String::new();
    write(node, &mut json);
    json
}

fn write(node: &Node, json: &mut String) {
    match &node.value {
        _ if node.is_null() => json.push_str("null"),
        Value::Scalar { text, plain: true } => {
            json.push_str(&literal(text).unwrap_or_else(|| quoted(text)))
        }
        Value::Scalar { text, plain: false } => json.push_str(&quoted(text)),
        Value::List(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                write(item, json);
            }
            json.push(']');
        }
        Value::Map(entries) => {
            json.push('{');
            for (index, entry) in entries.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                json.push_str(&quoted(&entry.key));
                json.push(':');
                write(&entry.node, json);
            }
            json.push('}');
        }
    }
}

/// The JSON for a boolean or a number. As in YAML 1.2, `on` and `no` are text; so is `007`, which is a code.
fn literal(text: &str) -> Option<String> {
    if matches!(text, "true" | "True" | "TRUE" | "false" | "False" | "FALSE") {
        return Some(text.to_lowercase());
    }
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => (
            "",
            text.strip_prefix('+')
                .filter(|rest| rest.contains('.'))
                .unwrap_or(text),
        ),
    };
    let zero = if digits.starts_with('.') { "0" } else { "" };
    let number = format!("{sign}{zero}{digits}");
    let is_number = digits.starts_with(|c: char| c == '.' || c.is_ascii_digit());
    (is_number && serde_json::from_str::<&RawValue>(&number).is_ok()).then_some(number)
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
