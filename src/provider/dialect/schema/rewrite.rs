//! Rewrites a schema, and each schema within it, into a form that providers read.
//!
//! Unlike [`adapt`](super::adapt), this never fails. The result is only a guide for the model, so
//! it may let through more than the original does.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::description::note_unsent;
use super::inline::{Expansion, Inliner};
use super::portable::{self, Treatment};
use super::types::includes_type;
use crate::proto::SchemaSubset;
use crate::schema::{Holds, holds, is_common_pattern, subschemas_mut};

type Object = Map<String, Value>;

/// Returns the schema with no boolean in place of a schema, with `items` on every array, and with
/// no more than the subset has.
pub fn rewrite(schema: &Value, subset: SchemaSubset) -> Value {
    let mut rewriter = Rewriter {
        is_portable: subset != SchemaSubset::Full,
        inliner: Inliner::new(schema),
    };
    let mut rewritten = Value::Object(rewriter.schema(schema, 0));
    rewriter.finish(&mut rewritten, 0);
    rewritten
}

/// One pass over a schema.
struct Rewriter<'a> {
    is_portable: bool,
    inliner: Inliner<'a>,
}

/// A schema's keywords, sorted by what becomes of them.
#[derive(Default)]
struct Rewritten {
    sent: Object,
    /// These go into the description.
    unsent: Object,
    /// The schemas that hold for the same value, and are merged into this one.
    merged: Vec<Object>,
}

impl<'a> Rewriter<'a> {
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Object {
        let source = match schema {
            Value::Object(source) => source,
            Value::Bool(false) => return self.no_value(),
            _ => return Object::new(),
        };

        let mut rewritten = Rewritten::default();
        for (keyword, value) in source {
            self.keyword(keyword, value, source, depth, &mut rewritten);
        }

        let mut sent = rewritten.sent;
        note_unsent(&mut sent, rewritten.unsent);
        for other in rewritten.merged {
            merge(&mut sent, other);
        }
        sent
    }

    fn keyword(
        &mut self,
        keyword: &str,
        value: &'a Value,
        source: &Object,
        depth: usize,
        rewritten: &mut Rewritten,
    ) {
        match (keyword, value) {
            // No provider takes a reference at the root.
            ("$ref", Value::String(reference)) if self.is_portable || depth == 0 => {
                rewritten.merged.push(self.inline(reference, depth));
            }
            ("$defs", _) if self.is_portable || depth > 0 => {}
            ("allOf", Value::Array(branches)) if self.is_portable => {
                for branch in branches {
                    rewritten.merged.push(self.schema(branch, depth + 1));
                }
            }
            _ if depends_on_uncommon_pattern(keyword, source) => {
                rewritten.unsent.insert(keyword.into(), value.clone());
            }
            _ if !self.is_portable => {
                let value = self.within(keyword, value, depth);
                rewritten.sent.insert(keyword.into(), value);
            }
            _ => match portable::treatment(keyword, value, source) {
                Treatment::Send => {
                    let value = self.within(keyword, value, depth);
                    rewritten.sent.insert(keyword.into(), value);
                }
                Treatment::Describe => {
                    rewritten.unsent.insert(keyword.into(), value.clone());
                }
                Treatment::Drop => {}
            },
        }
    }

    /// Returns a keyword's value, with the schemas within it rewritten.
    fn within(&mut self, keyword: &str, value: &'a Value, depth: usize) -> Value {
        match (holds(keyword), value) {
            (Holds::Schema, _) | (Holds::SchemaOrFlag, Value::Object(_)) => {
                self.schema(value, depth + 1).into()
            }
            (Holds::List, Value::Array(schemas)) => {
                let mut list = Vec::with_capacity(schemas.len());
                for schema in schemas {
                    list.push(self.schema(schema, depth + 1));
                }
                list.into()
            }
            (Holds::Map, Value::Object(schemas)) => {
                let mut map = Object::with_capacity(schemas.len());
                for (name, schema) in schemas {
                    // A member of `dependencies` can be a list of names.
                    let member = match schema {
                        Value::Array(_) => schema.clone(),
                        _ => self.schema(schema, depth + 1).into(),
                    };
                    map.insert(name.clone(), member);
                }
                map.into()
            }
            _ => value.clone(),
        }
    }

    fn inline(&mut self, reference: &str, depth: usize) -> Object {
        match self.inliner.enter(reference, depth) {
            Expansion::Whole(target) => {
                let mut schema = self.schema(target, depth + 1);
                self.inliner.leave(reference, &mut schema);
                schema
            }
            Expansion::Mention(mention) => mention,
        }
    }

    /// Returns what stands for the schema `false`.
    fn no_value(&self) -> Object {
        let mut schema = Object::new();
        if self.is_portable {
            schema.insert("description".into(), "No value is allowed here.".into());
        } else {
            schema.insert("not".into(), json!({}));
        }
        schema
    }

    /// Makes the changes that depend on all of a schema's keywords, which merging can add to.
    fn finish(&self, schema: &mut Value, depth: usize) {
        let Value::Object(members) = schema else {
            return;
        };

        if let Some(Value::Array(required)) = members.get_mut("required") {
            let mut seen = HashSet::new();
            required.retain(|name| seen.insert(name.clone()));
        }
        if self.is_portable {
            portable::simplify(members, depth);
        }
        if members.get("type").is_some_and(is_array_type) {
            members.entry("items").or_insert_with(|| json!({}));
        }

        for inner in subschemas_mut(members) {
            self.finish(inner, depth + 1);
        }
    }
}

/// OpenAI refuses a request for a pattern that it cannot compile, such as one with a lookahead,
/// even in a schema that it does not enforce.
fn depends_on_uncommon_pattern(keyword: &str, source: &Object) -> bool {
    match keyword {
        "pattern" => !source[keyword].as_str().is_some_and(is_common_pattern),
        "patternProperties" | "additionalProperties" | "unevaluatedProperties" => {
            let by_pattern = source.get("patternProperties").and_then(Value::as_object);
            let mut patterns = by_pattern.into_iter().flat_map(Object::keys);
            !patterns.all(|pattern| is_common_pattern(pattern))
        }
        _ => false,
    }
}

fn is_array_type(types: &Value) -> bool {
    includes_type(types, "array")
}

/// Adds what `other` says of the same value. Where only one of two can be kept, `schema` wins.
fn merge(schema: &mut Object, other: Object) {
    for (keyword, added) in other {
        let Some(own) = schema.get_mut(&keyword) else {
            schema.insert(keyword, added);
            continue;
        };
        match (keyword.as_str(), own, added) {
            ("properties", Value::Object(own), Value::Object(added)) => {
                merge_properties(own, added);
            }
            ("required", Value::Array(own), Value::Array(added)) => own.extend(added),
            ("description", Value::String(own), Value::String(added)) if *own != added => {
                own.push('\n');
                own.push_str(&added);
            }
            _ => {}
        }
    }
}

fn merge_properties(properties: &mut Object, other: Object) {
    for (name, added) in other {
        let own = properties.entry(name).or_insert_with(|| json!({}));
        if let Value::Object(own) = own
            && let Value::Object(added) = added
        {
            merge(own, added);
        }
    }
}
