//! State that outlives one request: signed reasoning, paused replies and stored interactions.

use super::{ask_in, harness, model_in};
use crate::support::*;

#[tokio::test]
async fn state_is_dropped_for_another_owner_or_a_changed_prefix() {
    struct Case {
        change: Value,
        is_kept: bool,
    }
    let cases = [
        Case {
            change: json!({}),
            is_kept: true,
        },
        Case {
            change: json!({"subject": "other"}),
            is_kept: false,
        },
        Case {
            change: json!({"system": "More."}),
            is_kept: false,
        },
    ];
    let profile = json!({
        "model": {"config": {"anthropic-lab/m": {"quirks": {"prefix_bound_state": true}}}},
        "guardrails": {"canary": false},
    });
    let harness = harness(profile).await;
    harness.provider.script([call("echo", "{}"), say("Done.")]);
    let mut history = Vec::new();
    harness.chat(ask_in("anthropic", "Go."), &mut history).await;

    for Case { change, is_kept } in cases {
        harness.provider.script([say("More.")]);
        let request = merged(ask_in("anthropic", "And?"), change.clone());
        let answer = harness.chat(request, &mut history.clone()).await;

        let sent = harness.provider.last_body().to_string();
        assert_eq!(sent.contains("signed-by"), is_kept, "{change}");
        assert_eq!(answer.notice_kinds().is_empty(), is_kept, "{change}");
    }
}

#[tokio::test]
async fn state_is_bound_to_a_schema_that_goes_in_the_system_text() {
    // No dialect can express this schema.
    let schema = json!({"allOf": [{"type": "array"}, {"title": "a few", "maxItems": 2}]});
    let with_schema = json!({"output_schema_json": schema.to_string()});

    for dialect in DIALECTS {
        let spec = json!({"quirks": {"prefix_bound_state": true}});
        let profile = json!({
            "model": {"config": {model_in(dialect): spec}},
            "outputs": {"structured": {"allow_request_schema": true}},
            "guardrails": {"canary": false},
        });
        let harness = harness(profile).await;
        harness.provider.script([call("echo", "{}"), say("[]")]);
        let mut history = Vec::new();
        let request = merged(ask_in(dialect, "Go."), with_schema.clone());
        harness.chat(request, &mut history).await;
        let sent = harness.provider.last_body().to_string();
        assert_contains(&sent, "a few");
        assert_contains(&sent, "signed-by");

        harness.provider.script([say("[]")]);
        let other_schema = schema.to_string().replace("few", "other");
        let request = merged(
            ask_in(dialect, "And?"),
            json!({"output_schema_json": other_schema}),
        );
        harness.chat(request, &mut history).await;
        assert_lacks(harness.provider.last_body().to_string(), "signed-by");
    }
}

/// Returns the request that `model` is sent on OpenRouter after the system prompt has changed.
async fn request_after_a_changed_prefix(model: &str) -> String {
    let profile = json!({"model": {"allow": [model]}});
    let config = json!({"providers": {"openrouter": mock_entry()}});
    let harness = Harness::with_config(profile, config).await;
    harness
        .provider
        .respond_with(|_| say_after_thinking("Hello."));

    let mut history = Vec::new();
    harness.chat(ask("Hi"), &mut history).await;
    let changed = merged(ask("And?"), json!({"system": "More."}));
    harness.chat(changed, &mut history).await;
    harness.provider.last_body().to_string()
}

#[tokio::test]
async fn claudes_state_is_bound_to_its_prefix_at_a_gateway_too() {
    let bound = request_after_a_changed_prefix("openrouter/anthropic/claude-sonnet-5.5").await;
    assert_lacks(bound, "signed-by");

    let unbound = request_after_a_changed_prefix("openrouter/anthropic/claude-sonnet-5").await;
    assert_contains(unbound, "signed-by");
}

