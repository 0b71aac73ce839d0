//! LiteLLM: prices by service class, and deprecation dates. Tiers and classes are spelled in its keys.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{members, number, rate, text};
use crate::Outcome;
use crate::fact::{Card, Fact, Model};

const RATES: [&str; 5] = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
];
const CLASSES: [(&str, &str); 4] = [
    ("", ""),
    ("batch", "_batches"),
    ("flex", "_flex"),
    ("priority", "_priority"),
];

/// Every value but a string stays the text that it was written as.
pub fn parse(data: &[u8]) -> Outcome<Value> {
    let rows: BTreeMap<String, BTreeMap<String, &RawValue>> = serde_json::from_slice(data)?;
    let plain = |value: &RawValue| {
        serde_json::from_str::<String>(value.get()).unwrap_or_else(|_| value.get().to_owned())
    };
    Ok(rows
        .into_iter()
        .map(|(key, row)| {
            (
                key,
                row.into_iter()
                    .map(|(name, value)| (name, plain(value)))
                    .collect::<Value>(),
            )
        })
        .collect())
}

pub fn read(rows: &Value, facts: &mut Vec<Fact>) {
    for (key, row) in members(rows) {
        let provider = text(&row["litellm_provider"]);
        facts.push(match row["mode"].as_str() {
            _ if !row["alias_of"].is_null() => {
                Fact::skipped(key, "alias-stub", "it only points to another row")
            }
            Some("chat" | "responses") => {
                let prefix = format!("{}/", provider.split('-').next().unwrap_or_default());
                let cards = CLASSES
                    .into_iter()
                    .map(|(class, suffix)| card(row, class, suffix))
                    .filter(Card::is_whole)
                    .collect();
                let id = key.strip_prefix(&prefix).unwrap_or(key).to_owned();
                Fact::Model(Box::new(Model {
                    provider,
                    id,
                    deprecated_on: text(&row["deprecation_date"]),
                    cards,
                    ..Model::default()
                }))
            }
            _ => Fact::skipped(
                key,
                "not-priced-by-token",
                "only its chat models' prices are read",
            ),
        });
    }
}

fn card(row: &Value, class: &str, suffix: &str) -> Card {
    let rates = |tier: &str| {
        RATES.map(|name| {
            rate(
                number(&row[format!("{name}{tier}{suffix}")])
                    .map(|per_token| per_token * Decimal::from(1_000_000)),
            )
        })
    };
    let threshold = |name: &str| {
        name.strip_prefix("input_cost_per_token_above_")?
            .strip_suffix(&format!("k_tokens{suffix}"))?
            .parse::<i32>()
            .ok()
    };
    let thousands: BTreeSet<_> = members(row)
        .filter_map(|(name, _)| threshold(name))
        .collect();
    let tiers = thousands
        .into_iter()
        .map(|thousands| {
            (
                thousands * 1000,
                rates(&format!("_above_{thousands}k_tokens")),
            )
        })
        .collect();
    Card {
        class: class.to_owned(),
        rates: rates(""),
        tiers,
        ..Card::default()
    }
}
