//! Refuses a normalized schema whose references loop without reading anything, or expand past the
//! limit.

use std::collections::BTreeSet;
use std::{mem, ptr};

use serde_json::Value;

use super::subschemas::{Holds, holds};
use crate::limits::{MAX_JSON_DEPTH, MAX_SCHEMA_NODES};

/// How deep a schema may be once each `$ref` is expanded.
const MAX_EXPANDED_DEPTH: usize = 4 * MAX_JSON_DEPTH;
const MAX_QUOTED_CHARS: usize = 80;

/// Keywords whose schemas apply to the same value, and not to a part of it.
const IN_PLACE_KEYWORDS: [&str; 9] = [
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
/// Keywords for which a validator reads the value, or asks which value it is.
const READING_KEYWORDS: [&str; 6] = ["$ref", "const", "enum", "properties", "required", "type"];

/// What makes a schema costly to compile or to validate with.
#[derive(Default)]
pub struct Complexity<'a> {
    /// The values of `pattern`.
    pub patterns: BTreeSet<&'a str>,
    /// The keys of `patternProperties`.
    pub name_patterns: BTreeSet<&'a str>,
    /// The most subschemas that apply to one value and may never read it.
    pub idle_subschemas: usize,
    /// The longest way to a subschema, through any references.
    pub longest_path_bytes: usize,
    /// Whether it has a `multipleOf`.
    pub divides: bool,
}

/// Checks a schema against the bounds, and measures it.
pub fn check(root: &Value) -> Result<Complexity<'_>, String> {
    let mut walk = Walk::new(root);
    walk.visit(root, Depth::default())?;
    Ok(walk.complexity)
}

/// A walk through a schema that expands each `$ref`.
struct Walk<'a> {
    root: &'a Value,
    nodes: usize,
    complexity: Complexity<'a>,
    /// The idle subschemas that were found so far for the part of the value that the walk is at.
    idle_subschemas: usize,
    /// The targets that the walk is inside of, outermost first.
    expanding: Vec<Expansion<'a>>,
}

/// The target of a `$ref`, and how deep in the validated value the walk entered it.
struct Expansion<'a> {
    target: &'a Value,
    instance_depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Depth {
    /// The levels of the expanded schema above this place.
    schema: usize,
    /// The levels of the validated value above the part that this place applies to.
    instance: usize,
    /// The length of the way to this place.
    path_bytes: usize,
}

impl Depth {
    /// The depth of a subschema that applies to the same value.
    fn in_place(self) -> Self {
        Self {
            schema: self.schema + 1,
            ..self
        }
    }

    /// The same depth, with `name` added to its path.
    fn named(self, name: &str) -> Self {
        Self {
            path_bytes: self.path_bytes + 1 + name.len(),
            ..self
        }
    }

    /// The depth of the subschemas of `keyword`.
    fn below(self, keyword: &str) -> Self {
        let mut below = self.in_place().named(keyword);
        if !IN_PLACE_KEYWORDS.contains(&keyword) {
            below.instance += 1;
        }
        below
    }
}

impl<'a> Walk<'a> {
    fn new(root: &'a Value) -> Self {
        Self {
            root,
            nodes: 0,
            complexity: Complexity::default(),
            idle_subschemas: 0,
            expanding: vec![Expansion {
                target: root,
                instance_depth: 0,
            }],
        }
    }

    fn visit(&mut self, schema: &'a Value, depth: Depth) -> Result<(), String> {
        self.nodes += 1;
        if self.nodes > MAX_SCHEMA_NODES || depth.schema > MAX_EXPANDED_DEPTH {
            return Err(format!(
                "is too deep, or has over {MAX_SCHEMA_NODES} nodes, once each `$ref` is expanded"
            ));
        }

        self.measure(schema, depth);

        match schema {
            Value::Object(keywords) => {
                for (keyword, value) in keywords {
                    self.visit_keyword(keyword, value, depth)?;
                }
            }
            Value::Array(schemas) => {
                for schema in schemas {
                    self.visit(schema, depth.in_place())?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn measure(&mut self, schema: &Value, depth: Depth) {
        let has = |keyword: &str| schema.get(keyword).is_some();
        if !READING_KEYWORDS.into_iter().any(has) {
            self.idle_subschemas += 1;
        }

        let complexity = &mut self.complexity;
        complexity.idle_subschemas = complexity.idle_subschemas.max(self.idle_subschemas);
        complexity.longest_path_bytes = complexity.longest_path_bytes.max(depth.path_bytes);
    }

    /// Visits a subschema of `keyword`, which lies at `depth`.
    fn visit_below(
        &mut self,
        keyword: &str,
        schema: &'a Value,
        depth: Depth,
    ) -> Result<(), String> {
        if IN_PLACE_KEYWORDS.contains(&keyword) {
            return self.visit(schema, depth.below(keyword));
        }

        let outer_idle_subschemas = mem::take(&mut self.idle_subschemas);
        self.visit(schema, depth.below(keyword))?;
        self.idle_subschemas = outer_idle_subschemas;
        Ok(())
    }

    fn visit_keyword(
        &mut self,
        keyword: &str,
        value: &'a Value,
        depth: Depth,
    ) -> Result<(), String> {
        match (keyword, value) {
            ("$ref", Value::String(reference)) => self.follow(reference, depth)?,
            ("$dynamicRef" | "$recursiveRef", _) => {
                return Err(format!("uses `{keyword}`; use `$ref`"));
            }
            ("pattern", Value::String(pattern)) => {
                self.complexity.patterns.insert(pattern);
            }
            ("multipleOf", Value::Number(_)) => self.complexity.divides = true,
            // A definition counts only where a `$ref` leads to it.
            ("$defs", _) => {}
            (_, Value::Object(schemas)) if holds(keyword) == Holds::Map => {
                if keyword == "patternProperties" {
                    let patterns = schemas.keys().map(String::as_str);
                    self.complexity.name_patterns.extend(patterns);
                }
                for (name, schema) in schemas {
                    self.visit_below(keyword, schema, depth.named(name))?;
                }
            }
            (_, Value::Object(_) | Value::Array(_)) if holds(keyword) != Holds::Data => {
                self.visit_below(keyword, value, depth)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn follow(&mut self, reference: &'a str, depth: Depth) -> Result<(), String> {
        let Some(target) = resolve(self.root, reference) else {
            return Err(missing_target(reference));
        };

        let is_target = |expansion: &&Expansion<'_>| ptr::eq(expansion.target, target);
        if let Some(outer) = self.expanding.iter().find(is_target) {
            // A recursion ends only if each round goes deeper into the validated value.
            if outer.instance_depth == depth.instance {
                return Err(format!(
                    "has a `$ref` to {:?} that leads back to itself",
                    shortened(reference)
                ));
            }
            return Ok(());
        }

        self.expanding.push(Expansion {
            target,
            instance_depth: depth.instance,
        });
        self.visit(target, depth.in_place())?;
        self.expanding.pop();
        Ok(())
    }
}

/// The target of a reference in the normalized schema `root`.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(reference.strip_prefix('#')?)
}

/// The fault of a reference that leads nowhere.
pub fn missing_target(reference: &str) -> String {
    format!(
        "has a `$ref` to {:?}, which is no schema within it",
        shortened(reference)
    )
}

/// The start of a schema's text, to quote in a message.
pub fn shortened(text: &str) -> String {
    text.chars().take(MAX_QUOTED_CHARS).collect()
}
