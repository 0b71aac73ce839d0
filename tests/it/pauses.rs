//! New input during a pause, and approvals that could not be carried out.

use crate::support::*;

async fn harness(limits: Value) -> Harness {
    let tools = json!([
        {"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}},
        {"name": "clock"},
    ]);
    let profile = json!({"tools": {"allow": ["*"]}});
    Harness::with_config(profile, json!({"tools": tools, "limits": limits})).await
}

/// Pauses on a call to `tool`. The model then answers whatever it is asked.
async fn paused_on(harness: &Harness, tool: &str, request: Value) -> (TurnEvents, Vec<Value>) {
    harness.provider.script([call(tool, "{}")]);
    let mut history = Vec::new();
    let pause = harness.chat(request, &mut history).await;
    assert_eq!(pause.stop_kind(), "TOOL");
    harness.provider.respond_with(|_| say("Nothing yet."));
    (pause, history)
}

fn any_news(pause: &TurnEvents, history: &[Value]) -> Value {
    let resume = json!({"token": pause.done()["resumeToken"]});
    merged(
        ask("Any news?"),
        json!({"input": {"history": history}, "resume": resume}),
    )
}

/// What the model was last told of the paused call.
fn told(harness: &Harness) -> String {
    harness.provider.last_body()["messages"][2]["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn new_input_closes_the_waiting_calls_as_not_run_and_follows_their_results() {
    let harness = harness(json!({})).await;
    for tool in ["refund", "clock"] {
        let (pause, history) = paused_on(&harness, tool, ask("Go.")).await;
        let answer = harness.turn(&any_news(&pause, &history)).await;

        assert_eq!(answer.stop_kind(), "COMPLETED");
        assert_eq!(answer.notice_kinds(), ["CALL_CLOSED"]);
        let roles: Vec<_> = answer
            .of_kind("message")
            .iter()
            .map(|message| message["role"].clone())
            .collect();
        assert_eq!(roles, ["ROLE_TOOL", "ROLE_USER", "ROLE_ASSISTANT"]);
        assert!(told(&harness).contains("was not run"), "{}", told(&harness));
        assert_eq!(
            harness.provider.last_body()["messages"][3]["content"],
            "Any news?"
        );
    }
}

#[tokio::test]
async fn new_input_spends_the_token() {
    let harness = harness(json!({})).await;
    let (pause, history) = paused_on(&harness, "refund", ask("Go.")).await;
    harness.turn(&any_news(&pause, &history)).await;

    let approval = pause.resume_request(&history, "APPROVE");
    assert_eq!(harness.refusal(&approval).await.reason, "EXPIRED_TOKEN");
    harness
        .turn(&merged(approval, ask("Do it after all.")))
        .await;
    assert!(harness.provider.tool_requests().is_empty());
}

#[tokio::test]
async fn new_input_never_says_that_a_call_which_ran_did_not() {
    let harness = harness(json!({})).await;
    let (pause, history) = paused_on(&harness, "refund", ask("Go.")).await;
    harness
        .turn(&pause.resume_request(&history, "APPROVE"))
        .await;

    harness.turn(&any_news(&pause, &history)).await;
    assert_eq!(told(&harness), "{}");
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn an_approval_beside_new_input_runs_its_call() {
    let harness = harness(json!({})).await;
    let (pause, history) = paused_on(&harness, "refund", ask("Go.")).await;

    let answer = harness
        .turn(&merged(
            pause.resume_request(&history, "APPROVE"),
            ask("Yes, and thanks."),
        ))
        .await;
    assert_eq!(answer.stop_kind(), "COMPLETED");
    assert_eq!(harness.provider.tool_requests().len(), 1);
    assert_eq!(
        harness.provider.last_body()["messages"][3]["content"],
        "Yes, and thanks."
    );
}

#[tokio::test]
async fn new_input_is_taken_after_the_token_has_expired() {
    let harness = harness(json!({"resume_token_life": "1ns"})).await;
    let (pause, history) = paused_on(&harness, "refund", ask("Go.")).await;

    assert_eq!(
        harness.turn(&any_news(&pause, &history)).await.stop_kind(),
        "COMPLETED"
    );
    assert!(told(&harness).contains("may or may not have run"));
}

#[tokio::test]
async fn new_input_is_a_new_turn_with_its_own_steps_and_its_own_place_in_the_quota() {
    let profile = json!({"model": {"max_steps": 1}, "tools": {"allow": ["*"]}, "guardrails": {"quota": {"per_day": 2}}});
    let harness = Harness::with_config(profile, json!({"tools": [{"name": "clock"}]})).await;
    let (pause, history) = paused_on(&harness, "clock", ask("Go.")).await;

    assert_eq!(
        harness.turn(&any_news(&pause, &history)).await.stop_kind(),
        "COMPLETED"
    );
    assert_eq!(harness.refusal(&ask("A third.")).await.reason, "QUOTA");
}

#[tokio::test]
async fn an_approval_that_cannot_be_carried_out_is_refused_and_the_token_stays_good() {
    let harness = harness(json!({})).await;
    let declared = json!({"dynamic_tools": [{"name": "pay", "permission_tier": "PERMISSION_TIER_ALWAYS_CONFIRM"}]});
    let (pause, history) = paused_on(&harness, "pay", merged(ask("Go."), declared.clone())).await;
    let approval = pause.resume_request(&history, "APPROVE");

    let stricter =
        json!({"dynamic_tools": [{"name": "pay", "parameters_json": r#"{"required": ["sum"]}"#}]});
    let cases = [
        (json!({}), "repeat the `dynamic_tools`"),
        (stricter, "do not fit the tool's schema"),
        (
            merged(declared.clone(), ask("And more.")),
            "needs a result from the host",
        ),
    ];
    for (settings, cause) in cases {
        let refusal = harness.refusal(&merged(approval.clone(), settings)).await;
        assert_eq!(refusal.paths, ["resume.decisions"]);
        assert!(refusal.message.contains(cause), "{}", refusal.message);
    }

    let answer = harness.turn(&merged(approval, declared)).await;
    assert_eq!(answer.done()["pending"][0]["needs"], "NEED_RESULT");
}
