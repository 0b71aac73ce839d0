//! The cost that a turn reports.

use super::{ask_unpriced_model, priced_profile};
use crate::support::*;

async fn with_a_free_model() -> Harness {
    let free = json!({"model": {"config": {"lab/m": {"price": {"output": "0"}}}}});
    Harness::with_profile(priced_profile(free)).await
}

async fn with_an_unpriced_fallback() -> Harness {
    let fallback = json!({"model": {"fallback": ["lab/unpriced"]}});
    Harness::with_profile(priced_profile(fallback)).await
}

/// Runs a turn on `request` that gets `replies`, and returns its cost.
async fn cost_of(harness: &Harness, request: Value, replies: Vec<Reply>) -> Value {
    harness.provider.script(replies);
    harness.turn(&request).await.done()["cost"].clone()
}

#[tokio::test]
async fn a_free_model_costs_zero() {
    let harness = with_a_free_model().await;

    let cost = cost_of(&harness, ask("Hi"), vec![say("Free.")]).await;

    assert_eq!(cost["totalUsd"], "0");
}

#[tokio::test]
async fn an_unknown_cost_is_never_zero() {
    let harness = with_a_free_model().await;

    let cost = cost_of(&harness, ask_unpriced_model(), vec![say("Unknown.")]).await;

    assert_eq!(cost, json!({"basis": "PRICE_BASIS_UNKNOWN"}));
}

#[tokio::test]
async fn the_providers_own_figure_wins_over_the_price() {
    let harness = with_a_free_model().await;
    let reply = Reply::sse(&[json!({
        "choices": [{"finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1, "cost": 1.5e-7},
    })]);

    let cost = cost_of(&harness, ask("Hi"), vec![reply]).await;

    assert_eq!(
        cost,
        json!({"totalUsd": "0.00000015", "basis": "PRICE_BASIS_REPORTED"})
    );
}

#[tokio::test]
async fn a_cost_is_itemized() {
    let harness = with_an_unpriced_fallback().await;

    let cost = cost_of(&harness, ask("Hi"), vec![say("Hello.")]).await;

    let output_item = json!({
        "charge": "CHARGE_OUTPUT",
        "tokens": 10,
        "usdPerMillion": "1000",
        "usd": "0.01",
    });
    assert!(list(&cost["lineItems"]).contains(&output_item), "{cost}");
    assert_eq!(cost.get("partial"), None);
}

#[tokio::test]
async fn a_cost_is_partial_when_the_provider_ran_a_tool() {
    let harness = with_an_unpriced_fallback().await;
    let reply = Reply::sse(&[json!({
        "choices": [{"delta": {"executed_tools": [{}]}, "finish_reason": "stop"}],
    })]);

    let cost = cost_of(&harness, ask("Hi"), vec![reply]).await;

    assert_eq!(cost["partial"], true);
}

#[tokio::test]
async fn a_cost_is_partial_when_an_unpriced_model_took_over() {
    let harness = with_an_unpriced_fallback().await;
    let replies = vec![Reply::text("Hel ", Ending::Disconnect), say("Hello.")];

    let cost = cost_of(&harness, ask("Hi"), replies).await;

    assert_eq!(cost["partial"], true);
}
