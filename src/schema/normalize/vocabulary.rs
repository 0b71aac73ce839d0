//! What keywords are for, across the drafts.

use serde_json::{Map, Value};

use crate::schema::subschemas::{Holds, holds};

/// The keywords that constrain a value and hold no schema, apart from `$ref`.
const ASSERTIONS: [&str; 21] = [
    "const",
    "dependentRequired",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "required",
    "type",
    "uniqueItems",
];

/// The drafts, as far as they give the same words different meanings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Draft {
    Four,
    SixOrSeven,
    /// Also that of a schema with no `$schema`, or an unknown one.
    Current,
}

impl Draft {
    pub fn of(root: &Map<String, Value>) -> Self {
        let uri = root.get("$schema").and_then(Value::as_str).unwrap_or("");
        if uri.contains("draft-04") {
            Self::Four
        } else if uri.contains("draft-06") || uri.contains("draft-07") {
            Self::SixOrSeven
        } else {
            Self::Current
        }
    }

    pub fn ignores_rules_beside_references(self) -> bool {
        self != Self::Current
    }

    pub fn id_keywords(self) -> &'static [&'static str] {
        match self {
            Self::Four => &["$id", "id"],
            Self::SixOrSeven | Self::Current => &["$id"],
        }
    }
}

pub fn holds_in_any_draft(keyword: &str) -> Holds {
    match keyword {
        "definitions" => Holds::Map,
        "additionalItems" => Holds::Schema,
        _ => holds(keyword),
    }
}

/// Whether a keyword other than `$ref` can make a value invalid.
pub fn constrains(keyword: &str) -> bool {
    match keyword {
        "$defs" | "definitions" => false,
        _ => ASSERTIONS.contains(&keyword) || holds_in_any_draft(keyword) != Holds::Data,
    }
}

/// Whether the keyword has no use once the draft is known and the references are resolved.
pub fn is_for_references(keyword: &str, draft: Draft) -> bool {
    let is_in_every_draft = matches!(
        keyword,
        "$schema"
            | "$vocabulary"
            | "$anchor"
            | "$dynamicAnchor"
            | "$recursiveAnchor"
            | "$defs"
            | "definitions"
    );
    is_in_every_draft || draft.id_keywords().contains(&keyword)
}
