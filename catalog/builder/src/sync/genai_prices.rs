//! Reads genai-prices, which has dated and tiered prices.

use std::collections::BTreeSet;

use serde_json::Value;

use super::value::{decimal, format_rate, items, members, text, token_count};
use crate::fact::{Card, Fact, Model, Rates, Tier};

/// The source's names for the fields of [`Rates`], in their order.
const RATE_NAMES: [&str; 5] = [
    "input_mtok",
    "output_mtok",
    "cache_read_mtok",
    "cache_write_mtok",
    "cache_write_1h_mtok",
];
const SERVICE_CLASSES: [&str; 3] = ["batch", "flex", "priority"];

pub fn read(providers: &Value, facts: &mut Vec<Fact>) {
    for provider in items(providers) {
        for row in items(&provider["models"]) {
            facts.push(read_model(provider, row));
        }
    }
}

fn read_model(provider: &Value, row: &Value) -> Fact {
    let mut model = Model {
        provider: text(&provider["id"]),
        id: text(&row["id"]),
        ..Model::default()
    };

    // A row's `prices` are either the prices themselves, or a list of entries that each have
    // `prices` and a constraint.
    let entries = items(&row["prices"]);
    if entries.iter().any(depends_on_time_of_day) {
        let reason = "its price changes with the time of day";
        return Fact::skipped(model.key(), "unsupported-shape", reason);
    }
    if entries.is_empty() {
        model.cards.push(read_card("", row));
    }
    for entry in entries {
        model.cards.push(read_card("", entry));
    }

    for variant in items(&row["price_variants"]) {
        if let Some(class) = service_class(variant) {
            model.cards.push(read_card(&class, variant));
        }
    }
    model.cards.retain(Card::is_complete);
    Fact::model(model)
}

/// The source has two kinds of constraint: a start date, and a time of day.
fn depends_on_time_of_day(entry: &Value) -> bool {
    let constraint = &entry["constraint"];
    !constraint.is_null() && constraint["start_date"].is_null()
}

/// Returns a variant's class of service, if that is its only condition.
fn service_class(variant: &Value) -> Option<String> {
    let conditions: Vec<_> = members(&variant["when"])
        .map(|(_, value)| text(value))
        .collect();
    match conditions.as_slice() {
        [class] if SERVICE_CLASSES.contains(&class.as_str()) => Some(class.clone()),
        _ => None,
    }
}

fn read_card(class: &str, entry: &Value) -> Card {
    let prices = RATE_NAMES.map(|name| &entry["prices"][name]);
    let rates_at = |tokens| Rates::from(prices.map(|price| rate_at(price, tokens)));

    // Each price has tiers of its own, and a card has a tier wherever any of them starts.
    let thresholds: BTreeSet<i32> = prices
        .iter()
        .flat_map(|price| items(&price["tiers"]))
        .filter_map(|tier| token_count(&tier["start"]))
        .collect();
    let tiers = thresholds.into_iter().map(|tokens| Tier {
        above_input_tokens: tokens,
        rates: rates_at(tokens),
    });

    Card {
        class: class.to_owned(),
        valid_from: text(&entry["constraint"]["start_date"]),
        rates: rates_at(0),
        tiers: tiers.collect(),
    }
}

/// Reads the rate for a prompt of this size from a price, which is a number or a base with tiers.
fn rate_at(price: &Value, tokens: i32) -> String {
    let has_started =
        |tier: &&Value| token_count(&tier["start"]).is_some_and(|start| start <= tokens);
    let rate = match items(&price["tiers"]).iter().rfind(has_started) {
        Some(tier) => &tier["price"],
        None => price.get("base").unwrap_or(price),
    };
    format_rate(decimal(rate))
}
