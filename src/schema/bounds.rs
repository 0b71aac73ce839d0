//! Refuses a schema whose references leave it, loop without reading anything, or expand past the limit.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::limits::{JSON_DEPTH, SCHEMA_NODES};

/// Keywords whose values are data, in which `$ref` is only a word.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];
/// Keywords whose values map names to schemas.
const BY_NAME: [&str; 4] = [
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "properties",
];
/// Keywords whose schemas apply to the same value, not to a part of it.
const IN_PLACE: [&str; 9] = [
    "allOf",
    "anyOf",
    "dependencies",
    "dependentSchemas",
    "else",
    "if",
    "not",
    "oneOf",
    "then",
];

pub struct Shape {
    /// The places at which the schema recurses.
    pub recursions: u64,
    /// The distinct regular expressions that a validator compiles.
    pub patterns: usize,
}

struct Walk<'a> {
    root: &'a Value,
    nodes: usize,
    recursions: u64,
    patterns: BTreeSet<&'a str>,
    has_references: bool,
    /// The targets being expanded, each with how deep in the instance it was entered.
    open: Vec<(&'a Value, usize)>,
}

pub fn check(root: &Value) -> Result<Shape, String> {
    let mut walk = Walk {
        root,
        nodes: 0,
        recursions: 0,
        patterns: BTreeSet::new(),
        has_references: false,
        open: vec![(root, 0)],
    };
    walk.visit(root, 0, 0)?;
    if walk.has_references && has_inner_base(root) {
        return Err(
            "has a `$ref`, and an `$id` below its root that changes what one means; remove the `$id`"
                .to_owned(),
        );
    }
    Ok(Shape {
        recursions: walk.recursions,
        patterns: walk.patterns.len(),
    })
}

/// A validator resolves a `$ref` against the nearest `$id`, and the walk against the root.
fn has_inner_base(root: &Value) -> bool {
    let is_draft_4 = |object: &Map<String, Value>| {
        object
            .get("$schema")
            .and_then(Value::as_str)
            .is_some_and(|draft| draft.contains("draft-04"))
    };
    let keywords: &[&str] = if any_object(root, &is_draft_4) {
        &["$id", "id"]
    } else {
        &["$id"]
    };
    let is_base = |object: &Map<String, Value>| {
        keywords
            .iter()
            .filter_map(|keyword| object.get(*keyword)?.as_str())
            .any(|id| !id.starts_with('#'))
    };
    root.as_object()
        .into_iter()
        .flat_map(Map::values)
        .any(|inner| any_object(inner, &is_base))
}

fn any_object(value: &Value, test: &impl Fn(&Map<String, Value>) -> bool) -> bool {
    match value {
        Value::Object(object) => {
            test(object) || object.values().any(|member| any_object(member, test))
        }
        Value::Array(items) => items.iter().any(|item| any_object(item, test)),
        _ => false,
    }
}

impl<'a> Walk<'a> {
    fn visit(&mut self, schema: &'a Value, level: usize, nesting: usize) -> Result<(), String> {
        self.nodes += 1;
        if self.nodes > SCHEMA_NODES || nesting > 4 * JSON_DEPTH {
            return Err(format!(
                "is too deep, or has over {SCHEMA_NODES} nodes, once each `$ref` is expanded"
            ));
        }
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Array(schemas) => {
                return schemas
                    .iter()
                    .try_for_each(|schema| self.visit(schema, level, nesting + 1));
            }
            _ => return Ok(()),
        };
        for (keyword, value) in keywords {
            let level_below = level + usize::from(!IN_PLACE.contains(&keyword.as_str()));
            match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => self.follow(reference, level, nesting)?,
                ("$dynamicRef" | "$recursiveRef", _) => {
                    return Err(format!("uses `{keyword}`; use `$ref`"));
                }
                ("pattern", Value::String(pattern)) => _ = self.patterns.insert(pattern),
                ("$defs" | "definitions", _) => {}
                (keyword, Value::Object(schemas)) if BY_NAME.contains(&keyword) => {
                    if keyword == "patternProperties" {
                        self.patterns.extend(schemas.keys().map(String::as_str));
                    }
                    schemas
                        .values()
                        .try_for_each(|schema| self.visit(schema, level_below, nesting + 1))?;
                }
                (keyword, Value::Object(_) | Value::Array(_)) if !DATA.contains(&keyword) => {
                    self.visit(value, level_below, nesting + 1)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn follow(&mut self, reference: &str, level: usize, nesting: usize) -> Result<(), String> {
        self.has_references = true;
        let pointer = reference
            .strip_prefix('#')
            .map(|pointer| percent_decode_str(pointer).decode_utf8_lossy());
        let target = pointer.and_then(|pointer| self.root.pointer(&pointer));
        let shown: String = reference.chars().take(80).collect();
        let target = target.ok_or_else(|| {
            format!("has a `$ref` to {shown:?}, which is not a JSON pointer within it")
        })?;
        match self
            .open
            .iter()
            .find(|(open, _)| std::ptr::eq(*open, target))
        {
            Some((_, entered)) if *entered == level => Err(format!(
                "has a `$ref` to {shown:?} that leads back to itself"
            )),
            Some(_) => {
                self.recursions += 1;
                Ok(())
            }
            None => {
                self.open.push((target, level));
                self.visit(target, level, nesting + 1)?;
                self.open.pop();
                Ok(())
            }
        }
    }
}
