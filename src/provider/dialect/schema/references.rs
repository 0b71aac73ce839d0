//! The `$ref`s of an adapted schema, which lead to its root or to one of its `$defs`.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::subset::Recursion;

/// The reference as it reads once `definitions` has become `$defs`.
pub fn rename(reference: &str) -> String {
    reference
        .strip_prefix("#/definitions/")
        .map_or_else(|| reference.into(), |name| format!("#/$defs/{name}"))
}

/// The names that an object's schema requires.
pub fn required(schema: &Map<String, Value>) -> impl Iterator<Item = &str> {
    schema
        .get("required")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

/// Whether every reference has a target, and any cycle is one that the provider takes.
pub fn are_sound(root: &Value, recursion: Recursion) -> bool {
    let definitions = root["$defs"].as_object().into_iter().flatten();
    let targets: HashMap<String, &Value> = definitions
        .map(|(name, schema)| (format!("#/$defs/{name}"), schema))
        .chain([("#".into(), root)])
        .collect();
    let mut edges = Vec::new();
    for (from, schema) in &targets {
        let mut found = Vec::new();
        collect(schema, false, &mut found);
        for (to, is_optional) in found {
            if !targets.contains_key(to) {
                return false;
            }
            if recursion == Recursion::Refused
                || (recursion == Recursion::ThroughOptional && !is_optional)
            {
                edges.push((from.as_str(), to));
            }
        }
    }
    is_acyclic(&edges)
}

/// Finds each reference, and whether it lies within an optional property.
fn collect<'a>(schema: &'a Value, is_optional: bool, found: &mut Vec<(&'a str, bool)>) {
    let Some(keywords) = schema.as_object() else {
        return;
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("$ref", Value::String(reference)) => found.push((reference, is_optional)),
            ("items" | "additionalProperties", inner) => collect(inner, is_optional, found),
            ("anyOf" | "prefixItems", Value::Array(list)) => {
                list.iter()
                    .for_each(|inner| collect(inner, is_optional, found));
            }
            ("properties", Value::Object(properties)) => {
                let required: HashSet<&str> = required(keywords).collect();
                for (name, inner) in properties {
                    collect(
                        inner,
                        is_optional || !required.contains(name.as_str()),
                        found,
                    );
                }
            }
            _ => {}
        }
    }
}

/// Takes away what nothing leads to, until only cycles are left.
fn is_acyclic(edges: &[(&str, &str)]) -> bool {
    let mut outgoing: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut incoming: HashMap<&str, usize> = HashMap::new();
    for (from, to) in edges {
        outgoing.entry(from).or_default().push(to);
        *incoming.entry(to).or_default() += 1;
    }
    let mut free: Vec<&str> = outgoing
        .keys()
        .copied()
        .filter(|from| !incoming.contains_key(from))
        .collect();
    while let Some(from) = free.pop() {
        for to in outgoing.remove(from).unwrap_or_default() {
            let left = incoming.entry(to).or_default();
            *left -= 1;
            if *left == 0 {
                free.push(to);
            }
        }
    }
    outgoing.is_empty()
}
