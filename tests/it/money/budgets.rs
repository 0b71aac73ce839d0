//! How a budget caps a turn's output, or refuses the turn.

use std::fs;

use tempfile::NamedTempFile;

use super::{ask_unpriced_model, priced_profile};
use crate::support::*;

fn with_budget(request: Value, usd: &str) -> Value {
    merged(request, json!({"max_budget_usd": usd}))
}

fn budget_stop() -> Value {
    json!({"kind": "STOP_KIND_LENGTH", "native": "budget"})
}

#[tokio::test]
async fn a_budget_on_an_unpriced_model_is_refused() {
    let harness = Harness::with_profile(priced_profile(json!({}))).await;

    let request = with_budget(ask_unpriced_model(), "9");

    assert_eq!(harness.refusal(&request).await.reason, "BUDGET");
}

#[tokio::test]
async fn a_budget_caps_the_output_and_lasts_across_a_pause() {
    let profile = priced_profile(json!({
        "model": {"max_steps": 9, "max_budget_usd": "0.015"},
        "tools": {"allow": ["*"]},
    }));
    let tools = json!([
        {"name": "echo", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}},
    ]);
    let harness = Harness::with_config(profile, json!({"tools": tools})).await;
    let replies = [call("echo", "{}"), say_truncated("So")];
    harness.provider.script(replies);
    let mut history = Vec::new();
    let pause = harness.chat(ask("Go."), &mut history).await;

    let resume = merged(
        pause.resume_request(&history, "APPROVE"),
        json!({"max_budget_usd": "5", "auto_continue": true}),
    );
    let events = harness.turn(&resume).await;

    assert_eq!(events.done()["stop"], budget_stop());
    let requests = harness.provider.requests();
    let output_limits: Vec<_> = requests
        .iter()
        .map(|request| &request.body["max_tokens"])
        .collect();
    assert_eq!(output_limits, [10, 5]);
}

async fn with_a_budget_of_one_dollar() -> Harness {
    Harness::with_profile(priced_profile(json!({"model": {"max_budget_usd": "1"}}))).await
}

#[tokio::test]
async fn a_request_can_lower_the_budget_and_a_preview_keeps_to_it() {
    let harness = with_a_budget_of_one_dollar().await;
    harness.provider.script([say("Hello.")]);
    let request = with_budget(ask("Hi"), "0.005");

    harness.turn(&request).await;

    assert_eq!(harness.provider.last_body()["max_tokens"], 5);
    assert_eq!(harness.preview_body(request).await["max_tokens"], 5);
}

#[tokio::test]
async fn a_preview_of_an_unpriced_model_under_a_budget_is_refused() {
    let harness = with_a_budget_of_one_dollar().await;

    let preview = rpc!(harness, Turns.preview_turn, {"request": ask_unpriced_model()});

    assert_eq!(preview.unwrap_err().reason, "BUDGET");
}

#[tokio::test]
async fn a_budget_sends_a_limit_only_when_it_binds_and_leaves_room_for_the_prompt() {
    let overlay = NamedTempFile::new().unwrap();
    let models = "
        models:
          - key: groq/whole
            context_window: 8000
            max_output_tokens: 7990
    ";
    fs::write(&overlay, models).unwrap();
    let model = json!({
        "allow": ["groq/whole"],
        "config": {"groq/whole": {"price": {"input": "0", "output": "1000"}}},
    });
    let config = json!({"catalog_overlay": overlay.path()});
    let harness = Harness::with_config(json!({"model": model}), config).await;
    let output_limit = async |usd: &str| {
        let request = with_budget(ask(&"word ".repeat(800)), usd);
        let body = harness.preview_body(request).await;
        let max_tokens = body["max_tokens"].as_u64();
        max_tokens.or(body["max_completion_tokens"].as_u64())
    };

    assert_eq!(output_limit("8").await, None);
    assert_eq!(output_limit("2").await, Some(2000));
    let beside_prompt = output_limit("7.9").await.unwrap();
    assert!((6000..7000).contains(&beside_prompt), "{beside_prompt}");
}

/// Starts a server whose model needs a little more than a dollar's worth of output to think in.
async fn with_a_thinking_model() -> Harness {
    let spec = json!({
        "price": {"input": "0", "output": "1000"},
        "quirks": {"thinking_style": "budget"},
    });
    let model = json!({
        "allow": ["anthropic-lab/m"],
        "config": {"anthropic-lab/m": spec},
        "thinking": "low",
        "max_steps": 2,
    });
    Harness::with_profile(json!({"model": model})).await
}

#[tokio::test]
async fn a_budget_too_small_to_think_in_is_refused() {
    let harness = with_a_thinking_model().await;

    let refusal = harness.refusal(&with_budget(ask("Hi"), "1")).await;

    assert_eq!(refusal.reason, "BUDGET");
}

#[tokio::test]
async fn a_budget_that_becomes_too_small_to_think_in_is_a_budget_stop() {
    let harness = with_a_thinking_model().await;
    harness.provider.script([call("unknown", "{}")]);

    let events = harness.turn(&with_budget(ask("Hi"), "1.03")).await;

    assert_eq!(events.done()["stop"], budget_stop());
}
