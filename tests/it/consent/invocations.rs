//! Consent for a tool that a host calls directly, with `InvokeTool`.

use jiff::Timestamp;

use super::harness;
use crate::support::*;

async fn invoke(harness: &Harness, request: &Value) -> Result<Value, Refusal> {
    rpc!(harness, Turns.invoke_tool, request)
}

/// Sends `request`, which must pause, and returns the request that resumes it with `decision`.
async fn pause_and_decide(harness: &Harness, request: Value, decision: &str) -> Value {
    let pause = invoke(harness, &request).await.unwrap();
    let resume = json!({
        "token": pause["resumeToken"],
        "decisions": [{"call_id": pause["pending"][0]["call"]["id"], "decision": decision}],
    });
    merged(request, json!({"resume": resume}))
}

fn mail_with_context() -> Value {
    json!({
        "profile": "p",
        "name": "mail",
        "subject": "ann",
        "conversation_id": "c1",
        "tool_context": {"tenant": "acme"},
    })
}

#[tokio::test]
async fn an_approval_runs_the_tool_once_and_only_with_the_approved_arguments() {
    let harness = harness().await;
    let arguments = r#"{"amount":50}"#;
    let request = json!({"profile": "p", "name": "refund", "arguments_json": arguments});
    let approval = pause_and_decide(&harness, request, "DECISION_APPROVE").await;

    let larger_amount = json!({"arguments_json": r#"{"amount":900}"#});
    let altered = merged(approval.clone(), larger_amount);
    let refusal = invoke(&harness, &altered).await.unwrap_err();
    assert_eq!(refusal.reason, "BAD_TOKEN");

    for _ in 0..2 {
        let response = invoke(&harness, &approval).await.unwrap();
        assert_eq!(response["result"]["resultJson"], arguments);
    }
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn a_session_permission_lets_its_tool_run_and_comes_back() {
    let harness = harness().await;
    let request = json!({"profile": "p", "name": "mail", "session_permissions": ["mail"]});

    let response = invoke(&harness, &request).await.unwrap();
    assert_eq!(response["sessionPermissions"], json!(["mail"]));
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn a_token_expires_in_a_day() {
    let harness = harness().await;
    let pause = invoke(&harness, &mail_with_context()).await.unwrap();

    let expiry: Timestamp = pause["resumeExpiresAt"].as_str().unwrap().parse().unwrap();
    assert_eq!(expiry.duration_since(Timestamp::now()).as_hours(), 23);
}

#[tokio::test]
async fn a_token_is_bound_to_its_subject_and_its_conversation() {
    let harness = harness().await;
    let decision = "DECISION_APPROVE_FOR_SESSION";
    let approval = pause_and_decide(&harness, mail_with_context(), decision).await;

    for change in [json!({"subject": "bob"}), json!({"conversation_id": "c2"})] {
        let altered = merged(approval.clone(), change);
        let refusal = invoke(&harness, &altered).await.unwrap_err();
        assert_eq!(refusal.reason, "BAD_TOKEN", "{altered}");
    }

    let response = invoke(&harness, &approval).await.unwrap();
    assert_eq!(response["sessionPermissions"], json!(["mail"]));
}

#[tokio::test]
async fn an_approved_tool_gets_the_subject_and_the_context() {
    let harness = harness().await;
    let decision = "DECISION_APPROVE_FOR_SESSION";
    let approval = pause_and_decide(&harness, mail_with_context(), decision).await;
    invoke(&harness, &approval).await.unwrap();

    let headers = &harness.provider.tool_requests()[0].headers;
    assert_eq!(headers["turnpike-subject"], "ann");
    assert_eq!(headers["turnpike-tool-context"], r#"{"tenant":"acme"}"#);
}
