//! The timeouts and size limits that end a turn or refuse it.

use super::partial_answer;
use crate::support::*;

async fn harness_without_retries(limits: Value) -> Harness {
    let profile = json!({"model": {"retry": {"max_attempts": 1}}});
    Harness::with_config(profile, json!({"limits": limits})).await
}

#[tokio::test]
async fn each_timeout_ends_the_turn_and_closes_the_connection() {
    struct Case {
        limit: &'static str,
        reply: Reply,
        stop: &'static str,
    }
    let cases = [
        Case {
            limit: "first_token_timeout",
            reply: Reply::Stream(vec![], Ending::Hang),
            stop: "STREAM_INCOMPLETE",
        },
        Case {
            limit: "idle_timeout",
            reply: partial_answer(Ending::Hang),
            stop: "STREAM_INCOMPLETE",
        },
        Case {
            limit: "turn_timeout",
            reply: partial_answer(Ending::Hang),
            stop: "CANCELLED",
        },
    ];
    for Case { limit, reply, stop } in cases {
        let harness = harness_without_retries(json!({limit: "1s"})).await;
        harness.provider.script([reply]);

        let answer = harness.turn(&ask("Hi")).await;
        assert_eq!(answer.stop_kind(), stop, "{limit}");
        assert_eq!(answer.error_reason(), "TIMEOUT", "{limit}");
        eventually(async || harness.provider.open_replies() == 0).await;
    }
}

#[tokio::test]
async fn an_endless_stream_exceeds_a_limit() {
    let chunk = |delta: Value| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}));
    let filler = "x".repeat(50_000);
    let comments = format!(": {filler}\n");
    let text = chunk(json!({"content": filler}));
    let arguments = chunk(json!({"tool_calls": [{"index": 0, "function": {"arguments": filler}}]}));
    let harness = harness_without_retries(json!({"frame_bytes": 1_000_000})).await;

    for repeated in [filler, comments, text, arguments] {
        let start = repeated[..60].to_owned();
        harness.provider.script([Reply::Endless(repeated)]);
        let answer = harness.turn(&ask("Hi")).await;
        assert_eq!(answer.error_reason(), "LIMIT_EXCEEDED", "{start}");
    }
}

#[tokio::test]
async fn a_malformed_stream_is_a_bad_response() {
    let harness = harness_without_retries(json!({})).await;
    for body in ["data: {oops}\n\n", "<html>"] {
        harness.provider.script([Reply::status(200, body)]);
        let answer = harness.turn(&ask("Hi")).await;
        assert_eq!(answer.error_reason(), "BAD_RESPONSE", "{body}");
    }
}

#[tokio::test]
async fn a_reply_that_its_provider_pauses_for_ever_ends_as_too_long() {
    let harness = Harness::with_profile(json!({"model": {"allow": ["anthropic-lab/m"]}})).await;
    let paused = Reply::sse(&[
        json!({"type": "message_delta", "delta": {"stop_reason": "pause_turn"}}),
        json!({"type": "message_stop"}),
    ]);
    harness.provider.respond_with(move |_| paused.clone());

    assert_eq!(harness.turn(&ask("Hi")).await.stop_kind(), "LENGTH");
    assert_eq!(harness.provider.requests().len(), 13);
}

async fn harness_with_small_requests() -> Harness {
    let limits = json!({"request_bytes": 50_000, "held_request_bytes": 60_000});
    Harness::with_config(json!({}), json!({"limits": limits})).await
}

#[tokio::test]
async fn a_request_past_its_size_limit_is_refused_and_holds_no_room() {
    let harness = harness_with_small_requests().await;
    let refusal = harness.refusal(&ask(&"x".repeat(50_000))).await;
    assert_eq!(refusal.reason, "LIMIT_EXCEEDED");

    let large = ask(&"x ".repeat(20_000));
    assert!(harness.start_turn(&large).await.is_ok());
}

#[tokio::test]
async fn a_request_is_refused_while_running_turns_hold_too_many_bytes() {
    let harness = harness_with_small_requests().await;
    harness
        .provider
        .respond_with(|_| Reply::Stream(vec![], Ending::Hang));
    let request = ask(&"x ".repeat(20_000));

    let _running = harness.start_turn(&request).await.unwrap();
    let refusal = harness.refusal(&request).await;
    assert_contains(refusal.message, "held_request_bytes");
}
