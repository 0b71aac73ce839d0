//! The walk over a schema's positions. `None` means that the subset cannot express the schema.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::subset::{Size, Subset};
use super::{note, references};

type Object = Map<String, Value>;

/// These decide which properties or items a value needs. A model held to the rest could not supply them.
const SHAPING: [&str; 10] = [
    "if",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
    "minProperties",
    "maxProperties",
    "contains",
    "$dynamicRef",
    "$recursiveRef",
];

/// These narrow one value, so they can be left to the description. Any other keyword is only an annotation.
const NARROWING: [&str; 17] = [
    "enum",
    "format",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
    "uniqueItems",
    "propertyNames",
    "not",
    "default",
    "examples",
];

/// The ways in which a schema hands over to others.
const DELEGATING: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// The keywords of an object's or an array's members.
const STRUCTURAL: [&str; 5] = [
    "properties",
    "required",
    "additionalProperties",
    "items",
    "prefixItems",
];

pub fn adapt(schema: &Value, subset: &Subset) -> Option<Value> {
    let mut walk = Walk {
        subset,
        size: Size::default(),
    };
    let mut adapted = walk.schema(schema, 0)?;
    if let Some(definitions) = schema.get("$defs").or(schema.get("definitions")) {
        adapted["$defs"] = walk.named(definitions, 1)?;
    }
    (walk.size.is_within(&subset.most) && references::are_sound(&adapted, subset.recursion))
        .then_some(adapted)
}

struct Walk<'a> {
    subset: &'a Subset,
    size: Size,
}

impl Walk<'_> {
    fn schema(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let Some(source) = schema.as_object() else {
            return (schema == true && !self.subset.closed).then(|| json!({}));
        };
        let delegations = DELEGATING
            .iter()
            .filter(|keyword| source.contains_key(**keyword))
            .count();
        let has = |keywords: &[&str]| keywords.iter().any(|keyword| source.contains_key(*keyword));
        // An inner `$id` changes what the references below it mean.
        if has(&SHAPING)
            || delegations + usize::from(has(&STRUCTURAL)) > 1
            || (depth > 0 && has(&["$id"]))
        {
            return None;
        }
        self.size.depth = self.size.depth.max(depth);
        let mut adapted = self.keywords(source, delegations > 0, depth)?;
        if delegations == 0 && self.subset.closed {
            self.close(&mut adapted, source)?;
        }
        Some(Value::Object(isolate_reference(adapted)))
    }

    fn keywords(&mut self, source: &Object, delegates: bool, depth: usize) -> Option<Object> {
        let (mut adapted, mut unsent) = (Object::new(), Object::new());
        let is_old_tuple = source.get("items").is_some_and(Value::is_array);
        for (keyword, value) in source {
            let (keyword, value) = match keyword.as_str() {
                "type" if delegates => continue,
                keyword @ ("type" | "title" | "description" | "required") => {
                    (keyword, value.clone())
                }
                "$ref" => ("$ref", references::rename(value.as_str()?).into()),
                "allOf" if value.as_array()?.len() > 1 => return None,
                "allOf" | "anyOf" | "oneOf" => ("anyOf", self.listed(value, depth)?),
                "properties" => ("properties", self.named(value, depth + 1)?),
                "items" | "prefixItems" if value.is_array() => {
                    ("prefixItems", self.listed(value, depth + 1)?)
                }
                "additionalItems" if !is_old_tuple => continue,
                "items" | "additionalItems" if value.is_boolean() => continue,
                "items" | "additionalItems" => ("items", self.schema(value, depth + 1)?),
                "additionalProperties" if value.is_boolean() => {
                    ("additionalProperties", value.clone())
                }
                "additionalProperties" => ("additionalProperties", self.schema(value, depth + 1)?),
                other => {
                    let (keyword, value) = if other == "const" {
                        ("enum", json!([value]))
                    } else {
                        (other, value.clone())
                    };
                    if delegates || !(self.subset.takes)(keyword, &value) {
                        if NARROWING.contains(&keyword) {
                            unsent.insert(keyword.into(), value);
                        }
                        continue;
                    }
                    (keyword, value)
                }
            };
            adapted.insert(keyword.into(), value);
        }
        let count = |keyword| {
            adapted
                .get(keyword)
                .and_then(Value::as_array)
                .map_or(0, Vec::len)
        };
        self.size.enum_values += count("enum");
        self.size.unions += usize::from(count("anyOf") > 1 || count("type") > 1);
        if !adapted.contains_key("type")
            && let Some(implied) = implied_type(&adapted)
        {
            adapted.insert("type".into(), implied.into());
        }
        note(&mut adapted, unsent);
        Some(adapted)
    }

    fn listed(&mut self, schemas: &Value, depth: usize) -> Option<Value> {
        schemas
            .as_array()?
            .iter()
            .map(|schema| self.schema(schema, depth))
            .collect()
    }

    fn named(&mut self, schemas: &Value, depth: usize) -> Option<Value> {
        schemas
            .as_object()?
            .iter()
            .map(|(name, schema)| Some((name, self.schema(schema, depth)?)))
            .collect()
    }

    /// Leaves a value no members but those that the schema lists.
    fn close(&mut self, adapted: &mut Object, source: &Object) -> Option<()> {
        let kind = adapted.get("type")?;
        if has_type(kind, "array")
            && (!adapted.contains_key("items") || adapted.contains_key("prefixItems"))
        {
            return None;
        }
        if !has_type(kind, "object") {
            return Some(());
        }
        let none = Object::new();
        let properties = source
            .get("properties")
            .and_then(Value::as_object)
            .unwrap_or(&none);
        let mut required: HashSet<&str> = references::required(source).collect();
        // An object that asks for more properties, or lists none, is a map.
        let is_map = source
            .get("additionalProperties")
            .map_or(properties.is_empty(), |others| others != false);
        if is_map || required.iter().any(|name| !properties.contains_key(*name)) {
            return None;
        }
        // Where nothing may be optional, null stands for absence, but only if the original takes null.
        if self.subset.most.optional_properties == 0 && !source.contains_key("not") {
            let nullable = properties.iter().filter(|(_, schema)| takes_null(schema));
            required.extend(nullable.map(|(name, _)| name.as_str()));
        }
        self.size.properties += properties.len();
        self.size.optional_properties += properties.len() - required.len();
        let in_order = properties
            .keys()
            .filter(|name| required.contains(name.as_str()));
        adapted.entry("properties").or_insert_with(|| json!({}));
        adapted.insert("required".into(), in_order.cloned().collect());
        adapted.insert("additionalProperties".into(), false.into());
        Some(())
    }
}

