//! JSON as models write it.

use serde_json::Value;

use crate::limits::JSON_DEPTH;

pub fn parse_json(json: &str) -> Result<Value, String> {
    let value = serde_json::from_str(json).map_err(|error| error.to_string())?;
    if depth(&value) > JSON_DEPTH {
        return Err(format!(
            "it is nested deeper than the limit of {JSON_DEPTH}"
        ));
    }
    Ok(value)
}

/// The text without the code fence that models like to put around JSON. The fence need not be closed yet.
pub fn unfence(text: &str) -> &str {
    let text = text.trim();
    match text.strip_prefix("```") {
        Some(fenced) => fenced
            .trim_start_matches(char::is_alphabetic)
            .trim_end_matches('`')
            .trim(),
        None => text,
    }
}

/// The values at a dotted path, in which `*` stands for every element, each with its own path.
pub fn select<'a>(root: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    path.split('.')
        .fold(vec![(String::new(), root)], |found, segment| {
            let below = |(path, value): (String, &'a Value)| {
                let children: Vec<(String, &Value)> = match (segment, value) {
                    ("*", Value::Array(items)) => items
                        .iter()
                        .enumerate()
                        .map(|(index, item)| (index.to_string(), item))
                        .collect(),
                    ("*", Value::Object(members)) => members
                        .iter()
                        .map(|(key, member)| (key.clone(), member))
                        .collect(),
                    (_, Value::Array(items)) => segment
                        .parse()
                        .ok()
                        .and_then(|index: usize| items.get(index))
                        .map(|item| (segment.to_owned(), item))
                        .into_iter()
                        .collect(),
                    _ => value
                        .get(segment)
                        .map(|member| (segment.to_owned(), member))
                        .into_iter()
                        .collect(),
                };
                children.into_iter().map(move |(name, child)| {
                    (
                        if path.is_empty() {
                            name
                        } else {
                            format!("{path}.{name}")
                        },
                        child,
                    )
                })
            };
            found.into_iter().flat_map(below).collect()
        })
}

pub(super) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Parsers differ on which of two equal keys wins, so a reader could act on a value that was never checked.
pub fn repeats_a_key(json: &str, parsed: &Value) -> bool {
    members_written(json) != members(parsed)
}

/// In valid JSON, each colon outside a string is one member of an object.
fn members_written(json: &str) -> usize {
    let (mut colons, mut in_string) = (0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b':' if !in_string => colons += 1,
            _ => {}
        }
    }
    colons
}

fn members(value: &Value) -> usize {
    match value {
        Value::Object(object) => object.len() + object.values().map(members).sum::<usize>(),
        Value::Array(items) => items.iter().map(members).sum(),
        _ => 0,
    }
}
