//! Builds a call's arguments from the values that Vertex streams, each with a JSON path such as `$.stops[0].city`.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::limits::JSON_DEPTH;
use crate::provider::dialect::common::{Lenient, append_to, malformed};

pub fn add_partial(arguments: &mut Value, partial: &Value) -> Result<(), Failure> {
    let bad_path = || malformed("a streamed argument has a path that cannot be followed");
    let path = partial["jsonPath"]
        .text()
        .strip_prefix('$')
        .ok_or_else(bad_path)?;
    let mut slot = arguments;
    for (depth, segment) in path
        .split(['.', '['])
        .filter(|segment| !segment.is_empty())
        .enumerate()
    {
        let index = segment
            .strip_suffix(']')
            .and_then(|index| index.parse::<usize>().ok());
        if slot.is_null() {
            *slot = if index.is_some() {
                json!([])
            } else {
                json!({})
            };
        }
        slot = match (slot, index) {
            _ if depth > JSON_DEPTH => return Err(bad_path()),
            (Value::Array(items), Some(index)) if index <= items.len() => {
                items.resize(items.len().max(index + 1), Value::Null);
                &mut items[index]
            }
            (Value::Object(members), None) => members
                .entry(segment.trim_matches([']', '\'', '"']))
                .or_insert(Value::Null),
            _ => return Err(bad_path()),
        };
    }
    match partial["stringValue"].as_str() {
        Some(text) => append_to(slot, text)?,
        None => {
            *slot = partial
                .get("numberValue")
                .or(partial.get("boolValue"))
                .cloned()
                .unwrap_or_default()
        }
    }
    Ok(())
}