/// Providers refuse anything beside `$ref`, so one with a description becomes a union of one.
fn isolate_reference(mut schema: Object) -> Object {
    if schema.len() > 1
        && let Some(reference) = schema.shift_remove("$ref")
    {
        schema.insert("anyOf".into(), json!([{ "$ref": reference }]));
    }
    schema
}

fn implied_type(schema: &Object) -> Option<&'static str> {
    if schema.contains_key("properties") {
        return Some("object");
    }
    let values = schema.get("enum")?.as_array()?;
    let all = |test: fn(&Value) -> bool| values.iter().all(test);
    [
        ("string", all(Value::is_string)),
        ("number", all(Value::is_number)),
        ("boolean", all(Value::is_boolean)),
    ]
    .into_iter()
    .find_map(|(name, fits)| fits.then_some(name))
}

fn has_type(kind: &Value, name: &str) -> bool {
    kind == name
        || kind
            .as_array()
            .is_some_and(|names| names.iter().any(|listed| listed == name))
}

/// False where it is not plain to see.
fn takes_null(schema: &Value) -> bool {
    let is_plain = ["$ref", "allOf", "oneOf", "not", "const"]
        .iter()
        .all(|keyword| schema.get(keyword).is_none());
    let (kind, branches) = (schema.get("type"), schema["anyOf"].as_array());
    is_plain
        && (kind.is_some() || branches.is_some())
        && kind.is_none_or(|kind| has_type(kind, "null"))
        && branches.is_none_or(|branches| branches.iter().any(takes_null))
        && schema["enum"]
            .as_array()
            .is_none_or(|values| values.contains(&Value::Null))
}
