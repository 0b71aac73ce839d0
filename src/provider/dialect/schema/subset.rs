//! What each provider's enforced schemas may hold.

use serde_json::Value;

pub struct Subset {
    /// Whether a keyword that constrains one value, and holds no schema, can be sent.
    pub takes: fn(keyword: &str, value: &Value) -> bool,
    /// Every schema names its type, an object has no properties but those listed, and an array is no tuple.
    pub closed: bool,
    pub recursion: Recursion,
    pub most: Size,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recursion {
    Allowed,
    /// Every cycle passes through a property that is not required.
    ThroughOptional,
    Refused,
}

/// What providers count in a schema.
#[derive(Default)]
pub struct Size {
    pub depth: usize,
    pub properties: usize,
    pub optional_properties: usize,
    pub enum_values: usize,
    pub unions: usize,
}

const UNLIMITED: Size = Size {
    depth: usize::MAX,
    properties: usize::MAX,
    optional_properties: usize::MAX,
    enum_values: usize::MAX,
    unions: usize::MAX,
};

const FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];

pub const OPENAI: Subset = Subset {
    takes: |keyword, value| match keyword {
        "enum" => all(value, is_scalar),
        "format" => FORMATS.iter().any(|format| value == format),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            value.is_number()
        }
        _ => matches!(keyword, "pattern" | "minItems" | "maxItems"),
    },
    closed: true,
    recursion: Recursion::Allowed,
    most: Size {
        depth: 10,
        properties: 5000,
        optional_properties: 0,
        enum_values: 1000,
        ..UNLIMITED
    },
};

pub const ANTHROPIC: Subset = Subset {
    takes: |keyword, value| match keyword {
        "enum" => all(value, is_scalar),
        "format" => value == "uri" || FORMATS.iter().any(|format| value == format),
        "minItems" => value.as_u64().is_some_and(|least| least <= 1),
        "pattern" => value.as_str().is_some_and(is_simple_pattern),
        _ => keyword == "default",
    },
    closed: true,
    recursion: Recursion::Refused,
    most: Size {
        optional_properties: 24,
        unions: 16,
        ..UNLIMITED
    },
};

pub const GEMINI: Subset = Subset {
    takes: |keyword, value| match keyword {
        "enum" => all(value, Value::is_string) || all(value, Value::is_number),
        // Gemini unrolls a bounded array, and refuses the schema once that grows large.
        "minItems" | "maxItems" => value.as_u64().is_some_and(|count| count <= 16),
        _ => matches!(
            keyword,
            "format" | "minimum" | "maximum" | "propertyOrdering"
        ),
    },
    closed: false,
    recursion: Recursion::ThroughOptional,
    most: UNLIMITED,
};

impl Size {
    pub fn is_within(&self, most: &Self) -> bool {
        self.depth <= most.depth
            && self.properties <= most.properties
            && self.optional_properties <= most.optional_properties
            && self.enum_values <= most.enum_values
            && self.unions <= most.unions
    }
}

fn all(list: &Value, test: fn(&Value) -> bool) -> bool {
    list.as_array()
        .is_some_and(|values| values.iter().all(test))
}

fn is_scalar(value: &Value) -> bool {
    !value.is_object() && !value.is_array()
}

fn is_simple_pattern(pattern: &str) -> bool {
    !["(?=", "(?!", "(?<", "(?i", r"\b", r"\B", r"\1"]
        .iter()
        .any(|feature| pattern.contains(feature))
}
