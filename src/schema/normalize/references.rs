//! Finds the target of each `$ref` within its own document. Nothing is ever fetched.

use std::collections::{HashMap, HashSet};
use std::ptr;
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::vocabulary::{Draft, holds_in_any_draft};
use crate::compute::CompileBudget;
use crate::schema::json::size_in_memory;
use crate::schema::subschemas::Holds;

/// What a relative `$id`, such as TypeBox's `T0`, is relative to.
const DEFAULT_BASE: &str = "json-schema:///";
const DEFINITION_PREFIXES: [&str; 2] = ["/$defs/", "/definitions/"];
const MAX_NAME_CHARS: usize = 128;

/// Tells a place in the document from every other, even one with an equal value.
type Address = *const Value;

/// The target of a reference, as it will stand in `$defs`.
pub struct Definition<'a> {
    pub schema: &'a Value,
    /// It is unique, and needs no escaping in a reference.
    pub name: String,
    /// How many schemas come before it in the document.
    pub position: usize,
}

#[derive(Default)]
pub struct References<'a> {
    /// By the schema that has the `$ref`.
    targets: HashMap<Address, &'a Value>,
    /// By the target.
    definitions: HashMap<Address, Definition<'a>>,
    names: HashSet<String>,
}

impl<'a> References<'a> {
    /// A reference that leads nowhere is no fault yet, since it may lie in an unused definition.
    pub fn find(
        document: &'a Value,
        draft: Draft,
        budget: &mut CompileBudget,
    ) -> Result<Self, String> {
        let scope = Scope {
            resource: document,
            base: Rc::new(Url::parse(DEFAULT_BASE).map_err(|error| error.to_string())?),
        };
        let mut index = Index::new(document, draft);
        index.add(document, &scope, budget)?;

        let mut references = Self::default();
        while let Some(referrer) = index.unresolved.pop() {
            // Resolving a reference copies its base.
            budget.take(referrer.scope.base.as_str().len())?;
            let Some(target) = index.resolve(referrer.reference, &referrer.scope) else {
                continue;
            };

            // A target where no schema is expected is copied, and such targets can overlap.
            if !index.positions.contains_key(&ptr::from_ref(target)) {
                budget.take(size_in_memory(target))?;
                index.add(target, &referrer.scope, budget)?;
            }
            references.targets.insert(referrer.schema, target);
            references.define(target, referrer.reference, &index);
        }
        Ok(references)
    }

    /// What the schema's `$ref` leads to.
    pub fn target_of(&self, schema: &Value) -> Option<&'a Value> {
        self.targets.get(&ptr::from_ref(schema)).copied()
    }

    pub fn definition_of(&self, target: &Value) -> Option<&Definition<'a>> {
        self.definitions.get(&ptr::from_ref(target))
    }

    pub fn has_target_within(&self, value: &Value) -> bool {
        let has_target = |inner| self.has_target_within(inner);
        match value {
            _ if self.definition_of(value).is_some() => true,
            Value::Object(members) => members.values().any(has_target),
            Value::Array(items) => items.iter().any(has_target),
            _ => false,
        }
    }

    fn define(&mut self, target: &'a Value, reference: &str, index: &Index<'a>) {
        if self.definition_of(target).is_some() {
            return;
        }
        let position = index.positions[&ptr::from_ref(target)];

        let mut name = plain_name(reference);
        while !self.names.insert(name.clone()) {
            name = format!("{name}_{position}");
        }
        let definition = Definition {
            schema: target,
            name,
            position,
        };
        self.definitions.insert(target, definition);
    }
}

/// The nearest schema with an `$id`, against which references are resolved.
#[derive(Clone)]
struct Scope<'a> {
    resource: &'a Value,
    base: Rc<Url>,
}

struct Referrer<'a> {
    schema: &'a Value,
    reference: &'a str,
    scope: Scope<'a>,
}

/// The schemas of a document, by every name that a reference can give them.
struct Index<'a> {
    document: &'a Value,
    draft: Draft,
    positions: HashMap<Address, usize>,
    by_uri: HashMap<Rc<Url>, &'a Value>,
    /// By an `$id` as it is written, which TypeBox takes as a plain name.
    by_id: HashMap<&'a str, &'a Value>,
    /// By the resource, and then the anchor.
    by_anchor: HashMap<Address, HashMap<&'a str, &'a Value>>,
    unresolved: Vec<Referrer<'a>>,
}

impl<'a> Index<'a> {
    fn new(document: &'a Value, draft: Draft) -> Self {
        Self {
            document,
            draft,
            positions: HashMap::new(),
            by_uri: HashMap::new(),
            by_id: HashMap::new(),
            by_anchor: HashMap::new(),
            unresolved: Vec::new(),
        }
    }

