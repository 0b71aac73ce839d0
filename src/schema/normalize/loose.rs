//! Reads one schema's keywords as their author meant them, where that is not as draft 2020-12 has
//! them: in older drafts, in OpenAPI, and as some languages write what is unset.

use std::collections::HashSet;
use std::mem;

use serde_json::{Map, Number, Value, json};

use super::vocabulary::{constrains, holds_in_any_draft};
use crate::schema::subschemas::Holds;

type Object = Map<String, Value>;

const NUMERIC_KEYWORDS: [&str; 11] = [
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
];
/// With one of these, null can be invalid though `type` allows it.
const RULES_ON_NULL: [&str; 8] = [
    "$ref", "allOf", "anyOf", "const", "enum", "if", "not", "oneOf",
];

/// Go writes an unset map as null, and PHP an empty one as an empty list.
pub fn is_nothing(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

/// Whether the keyword is unset, has no effect, or is an annotation in a form that no draft has.
pub fn says_nothing(keyword: &str, value: &Value, source: &Object) -> bool {
    match keyword {
        "const" | "default" => false,
        "title" | "description" | "$comment" | "format" | "contentEncoding"
        | "contentMediaType" => !value.is_string(),
        "deprecated" | "readOnly" | "writeOnly" => !value.is_boolean(),
        "examples" => !value.is_array(),
        "type" | "$ref" => is_nothing(value) || value == "",
        "multipleOf" => value.is_null() || value.as_f64() == Some(0.0),
        // The object around it reads this flag.
        "required" => value.is_null() || value.is_boolean(),
        // As schemas, these say something though they are empty.
        "not" | "if" | "contains" => value.is_null(),
        "dependentRequired" => is_nothing(value),
        "additionalItems" => is_nothing(value) || !is_old_tuple(source),
        _ if holds_in_any_draft(keyword) == Holds::Data => value.is_null(),
        _ => is_nothing(value),
    }
}

/// Returns the keyword's name in draft 2020-12.
pub fn current_name<'k>(keyword: &'k str, source: &Object) -> &'k str {
    match keyword {
        "items" if is_old_tuple(source) => "prefixItems",
        "additionalItems" => "items",
        _ => keyword,
    }
}

/// Corrects the keywords of `schema`, which was written from `source`.
pub fn repair(schema: &mut Object, source: &Object) {
    read_quoted_numbers(schema);
    read_exclusive_flag(schema, "exclusiveMinimum", "minimum");
    read_exclusive_flag(schema, "exclusiveMaximum", "maximum");
    read_types(schema);
    gather_required(schema, source);
    read_nullable(schema);
}

fn is_old_tuple(source: &Object) -> bool {
    source.get("items").is_some_and(Value::is_array)
}

/// Google's discovery documents and protobuf's JSON put 64-bit numbers in quotes.
fn read_quoted_numbers(schema: &mut Object) {
    for (keyword, value) in schema {
        if NUMERIC_KEYWORDS.contains(&keyword.as_str())
            && let Some(text) = value.as_str()
            && let Ok(number) = text.parse::<Number>()
        {
            *value = number.into();
        }
    }
}

/// Draft 4 and OpenAPI 3.0 write an exclusive bound as an inclusive one with a flag beside it.
fn read_exclusive_flag(schema: &mut Object, exclusive: &str, inclusive: &str) {
    let Some(is_exclusive) = schema.get(exclusive).and_then(Value::as_bool) else {
        return;
    };
    if is_exclusive && let Some(bound) = schema.shift_remove(inclusive) {
        schema.insert(exclusive.into(), bound);
    } else {
        schema.shift_remove(exclusive);
    }
}

fn read_types(schema: &mut Object) {
    match schema.get_mut("type") {
        Some(Value::Array(names)) if names.contains(&json!("any")) => {
            schema.shift_remove("type");
        }
        Some(Value::Array(names)) => {
            for name in names.iter_mut() {
                read_type(name);
            }
            remove_repeats(names);
        }
        Some(name) if name == "any" => _ = schema.shift_remove("type"),
        Some(name) => read_type(name),
        None => {}
    }
}

/// Gemini's schemas have types in capitals, Swagger has `file`, and some servers use Python's.
fn read_type(name: &mut Value) {
    let lowercase = match name {
        Value::String(name) => name.to_ascii_lowercase(),
        Value::Null => "null".to_owned(),
        _ => return,
    };
    let standard = match lowercase.as_str() {
        "str" | "file" => "string",
        "int" => "integer",
        "float" => "number",
        "bool" => "boolean",
        "list" => "array",
        "dict" => "object",
        other => other,
    };
    *name = standard.into();
}

/// Draft 3 and Swagger's parameters put `required: true` on the property itself.
fn gather_required(schema: &mut Object, source: &Object) {
    let properties = source.get("properties").and_then(Value::as_object);
    for (name, property) in properties.into_iter().flatten() {
        if property["required"] == true
            && let Value::Array(required) = schema.entry("required").or_insert_with(|| json!([]))
        {
            required.push(name.as_str().into());
        }
    }

    if let Some(Value::Array(required)) = schema.get_mut("required") {
        remove_repeats(required);
    }
}

/// OpenAPI 3.0 has no type `null`. Its generators mean this flag to allow null whatever else the
/// schema says, as beside an `enum` or a `$ref`.
fn read_nullable(schema: &mut Object) {
    let mut is_nullable = false;
    for keyword in ["nullable", "x-nullable"] {
        let flag = schema.shift_remove(keyword);
        if flag == Some(Value::Bool(true)) {
            is_nullable = true;
        }
    }
    if !is_nullable {
        return;
    }

    if RULES_ON_NULL.iter().any(|rule| schema.contains_key(*rule)) {
        let mut rules = Object::new();
        for (keyword, value) in mem::take(schema) {
            if keyword == "$ref" || constrains(&keyword) {
                rules.insert(keyword, value);
            } else {
                schema.insert(keyword, value);
            }
        }
        schema.insert("anyOf".into(), json!([rules, { "type": "null" }]));
    } else if let Some(types) = schema.get_mut("type") {
        let mut names = match types.take() {
            Value::Array(names) => names,
            name => vec![name],
        };
        names.push("null".into());
        remove_repeats(&mut names);
        *types = names.into();
    }
}

fn remove_repeats(list: &mut Vec<Value>) {
    let mut seen = HashSet::new();
    list.retain(|item| seen.insert(item.clone()));
}
