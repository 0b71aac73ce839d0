//! What each model is sent for the schemas of tools and answers.

mod beside_tools;
mod generated;
mod generator;
mod loose;
pub mod serving;
mod tools;

use serde_json::Map;

use crate::support::*;

/// Starts a server that allows any tool, any schema, and `models`, each with these `quirks`.
async fn harness_for(models: &[String], quirks: Value, overrides: Value) -> Harness {
    let mut specs = Map::new();
    let mut providers = Map::new();
    for model in models {
        specs.insert(model.clone(), json!({"quirks": quirks}));

        let (provider, _) = model.split_once('/').unwrap();
        if !provider.ends_with("lab") {
            providers.insert(provider.into(), mock_entry());
        }
    }

    let profile = json!({
        "model": {"allow": models, "config": specs},
        "tools": {"allow": ["*"]},
        "outputs": {"structured": {"allow_request_schema": true}},
    });
    let echo = json!({"name": "echo", "http": {"url": "URL/tools/echo"}});
    let config = json!({"providers": providers, "tools": [echo]});
    Harness::with_config(merged(profile, overrides), config).await
}

/// Returns a model that the catalog does not know, in `dialect`.
fn model_in(dialect: &str) -> String {
    format!("{dialect}-lab/m")
}

/// Builds the declaration of a tool that the host runs.
fn host_tool(name: &str, schema: &Value) -> Value {
    json!({"name": name, "parameters_json": schema.to_string()})
}

/// Returns the arguments of each call that a paused turn leaves to the host.
fn pending_arguments(events: &TurnEvents) -> Vec<Value> {
    field_of_each(list(&events.done()["pending"]), "/call/argumentsJson")
}