    /// Adds a schema, and those within it.
    fn add(
        &mut self,
        schema: &'a Value,
        outer_scope: &Scope<'a>,
        budget: &mut CompileBudget,
    ) -> Result<(), String> {
        if self.positions.contains_key(&ptr::from_ref(schema)) {
            return Ok(());
        }
        self.positions.insert(schema, self.positions.len());
        let Value::Object(keywords) = schema else {
            return Ok(());
        };

        let scope = self.add_id(schema, outer_scope, budget)?;
        for keyword in ["$anchor", "$dynamicAnchor"] {
            if let Some(anchor) = schema[keyword].as_str() {
                self.add_anchor(anchor, schema, &scope);
            }
        }
        if let Some(reference) = schema["$ref"].as_str().filter(|text| !text.is_empty()) {
            self.unresolved.push(Referrer {
                schema,
                reference,
                scope: scope.clone(),
            });
        }

        for (keyword, value) in keywords {
            for inner in subschemas(keyword, value) {
                self.add(inner, &scope, budget)?;
            }
        }
        Ok(())
    }

    /// Returns the scope within the schema.
    fn add_id(
        &mut self,
        schema: &'a Value,
        outer_scope: &Scope<'a>,
        budget: &mut CompileBudget,
    ) -> Result<Scope<'a>, String> {
        let mut id_keywords = self.draft.id_keywords().iter();
        let Some(id) = id_keywords.find_map(|keyword| schema[keyword].as_str()) else {
            return Ok(outer_scope.clone());
        };
        self.by_id.entry(id).or_insert(schema);

        let (address, anchor) = id.split_once('#').unwrap_or((id, ""));
        let mut scope = outer_scope.clone();
        if !address.is_empty() {
            budget.take(outer_scope.base.as_str().len())?;
            scope.resource = schema;
            if let Ok(uri) = outer_scope.base.join(address) {
                scope.base = Rc::new(uri);
                self.by_uri.entry(Rc::clone(&scope.base)).or_insert(schema);
            }
        }
        self.add_anchor(anchor, schema, &scope);
        Ok(scope)
    }

    fn add_anchor(&mut self, anchor: &'a str, schema: &'a Value, scope: &Scope<'a>) {
        let anchors = self.by_anchor.entry(scope.resource).or_default();
        anchors.entry(anchor).or_insert(schema);
    }

    fn resolve(&self, reference: &str, scope: &Scope<'a>) -> Option<&'a Value> {
        let by_standard = self.resolve_uri(reference, scope);
        let target = by_standard.or_else(|| self.by_id.get(reference).copied())?;
        (target.is_object() || target.is_boolean()).then_some(target)
    }

    fn resolve_uri(&self, reference: &str, scope: &Scope<'a>) -> Option<&'a Value> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        if address.is_empty() {
            // A generator that nests a schema with an `$id` still points from the document's root.
            let within_resource = self.locate(&fragment, scope.resource);
            return within_resource.or_else(|| self.locate(&fragment, self.document));
        }

        // Two schemas can have one `$id`, and each then means itself by it.
        let uri = scope.base.join(address).ok()?;
        if uri == *scope.base {
            return self.locate(&fragment, scope.resource);
        }
        self.locate(&fragment, self.by_uri.get(&uri)?)
    }

    /// Finds what a JSON pointer or an anchor names within a resource.
    fn locate(&self, fragment: &str, resource: &'a Value) -> Option<&'a Value> {
        if let Some(target) = resource.pointer(fragment) {
            return Some(target);
        }

        // Go names a generic type by its package's path, and does not escape the slashes.
        for prefix in DEFINITION_PREFIXES {
            if let Some(name) = fragment.strip_prefix(prefix) {
                return resource.get(prefix.trim_matches('/'))?.get(name);
            }
        }
        let anchors = self.by_anchor.get(&ptr::from_ref(resource))?;
        anchors.get(fragment).copied()
    }
}

/// Lists the values that stand where a schema does, in the value of one keyword.
fn subschemas<'a>(keyword: &str, value: &'a Value) -> Vec<&'a Value> {
    match (holds_in_any_draft(keyword), value) {
        (Holds::Schema | Holds::List, Value::Array(list)) => list.iter().collect(),
        (Holds::Schema | Holds::SchemaOrFlag, _) => vec![value],
        (Holds::Map, Value::Object(map)) => map.values().collect(),
        _ => Vec::new(),
    }
}

/// Names a definition after the last part of a reference to it.
fn plain_name(reference: &str) -> String {
    let mut parts = reference.rsplit(['/', '#']);
    let last_part = parts.find(|part| !part.is_empty()).unwrap_or("Schema");
    let decoded = percent_decode_str(last_part).decode_utf8_lossy();

    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_.-".contains(character);
    let name = decoded.replace(|character| !is_plain(character), "_");
    name.chars().take(MAX_NAME_CHARS).collect()
}
