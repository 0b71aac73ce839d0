//! What each hook shows the host, and what comes of the host's reply.

use super::{HOOKS, with_limits};
use crate::support::*;
use crate::tools::declared_tools;

#[tokio::test]
async fn a_reply_that_fails_or_is_of_the_wrong_kind_approves_nothing_and_reaches_the_model() {
    struct Case {
        tool: &'static str,
        reply: Value,
        model_is_told: &'static str,
    }
    let cases = [
        Case {
            tool: "refund",
            reply: json!({"failed": "no dialog"}),
            model_is_told: "could not be asked",
        },
        Case {
            tool: "refund",
            reply: json!({"validate": {"pass": true}}),
            model_is_told: "could not be asked",
        },
        Case {
            tool: "refund",
            reply: json!({"approve": {}}),
            model_is_told: "did not allow",
        },
        Case {
            tool: "clock",
            reply: json!({"failed": "it is broken"}),
            model_is_told: "it is broken",
        },
        Case {
            tool: "clock",
            reply: json!({}),
            model_is_told: "wrong kind",
        },
        Case {
            tool: "brief",
            reply: json!({"request_id": "another"}),
            model_is_told: "timed out after 30ms",
        },
    ];
    let harness = with_limits(json!({})).await;
    for case in cases {
        let replies = [call(case.tool, "{}"), say("Done.")];
        harness.provider.script(replies);

        let turn = harness.hosted_turn(ask("Go."), &HOOKS, |_| case.reply.clone());
        let events = turn.await.unwrap();

        assert_eq!(events.tool_results()[0]["isError"], true, "{}", case.reply);
        let tool_requests = harness.provider.tool_requests();
        assert!(tool_requests.is_empty(), "{}", case.reply);
        assert_contains(harness.provider.last_body().to_string(), case.model_is_told);
    }
}

#[tokio::test]
async fn the_hosts_loader_keeps_to_the_allowlist_and_to_conflicts_both_ways() {
    let harness = with_limits(json!({})).await;
    harness.provider.script([
        call("load_tools", r#"{"query":"time"}"#),
        say("Done."),
        say("More."),
    ]);
    let found = json!([
        {"name": "watch"},
        {"name": "dial", "conflicts_with": ["refund"]},
        {"name": "outside"},
    ]);
    let host = |question: &Value| {
        assert_eq!(question["loadTools"], json!({"query": "time"}));
        json!({"load_tools": {"tools": found}})
    };
    let mut history = Vec::new();
    for text in ["Go.", "And?"] {
        let request = merged(ask(text), json!({"input": {"history": history}}));

        let events = harness.hosted_turn(request, &HOOKS, host).await.unwrap();
        events.apply_to(&mut history);

        let dropped = field_of_each(&events.of_kind("notice"), "/detail");
        assert_eq!(dropped, ["clock", "dial"]);
        assert_eq!(
            declared_tools(&harness.provider.last_body()),
            ["ask_user", "brief", "load_tools", "refund", "watch"]
        );
    }
}

#[tokio::test]
async fn the_host_is_shown_what_it_judges_and_its_reason_reaches_the_model() {
    const EMPTY: &str = r#"{"items":[]}"#;
    const FILLED: &str = r#"{"items":[7]}"#;
    let profile = json!({
        "outputs": {
            "structured": {"schema": "s"},
            "validation": {"fields": {"items.*": {"host": true}}},
        },
        "guardrails": {"egress": {"host": true, "on_block": "reject_to_agent"}},
    });
    let config = json!({"schemas": [{"id": "s", "schema": {"type": "object"}}]});
    let harness = Harness::with_config(profile, config).await;
    harness.provider.script([say(EMPTY), say(FILLED)]);
    let host = |question: &Value| match question.get("judgeEgress") {
        Some(answer) => json!({
            "judge_egress": {"pass": answer["text"] == FILLED, "reason": "Too few items."},
        }),
        None => json!({"validate": {"pass": true}}),
    };

    let turn = harness.hosted_turn(ask("Go."), &["VALIDATE", "JUDGE_EGRESS"], host);
    let events = turn.await.unwrap();

    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_contains(harness.provider.last_body().to_string(), "Too few items.");
    let questions = events.of_kind("hostRequest");
    let validation = questions
        .iter()
        .find_map(|question| question.get("validate"))
        .unwrap();
    assert_eq!(
        *validation,
        json!({"path": "items.*", "valueJson": "7", "outputJson": FILLED, "valuePath": "items.0"})
    );
}