/// Builds a whole reply of Anthropic's.
fn anthropic_message(content: Value, stop_reason: &str) -> Reply {
    let message = json!({"content": content, "stop_reason": stop_reason});
    Reply::sse(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "message_stop"}),
    ])
}

#[tokio::test]
async fn a_reply_that_anthropic_pauses_goes_on_as_one_message() {
    let harness = harness(json!({})).await;
    let search = json!({
        "type": "server_tool_use",
        "id": "s1",
        "name": "web_search",
        "input": {"query": "x"},
    });
    harness.provider.script([
        anthropic_message(
            json!([{"type": "text", "text": "One, "}, search]),
            "pause_turn",
        ),
        anthropic_message(json!([{"type": "text", "text": "two."}]), "end_turn"),
    ]);
    let answer = harness.turn(&ask_in("anthropic", "Go.")).await;

    assert_eq!(answer.done()["text"], "One, two.");
    assert_eq!(answer.of_kind("evidence").len(), 1);
    assert_eq!(answer.of_kind("message").len(), 2);
    let sent = harness.provider.last_body();
    assert_eq!(sent["messages"][1]["content"][1], search);
}

#[tokio::test]
async fn a_reply_that_gemini_pauses_goes_on_from_its_token() {
    let harness = harness(json!({})).await;
    let paused = json!({"candidates": [{
        "content": {"parts": [{"text": "One, "}]},
        "finishReason": "CONTINUATION",
        "continuationToken": "t1",
    }]});
    harness
        .provider
        .script([Reply::sse(&[paused]), say("two.")]);
    let answer = harness.turn(&ask_in("gemini", "Go.")).await;

    assert_eq!(answer.done()["text"], "One, two.");
    assert_eq!(harness.provider.last_body()["continuationToken"], "t1");
}

#[tokio::test]
async fn only_interactions_can_store_the_conversation() {
    let harness = harness(json!({})).await;
    harness.provider.script([say("Hello.")]);
    let stored = json!({"store": true, "previous_interaction_id": "kept-0"});

    let request = merged(ask_in("gemini-interactions", "Hi"), stored.clone());
    let answer = harness.turn(&request).await;
    assert_eq!(answer.done()["interactionId"], "kept-1");
    let sent = harness.provider.last_body();
    assert_eq!(sent["previous_interaction_id"], "kept-0");

    let request = merged(ask_in("gemini", "Hi"), stored);
    assert_eq!(harness.refusal(&request).await.reason, "UNSUPPORTED");
}

/// Returns the request that follows the unfinished interaction `kept-1`, in a turn with `settings`.
async fn request_after_an_unfinished_interaction(settings: Value) -> Value {
    let harness = harness(json!({})).await;
    let events = json!([{
        "event_type": "interaction.completed",
        "interaction": {
            "id": "kept-1",
            "status": "requires_continuation",
            "continuation_token": "t 1",
        },
    }]);
    let unfinished = Reply::events(&events, Ending::Disconnect);
    harness.provider.script([unfinished, say("Done.")]);

    let request = merged(ask_in("gemini-interactions", "Go."), settings);
    harness.turn(&request).await;
    harness.provider.last_body()
}

#[tokio::test]
async fn an_unfinished_interaction_that_was_stored_goes_on_from_its_id() {
    let settings = json!({"store": true, "previous_interaction_id": "kept-0"});
    let sent = request_after_an_unfinished_interaction(settings).await;

    assert_eq!(sent["continuation_token"], "t 1");
    assert_eq!(sent["previous_interaction_id"], "kept-1");
    assert_eq!(sent["input"], Value::Null);
}

#[tokio::test]
async fn an_unfinished_interaction_that_was_not_stored_is_sent_its_input_again() {
    let settings = json!({"store": false, "previous_interaction_id": "kept-0"});
    let sent = request_after_an_unfinished_interaction(settings).await;

    assert_eq!(sent["continuation_token"], "t 1");
    assert_eq!(sent["previous_interaction_id"], "kept-0");
    assert_ne!(sent["input"], Value::Null);
}
