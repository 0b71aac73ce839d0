//! What each decoder makes of a reply that does not finish normally.

use super::{DialectEvents, ask_in, harness, model_in, turn_with_events};
use crate::support::*;

#[tokio::test]
async fn a_reply_that_is_not_whole_keeps_its_text_and_runs_no_call() {
    struct Case {
        ending: Ending,
        stop: &'static str,
    }
    let cases = [
        Case {
            ending: Ending::Disconnect,
            stop: "STREAM_INCOMPLETE",
        },
        Case {
            ending: Ending::Length,
            stop: "LENGTH",
        },
        Case {
            ending: Ending::Filter,
            stop: "FILTERED",
        },
    ];
    let pieces = vec![
        Piece::Thought,
        Piece::Text("Hel".into()),
        Piece::Call("echo".into(), r#"{"path":"docs/a"#.into()),
    ];
    let harness = harness(json!({})).await;

    for dialect in DIALECTS {
        for case in &cases {
            let reply = Reply::Stream(pieces.clone(), case.ending);
            harness.provider.script([reply]);
            let answer = harness.turn(&ask_in(dialect, "Go.")).await;

            assert_eq!(answer.stop_kind(), case.stop, "{dialect}");
            let message = answer.of_kind("message").pop().unwrap();
            assert_eq!(message["parts"], json!([{"text": "Hel"}]), "{dialect}");
            assert_eq!(message["incomplete"], true, "{dialect}");
            assert!(harness.provider.tool_requests().is_empty());
        }
    }
}

/// A stream with the status 200 that reports a refusal or a failure.
struct FailedStream {
    dialect: &'static str,
    events: Value,
    reason: &'static str,
}

fn failed_streams() -> Vec<FailedStream> {
    vec![
        FailedStream {
            dialect: "openai-chat",
            events: json!([{"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]}]),
            reason: "CONTENT_FILTER",
        },
        FailedStream {
            dialect: "openai-chat",
            events: json!([{"x_groq": {"error": "over capacity"}}]),
            reason: "UNAVAILABLE",
        },
        FailedStream {
            dialect: "openai-chat",
            events: json!([
                {"choices": [{"finish_reason": "stop", "native_finish_reason": "network_error"}]},
            ]),
            reason: "BAD_RESPONSE",
        },
        FailedStream {
            dialect: "openai-responses",
            events: json!([
                {"type": "response.refusal.delta", "delta": "No."},
                {"type": "response.completed"},
            ]),
            reason: "CONTENT_FILTER",
        },
        FailedStream {
            dialect: "openai-responses",
            events: json!([
                {"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}},
            ]),
            reason: "RATE_LIMIT",
        },
        FailedStream {
            dialect: "openai-responses",
            events: json!([{"type": "error", "error": {"code": "context_length_exceeded"}}]),
            reason: "CONTEXT_OVERFLOW",
        },
        FailedStream {
            dialect: "anthropic",
            events: json!([{"type": "error", "error": {"type": "overloaded_error"}}]),
            reason: "UNAVAILABLE",
        },
        FailedStream {
            dialect: "anthropic",
            events: json!([
                {
                    "type": "message_start",
                    "message": {
                        "content": [{"type": "tool_use", "id": "c1", "name": "echo", "input": {}}],
                        "stop_reason": "schema_enforcement_failed",
                    },
                },
                {"type": "message_stop"},
            ]),
            reason: "BAD_RESPONSE",
        },
        FailedStream {
            dialect: "gemini",
            events: json!([{"promptFeedback": {"blockReason": "JAILBREAK"}}]),
            reason: "CONTENT_FILTER",
        },
        FailedStream {
            dialect: "gemini",
            events: json!([{"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}]),
            reason: "BAD_RESPONSE",
        },
        FailedStream {
            dialect: "gemini-interactions",
            events: json!([{"event_type": "error", "error": {"code": "failed_precondition"}}]),
            reason: "BILLING",
        },
        FailedStream {
            dialect: "bedrock",
            events: json!([{"throttlingException": {"message": "Wait."}}]),
            reason: "RATE_LIMIT",
        },
    ]
}

#[tokio::test]
async fn a_refusal_or_a_failure_inside_a_stream_never_completes() {
    let harness = harness(json!({"model": {"retry": {"max_attempts": 1}}})).await;
    for FailedStream {
        dialect,
        events,
        reason,
    } in failed_streams()
    {
        let answer = turn_with_events(&harness, dialect, &events, Ending::Disconnect).await;

        assert_eq!(answer.error_reason(), reason, "{events}");
        assert!(harness.provider.tool_requests().is_empty(), "{events}");
    }
}

/// Builds the first events of a tool call in each dialect.
fn starts_of_a_call() -> [DialectEvents; 6] {
    [
        DialectEvents {
            dialect: "openai-chat",
            events: json!([{"choices": [{"delta": {
                "tool_calls": [{"id": "c1", "function": {"name": "echo", "arguments": "{"}}],
            }}]}]),
        },
        DialectEvents {
            dialect: "openai-responses",
            events: json!([{"type": "response.function_call_arguments.delta", "delta": "{"}]),
        },
        DialectEvents {
            dialect: "anthropic",
            events: json!([
                {"type": "content_block_start", "content_block": {"type": "tool_use"}},
                {
                    "type": "content_block_delta",
                    "delta": {"type": "input_json_delta", "partial_json": "{"},
                },
            ]),
        },
        DialectEvents {
            dialect: "gemini",
            events: json!([{"candidates": [{
                "content": {"parts": [{"functionCall": {"name": "echo", "willContinue": true}}]},
            }]}]),
        },
        DialectEvents {
            dialect: "gemini-interactions",
            events: json!([
                {"event_type": "step.start", "step": {"type": "function_call"}},
                {
                    "event_type": "step.delta",
                    "delta": {"type": "arguments_delta", "arguments": "{"},
                },
            ]),
        },
        DialectEvents {
            dialect: "bedrock",
            events: json!([{"contentBlockDelta": {"delta": {"toolUse": {"input": "{"}}}}]),
        },
    ]
}

#[tokio::test]
async fn the_start_of_a_call_counts_as_first_output() {
    let models = DIALECTS.map(model_in);
    let profile = json!({"model": {"allow": models, "retry": {"max_attempts": 1}}});
    let config = json!({"limits": {"idle_timeout": "50ms", "first_token_timeout": "60s"}});
    let harness = Harness::with_config(profile, config).await;

    for DialectEvents { dialect, events } in starts_of_a_call() {
        let answer = turn_with_events(&harness, dialect, &events, Ending::Hang).await;
        assert!(answer.mentions("`idle_timeout`"), "{dialect}");
    }
}
