//! Rewrites a schema of any draft or generator as plain draft 2020-12, which is all that the
//! validator and the dialects then need to know.
//!
//! In the result, each `$ref` is `#` or `#/$defs/<name>`. Only the root has `$defs`, each of which
//! is used, and nothing has a `$schema`, an `$id` or an anchor. A schema that is already so keeps
//! its bytes. What has no clear meaning is left as it is, for the validator to refuse.

mod loose;
mod references;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::collections::{BTreeMap, HashSet};
use std::ptr;

use serde_json::{Map, Value, json};

use self::references::{Definition, References};
use self::vocabulary::{Draft, constrains, holds_in_any_draft, is_for_references};
use super::bounds::missing_target;
use super::subschemas::Holds;
use crate::compute::CompileBudget;

type Object = Map<String, Value>;

/// An error is a predicate, which the caller puts after the schema's name.
pub fn normalize(document: &Value, budget: &mut CompileBudget) -> Result<Value, String> {
    let Value::Object(keywords) = document else {
        return Ok(document.clone());
    };
    let draft = Draft::of(keywords);
    let references = References::find(document, draft, budget)?;

    let mut normalizer = Normalizer {
        draft,
        references: &references,
        document,
        root: find_root(document, draft, &references),
        used: HashSet::new(),
        unwritten: Vec::new(),
    };
    let mut root = normalizer.root_schema(keywords)?;
    let definitions = normalizer.definitions()?;

    if definitions.is_empty() {
        root.shift_remove("$defs");
    } else {
        root.insert("$defs".into(), definitions.into());
    }
    Ok(root.into())
}

/// Go's generators, TypeBox and Pydantic can write a root that only refers to the real schema.
/// Providers enforce no such root, so the target takes its place.
fn find_root<'a>(document: &'a Value, draft: Draft, references: &References<'a>) -> &'a Value {
    let Some(target) = references.target_of(document) else {
        return document;
    };

    let mut keywords = document.as_object().into_iter().flatten();
    let adds_a_rule = keywords.any(|(keyword, value)| match keyword.as_str() {
        "type" => *value != target["type"],
        "nullable" | "x-nullable" => true,
        _ => constrains(keyword),
    });
    if !target.is_object() || (adds_a_rule && !draft.ignores_rules_beside_references()) {
        return document;
    }
    target
}

struct Normalizer<'a> {
    draft: Draft,
    references: &'a References<'a>,
    document: &'a Value,
    /// The schema that becomes the root.
    root: &'a Value,
    /// The names of the definitions that what is written so far refers to.
    used: HashSet<&'a str>,
    unwritten: Vec<&'a Definition<'a>>,
}

impl<'a> Normalizer<'a> {
    fn root_schema(&mut self, document: &'a Object) -> Result<Object, String> {
        let mut root = Object::new();
        if let Value::Object(written) = self.contents(self.root)? {
            root = written;
        }

        if !ptr::eq(self.root, self.document) {
            for keyword in ["title", "description"] {
                if let Some(text) = document.get(keyword).filter(|text| text.is_string()) {
                    root.insert(keyword.into(), text.clone());
                }
            }
        }
        Ok(root)
    }

    /// Writes the definitions that are used, in the order that they have in the document.
    fn definitions(&mut self) -> Result<Object, String> {
        let mut written = BTreeMap::new();
        while let Some(definition) = self.unwritten.pop() {
            let schema = self.contents(definition.schema)?;
            written.insert(definition.position, (definition.name.clone(), schema));
        }
        Ok(written.into_values().collect())
    }

    /// A schema that something refers to moves to the definitions, and leaves a reference behind.
    fn subschema(&mut self, schema: &'a Value) -> Result<Value, String> {
        match self.reference_to(schema) {
            Some(reference) => Ok(json!({ "$ref": reference })),
            None => self.contents(schema),
        }
    }

    /// Returns `None` if nothing refers to the schema.
    fn reference_to(&mut self, schema: &Value) -> Option<String> {
        if ptr::eq(schema, self.root) || ptr::eq(schema, self.document) {
            return Some("#".to_owned());
        }

        let definition = self.references.definition_of(schema)?;
        if self.used.insert(&definition.name) {
            self.unwritten.push(definition);
        }
        Some(format!("#/$defs/{}", definition.name))
    }

    fn contents(&mut self, schema: &'a Value) -> Result<Value, String> {
        let source = match schema {
            Value::Object(source) => source,
            _ if loose::is_nothing(schema) => return Ok(json!({})),
            _ => return Ok(schema.clone()),
        };

        let mut written = Object::new();
        for (keyword, value) in source {
            if keyword == "$defs" && ptr::eq(schema, self.document) {
                // This keeps the place of the definitions among the keywords.
                written.insert(keyword.clone(), Value::Null);
            } else if !self.is_left_out(keyword, value, source) {
                let name = loose::current_name(keyword, source);
                written.insert(name.into(), self.keyword(keyword, value, schema)?);
            }
        }

        loose::repair(&mut written, source);
        Ok(written.into())
    }

    fn is_left_out(&self, keyword: &str, value: &Value, source: &Object) -> bool {
        let is_ignored = self.draft.ignores_rules_beside_references()
            && source.get("$ref").is_some_and(Value::is_string)
            && constrains(keyword);
        // OpenAPI's `components` is one that only holds the targets of references.
        let only_holds_targets = holds_in_any_draft(keyword) == Holds::Data
            && !constrains(keyword)
            && self.references.has_target_within(value);

        is_ignored
            || only_holds_targets
            || is_for_references(keyword, self.draft)
            || loose::says_nothing(keyword, value, source)
    }

    /// Returns the value of one of `schema`'s keywords, with the schemas within it rewritten.
    fn keyword(
        &mut self,
        keyword: &str,
        value: &'a Value,
        schema: &Value,
    ) -> Result<Value, String> {
        if keyword == "$ref"
            && let Value::String(reference) = value
        {
            let target = self.references.target_of(schema);
            let rewritten = target.and_then(|target| self.reference_to(target));
            return Ok(rewritten.ok_or_else(|| missing_target(reference))?.into());
        }

        match (holds_in_any_draft(keyword), value) {
            (Holds::Schema, _) if loose::is_nothing(value) => self.subschema(value),
            (Holds::Schema | Holds::List, Value::Array(schemas)) => {
                let mut list = Vec::with_capacity(schemas.len());
                for schema in schemas {
                    list.push(self.subschema(schema)?);
                }
                Ok(list.into())
            }
            (Holds::Schema | Holds::SchemaOrFlag, _) => self.subschema(value),
            (Holds::Map, Value::Object(schemas)) => {
                let mut map = Object::with_capacity(schemas.len());
                for (name, schema) in schemas {
                    map.insert(name.clone(), self.subschema(schema)?);
                }
                Ok(map.into())
            }
            _ => Ok(value.clone()),
        }
    }
}
