//! Rewrites a schema, and each schema within it, into a provider's subset. Throughout this file,
//! `None` means that the subset cannot express the schema.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::description::note_unsent;
use super::keywords::{DELEGATING, NARROWING, SHAPING, STRUCTURAL};
use super::references;
use super::subset::{Size, Subset};
use super::types::{implied_type, includes_type, takes_null};

type Object = Map<String, Value>;

pub fn adapt(schema: &Value, subset: &Subset) -> Option<Value> {
    let mut adapter = Adapter {
        subset,
        size: Size::default(),
    };
    let mut adapted = adapter.schema(schema, 0)?;
    if let Some(definitions) = schema.get("$defs") {
        adapted["$defs"] = adapter.schema_map(definitions, 1)?;
    }

    let fits = adapter.size.is_within(&subset.max_size)
        && references::are_valid(&adapted, subset.recursion);
    fits.then_some(adapted)
}

/// One pass over a schema, which measures what it has written.
struct Adapter<'a> {
    subset: &'a Subset,
    size: Size,
}

/// What becomes of one keyword. It can go on under another name.
enum Outcome<'a> {
    Send(&'a str, Value),
    /// The keyword goes into the description.
    Describe(&'a str, Value),
    Drop,
}

impl Adapter<'_> {
    fn schema(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let source = match schema {
            Value::Object(source) => source,
            Value::Bool(true) if !self.subset.closed => return Some(json!({})),
            _ => return None,
        };
        if has_any(source, &SHAPING) || is_intersection(source) {
            return None;
        }

        self.size.depth = self.size.depth.max(depth);
        let mut adapted = self.keywords(source, depth)?;
        if self.subset.closed && !has_any(source, &DELEGATING) {
            self.close(&mut adapted, source)?;
        }
        isolate_reference(&mut adapted);
        Some(Value::Object(adapted))
    }

    fn schema_list(&mut self, schemas: &Value, depth: usize) -> Option<Value> {
        let mut adapted = Vec::new();
        for schema in schemas.as_array()? {
            adapted.push(self.schema(schema, depth)?);
        }
        Some(adapted.into())
    }

    fn schema_map(&mut self, schemas: &Value, depth: usize) -> Option<Value> {
        let schemas = schemas.as_object()?;
        let mut adapted = Object::with_capacity(schemas.len());
        for (name, schema) in schemas {
            adapted.insert(name.clone(), self.schema(schema, depth)?);
        }
        Some(adapted.into())
    }

    fn keywords(&mut self, source: &Object, depth: usize) -> Option<Object> {
        let position = Position {
            depth,
            delegates: has_any(source, &DELEGATING),
        };
        let mut adapted = Object::new();
        let mut unsent = Object::new();
        for (keyword, value) in source {
            match self.keyword(keyword, value, position)? {
                Outcome::Send(keyword, value) => adapted.insert(keyword.into(), value),
                Outcome::Describe(keyword, value) => unsent.insert(keyword.into(), value),
                Outcome::Drop => continue,
            };
        }

        self.size.enum_values += list_len(&adapted, "enum");
        if list_len(&adapted, "anyOf") > 1 || list_len(&adapted, "type") > 1 {
            self.size.unions += 1;
        }

        if !adapted.contains_key("type")
            && let Some(implied) = implied_type(&adapted)
        {
            adapted.insert("type".into(), implied.into());
        }
        note_unsent(&mut adapted, unsent);
        Some(adapted)
    }

    fn keyword<'k>(
        &mut self,
        keyword: &'k str,
        value: &Value,
        position: Position,
    ) -> Option<Outcome<'k>> {
        let inner = position.depth + 1;
        let outcome = match keyword {
            "type" if position.delegates => Outcome::Drop,
            "type" | "title" | "description" | "required" | "$ref" => {
                Outcome::Send(keyword, value.clone())
            }

            "allOf" if value.as_array()?.len() > 1 => return None,
            "allOf" | "anyOf" | "oneOf" => {
                Outcome::Send("anyOf", self.schema_list(value, position.depth)?)
            }

            "properties" => Outcome::Send(keyword, self.schema_map(value, inner)?),
            "additionalProperties" if value.is_boolean() => Outcome::Send(keyword, value.clone()),
            "additionalProperties" => Outcome::Send(keyword, self.schema(value, inner)?),

            "prefixItems" => Outcome::Send(keyword, self.schema_list(value, inner)?),
            "items" if value.is_boolean() => Outcome::Drop,
            "items" => Outcome::Send(keyword, self.schema(value, inner)?),

            "const" => self.constraint("enum", json!([value]), position),
            _ => self.constraint(keyword, value.clone(), position),
        };
        Some(outcome)
    }

    /// Decides on a keyword that holds no schema to adapt.
    fn constraint<'k>(&self, keyword: &'k str, value: Value, position: Position) -> Outcome<'k> {
        if !position.delegates && (self.subset.takes_keyword)(keyword, &value) {
            Outcome::Send(keyword, value)
        } else if NARROWING.contains(&keyword) {
            Outcome::Describe(keyword, value)
        } else {
            Outcome::Drop
        }
    }

    /// Allows a value no members but those that the schema lists.
    fn close(&mut self, adapted: &mut Object, source: &Object) -> Option<()> {
        let types = adapted.get("type")?;
        let has_one_item_schema =
            adapted.contains_key("items") && !adapted.contains_key("prefixItems");
        if includes_type(types, "array") && !has_one_item_schema {
            return None;
        }
        if includes_type(types, "object") {
            self.close_object(adapted, source)?;
        }
        Some(())
    }

    fn close_object(&mut self, adapted: &mut Object, source: &Object) -> Option<()> {
        let no_properties = Object::new();
        let properties = source
            .get("properties")
            .and_then(Value::as_object)
            .unwrap_or(&no_properties);
        let mut required: HashSet<&str> = references::required(source).collect();

        // An object that asks for more properties, or lists none, is a map.
        let is_map = match source.get("additionalProperties") {
            Some(others) => others != false,
            None => properties.is_empty(),
        };
        let requires_unlisted = required.iter().any(|name| !properties.contains_key(*name));
        if is_map || requires_unlisted {
            return None;
        }

        // Where nothing may be optional, null stands for absence, but only if the original takes
        // null.
        if self.subset.max_size.optional_properties == 0 && !source.contains_key("not") {
            for (name, schema) in properties {
                if takes_null(schema) {
                    required.insert(name);
                }
            }
        }
        self.size.properties += properties.len();
        self.size.optional_properties += properties.len() - required.len();

        let required_in_order = properties
            .keys()
            .filter(|name| required.contains(name.as_str()));
        adapted.entry("properties").or_insert_with(|| json!({}));
        adapted.insert("required".into(), required_in_order.cloned().collect());
        adapted.insert("additionalProperties".into(), false.into());
        Some(())
    }
}

/// What a keyword's outcome depends on in the schema around it.
#[derive(Clone, Copy)]
struct Position {
    depth: usize,
    /// The schema leaves the value to others, and providers take no constraint beside that.
    delegates: bool,
}

fn has_any(schema: &Object, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.contains_key(*keyword))
}

/// Whether a value must fit two descriptions at once, such as a reference and a list of properties.
fn is_intersection(schema: &Object) -> bool {
    let delegations = DELEGATING
        .iter()
        .filter(|keyword| schema.contains_key(**keyword))
        .count();
    delegations > 1 || (delegations == 1 && has_any(schema, &STRUCTURAL))
}

fn list_len(schema: &Object, keyword: &str) -> usize {
    schema
        .get(keyword)
        .and_then(Value::as_array)
        .map_or(0, Vec::len)
}

/// Providers refuse anything beside `$ref`, so one with a description becomes a union of one.
fn isolate_reference(schema: &mut Object) {
    if schema.len() > 1
        && let Some(reference) = schema.shift_remove("$ref")
    {
        schema.insert("anyOf".into(), json!([{ "$ref": reference }]));
    }
}
