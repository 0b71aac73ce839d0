//! genai-prices: dated and tiered prices.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{count, items, members, number, rate, text};
use crate::fact::{Card, Fact, Model};

const RATES: [&str; 5] = [
    "input_mtok",
    "output_mtok",
    "cache_read_mtok",
    "cache_write_mtok",
    "cache_write_1h_mtok",
];

pub fn read(providers: &Value, facts: &mut Vec<Fact>) {
    for provider in items(providers) {
        for row in items(&provider["models"]) {
            let model = Model {
                provider: text(&provider["id"]),
                id: text(&row["id"]),
                ..Model::default()
            };
            let dated = items(&row["prices"]);
            if dated.iter().any(|entry| {
                !entry["constraint"].is_null() && entry["constraint"]["start_date"].is_null()
            }) {
                facts.push(Fact::skipped(
                    model.key(),
                    "unsupported-shape",
                    "its price changes with the time of day",
                ));
                continue;
            }
            let standard = if dated.is_empty() {
                std::slice::from_ref(row)
            } else {
                dated
            }
            .iter()
            .map(|entry| card("", entry));
            let variants = items(&row["price_variants"]).iter().filter_map(|variant| {
                let mut conditions = members(&variant["when"]).map(|(_, value)| text(value));
                let class = conditions
                    .next()
                    .filter(|class| ["batch", "flex", "priority"].contains(&class.as_str()))?;
                conditions.next().is_none().then(|| card(&class, variant))
            });
            facts.push(Fact::Model(Box::new(Model {
                cards: standard.chain(variants).filter(Card::is_whole).collect(),
                ..model
            })));
        }
    }
}

fn card(class: &str, entry: &Value) -> Card {
    let prices = RATES.map(|name| &entry["prices"][name]);
    let thresholds: BTreeSet<_> = prices
        .iter()
        .flat_map(|price| items(&price["tiers"]))
        .filter_map(|tier| count(&tier["start"]))
        .collect();
    let rates_above = |tokens: i32| {
        prices.map(|price| {
            let tier = items(&price["tiers"])
                .iter()
                .rfind(|tier| count(&tier["start"]).is_some_and(|start| start <= tokens));
            rate(number(tier.map_or(
                price.get("base").unwrap_or(price),
                |tier| &tier["price"],
            )))
        })
    };
    let tiers = thresholds
        .into_iter()
        .map(|tokens| (tokens, rates_above(tokens)))
        .collect();
    Card {
        class: class.to_owned(),
        from: text(&entry["constraint"]["start_date"]),
        rates: rates_above(0),
        tiers,
    }
}
