//! Reads LiteLLM, which has prices by class of service, and deprecation dates.
//!
//! A price's key spells its tier and its class, as `input_cost_per_token_above_200k_tokens_flex`
//! does.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::value::{decimal, format_rate, members, text};
use crate::Result;
use crate::fact::{Card, Fact, Model, Rates, Tier};

/// The source's names for the fields of [`Rates`], in their order.
const RATE_NAMES: [&str; 5] = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
];

struct ServiceClass {
    name: &'static str,
    /// What the keys of its prices end with.
    suffix: &'static str,
}

const SERVICE_CLASSES: [ServiceClass; 4] = [
    ServiceClass {
        name: "",
        suffix: "",
    },
    ServiceClass {
        name: "batch",
        suffix: "_batches",
    },
    ServiceClass {
        name: "flex",
        suffix: "_flex",
    },
    ServiceClass {
        name: "priority",
        suffix: "_priority",
    },
];

/// Parses the source's JSON. Every field but a string becomes the text that it was written as.
pub fn parse(data: &[u8]) -> Result<Value> {
    let raw_rows: BTreeMap<String, BTreeMap<String, &RawValue>> = serde_json::from_slice(data)?;

    let mut rows = Map::new();
    for (key, raw_row) in raw_rows {
        let fields = raw_row.into_iter().map(|(name, raw)| (name, raw_text(raw)));
        rows.insert(key, fields.collect());
    }
    Ok(rows.into())
}

fn raw_text(raw: &RawValue) -> String {
    serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned())
}

pub fn read(rows: &Value, facts: &mut Vec<Fact>) {
    for (key, row) in members(rows) {
        facts.push(read_row(key, row));
    }
}

fn read_row(key: &str, row: &Value) -> Fact {
    if !row["alias_of"].is_null() {
        return Fact::skipped(key, "alias-stub", "it only points to another row");
    }
    if !matches!(row["mode"].as_str(), Some("chat" | "responses")) {
        let reason = "only its chat models' prices are read";
        return Fact::skipped(key, "not-priced-by-token", reason);
    }

    // A key may start with the first word of its provider: a model of `vertex_ai-language-models`
    // is under `vertex_ai/`.
    let provider = text(&row["litellm_provider"]);
    let prefix = format!("{}/", provider.split('-').next().unwrap_or_default());
    let id = key.strip_prefix(&prefix).unwrap_or(key);

    let cards = SERVICE_CLASSES.iter().map(|class| read_card(row, class));
    Fact::model(Model {
        provider,
        id: id.to_owned(),
        deprecated_on: text(&row["deprecation_date"]),
        cards: cards.filter(Card::is_complete).collect(),
        ..Model::default()
    })
}

fn read_card(row: &Value, class: &ServiceClass) -> Card {
    let thresholds: BTreeSet<i32> = members(row)
        .filter_map(|(key, _)| threshold_in_thousands(key, class))
        .collect();
    let tiers = thresholds.into_iter().map(|thousands| Tier {
        above_input_tokens: thousands * 1000,
        rates: read_rates(row, &format!("_above_{thousands}k_tokens{}", class.suffix)),
    });

    Card {
        class: class.name.to_owned(),
        rates: read_rates(row, class.suffix),
        tiers: tiers.collect(),
        ..Card::default()
    }
}

/// Returns the threshold that `key` spells, if it is the input price of a tier of `class`.
fn threshold_in_thousands(key: &str, class: &ServiceClass) -> Option<i32> {
    let thousands = key
        .strip_prefix("input_cost_per_token_above_")?
        .strip_suffix(class.suffix)?
        .strip_suffix("k_tokens")?;
    thousands.parse().ok()
}

fn read_rates(row: &Value, suffix: &str) -> Rates {
    Rates::from(RATE_NAMES.map(|name| {
        let per_token = decimal(&row[format!("{name}{suffix}")]);
        format_rate(per_token.map(|usd| usd * Decimal::from(1_000_000)))
    }))
}
