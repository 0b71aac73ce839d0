//! New input during a pause, and approvals that could not be carried out.

use crate::support::*;

/// Starts a server on which `refund` needs approval, and `clock` is the host's tool.
async fn with_limits(limits: Value) -> Harness {
    let tools = json!([
        {"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}},
        {"name": "clock"},
    ]);
    let profile = json!({"tools": {"allow": ["*"]}});
    Harness::with_config(profile, json!({"tools": tools, "limits": limits})).await
}

/// A turn that waits on one call.
struct Pause {
    events: TurnEvents,
    history: Vec<Value>,
}

impl Pause {
    /// Pauses on a call to `tool`. The model then answers whatever it is asked.
    async fn on(harness: &Harness, tool: &str, request: Value) -> Self {
        harness.provider.script([call(tool, "{}")]);
        let mut history = Vec::new();
        let events = harness.chat(request, &mut history).await;
        assert_eq!(events.stop_kind(), "TOOL");

        harness.provider.respond_with(|_| say("Nothing yet."));
        Self { events, history }
    }

    fn approval(&self) -> Value {
        self.events.resume_request(&self.history, "APPROVE")
    }

    /// Builds a request that brings the token and new text, but no decision and no result.
    fn new_input(&self) -> Value {
        json!({
            "profile": "p",
            "input": {"text": "Any news?", "history": self.history},
            "resume": {"token": self.events.done()["resumeToken"]},
        })
    }
}

/// Returns what the model was last told of the paused call.
fn sent_result(harness: &Harness) -> String {
    let sent = harness.provider.last_body();
    sent["messages"][2]["content"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn new_input_closes_the_waiting_calls_as_not_run_and_follows_their_results() {
    let harness = with_limits(json!({})).await;
    for tool in ["refund", "clock"] {
        let pause = Pause::on(&harness, tool, ask("Go.")).await;

        let events = harness.turn(&pause.new_input()).await;

        assert_eq!(events.stop_kind(), "COMPLETED");
        assert_eq!(events.notice_kinds(), ["CALL_CLOSED"]);
        let roles = field_of_each(&events.of_kind("message"), "/role");
        assert_eq!(roles, ["ROLE_TOOL", "ROLE_USER", "ROLE_ASSISTANT"]);
        assert_contains(sent_result(&harness), "was not run");
        let sent = harness.provider.last_body();
        assert_eq!(sent["messages"][3]["content"], "Any news?");
    }
}

#[tokio::test]
async fn new_input_spends_the_token() {
    let harness = with_limits(json!({})).await;
    let pause = Pause::on(&harness, "refund", ask("Go.")).await;
    harness.turn(&pause.new_input()).await;

    let refusal = harness.refusal(&pause.approval()).await;
    assert_eq!(refusal.reason, "EXPIRED_TOKEN");

    let with_more_input = merged(pause.approval(), ask("Do it after all."));
    harness.turn(&with_more_input).await;
    assert!(harness.provider.tool_requests().is_empty());
}

#[tokio::test]
async fn new_input_never_says_that_a_call_which_ran_did_not() {
    let harness = with_limits(json!({})).await;
    let pause = Pause::on(&harness, "refund", ask("Go.")).await;
    harness.turn(&pause.approval()).await;

    harness.turn(&pause.new_input()).await;

    assert_eq!(sent_result(&harness), "{}");
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn an_approval_beside_new_input_runs_its_call() {
    let harness = with_limits(json!({})).await;
    let pause = Pause::on(&harness, "refund", ask("Go.")).await;

    let request = merged(pause.approval(), ask("Yes, and thanks."));
    let events = harness.turn(&request).await;

    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_eq!(harness.provider.tool_requests().len(), 1);
    let sent = harness.provider.last_body();
    assert_eq!(sent["messages"][3]["content"], "Yes, and thanks.");
}

#[tokio::test]
async fn new_input_is_taken_after_the_token_has_expired() {
    let harness = with_limits(json!({"resume_token_life": "1ns"})).await;
    let pause = Pause::on(&harness, "refund", ask("Go.")).await;

    let events = harness.turn(&pause.new_input()).await;

    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_contains(sent_result(&harness), "may or may not have run");
}

#[tokio::test]
async fn new_input_is_a_new_turn_with_its_own_steps_and_its_own_place_in_the_quota() {
    let profile = json!({
        "model": {"max_steps": 1},
        "tools": {"allow": ["*"]},
        "guardrails": {"quota": {"per_day": 2}},
    });
    let harness = Harness::with_config(profile, json!({"tools": [{"name": "clock"}]})).await;
    let pause = Pause::on(&harness, "clock", ask("Go.")).await;

    let events = harness.turn(&pause.new_input()).await;

    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_eq!(harness.refusal(&ask("A third.")).await.reason, "QUOTA");
}

#[tokio::test]
async fn an_approval_that_cannot_be_carried_out_is_refused_and_the_token_stays_good() {
    struct Case {
        settings: Value,
        message: &'static str,
    }
    let declaration = json!({
        "dynamic_tools": [{"name": "pay", "permission_tier": "PERMISSION_TIER_ALWAYS_CONFIRM"}],
    });
    let cases = [
        Case {
            settings: json!({}),
            message: "repeat the `dynamic_tools`",
        },
        Case {
            settings: json!({
                "dynamic_tools": [{"name": "pay", "parameters_json": r#"{"required": ["sum"]}"#}],
            }),
            message: "do not fit the tool's schema",
        },
        Case {
            settings: merged(declaration.clone(), ask("And more.")),
            message: "needs a result from the host",
        },
    ];
    let harness = with_limits(json!({})).await;
    let pause = Pause::on(&harness, "pay", merged(ask("Go."), declaration.clone())).await;

    for case in cases {
        let request = merged(pause.approval(), case.settings);
        let refusal = harness.refusal(&request).await;
        assert_eq!(refusal.paths, ["resume.decisions"]);
        assert_contains(refusal.message, case.message);
    }

    let events = harness.turn(&merged(pause.approval(), declaration)).await;
    assert_eq!(events.done()["pending"][0]["needs"], "NEED_RESULT");
}
