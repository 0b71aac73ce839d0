//! Reads JSON as models write it: perhaps too deep, or with a key given twice.

use serde_json::Value;

use crate::compute::spend;
use crate::digits::parse_rounded;
use crate::limits::MAX_JSON_DEPTH;

/// What a parsed value takes apart from its text, with the room that its container has to spare.
pub(super) const VALUE_BYTES: usize = 128;

/// Parses JSON that is nested no deeper than [`MAX_JSON_DEPTH`]. It spends a step for each byte.
/// Its numbers are rounded, so the tree is for checking the JSON and not for passing it on.
pub fn parse_json(json: &str) -> Result<Value, String> {
    spend(json.len());
    let value = parse_rounded(json.as_bytes()).map_err(|error| error.to_string())?;
    if json_depth(&value) > MAX_JSON_DEPTH {
        return Err(format!(
            "it is nested deeper than the limit of {MAX_JSON_DEPTH}"
        ));
    }
    Ok(value)
}

/// Whether an object in `json`, which was parsed as `parsed`, has a key twice. Parsers differ on
/// which of two equal keys wins, so a reader could act on a value that was never checked.
pub fn repeats_a_key(json: &str, parsed: &Value) -> bool {
    count_written_members(json) != count_members(parsed)
}

/// About how many bytes a copy of `value` takes.
pub fn size_in_memory(value: &Value) -> usize {
    let mut bytes = VALUE_BYTES;
    match value {
        Value::String(text) => bytes += text.len(),
        Value::Array(items) => bytes += items.iter().map(size_in_memory).sum::<usize>(),
        Value::Object(members) => {
            for (name, member) in members {
                bytes += VALUE_BYTES + name.len() + size_in_memory(member);
            }
        }
        _ => {}
    }
    bytes
}

/// The levels of arrays and objects in `value`.
pub fn json_depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(json_depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(json_depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// In valid JSON, each colon outside a string is one member of an object.
fn count_written_members(json: &str) -> usize {
    let mut colons = 0;
    let mut in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            // The character after a backslash does not close the string.
            b'\\' => {
                bytes.next();
            }
            b'"' => in_string = !in_string,
            b':' if !in_string => colons += 1,
            _ => {}
        }
    }
    colons
}

fn count_members(value: &Value) -> usize {
    match value {
        Value::Object(object) => object.len() + object.values().map(count_members).sum::<usize>(),
        Value::Array(items) => items.iter().map(count_members).sum(),
        _ => 0,
    }
}
