//! Builds a call's arguments from the values that Vertex streams, each of which has a JSON path
//! such as `$.stops[0].city`.

use serde_json::{Value, json};

use super::wire::PartialArgument;
use crate::digits::NumberTable;
use crate::failure::Failure;
use crate::limits::MAX_JSON_DEPTH;
use crate::provider::dialect::common::kept::KeptValues;
use crate::provider::dialect::common::reply::{append_to_value, malformed};

/// The arguments of one call, so far.
pub struct Arguments {
    tree: Value,
    numbers: NumberTable,
}

impl Arguments {
    /// Begins with the JSON that came whole, if any did.
    pub fn new(whole: Option<&str>) -> Self {
        let mut numbers = NumberTable::default();
        let tree = numbers.parse(whole.unwrap_or("{}")).unwrap_or_default();
        Self { tree, numbers }
    }

    /// Puts a value in its place. A string is appended to what is there, as it can come in
    /// fragments. `number` is the text of the value's `numberValue`.
    pub fn add(
        &mut self,
        partial: &PartialArgument<'_>,
        number: Option<&str>,
        kept: &mut KeptValues,
    ) -> Result<(), Failure> {
        let slot = follow_path(&mut self.tree, partial.json_path, kept)?;

        if let Some(text) = partial.string_value {
            return append_to_value(slot, text);
        }
        let Some(number) = number else {
            *slot = partial.bool_value.into();
            return Ok(());
        };

        // The table keeps a number even if it is replaced later, so each one counts.
        *slot = self.numbers.parse(number).unwrap_or_default();
        kept.add(slot)
    }

    pub fn to_json(&self) -> String {
        self.numbers.write(&self.tree)
    }
}

/// Finds the value at a path, and creates whatever is missing on the way.
fn follow_path<'a>(
    arguments: &'a mut Value,
    path: &str,
    kept: &mut KeptValues,
) -> Result<&'a mut Value, Failure> {
    let bad_path = || malformed("a streamed argument has a path that cannot be followed");
    let segments = path
        .strip_prefix('$')
        .ok_or_else(bad_path)?
        .split(['.', '['])
        .filter(|segment| !segment.is_empty());

    let mut slot = arguments;
    for (depth, segment) in segments.enumerate() {
        if depth > MAX_JSON_DEPTH {
            return Err(bad_path());
        }
        let child = match list_index(segment) {
            Some(index) => item(slot, index),
            None => member(slot, segment.trim_matches([']', '\'', '"'])),
        };
        slot = child.ok_or_else(bad_path)?;

        // A value that has just been created is null.
        if slot.is_null() {
            kept.add(slot)?;
        }
    }
    Ok(slot)
}

fn list_index(segment: &str) -> Option<usize> {
    segment.strip_suffix(']')?.parse().ok()
}

/// A list grows by one item at a time, so that a large index cannot take up memory.
fn item(list: &mut Value, index: usize) -> Option<&mut Value> {
    if list.is_null() {
        *list = json!([]);
    }
    let items = list.as_array_mut()?;
    if index == items.len() {
        items.push(Value::Null);
    }
    items.get_mut(index)
}

fn member<'a>(object: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    if object.is_null() {
        *object = json!({});
    }
    let members = object.as_object_mut()?;
    Some(members.entry(name).or_insert(Value::Null))
}
