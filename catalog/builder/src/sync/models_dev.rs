//! models.dev: providers, roots, key variables, capabilities and prices.

use serde_json::Value;

use super::{count, items, members, number, rate, text};
use crate::fact::{Card, Fact, Model, Provider, Rates};

pub fn read(providers: &Value, facts: &mut Vec<Fact>) {
    for (id, provider) in members(providers) {
        let (format, page) = (text(&provider["npm"]), text(&provider["doc"]));
        // The page of a client's package says nothing for the provider.
        let site = if page.ends_with(&format!("/package/{format}")) {
            String::new()
        } else {
            page
        };
        facts.push(Fact::Provider(Provider {
            id: id.clone(),
            name: text(&provider["name"]),
            category: "api-key".to_owned(),
            format,
            url: text(&provider["api"]),
            site,
            key_variables: texts(&provider["env"]),
        }));
        facts.extend(
            members(&provider["models"])
                .map(|(name, row)| Fact::Model(Box::new(model(id, name, row)))),
        );
    }
}

fn model(provider: &str, id: &str, row: &Value) -> Model {
    let option = |kind: &str| {
        items(&row["reasoning_options"])
            .iter()
            .find(|option| option["type"] == kind)
    };
    let tier = |tier: &Value| {
        Some((
            count(&tier["tier"]["size"]).filter(|_| tier["tier"]["type"] != "output")?,
            rates(tier),
        ))
    };
    let card = Card {
        rates: rates(&row["cost"]),
        tiers: items(&row["cost"]["tiers"])
            .iter()
            .filter_map(tier)
            .collect(),
        ..Card::default()
    };
    Model {
        provider: provider.to_owned(),
        id: id.to_owned(),
        name: text(&row["name"]),
        canonical: text(&row["canonical_model_id"]),
        kind: text(&row["type"]).replace("chat", ""),
        status: text(&row["status"]),
        released: text(&row["release_date"]),
        format: row["provider"]["shape"]
            .as_str()
            .or(row["provider"]["npm"].as_str())
            .unwrap_or_default()
            .to_owned(),
        url: text(&row["provider"]["api"]),
        context: count(&row["limit"]["context"]),
        max_input: count(&row["limit"]["input"]),
        max_output: count(&row["limit"]["output"]),
        input: texts(&row["modalities"]["input"]),
        output: texts(&row["modalities"]["output"]),
        tools: row["tool_call"].as_bool(),
        structured: row["structured_output"].as_bool(),
        temperature: row["temperature"].as_bool(),
        reasoning: row["reasoning"].as_bool(),
        efforts: option("effort")
            .map(|effort| texts(&effort["values"]))
            .unwrap_or_default(),
        budget: option("budget_tokens").is_some(),
        toggle: option("toggle").is_some(),
        echo_reasoning: row["interleaved"]["field"] == "reasoning_content",
        cards: [card].into_iter().filter(Card::is_whole).collect(),
        ..Model::default()
    }
}

fn rates(cost: &Value) -> Rates {
    [
        "input",
        "output",
        "cache_read",
        "cache_write",
        "cache_write_1h",
    ]
    .map(|name| rate(number(&cost[name])))
}

fn texts(list: &Value) -> Vec<String> {
    items(list).iter().map(text).collect()
}
