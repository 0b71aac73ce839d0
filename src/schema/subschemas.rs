//! Where a schema holds other schemas.

use serde_json::{Map, Value};

/// What a keyword's value is in draft 2020-12.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Schema,
    /// A schema, or a boolean that providers read as a switch.
    SchemaOrFlag,
    List,
    /// Schemas by name.
    Map,
    Data,
}

pub fn holds(keyword: &str) -> Holds {
    match keyword {
        "items" | "contains" | "propertyNames" | "not" | "if" | "then" | "else"
        | "contentSchema" => Holds::Schema,
        "additionalProperties" | "unevaluatedProperties" | "unevaluatedItems" => {
            Holds::SchemaOrFlag
        }
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Holds::List,
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs" => {
            Holds::Map
        }
        _ => Holds::Data,
    }
}

/// Lists the values that stand where a schema does, directly within this one.
pub fn subschemas_mut(schema: &mut Map<String, Value>) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (keyword, value) in schema {
        match (holds(keyword), value) {
            (Holds::Schema | Holds::SchemaOrFlag, inner) => found.push(inner),
            (Holds::List, Value::Array(list)) => found.extend(list),
            (Holds::Map, Value::Object(map)) => found.extend(map.values_mut()),
            _ => {}
        }
    }
    found
}
