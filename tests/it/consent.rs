//! Approvals, and the tokens that resume them.

use crate::support::*;

async fn harness(limits: Value) -> Harness {
    let tool = |name: &str, tier: &str, when: &str| json!({"name": name, "permission_tier": tier, "confirm_when": when, "http": {"url": "URL/tools/echo"}});
    let tools = json!([
        tool("refund", "always_confirm", "args.amount > 10"),
        tool("mail", "session_consent", "")
    ]);
    Harness::with_config(
        json!({"model": {"max_steps": 3}, "tools": {"allow": ["*"]}}),
        json!({"tools": tools, "limits": limits}),
    )
    .await
}

async fn paused(harness: &Harness) -> (TurnEvents, Vec<Value>) {
    harness
        .provider
        .script([call("refund", r#"{"amount": 100}"#)]);
    let mut history = Vec::new();
    let answer = harness
        .chat(
            merged(ask("Refund."), json!({"session_permissions": ["refund"]})),
            &mut history,
        )
        .await;
    assert_eq!(
        (answer.stop_kind(), harness.provider.tool_requests().len()),
        ("TOOL", 0)
    );
    harness.provider.respond_with(|_| say("Done."));
    (answer, history)
}

#[tokio::test]
async fn twenty_resumes_of_one_approval_run_the_tool_once() {
    let harness = harness(json!({})).await;
    let (pause, history) = paused(&harness).await;
    let request = pause.resume_request(&history, "APPROVE");
    let answers = futures_util::future::join_all((0..20).map(|_| harness.turn(&request))).await;
    assert!(
        answers
            .iter()
            .all(|answer| answer.stop_kind() == "COMPLETED")
    );
    assert_eq!(
        harness
            .provider
            .tool_requests()
            .iter()
            .map(|run| run.bytes.clone())
            .collect::<Vec<_>>(),
        [r#"{"amount": 100}"#]
    );
    assert_eq!(
        harness.turn(&request).await.tool_results()[0]["resultJson"],
        r#"{"amount": 100}"#,
        "a repeat gets the stored result"
    );
}

#[tokio::test]
async fn a_bad_resume_is_refused_and_uses_nothing_up() {
    let harness = harness(json!({})).await;
    let (pause, history) = paused(&harness).await;
    let good = pause.resume_request(&history, "APPROVE");
    let altered: Value =
        serde_json::from_str(&good.to_string().replace(": 100}", ": 900}")).unwrap();
    let decided = |decision: Value| {
        merged(
            good.clone(),
            json!({"resume": {"decisions": [{"call_id": "call_1", "decision": decision}]}}),
        )
    };
    for (request, reason) in [
        (altered, "BAD_TOKEN"),
        (
            merged(good.clone(), json!({"resume": {"token": "forged"}})),
            "BAD_TOKEN",
        ),
        (
            merged(good.clone(), json!({"subject": "other"})),
            "BAD_TOKEN",
        ),
        (
            merged(good.clone(), json!({"conversation_id": "other"})),
            "BAD_TOKEN",
        ),
        (
            merged(
                good.clone(),
                json!({"input": {"repair": {"errors": ["Wrong."]}}}),
            ),
            "INVALID_REQUEST",
        ),
        (
            merged(good.clone(), json!({"resume": {"decisions": []}})),
            "INVALID_REQUEST",
        ),
        (decided(json!(0)), "INVALID_REQUEST"),
        (decided(json!(77)), "INVALID_REQUEST"),
    ] {
        assert_eq!(harness.refusal(&request).await.reason, reason, "{request}");
    }
    harness
        .turn(&json!({"profile": "p", "input": {"history": history}}))
        .await;
    assert!(
        harness.provider.tool_requests().is_empty(),
        "a call in history runs only if a token names it"
    );
    harness.turn(&good).await;
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn an_approval_is_void_when_it_is_old_or_its_store_is_gone() {
    let (first, brief) = (
        harness(json!({})).await,
        harness(json!({"resume_token_life": "1ns"})).await,
    );
    for issuer in [&first, &brief] {
        let (pause, history) = paused(issuer).await;
        assert_eq!(
            brief
                .refusal(&pause.resume_request(&history, "APPROVE"))
                .await
                .reason,
            "EXPIRED_TOKEN"
        );
    }
}

#[tokio::test]
async fn a_mixed_step_runs_what_it_can_and_answers_every_call() {
    let harness = harness(json!({})).await;
    let calls = [
        ("refund", r#"{"amount":5}"#),
        ("refund", "{}"),
        ("mail", "{}"),
    ]
    .map(|(name, arguments)| Piece::Call(name.into(), arguments.into()));
    harness.provider.script([
        Reply::Stream(calls.to_vec(), Ending::Stop),
        call("mail", "{}"),
        say("Done."),
    ]);
    let mut history = Vec::new();
    let pause = harness.chat(ask("Go."), &mut history).await;
    assert_eq!(
        (
            list(&pause.done()["pending"]).len(),
            harness.provider.tool_requests().len()
        ),
        (2, 1),
        "a condition that fails asks"
    );
    let mut request = pause.resume_request(&history, "APPROVE_FOR_SESSION");
    request["resume"]["decisions"][0] =
        json!({"call_id": "call_1", "decision": "DECISION_DENY", "note": "Too much."});
    let answer = harness.turn(&request).await;
    assert_eq!(
        (
            answer.stop_kind(),
            &answer.done()["sessionPermissions"],
            harness.provider.tool_requests().len()
        ),
        ("COMPLETED", &json!(["mail"]), 3)
    );
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("Too much.")
    );
}

#[tokio::test]
async fn an_approval_that_is_not_answered_in_time_is_a_pause() {
    let harness = harness(json!({"approval_timeout": "20ms"})).await;
    harness.provider.script([call("mail", "{}")]);
    let answer = harness
        .hosted_turn(
            ask("Go."),
            &["APPROVE"],
            |_| json!({"request_id": "another"}),
        )
        .await
        .unwrap();
    assert_eq!(answer.done()["pending"][0]["needs"], "NEED_APPROVAL");
}

#[tokio::test]
async fn a_tool_that_is_invoked_directly_needs_the_same_consent() {
    let harness = harness(json!({})).await;
    let request = json!({"profile": "p", "name": "refund", "arguments_json": r#"{"amount":50}"#});
    let pause = rpc!(harness, Turns.invoke_tool, request).unwrap();
    let resume = json!({"token": pause["resumeToken"], "decisions": [{"call_id": pause["pending"][0]["call"]["id"], "decision": "DECISION_APPROVE"}]});
    let (approved, altered) = (
        merged(request, json!({"resume": resume})),
        json!({"arguments_json": r#"{"amount":900}"#}),
    );
    assert_eq!(
        rpc!(
            harness,
            Turns.invoke_tool,
            (merged(approved.clone(), altered))
        )
        .unwrap_err()
        .reason,
        "BAD_TOKEN"
    );
    for _ in 0..2 {
        assert_eq!(
            rpc!(harness, Turns.invoke_tool, approved).unwrap()["result"]["resultJson"],
            r#"{"amount":50}"#
        );
    }
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn a_session_permission_lets_its_tool_run_and_comes_back() {
    let harness = harness(json!({})).await;
    harness.provider.script([call("mail", "{}"), say("Done.")]);
    let granted = json!({"session_permissions": ["mail"]});
    let answer = harness.turn(&merged(ask("Go."), granted.clone())).await;
    assert_eq!(
        (answer.stop_kind(), &answer.done()["sessionPermissions"]),
        ("COMPLETED", &json!(["mail"]))
    );
    let invoked = rpc!(
        harness,
        Turns.invoke_tool,
        (merged(json!({"profile": "p", "name": "mail"}), granted))
    )
    .unwrap();
    assert_eq!(
        (
            &invoked["sessionPermissions"],
            harness.provider.tool_requests().len()
        ),
        (&json!(["mail"]), 2)
    );
}

#[tokio::test]
async fn an_invocation_carries_its_context_and_its_token_is_bound_to_it() {
    let harness = harness(json!({})).await;
    let request = json!({"profile": "p", "name": "mail", "subject": "ann", "conversation_id": "c1", "tool_context": {"tenant": "acme"}});
    let pause = rpc!(harness, Turns.invoke_tool, request).unwrap();
    let expiry: jiff::Timestamp = pause["resumeExpiresAt"].as_str().unwrap().parse().unwrap();
    assert_eq!(expiry.duration_since(jiff::Timestamp::now()).as_hours(), 23);
    let decision = json!({"call_id": pause["pending"][0]["call"]["id"], "decision": "DECISION_APPROVE_FOR_SESSION"});
    let approved = merged(
        request,
        json!({"resume": {"token": pause["resumeToken"], "decisions": [decision]}}),
    );
    for other in [json!({"subject": "bob"}), json!({"conversation_id": "c2"})] {
        assert_eq!(
            rpc!(
                harness,
                Turns.invoke_tool,
                (merged(approved.clone(), other))
            )
            .unwrap_err()
            .reason,
            "BAD_TOKEN"
        );
    }
    assert_eq!(
        rpc!(harness, Turns.invoke_tool, approved).unwrap()["sessionPermissions"],
        json!(["mail"])
    );
    let headers = &harness.provider.tool_requests()[0].headers;
    assert_eq!(
        [
            &headers["turnpike-subject"],
            &headers["turnpike-tool-context"]
        ],
        ["ann", r#"{"tenant":"acme"}"#]
    );
}
