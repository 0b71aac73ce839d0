//! What each decoder makes of a provider's token counts and costs.

use super::{harness, turn_with_events};
use crate::support::*;

/// A reply that used 100 input tokens and 30 output tokens.
struct Case {
    dialect: &'static str,
    events: Value,
    /// The parts of those totals that the reply reports. The others must be absent.
    details: Value,
}

async fn check(cases: impl IntoIterator<Item = Case>) {
    let harness = harness(json!({})).await;
    for Case {
        dialect,
        events,
        details,
    } in cases
    {
        let answer = turn_with_events(&harness, dialect, &events, Ending::Disconnect).await;

        let usage = &answer.of_kind("tokens")[0]["usage"];
        assert_eq!(usage["inputTokens"], 100, "{events}");
        assert_eq!(usage["outputTokens"], 30, "{events}");
        for name in [
            "reasoningTokens",
            "cacheReadTokens",
            "cacheWriteTokens",
            "cacheWriteLongTokens",
        ] {
            assert_eq!(usage[name], details[name], "{name} of {events}");
        }
    }
}

/// Builds a reply of one chunk in `openai-chat`, which also has `members`.
fn chat_events(members: Value) -> Value {
    let chunk = json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]});
    json!([merged(chunk, members)])
}

#[tokio::test]
async fn openais_counts_are_read_in_each_vendors_variant() {
    check([
        Case {
            dialect: "openai-chat",
            events: chat_events(json!({"usage": {
                "prompt_tokens": 100,
                "completion_tokens": 30,
                "prompt_tokens_details": {"cached_tokens": 50, "cache_write_tokens": 20},
                "completion_tokens_details": {"reasoning_tokens": 8},
            }})),
            details: json!({"reasoningTokens": 8, "cacheReadTokens": 50, "cacheWriteTokens": 20}),
        },
        Case {
            dialect: "openai-chat",
            events: chat_events(json!({"usage": {
                "prompt_tokens": 100,
                "completion_tokens": 22,
                "total_tokens": 130,
                "reasoning_tokens": 8,
            }})),
            details: json!({"reasoningTokens": 8}),
        },
        Case {
            dialect: "openai-chat",
            events: chat_events(json!({"x_groq": {"usage": {
                "prompt_tokens": 100,
                "completion_tokens": 30,
                "prompt_cache_hit_tokens": 50,
            }}})),
            details: json!({"cacheReadTokens": 50}),
        },
        Case {
            dialect: "openai-responses",
            events: json!([{
                "type": "response.completed",
                "response": {"usage": {
                    "input_tokens": 100,
                    "output_tokens": 30,
                    "input_tokens_details": {"cached_tokens": 50, "cache_write_tokens": 20},
                    "output_tokens_details": {"reasoning_tokens": 8},
                }},
            }]),
            details: json!({"reasoningTokens": 8, "cacheReadTokens": 50, "cacheWriteTokens": 20}),
        },
    ])
    .await;
}

#[tokio::test]
async fn anthropics_counts_are_joined_from_the_start_and_the_end_of_a_reply() {
    check([Case {
        dialect: "anthropic",
        events: json!([
            {
                "type": "message_start",
                "message": {"usage": {
                    "input_tokens": 30,
                    "output_tokens": 1,
                    "cache_read_input_tokens": 50,
                    "cache_creation_input_tokens": 20,
                    "cache_creation": {"ephemeral_1h_input_tokens": 5},
                }},
            },
            {
                "type": "message_delta",
                "delta": {"stop_reason": "end_turn"},
                "usage": {
                    "input_tokens": null,
                    "output_tokens": 30,
                    "output_tokens_details": {"thinking_tokens": 8},
                },
            },
            {"type": "message_stop"},
        ]),
        details: json!({
            "reasoningTokens": 8,
            "cacheReadTokens": 50,
            "cacheWriteTokens": 20,
            "cacheWriteLongTokens": 5,
        }),
    }])
    .await;
}

#[tokio::test]
async fn geminis_totals_include_tool_use_and_thoughts() {
    check([
        Case {
            dialect: "gemini",
            events: json!([{
                "candidates": [{"finishReason": "STOP"}],
                "usageMetadata": {
                    "promptTokenCount": 90,
                    "toolUsePromptTokenCount": 10,
                    "cachedContentTokenCount": 50,
                    "candidatesTokenCount": 22,
                    "thoughtsTokenCount": 8,
                },
            }]),
            details: json!({"reasoningTokens": 8, "cacheReadTokens": 50}),
        },
        Case {
            dialect: "gemini-interactions",
            events: json!([{
                "event_type": "interaction.completed",
                "interaction": {
                    "status": "completed",
                    "usage": {
                        "total_input_tokens": 90,
                        "total_tool_use_tokens": 10,
                        "total_cached_tokens": 50,
                        "total_output_tokens": 22,
                        "total_thought_tokens": 8,
                    },
                },
            }]),
            details: json!({"reasoningTokens": 8, "cacheReadTokens": 50}),
        },
    ])
    .await;
}

#[tokio::test]
async fn bedrocks_input_count_may_or_may_not_include_cached_tokens() {
    let cases = [30, 100].map(|input_tokens| Case {
        dialect: "bedrock",
        events: json!([
            {"messageStop": {"stopReason": "end_turn"}},
            {"metadata": {"usage": {
                "inputTokens": input_tokens,
                "outputTokens": 30,
                "totalTokens": 130,
                "cacheReadInputTokens": 50,
                "cacheWriteInputTokens": 20,
                "cacheDetails": [{"ttl": "1h", "inputTokens": 5}],
            }}},
        ]),
        details: json!({"cacheReadTokens": 50, "cacheWriteTokens": 20, "cacheWriteLongTokens": 5}),
    });
    check(cases).await;
}

#[tokio::test]
async fn a_gateways_fee_is_added_to_the_upstream_cost_of_the_operators_own_key() {
    let harness = harness(json!({})).await;
    let events = chat_events(json!({"usage": {
        "prompt_tokens": 1,
        "cost": 0.01,
        "is_byok": true,
        "cost_details": {"upstream_inference_cost": 0.2},
    }}));
    let answer = turn_with_events(&harness, "openai-chat", &events, Ending::Disconnect).await;

    let expected = json!({"totalUsd": "0.21", "basis": "PRICE_BASIS_REPORTED"});
    assert_eq!(answer.done()["cost"], expected);
}
