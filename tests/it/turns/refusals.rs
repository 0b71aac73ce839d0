//! Bad requests, which are refused by the path of their fault before any provider is called.

use crate::support::*;

struct Case {
    /// What is merged over a good request.
    request: Value,
    /// The first field that the refusal blames.
    path: &'static str,
}

async fn assert_refused(reason: &str, cases: impl IntoIterator<Item = Case>) {
    let profile = json!({"inputs": {"slots": {"tone": ["dry"]}}});
    let config = json!({"limits": {"messages": 2, "text_bytes": 100}});
    let harness = Harness::with_config(profile, config).await;
    for case in cases {
        let refusal = harness.refusal(&merged(ask("Hi"), case.request)).await;

        assert_eq!(refusal.reason, reason, "{refusal:?}");
        assert_eq!(refusal.paths[0], case.path, "{refusal:?}");
    }
    assert!(harness.provider.requests().is_empty());
}

fn history(messages: Value) -> Value {
    json!({"input": {"history": messages}})
}

#[tokio::test]
async fn an_unknown_profile_is_refused() {
    let case = Case {
        request: json!({"profile": "q"}),
        path: "profile",
    };
    assert_refused("NOT_FOUND", [case]).await;
}

#[tokio::test]
async fn what_the_profile_does_not_allow_is_refused() {
    let cases = [
        Case {
            request: json!({"model": "lab/other"}),
            path: "model",
        },
        Case {
            request: json!({"select": "fast"}),
            path: "select",
        },
        Case {
            request: json!({"thinking": true}),
            path: "thinking",
        },
        Case {
            request: json!({"output_schema_json": "{}"}),
            path: "output_schema_json",
        },
        Case {
            request: json!({"credentials": {"lab": "k"}}),
            path: "credentials",
        },
        Case {
            request: json!({"tools": {"web_search": true}}),
            path: "tools.web_search",
        },
        Case {
            request: json!({"dynamic_tools": [{"name": "t"}]}),
            path: "dynamic_tools[0].name",
        },
        Case {
            request: json!({"input": {"slots": {"tone": "wet"}}}),
            path: "input.slots.tone",
        },
    ];
    assert_refused("INVALID_REQUEST", cases).await;
}

#[tokio::test]
async fn a_negative_budget_or_a_blank_text_is_refused() {
    let cases = [
        Case {
            request: json!({"max_budget_usd": "-1"}),
            path: "max_budget_usd",
        },
        Case {
            request: json!({"input": {"text": " "}}),
            path: "input.text",
        },
    ];
    assert_refused("INVALID_REQUEST", cases).await;
}

#[tokio::test]
async fn malformed_history_is_refused() {
    let call = json!({"tool_call": {"id": "a", "name": "t"}});
    let cases = [
        Case {
            request: history(json!([tool_message(&json!({"id": "a"}), "42")])),
            path: "input.history[0].parts[0]",
        },
        Case {
            request: history(json!([{"role": "ROLE_ASSISTANT", "parts": [call, call]}])),
            path: "input.history[0].parts[1]",
        },
        Case {
            request: history(json!([{"role": "ROLE_USER", "parts": [{}]}])),
            path: "input.history[0].parts[0]",
        },
        Case {
            request: history(json!([
                {"role": "ROLE_USER", "content": "a", "parts": [{"text": "b"}]},
            ])),
            path: "input.history[0].content",
        },
    ];
    assert_refused("INVALID_REQUEST", cases).await;
}

#[tokio::test]
async fn a_field_over_its_limit_is_refused() {
    let cases = [
        Case {
            request: history(json!([{}, {}, {}])),
            path: "input.history",
        },
        Case {
            request: json!({"input": {"text": "x".repeat(101)}}),
            path: "input",
        },
        Case {
            request: json!({"subject": "x".repeat(257)}),
            path: "subject",
        },
        Case {
            request: json!({"metadata": {"a": "x".repeat(8192)}}),
            path: "metadata",
        },
    ];
    assert_refused("LIMIT_EXCEEDED", cases).await;
}
