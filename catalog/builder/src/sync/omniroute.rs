//! Reads OmniRoute, which has more providers, and a second opinion on where a key is sent.
//!
//! Its `registry` table says how to call a provider. Each of its other tables is a category, with
//! the names and websites of the providers in it. A provider may be missing from either kind.

use std::collections::BTreeSet;

use serde_json::Value;

use super::value::{items, members, text, token_count};
use crate::fact::{Fact, Model, Provider};

const REGISTRY: &str = "registry";

/// A provider's row in a category's table.
struct Listing<'a> {
    category: &'a str,
    row: &'a Value,
}

pub fn read(tables: &Value, facts: &mut Vec<Fact>) {
    let ids: BTreeSet<_> = members(tables)
        .flat_map(|(_, table)| members(table))
        .map(|(id, _)| id)
        .collect();

    for id in ids {
        let entry = &tables[REGISTRY][id];
        let listing = find_listing(tables, id);
        facts.push(Fact::Provider(read_provider(id, entry, &listing)));
        for row in items(&entry["models"]) {
            facts.push(Fact::model(read_model(id, entry, row)));
        }
    }
}

fn find_listing<'a>(tables: &'a Value, id: &str) -> Listing<'a> {
    for (category, table) in members(tables) {
        if category != REGISTRY
            && let Some(row) = table.get(id)
        {
            return Listing { category, row };
        }
    }
    Listing {
        category: "uncatalogued",
        row: &Value::Null,
    }
}

/// `entry` is the provider's row in the registry, or null.
fn read_provider(id: &str, entry: &Value, listing: &Listing<'_>) -> Provider {
    let has_own_code = entry["executor"] != "default" || entry["authType"] != "apikey";
    let category = match listing.category {
        "api-key" if entry.is_null() => "no-registry-entry",
        "api-key" if has_own_code => "own-executor",
        category => category,
    };

    Provider {
        id: id.to_owned(),
        name: text(&listing.row["name"]),
        category: category.to_owned(),
        format: text(&entry["format"]),
        url: text(&entry["baseUrl"]),
        website: text(&listing.row["website"]),
        key_variables: Vec::new(),
    }
}

fn read_model(provider: &str, entry: &Value, row: &Value) -> Model {
    let default_context_window = token_count(&entry["defaultContextLength"]);
    Model {
        provider: provider.to_owned(),
        id: text(&row["id"]),
        name: text(&row["name"]),
        format: text(&row["targetFormat"]),
        context_window: token_count(&row["contextLength"]).or(default_context_window),
        max_output_tokens: token_count(&row["maxOutputTokens"]),
        tool_calling: row["toolCalling"].as_bool(),
        ..Model::default()
    }
}
