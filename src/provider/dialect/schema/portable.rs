//! The part of JSON Schema that every known server takes, and how the rest is put into it.
//!
//! The narrowest servers set its bounds: llama.cpp, which makes a grammar of each schema, Moonshot,
//! xAI, and the gateways to Gemini.

use serde_json::{Map, Value, json};

use super::description::{append, note_unsent};
use super::keywords::{NARROWING, SHAPING, STRUCTURAL};
use super::root::all_properties;
use super::types::{TYPE_NAMES, implied_type, includes_type};
use crate::schema::is_common_pattern;

type Object = Map<String, Value>;

/// llama.cpp unrolls a bounded repetition, and refuses a grammar that grows large.
const MAX_REPETITIONS: u64 = 256;

/// These constrain a value too, and are in neither [`NARROWING`] nor [`SHAPING`].
const OTHER_CONSTRAINTS: [&str; 8] = [
    "const",
    "then",
    "else",
    "minContains",
    "maxContains",
    "contentEncoding",
    "contentMediaType",
    "deprecated",
];

/// What becomes of one keyword.
pub enum Treatment {
    Send,
    /// The keyword goes into the description.
    Describe,
    Drop,
}

/// `source` is the schema that has the keyword.
pub fn treatment(keyword: &str, value: &Value, source: &Object) -> Treatment {
    match keyword {
        // Without the patterns, this would hold for the properties that they match.
        "additionalProperties" if source.contains_key("patternProperties") => Treatment::Describe,
        "type" | "title" | "description" | "anyOf" | "oneOf" => Treatment::Send,
        _ if STRUCTURAL.contains(&keyword) || takes_constraint(keyword, value) => Treatment::Send,
        _ if is_constraint(keyword) => Treatment::Describe,
        _ => Treatment::Drop,
    }
}

/// Whether a keyword that constrains one value, and holds no schema, can be sent.
pub fn takes_constraint(keyword: &str, value: &Value) -> bool {
    match keyword {
        "const" => value.is_string() || value.is_number(),
        "enum" => value.as_array().is_some_and(|list| is_of_one_type(list)),
        "pattern" => value.as_str().is_some_and(is_plain_pattern),
        "minLength" | "maxLength" | "minItems" | "maxItems" => {
            value.as_u64().is_some_and(|count| count <= MAX_REPETITIONS)
        }
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "format" | "default" => true,
        _ => false,
    }
}

/// Leaves a schema with no `const`, no tuple, and no union but an `anyOf` that stands apart from
/// its type. The schemas within it are left as they are.
pub fn simplify(schema: &mut Object, depth: usize) {
    if let Some(value) = schema.shift_remove("const") {
        schema.insert("enum".into(), json!([value]));
    }
    if let Some(branches) = schema.shift_remove("oneOf") {
        schema.entry("anyOf").or_insert(branches);
    }
    widen_tuple(schema);

    if schema.contains_key("anyOf") {
        let has_members = STRUCTURAL.into_iter().any(|name| schema.contains_key(name));
        if !has_members {
            move_type_into_branches(schema);
            return;
        }
        dissolve_union(schema);
    }

    list_required_properties(schema);
    if !schema.contains_key("type")
        && let Some(implied) = implied_type(schema)
    {
        schema.insert("type".into(), implied.into());
    }
    if depth > 0 && schema.is_empty() {
        *schema = any_value();
    }
}

/// Gives each required property a schema, since Moonshot and Gemini refuse one that has none.
pub fn list_required_properties(schema: &mut Object) {
    let Some(Value::Array(required)) = schema.get("required").cloned() else {
        return;
    };
    let Value::Object(properties) = schema.entry("properties").or_insert_with(|| json!({})) else {
        return;
    };
    for name in required.iter().filter_map(Value::as_str) {
        properties.entry(name).or_insert_with(|| any_value().into());
    }
}

/// llama.cpp takes an empty schema to mean an object.
fn any_value() -> Object {
    Object::from_iter([("description".into(), "Any JSON value.".into())])
}

/// Lets each item of a tuple be any of the tuple's items.
fn widen_tuple(schema: &mut Object) {
    let Some(Value::Array(mut choices)) = schema.shift_remove("prefixItems") else {
        return;
    };
    choices.extend(schema.shift_remove("items"));

    if choices.iter().any(|choice| *choice != choices[0]) {
        schema.insert("items".into(), json!({ "anyOf": choices }));
        append(schema, "The items take the listed forms in their order.");
    } else if let Some(only) = choices.pop() {
        schema.insert("items".into(), only);
    }
}

/// Replaces a union that stands beside properties or items with its branches' properties, and
/// describes what each branch requires.
fn dissolve_union(schema: &mut Object) {
    let whole = Value::Object(std::mem::take(schema));
    let properties = all_properties(&whole);
    if let Value::Object(members) = whole {
        *schema = members;
    }
    if !properties.is_empty() {
        schema.insert("properties".into(), properties.into());
    }

    let Some(Value::Array(branches)) = schema.shift_remove("anyOf") else {
        return;
    };
    let mut outlines = Vec::new();
    for branch in &branches {
        // A branch that requires nothing leaves the union with nothing to say.
        let Some(required) = branch.get("required") else {
            return;
        };
        outlines.push(json!({ "required": required }));
    }
    note_unsent(
        schema,
        Object::from_iter([("anyOf".into(), outlines.into())]),
    );
}

fn move_type_into_branches(schema: &mut Object) {
    let Some(types) = schema.shift_remove("type") else {
        return;
    };
    let Some(Value::Array(branches)) = schema.get_mut("anyOf") else {
        return;
    };

    // The list is copied for each branch, so it must be short whatever was written.
    let mut names = TYPE_NAMES.to_vec();
    names.retain(|name| includes_type(&types, name));
    let types = match names.as_slice() {
        [only] => json!(only),
        _ => json!(names),
    };
    for branch in branches.iter_mut().filter_map(Value::as_object_mut) {
        branch.entry("type").or_insert_with(|| types.clone());
    }
}

fn is_constraint(keyword: &str) -> bool {
    NARROWING.contains(&keyword)
        || SHAPING.contains(&keyword)
        || OTHER_CONSTRAINTS.contains(&keyword)
}

fn is_of_one_type(values: &[Value]) -> bool {
    let are_strings = values.iter().all(Value::is_string);
    let are_numbers = values.iter().all(Value::is_number);
    !values.is_empty() && (are_strings || are_numbers)
}

/// llama.cpp needs an anchor at each end and nowhere else, and reads neither escapes such as `\d`
/// nor groups that start with `(?`.
fn is_plain_pattern(pattern: &str) -> bool {
    let Some(inner) = pattern.strip_prefix('^') else {
        return false;
    };
    let Some(inner) = inner.strip_suffix('$') else {
        return false;
    };

    let has_inner_anchor = inner.contains('$') || inner.replace("[^", "").contains('^');
    let has_large_count = inner
        .split(['{', ',', '}'])
        .filter_map(|piece| piece.parse::<u64>().ok())
        .any(|count| count > MAX_REPETITIONS);
    let has_unread_syntax = inner.contains('\\') || inner.contains("(?");
    !has_inner_anchor && !has_large_count && !has_unread_syntax && is_common_pattern(pattern)
}
