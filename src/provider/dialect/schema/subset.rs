//! What each provider's enforced schemas may hold.

use serde_json::Value;

use super::portable;
use crate::schema::is_common_pattern;

/// The part of JSON Schema that one provider enforces. It refuses a schema that goes beyond it.
pub struct Subset {
    /// Whether a keyword that constrains one value, and holds no schema, can be sent.
    pub takes_keyword: fn(keyword: &str, value: &Value) -> bool,
    /// Every schema must name its type, an object may have no properties but those listed, and an
    /// array may not be a tuple.
    pub closed: bool,
    pub recursion: Recursion,
    pub max_size: Size,
}

/// The cycles of references that a provider takes.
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

/// The string formats that both OpenAI and Anthropic enforce.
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
    takes_keyword: openai_takes,
    closed: true,
    recursion: Recursion::Allowed,
    max_size: Size {
        depth: 10,
        properties: 5000,
        optional_properties: 0,
        enum_values: 1000,
        ..UNLIMITED
    },
};

/// What the servers that copy OpenAI's strict mode all take of it.
pub const OPENAI_PORTABLE: Subset = Subset {
    takes_keyword: portable_openai_takes,
    recursion: Recursion::Refused,
    ..OPENAI
};

pub const ANTHROPIC: Subset = Subset {
    takes_keyword: anthropic_takes,
    closed: true,
    recursion: Recursion::Refused,
    max_size: Size {
        optional_properties: 24,
        unions: 16,
        ..UNLIMITED
    },
};

pub const GEMINI: Subset = Subset {
    takes_keyword: gemini_takes,
    closed: false,
    recursion: Recursion::ThroughOptional,
    max_size: UNLIMITED,
};

impl Size {
    pub fn is_within(&self, max: &Self) -> bool {
        self.depth <= max.depth
            && self.properties <= max.properties
            && self.optional_properties <= max.optional_properties
            && self.enum_values <= max.enum_values
            && self.unions <= max.unions
    }
}

fn openai_takes(keyword: &str, value: &Value) -> bool {
    match keyword {
        "enum" => is_list_of(value, is_scalar),
        "format" => is_common_format(value),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            value.is_number()
        }
        "pattern" => value.as_str().is_some_and(is_common_pattern),
        "minItems" | "maxItems" => true,
        _ => false,
    }
}

fn portable_openai_takes(keyword: &str, value: &Value) -> bool {
    openai_takes(keyword, value) && portable::takes_constraint(keyword, value)
}

fn anthropic_takes(keyword: &str, value: &Value) -> bool {
    match keyword {
        "enum" => is_list_of(value, is_scalar),
        "format" => value == "uri" || is_common_format(value),
        "minItems" => value.as_u64().is_some_and(|count| count <= 1),
        "pattern" => value.as_str().is_some_and(is_common_pattern),
        "default" => true,
        _ => false,
    }
}

fn gemini_takes(keyword: &str, value: &Value) -> bool {
    match keyword {
        "enum" => is_list_of(value, Value::is_string) || is_list_of(value, Value::is_number),
        // Gemini unrolls a bounded array, and refuses the schema once that grows large.
        "minItems" | "maxItems" => value.as_u64().is_some_and(|count| count <= 16),
        "format" | "minimum" | "maximum" | "propertyOrdering" => true,
        _ => false,
    }
}

fn is_list_of(list: &Value, is_item: fn(&Value) -> bool) -> bool {
    list.as_array()
        .is_some_and(|values| values.iter().all(is_item))
}

fn is_scalar(value: &Value) -> bool {
    !value.is_object() && !value.is_array()
}

fn is_common_format(value: &Value) -> bool {
    FORMATS.iter().any(|format| value == format)
}
