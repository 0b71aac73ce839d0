//! Makes room for pseudonyms in the copy of a schema that a provider is sent.
//!
//! A provider that enforces `^\d{16}$` cannot write a card's pseudonym there, so its model makes up
//! a card. The rules that are left out here still hold, since what comes back is restored and then
//! validated against the original.

use std::net::IpAddr;

use regex::RegexBuilder;
use serde_json::Value;

use crate::limits::MAX_COMPILED_PATTERN_BYTES;

/// A hidden value, and the pseudonym that a model writes for it.
pub struct PseudonymPair {
    pub value: String,
    pub pseudonym: String,
}

/// The schema without the rules on strings that would accept one of the values and refuse its
/// pseudonym. Returns `None` if it has no such rule.
pub fn loosen(schema: &Value, pseudonym_pairs: &[PseudonymPair]) -> Option<Value> {
    if pseudonym_pairs.is_empty() {
        return None;
    }

    let mut loosened = schema.clone();
    let mut unvisited = vec![&mut loosened];
    while let Some(node) = unvisited.pop() {
        match node {
            Value::Object(rules) => {
                rules.retain(|keyword, rule| !refuses_a_pseudonym(keyword, rule, pseudonym_pairs));
                unvisited.extend(rules.values_mut());
            }
            Value::Array(items) => unvisited.extend(items),
            _ => {}
        }
    }

    if loosened == *schema {
        None
    } else {
        Some(loosened)
    }
}

/// Whether the rule accepts a hidden value and refuses its pseudonym.
fn refuses_a_pseudonym(keyword: &str, rule: &Value, pseudonym_pairs: &[PseudonymPair]) -> bool {
    match (keyword, rule) {
        ("pattern", Value::String(pattern)) => {
            let regex = RegexBuilder::new(pattern)
                .size_limit(MAX_COMPILED_PATTERN_BYTES)
                .build();
            regex
                .is_ok_and(|regex| accepts_only_value(pseudonym_pairs, |text| regex.is_match(text)))
        }
        ("format", Value::String(format)) => {
            accepts_only_value(pseudonym_pairs, |text| has_format(text, format))
        }
        ("minLength", Value::Number(min)) => min
            .as_u64()
            .is_some_and(|min| accepts_only_value(pseudonym_pairs, |text| length(text) >= min)),
        ("maxLength", Value::Number(max)) => max
            .as_u64()
            .is_some_and(|max| accepts_only_value(pseudonym_pairs, |text| length(text) <= max)),
        _ => false,
    }
}

fn accepts_only_value(pseudonym_pairs: &[PseudonymPair], accepts: impl Fn(&str) -> bool) -> bool {
    pseudonym_pairs
        .iter()
        .any(|stand_in| accepts(&stand_in.value) && !accepts(&stand_in.pseudonym))
}

/// JSON Schema measures a string in characters.
fn length(text: &str) -> u64 {
    text.chars().count() as u64
}

/// This knows only the formats that a kind of secret can have.
fn has_format(text: &str, format: &str) -> bool {
    match format {
        "email" | "idn-email" => text.contains('@'),
        "ipv4" | "ipv6" => text.parse::<IpAddr>().is_ok(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pseudonym_pairs() -> [PseudonymPair; 2] {
        ["4111111111111111", "ann@example.com"].map(|value| PseudonymPair {
            value: value.to_owned(),
            pseudonym: "tpk_card_0123456789ab".to_owned(),
        })
    }

    #[test]
    fn rules_that_treat_a_value_and_its_pseudonym_alike_stay() {
        let schema = json!({"properties": {
            "date": {"pattern": r"^\d{4}-\d\d-\d\d$", "format": "date"},
            "name": {"pattern": ".+", "minLength": 1, "maxLength": 80},
            "pattern": {"type": "string"},
        }});

        assert_eq!(loosen(&schema, &pseudonym_pairs()), None);
    }

    #[test]
    fn rules_that_refuse_only_the_pseudonym_are_left_out() {
        let card = json!({"type": "string", "pattern": r"^\d{16}$", "maxLength": 19});
        let schema = json!({"anyOf": [card, {"format": "email"}]});

        assert_eq!(
            loosen(&schema, &pseudonym_pairs()),
            Some(json!({"anyOf": [{"type": "string"}, {}]}))
        );
    }
}
