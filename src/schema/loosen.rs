//! Makes room for pseudonyms in the copy of a schema that a provider is sent.
//!
//! A provider that enforces `^\d{16}$` cannot write a card's pseudonym there, so its model makes up a card. The rules
//! that are left out here still hold, since what comes back is restored and then validated against the original.

use regex::RegexBuilder;
use serde_json::{Map, Value};

use crate::limits::COMPILED_PATTERN_BYTES;

/// A hidden value, and the pseudonym that a model writes for it.
pub struct StandIn {
    pub value: String,
    pub pseudonym: String,
}

/// The schema without the rules on strings that would take one of the values, and not its pseudonym.
/// `None` if it has no such rule.
pub fn loosen(schema: &Value, stand_ins: &[StandIn]) -> Option<Value> {
    if stand_ins.is_empty() {
        return None;
    }
    let mut loosened = schema.clone();
    let mut unvisited = vec![&mut loosened];
    while let Some(node) = unvisited.pop() {
        match node {
            Value::Object(rules) => {
                loosen_rules(rules, stand_ins);
                unvisited.extend(rules.values_mut());
            }
            Value::Array(items) => unvisited.extend(items),
            _ => {}
        }
    }
    (loosened != *schema).then_some(loosened)
}

fn loosen_rules(rules: &mut Map<String, Value>, stand_ins: &[StandIn]) {
    let shuts_out = |accepts: &dyn Fn(&str) -> bool| {
        stand_ins
            .iter()
            .any(|stand_in| accepts(&stand_in.value) && !accepts(&stand_in.pseudonym))
    };
    let length = |text: &str| text.chars().count() as u64;
    rules.retain(|keyword, rule| match (keyword.as_str(), &*rule) {
        ("pattern", Value::String(pattern)) => {
            let regex = RegexBuilder::new(pattern)
                .size_limit(COMPILED_PATTERN_BYTES)
                .build();
            !regex.is_ok_and(|regex| shuts_out(&|text| regex.is_match(text)))
        }
        ("format", Value::String(format)) => !shuts_out(&|text| has_format(text, format)),
        ("minLength", Value::Number(least)) => {
            !shuts_out(&|text| Some(length(text)) >= least.as_u64())
        }
        ("maxLength", Value::Number(most)) => {
            !shuts_out(&|text| Some(length(text)) <= most.as_u64())
        }
        _ => true,
    });
}

/// Knows only the formats that a kind of secret can have.
fn has_format(text: &str, format: &str) -> bool {
    match format {
        "email" | "idn-email" => text.contains('@'),
        "ipv4" | "ipv6" => text.parse::<std::net::IpAddr>().is_ok(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_rules_that_shut_a_pseudonym_out_are_left_out() {
        let stand_ins = ["4111111111111111", "ann@example.com"].map(|value| StandIn {
            value: value.to_owned(),
            pseudonym: "tpk_card_0123456789ab".to_owned(),
        });
        let unchanged = json!({
            "date": {"pattern": r"^\d{4}-\d\d-\d\d$", "format": "date"},
            "name": {"pattern": ".+", "minLength": 1, "maxLength": 80},
            "pattern": {"type": "string"},
        });
        assert_eq!(loosen(&json!({"properties": unchanged}), &stand_ins), None);

        let card = json!({"type": "string", "pattern": r"^\d{16}$", "maxLength": 19});
        let schema = json!({"anyOf": [card, {"format": "email"}]});
        assert_eq!(
            loosen(&schema, &stand_ins),
            Some(json!({"anyOf": [{"type": "string"}, {}]}))
        );
    }
}
