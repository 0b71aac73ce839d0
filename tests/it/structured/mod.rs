//! Structured output: its validation and repair, and how it fares when continued or guarded.

mod continued;
mod guarded;
mod validation;

use crate::support::*;

/// Starts a server whose profile answers in the schema `count`: an object with an integer `n`.
async fn counting(overrides: Value) -> Harness {
    let count = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "required": ["n"],
        "properties": {"z": {"type": "string"}, "n": {"type": "integer"}},
    });
    let schemas = json!([
        {"id": "count", "schema": count},
        {"id": "list", "schema": {"type": "array"}},
    ]);
    let profile = json!({"outputs": {"structured": {"schema": "count"}}});
    Harness::with_config(merged(profile, overrides), json!({"schemas": schemas})).await
}

/// Returns the JSON text of each `structured` event that is not partial.
fn final_outputs(events: &TurnEvents) -> Vec<Value> {
    events
        .of_kind("structured")
        .iter()
        .filter(|output| output["partial"] != true)
        .map(|output| output["json"].clone())
        .collect()
}
