//! The spellings of keys and enum values.

use prost_reflect::{EnumDescriptor, EnumValueDescriptor, FieldDescriptor, MessageDescriptor};

/// Named, so that one which gains a second field still takes the files that were written before.
const WRAPPERS: [&str; 7] = [
    "Auth",
    "BuiltinNames",
    "MimeTypes",
    "RateCards",
    "SlotValues",
    "StopKinds",
    "ToolPolicy",
];
const NEVER_EMPTY: [(&str, &str, &str); 5] = [
    ("ApiKey", "profiles", "every profile"),
    ("Guardrails", "redact_kinds", "the default kinds"),
    ("Guardrails", "pseudonymize_kinds", "the default kinds"),
    ("ModelSpec", "input_modalities", "the catalog's"),
    ("ModelSpec", "thinking_levels", "the catalog's"),
];

/// The key that docs and messages use: `parameters` for `parameters_json`.
pub(crate) fn key(field: &FieldDescriptor) -> &str {
    field.name().strip_suffix("_json").unwrap_or(field.name())
}

pub(crate) fn holds_json(field: &FieldDescriptor) -> bool {
    field.name().ends_with("_json")
}

/// The list that may be written in place of its message.
pub(crate) fn wrapped_list(message: &MessageDescriptor) -> Option<FieldDescriptor> {
    message
        .get_field(1)
        .filter(|_| WRAPPERS.contains(&message.name()))
}

/// What a list means when it is unset, if that is not "none". An empty one would be read as unset.
pub(super) fn unset_list_means(field: &FieldDescriptor) -> Option<&'static str> {
    let message = field.parent_message();
    let is_it = |(parent, name, _): &&(&str, &str, &str)| {
        *parent == message.name() && *name == field.name()
    };
    NEVER_EMPTY.iter().find(is_it).map(|(.., meaning)| *meaning)
}

/// Each value but `UNSPECIFIED`, with its short name: `openai_chat` for `DIALECT_OPENAI_CHAT`.
pub(crate) fn choices(enumeration: &EnumDescriptor) -> Vec<(String, EnumValueDescriptor)> {
    let unspecified = enumeration.default_value();
    let prefix = unspecified
        .name()
        .strip_suffix("UNSPECIFIED")
        .unwrap_or_default();
    let short = |name: &str| name.strip_prefix(prefix).unwrap_or(name).to_lowercase();
    enumeration
        .values()
        .filter(|value| *value != unspecified)
        .map(|value| (short(value.name()), value))
        .collect()
}

pub(super) fn field(message: &MessageDescriptor, key: &str) -> Option<FieldDescriptor> {
    let spelled = |key: &str| {
        message
            .get_field_by_name(key)
            .or_else(|| message.get_field_by_json_name(key))
    };
    spelled(key)
        .or_else(|| spelled(&format!("{key}_json")))
        .or_else(|| spelled(&format!("{key}Json")))
}

/// A name without its case and separators.
pub(super) fn fold(name: &str) -> String {
    name.chars()
        .filter(|c| !matches!(c, '_' | '-'))
        .flat_map(char::to_lowercase)
        .collect()
}

/// The nearest of `valid` if one is near, or else all of them.
pub(super) fn suggest(given: &str, valid: &[String]) -> String {
    let given = fold(given);
    let scored = valid
        .iter()
        .map(|name| (strsim::jaro_winkler(&given, &fold(name)), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, nearest)) if score >= 0.8 => format!("did you mean `{nearest}`?"),
        _ => format!("expected one of: {}", valid.join(", ")),
    }
}
