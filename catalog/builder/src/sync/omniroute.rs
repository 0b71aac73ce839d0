//! OmniRoute: more providers, and a second witness for where a key is sent.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{count, items, members, text};
use crate::fact::{Fact, Model, Provider};

/// `tables` has the registry, and a table of products for each category.
pub fn read(tables: &Value, facts: &mut Vec<Fact>) {
    let ids: BTreeSet<_> = members(tables)
        .flat_map(|(_, table)| members(table))
        .map(|(id, _)| id)
        .collect();
    for id in ids {
        let (category, product) = members(tables)
            .filter(|(name, _)| *name != "registry")
            .find_map(|(name, table)| Some((name, table.get(id)?)))
            .unzip();
        let (entry, product) = (&tables["registry"][id], product.unwrap_or(&Value::Null));
        let category = match category.map_or("uncatalogued", String::as_str) {
            "api-key" if entry.is_null() => "no-registry-entry",
            "api-key" if entry["executor"] != "default" || entry["authType"] != "apikey" => {
                "own-executor"
            }
            category => category,
        };
        facts.push(Fact::Provider(Provider {
            id: id.clone(),
            name: text(&product["name"]),
            category: category.to_owned(),
            format: text(&entry["format"]),
            url: text(&entry["baseUrl"]),
            site: text(&product["website"]),
            key_variables: Vec::new(),
        }));
        let model = |row: &Value| Model {
            provider: id.clone(),
            id: text(&row["id"]),
            name: text(&row["name"]),
            format: text(&row["targetFormat"]),
            context: count(&row["contextLength"]).or_else(|| count(&entry["defaultContextLength"])),
            max_output: count(&row["maxOutputTokens"]),
            tools: row["toolCalling"].as_bool(),
            ..Model::default()
        };
        facts.extend(
            items(&entry["models"])
                .iter()
                .map(|row| Fact::Model(Box::new(model(row)))),
        );
    }
}
