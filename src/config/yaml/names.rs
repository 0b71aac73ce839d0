//! The spellings of keys and enum values.

use prost_reflect::{EnumDescriptor, EnumValueDescriptor, FieldDescriptor, MessageDescriptor};

/// A name that is less like the given one, on a scale from 0 to 1, is not suggested.
const MIN_SIMILARITY: f64 = 0.8;

/// The messages that may be written as the list that is their first field. They are listed by
/// name, so that one which gains a second field still takes the files that were written before.
const LIST_WRAPPERS: [&str; 7] = [
    "Auth",
    "BuiltinNames",
    "MimeTypes",
    "RateCards",
    "SlotValues",
    "StopKinds",
    "ToolPolicy",
];

/// An enum's value, and the name that a file uses for it: `openai_chat` for `DIALECT_OPENAI_CHAT`.
pub(crate) struct Choice {
    pub short_name: String,
    pub value: EnumValueDescriptor,
}

/// The key that docs and messages use: `parameters` for `parameters_json`.
pub(crate) fn key(field: &FieldDescriptor) -> &str {
    field.name().strip_suffix("_json").unwrap_or(field.name())
}

pub(crate) fn holds_json(field: &FieldDescriptor) -> bool {
    field.name().ends_with("_json")
}

/// The list that may be written in place of its message.
pub(crate) fn wrapped_list(message: &MessageDescriptor) -> Option<FieldDescriptor> {
    if LIST_WRAPPERS.contains(&message.name()) {
        message.get_field(1)
    } else {
        None
    }
}

/// What a list means when it is unset, if that is not "none". Such a list may not be empty, since
/// an empty one would be read as unset.
pub(super) fn unset_list_means(field: &FieldDescriptor) -> Option<&'static str> {
    match (field.parent_message().name(), field.name()) {
        ("ApiKey", "profiles") => Some("every profile"),
        ("Guardrails", "redact_kinds" | "pseudonymize_kinds") => Some("the default kinds"),
        ("ModelSpec", "input_modalities" | "thinking_levels") => Some("the catalog's"),
        _ => None,
    }
}

/// Each value of an enum but `UNSPECIFIED`.
pub(crate) fn choices(enumeration: &EnumDescriptor) -> Vec<Choice> {
    let unspecified = enumeration.default_value();
    let prefix = unspecified
        .name()
        .strip_suffix("UNSPECIFIED")
        .unwrap_or_default();

    let mut choices = Vec::new();
    for value in enumeration.values() {
        if value == unspecified {
            continue;
        }
        let name = value.name();
        let short_name = name.strip_prefix(prefix).unwrap_or(name).to_lowercase();
        choices.push(Choice { short_name, value });
    }
    choices
}

/// The field that `key` names, in snake case or camel case, with or without its `json` suffix.
pub(super) fn field(message: &MessageDescriptor, key: &str) -> Option<FieldDescriptor> {
    let named = |name: &str| {
        message
            .get_field_by_name(name)
            .or_else(|| message.get_field_by_json_name(name))
    };
    named(key)
        .or_else(|| named(&format!("{key}_json")))
        .or_else(|| named(&format!("{key}Json")))
}

/// A name in lower case, without its separators.
pub(super) fn normalize(name: &str) -> String {
    name.chars()
        .filter(|character| !matches!(character, '_' | '-'))
        .flat_map(char::to_lowercase)
        .collect()
}

/// Advice for an unknown name: the nearest of `valid` if one is near, or else all of them.
pub(super) fn suggest(given: &str, valid: &[String]) -> String {
    let given = normalize(given);
    let mut nearest = None;
    let mut best_similarity = MIN_SIMILARITY;
    for name in valid {
        let similarity = strsim::jaro_winkler(&given, &normalize(name));
        if similarity >= best_similarity {
            nearest = Some(name);
            best_similarity = similarity;
        }
    }

    match nearest {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("expected one of: {}", valid.join(", ")),
    }
}
