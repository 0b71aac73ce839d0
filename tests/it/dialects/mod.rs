//! The same scenarios in every dialect, against a mock that enforces each provider's rules.

mod builtins;
mod capabilities;
mod citations;
mod cloud_routes;
mod clouds;
mod control_table;
mod conversations;
mod dense_replies;
mod digits;
mod endings;
mod extra_body;
mod finish_reasons;
mod kept_state;
mod odd_replies;
mod outputs;
mod paused_replies;
mod preview;
mod quirks;
mod round_trips;
mod sampling;
mod sdk_types;
mod service;
mod thinking;
mod tool_choice;
mod tool_deltas;
mod unknown_counts;
mod unusable_replies;
mod usage;

use crate::support::*;

/// Events that a provider sends in one dialect.
struct DialectEvents {
    dialect: &'static str,
    events: Value,
}

/// Starts a server whose profile has the tool `echo` and one priced model in each dialect.
async fn harness(overrides: Value) -> Harness {
    let models = DIALECTS.map(model_in);
    let spec = json!({"price": {"input": "1", "cache_read": "0.10", "output": "2"}});
    let specs: Value = models.iter().map(|id| (id.clone(), spec.clone())).collect();
    let profile = json!({
        "identity": {"system": "Help."},
        "model": {"allow": models, "config": specs, "max_steps": 3},
        "tools": {"allow": ["*"]},
    });
    let echo = json!({"name": "echo", "description": "Echoes.", "http": {"url": "URL/tools/echo"}});
    Harness::with_config(merged(profile, overrides), json!({"tools": [echo]})).await
}

fn model_in(dialect: &str) -> String {
    format!("{dialect}-lab/m")
}

/// Builds a request that sends `text` to the model of `dialect`.
fn ask_in(dialect: &str, text: &str) -> Value {
    merged(ask(text), json!({"model": model_in(dialect)}))
}

/// Builds a reply that has `pieces`, and then ends with `word` as its reason.
fn ending_with(dialect: &str, mut pieces: Vec<Piece>, word: &str) -> Reply {
    let mut events = final_events(dialect);
    let event = &mut events[0];
    let reason = match dialect {
        "openai-chat" => &mut event["choices"][0]["finish_reason"],
        "openai-responses" => &mut event["response"]["status"],
        "anthropic" => &mut event["delta"]["stop_reason"],
        "gemini" => &mut event["candidates"][0]["finishReason"],
        "gemini-interactions" => &mut event["interaction"]["status"],
        "bedrock" => &mut event["messageStop"]["stopReason"],
        _ => panic!("no ending for {dialect}"),
    };
    *reason = word.into();

    pieces.extend(events.into_iter().map(Piece::Event));
    Reply::Stream(pieces, Ending::Disconnect)
}

/// Runs a turn in which the provider sends `events` and then `ending`.
async fn turn_with_events(
    harness: &Harness,
    dialect: &str,
    events: &Value,
    ending: Ending,
) -> TurnEvents {
    harness.provider.script([Reply::events(events, ending)]);
    harness.turn(&ask_in(dialect, "Go.")).await
}
