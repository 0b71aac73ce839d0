//! Reads models.dev, which has providers, base URLs, key variables, capabilities and prices.

use serde_json::Value;

use super::value::{decimal, format_rate, items, members, text, texts, token_count};
use crate::fact::{Card, Fact, Model, Provider, Rates, Tier};

/// The source's names for the fields of [`Rates`], in their order.
const RATE_NAMES: [&str; 5] = [
    "input",
    "output",
    "cache_read",
    "cache_write",
    "cache_write_1h",
];

pub fn read(providers: &Value, facts: &mut Vec<Fact>) {
    for (provider_id, provider) in members(providers) {
        facts.push(Fact::Provider(read_provider(provider_id, provider)));
        for (model_id, row) in members(&provider["models"]) {
            facts.push(Fact::model(read_model(provider_id, model_id, row)));
        }
    }
}

fn read_provider(id: &str, row: &Value) -> Provider {
    // The source names a dialect by the npm package of its client.
    let package = text(&row["npm"]);
    let mut website = text(&row["doc"]);
    // That package's page is no evidence for the provider.
    if website.ends_with(&format!("/package/{package}")) {
        website.clear();
    }

    Provider {
        id: id.to_owned(),
        name: text(&row["name"]),
        category: "api-key".to_owned(),
        format: package,
        url: text(&row["api"]),
        website,
        key_variables: texts(&row["env"]),
    }
}

fn read_model(provider: &str, id: &str, row: &Value) -> Model {
    let own_api = &row["provider"];
    let format = own_api["shape"].as_str().or(own_api["npm"].as_str());
    let efforts = reasoning_option(row, "effort").map(|option| texts(&option["values"]));
    let card = read_card(&row["cost"]);
    let cards = if card.is_complete() {
        vec![card]
    } else {
        Vec::new()
    };

    Model {
        provider: provider.to_owned(),
        id: id.to_owned(),
        name: text(&row["name"]),
        canonical_id: text(&row["canonical_model_id"]),
        kind: text(&row["type"]).replace("chat", ""),
        status: text(&row["status"]),
        released_on: text(&row["release_date"]),
        format: format.unwrap_or_default().to_owned(),
        url: text(&own_api["api"]),
        context_window: token_count(&row["limit"]["context"]),
        max_input_tokens: token_count(&row["limit"]["input"]),
        max_output_tokens: token_count(&row["limit"]["output"]),
        input_modalities: texts(&row["modalities"]["input"]),
        output_modalities: texts(&row["modalities"]["output"]),
        tool_calling: row["tool_call"].as_bool(),
        structured_output: row["structured_output"].as_bool(),
        takes_temperature: row["temperature"].as_bool(),
        reasoning: row["reasoning"].as_bool(),
        efforts: efforts.unwrap_or_default(),
        takes_thinking_budget: reasoning_option(row, "budget_tokens").is_some(),
        has_thinking_switch: reasoning_option(row, "toggle").is_some(),
        echo_reasoning: row["interleaved"]["field"] == "reasoning_content",
        cards,
        ..Model::default()
    }
}

fn reasoning_option<'a>(row: &'a Value, kind: &str) -> Option<&'a Value> {
    let options = items(&row["reasoning_options"]);
    options.iter().find(|option| option["type"] == kind)
}

fn read_card(cost: &Value) -> Card {
    Card {
        rates: read_rates(cost),
        tiers: items(&cost["tiers"]).iter().filter_map(read_tier).collect(),
        ..Card::default()
    }
}

/// Returns `None` for a tier that the size of the prompt does not choose.
fn read_tier(cost: &Value) -> Option<Tier> {
    let threshold = &cost["tier"];
    if threshold["type"] == "output" {
        return None;
    }
    Some(Tier {
        above_input_tokens: token_count(&threshold["size"])?,
        rates: read_rates(cost),
    })
}

fn read_rates(cost: &Value) -> Rates {
    Rates::from(RATE_NAMES.map(|name| format_rate(decimal(&cost[name]))))
}
