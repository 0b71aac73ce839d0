//! Consent for the calls that a model makes in a turn.

use futures_util::future::join_all;

use super::{harness, harness_with_limits};
use crate::support::*;

const ARGUMENTS: &str = r#"{"amount": 100}"#;

/// Runs a turn that pauses on a refund, and returns the request that approves it.
async fn pause_and_approve(harness: &Harness) -> Value {
    harness.provider.script([call("refund", ARGUMENTS)]);
    // A session permission must not stand in for the approval of an `always_confirm` tool.
    let request = merged(ask("Refund."), json!({"session_permissions": ["refund"]}));
    let mut history = Vec::new();
    let pause = harness.chat(request, &mut history).await;
    assert_eq!(pause.stop_kind(), "TOOL");
    assert!(harness.provider.tool_requests().is_empty());

    harness.provider.respond_with(|_| say("Done."));
    pause.resume_request(&history, "APPROVE")
}

#[tokio::test]
async fn twenty_resumes_of_one_approval_run_the_tool_once() {
    let harness = harness().await;
    let approval = pause_and_approve(&harness).await;

    for answer in join_all((0..20).map(|_| harness.turn(&approval))).await {
        assert_eq!(answer.stop_kind(), "COMPLETED");
    }
    let runs = harness.provider.tool_requests();
    assert_eq!(runs.len(), 1);
    assert_eq!(runs[0].bytes, ARGUMENTS);

    // A later repeat gets the stored result.
    let repeat = harness.turn(&approval).await;
    assert_eq!(repeat.tool_results()[0]["resultJson"], ARGUMENTS);
}

#[tokio::test]
async fn a_bad_resume_is_refused_and_leaves_the_approval_usable() {
    struct Case {
        request: Value,
        reason: &'static str,
    }
    let harness = harness().await;
    let approval = pause_and_approve(&harness).await;
    let changed = |overrides: Value| merged(approval.clone(), overrides);
    let decided = |decision: i32| {
        changed(json!({"resume": {"decisions": [{"call_id": "call_1", "decision": decision}]}}))
    };
    let larger_amount = approval.to_string().replace(": 100}", ": 900}");
    let cases = [
        Case {
            request: serde_json::from_str(&larger_amount).unwrap(),
            reason: "BAD_TOKEN",
        },
        Case {
            request: changed(json!({"resume": {"token": "forged"}})),
            reason: "BAD_TOKEN",
        },
        Case {
            request: changed(json!({"subject": "other"})),
            reason: "BAD_TOKEN",
        },
        Case {
            request: changed(json!({"conversation_id": "other"})),
            reason: "BAD_TOKEN",
        },
        Case {
            request: changed(json!({"input": {"repair": {"errors": ["Wrong."]}}})),
            reason: "INVALID_REQUEST",
        },
        Case {
            request: changed(json!({"resume": {"decisions": []}})),
            reason: "INVALID_REQUEST",
        },
        Case {
            request: decided(0),
            reason: "INVALID_REQUEST",
        },
        Case {
            request: decided(77),
            reason: "INVALID_REQUEST",
        },
    ];

    for Case { request, reason } in cases {
        assert_eq!(harness.refusal(&request).await.reason, reason, "{request}");
    }
    assert!(harness.provider.tool_requests().is_empty());

    harness.turn(&approval).await;
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn a_call_in_history_runs_only_if_a_token_names_it() {
    let harness = harness().await;
    let approval = pause_and_approve(&harness).await;

    let without_token = json!({"profile": "p", "input": approval["input"]});
    harness.turn(&without_token).await;
    assert!(harness.provider.tool_requests().is_empty());

    harness.turn(&approval).await;
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn an_approval_expires_with_its_token() {
    let harness = harness_with_limits(json!({"resume_token_life": "1ns"})).await;
    let approval = pause_and_approve(&harness).await;
    assert_eq!(harness.refusal(&approval).await.reason, "EXPIRED_TOKEN");
}

#[tokio::test]
async fn an_approval_is_void_on_a_server_with_another_memory_store() {
    let issuer = harness().await;
    let approval = pause_and_approve(&issuer).await;

    let other = harness().await;
    assert_eq!(other.refusal(&approval).await.reason, "EXPIRED_TOKEN");
}

#[tokio::test]
async fn a_mixed_step_runs_what_it_can_and_answers_every_call() {
    let harness = harness().await;
    let calls = vec![
        Piece::Call("refund".into(), r#"{"amount":5}"#.into()),
        // With no amount the tool's condition fails to evaluate, so this call needs approval.
        Piece::Call("refund".into(), "{}".into()),
        Piece::Call("mail".into(), "{}".into()),
    ];
    harness.provider.script([
        Reply::Stream(calls, Ending::Stop),
        call("mail", "{}"),
        say("Done."),
    ]);

    let mut history = Vec::new();
    let pause = harness.chat(ask("Go."), &mut history).await;
    assert_eq!(list(&pause.done()["pending"]).len(), 2);
    assert_eq!(harness.provider.tool_requests().len(), 1);

    let mut request = pause.resume_request(&history, "APPROVE_FOR_SESSION");
    let denial = json!({"call_id": "call_1", "decision": "DECISION_DENY", "note": "Too much."});
    request["resume"]["decisions"][0] = denial;
    let answer = harness.turn(&request).await;
    assert_eq!(answer.stop_kind(), "COMPLETED");
    assert_eq!(answer.done()["sessionPermissions"], json!(["mail"]));
    assert_eq!(harness.provider.tool_requests().len(), 3);
    assert_contains(harness.provider.last_body().to_string(), "Too much.");
}

#[tokio::test]
async fn an_approval_that_is_not_answered_in_time_is_a_pause() {
    let harness = harness_with_limits(json!({"approval_timeout": "20ms"})).await;
    harness.provider.script([call("mail", "{}")]);

    let answer_another_question = |_: &Value| json!({"request_id": "another"});
    let answer = harness
        .hosted_turn(ask("Go."), &["APPROVE"], answer_another_question)
        .await
        .unwrap();
    assert_eq!(answer.done()["pending"][0]["needs"], "NEED_APPROVAL");
}

#[tokio::test]
async fn a_session_permission_lets_its_tool_run_and_comes_back() {
    let harness = harness().await;
    harness.provider.script([call("mail", "{}"), say("Done.")]);

    let request = merged(ask("Go."), json!({"session_permissions": ["mail"]}));
    let answer = harness.turn(&request).await;
    assert_eq!(answer.stop_kind(), "COMPLETED");
    assert_eq!(answer.done()["sessionPermissions"], json!(["mail"]));
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn rounding_does_not_spare_a_call_its_approval() {
    let harness = harness().await;
    for amount in ["10.000000000000000000001", "1e400"] {
        let arguments = format!(r#"{{"amount":{amount}}}"#);
        harness.provider.script([call("refund", &arguments)]);

        let events = harness.turn(&ask("Refund it.")).await;

        let pending = &events.done()["pending"][0];
        assert_eq!(pending["needs"], "NEED_APPROVAL");
        assert_eq!(pending["call"]["argumentsJson"], arguments);
    }
}
