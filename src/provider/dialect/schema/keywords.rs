//! JSON Schema's keywords, grouped by what adapting a schema can do with them.

/// These decide which properties or items a value needs. A model that is held to the rest of the
/// schema could not supply them, so a schema with one of these cannot be adapted.
pub const SHAPING: [&str; 8] = [
    "if",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
    "minProperties",
    "maxProperties",
    "contains",
];

/// These narrow one value, so they can be left to the description. A keyword in none of these lists
/// is only an annotation.
pub const NARROWING: [&str; 17] = [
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

/// These leave the value to other schemas.
pub const DELEGATING: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// These describe the members of an object or an array.
pub const STRUCTURAL: [&str; 5] = [
    "properties",
    "required",
    "additionalProperties",
    "items",
    "prefixItems",
];
