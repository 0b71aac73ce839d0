//! Checks the `$ref`s of an adapted schema, which must lead to its root or to one of its `$defs`.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::subset::Recursion;

struct Reference<'a> {
    target: &'a str,
    /// The reference lies within a property that is not required.
    is_optional: bool,
}

/// The root or a definition, and one that it refers to.
struct Edge<'a> {
    from: &'a str,
    to: &'a str,
}

/// Lists the properties that an object's schema requires.
pub fn required(schema: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let names = schema.get("required").and_then(Value::as_array);
    names.into_iter().flatten().filter_map(Value::as_str)
}

/// Whether every reference has a target, and every cycle is one that the provider takes.
pub fn are_valid(root: &Value, recursion: Recursion) -> bool {
    let mut targets = HashMap::from([("#".to_owned(), root)]);
    for (name, schema) in root["$defs"].as_object().into_iter().flatten() {
        targets.insert(format!("#/$defs/{name}"), schema);
    }

    let mut edges = Vec::new();
    for (from, schema) in &targets {
        let mut references = Vec::new();
        find_references(schema, false, &mut references);
        for reference in references {
            if !targets.contains_key(reference.target) {
                return false;
            }
            if !reference.may_recur(recursion) {
                edges.push(Edge {
                    from,
                    to: reference.target,
                });
            }
        }
    }
    is_acyclic(&edges)
}

impl Reference<'_> {
    /// Whether the provider takes a cycle that passes through this reference.
    fn may_recur(&self, recursion: Recursion) -> bool {
        match recursion {
            Recursion::Allowed => true,
            Recursion::ThroughOptional => self.is_optional,
            Recursion::Refused => false,
        }
    }
}

fn find_references<'a>(schema: &'a Value, is_optional: bool, found: &mut Vec<Reference<'a>>) {
    let Some(keywords) = schema.as_object() else {
        return;
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("$ref", Value::String(target)) => found.push(Reference {
                target,
                is_optional,
            }),
            ("items" | "additionalProperties", inner) => find_references(inner, is_optional, found),
            ("anyOf" | "prefixItems", Value::Array(list)) => {
                for inner in list {
                    find_references(inner, is_optional, found);
                }
            }
            ("properties", Value::Object(properties)) => {
                let required: HashSet<&str> = required(keywords).collect();
                for (name, inner) in properties {
                    let is_optional = is_optional || !required.contains(name.as_str());
                    find_references(inner, is_optional, found);
                }
            }
            _ => {}
        }
    }
}

/// This is Kahn's algorithm: it removes each node that nothing leads to, until only cycles are
/// left. It does not recurse, so a long chain of references cannot overflow the stack.
fn is_acyclic(edges: &[Edge<'_>]) -> bool {
    let mut outgoing: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut incoming_counts: HashMap<&str, usize> = HashMap::new();
    for edge in edges {
        outgoing.entry(edge.from).or_default().push(edge.to);
        *incoming_counts.entry(edge.to).or_default() += 1;
    }

    let mut removable: Vec<&str> = outgoing
        .keys()
        .copied()
        .filter(|node| !incoming_counts.contains_key(node))
        .collect();
    while let Some(from) = removable.pop() {
        for to in outgoing.remove(from).unwrap_or_default() {
            let incoming = incoming_counts.entry(to).or_default();
            *incoming -= 1;
            if *incoming == 0 {
                removable.push(to);
            }
        }
    }
    outgoing.is_empty()
}
