//! New input during a pause, and approvals that could not be carried out.

use crate::support::*;

async fn world(limits: Value) -> World {
    let tools = json!([
        {"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}},
        {"name": "clock"},
    ]);
    let profile = json!({"tools": {"allow": ["*"]}});
    World::configured(profile, json!({"tools": tools, "limits": limits})).await
}

/// Pauses on a call to `tool`. The model then answers whatever it is asked.
async fn paused_on(world: &World, tool: &str, request: Value) -> (Answer, Vec<Value>) {
    world.provider.play([call(tool, "{}")]);
    let mut history = Vec::new();
    let pause = world.chat(request, &mut history).await;
    assert_eq!(pause.stop(), "TOOL");
    world.provider.always(|_| say("Nothing yet."));
    (pause, history)
}

fn any_news(pause: &Answer, history: &[Value]) -> Value {
    let resume = json!({"token": pause.done()["resumeToken"]});
    merged(
        ask("Any news?"),
        json!({"input": {"history": history}, "resume": resume}),
    )
}

/// What the model was last told of the paused call.
fn told(world: &World) -> String {
    world.provider.last()["messages"][2]["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn new_input_closes_the_waiting_calls_as_not_run_and_follows_their_results() {
    let world = world(json!({})).await;
    for tool in ["refund", "clock"] {
        let (pause, history) = paused_on(&world, tool, ask("Go.")).await;
        let answer = world.turn(&any_news(&pause, &history)).await;

        assert_eq!(answer.stop(), "COMPLETED");
        assert_eq!(answer.notices(), ["CALL_CLOSED"]);
        let roles: Vec<_> = answer
            .of("message")
            .iter()
            .map(|message| message["role"].clone())
            .collect();
        assert_eq!(roles, ["ROLE_TOOL", "ROLE_USER", "ROLE_ASSISTANT"]);
        assert!(told(&world).contains("was not run"), "{}", told(&world));
        assert_eq!(world.provider.last()["messages"][3]["content"], "Any news?");
    }
}

#[tokio::test]
async fn new_input_spends_the_token() {
    let world = world(json!({})).await;
    let (pause, history) = paused_on(&world, "refund", ask("Go.")).await;
    world.turn(&any_news(&pause, &history)).await;

    let approval = pause.resume(&history, "APPROVE");
    assert_eq!(world.refusal(&approval).await.reason, "EXPIRED_TOKEN");
    world.turn(&merged(approval, ask("Do it after all."))).await;
    assert!(world.provider.tool_runs().is_empty());
}

#[tokio::test]
async fn new_input_never_says_that_a_call_which_ran_did_not() {
    let world = world(json!({})).await;
    let (pause, history) = paused_on(&world, "refund", ask("Go.")).await;
    world.turn(&pause.resume(&history, "APPROVE")).await;

    world.turn(&any_news(&pause, &history)).await;
    assert_eq!(told(&world), "{}");
    assert_eq!(world.provider.tool_runs().len(), 1);
}

#[tokio::test]
async fn an_approval_beside_new_input_runs_its_call() {
    let world = world(json!({})).await;
    let (pause, history) = paused_on(&world, "refund", ask("Go.")).await;

    let answer = world
        .turn(&merged(
            pause.resume(&history, "APPROVE"),
            ask("Yes, and thanks."),
        ))
        .await;
    assert_eq!(answer.stop(), "COMPLETED");
    assert_eq!(world.provider.tool_runs().len(), 1);
    assert_eq!(
        world.provider.last()["messages"][3]["content"],
        "Yes, and thanks."
    );
}

#[tokio::test]
async fn new_input_is_taken_after_the_token_has_expired() {
    let world = world(json!({"resume_token_life": "1ns"})).await;
    let (pause, history) = paused_on(&world, "refund", ask("Go.")).await;

    assert_eq!(
        world.turn(&any_news(&pause, &history)).await.stop(),
        "COMPLETED"
    );
    assert!(told(&world).contains("may or may not have run"));
}

#[tokio::test]
async fn new_input_is_a_new_turn_with_its_own_steps_and_its_own_place_in_the_quota() {
    let profile = json!({"model": {"max_steps": 1}, "tools": {"allow": ["*"]}, "guardrails": {"quota": {"per_day": 2}}});
    let world = World::configured(profile, json!({"tools": [{"name": "clock"}]})).await;
    let (pause, history) = paused_on(&world, "clock", ask("Go.")).await;

    assert_eq!(
        world.turn(&any_news(&pause, &history)).await.stop(),
        "COMPLETED"
    );
    assert_eq!(world.refusal(&ask("A third.")).await.reason, "QUOTA");
}

#[tokio::test]
async fn an_approval_that_cannot_be_carried_out_is_refused_and_the_token_stays_good() {
    let world = world(json!({})).await;
    let declared = json!({"dynamic_tools": [{"name": "pay", "permission_tier": "PERMISSION_TIER_ALWAYS_CONFIRM"}]});
    let (pause, history) = paused_on(&world, "pay", merged(ask("Go."), declared.clone())).await;
    let approval = pause.resume(&history, "APPROVE");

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
        let refusal = world.refusal(&merged(approval.clone(), settings)).await;
        assert_eq!(refusal.paths, ["resume.decisions"]);
        assert!(refusal.message.contains(cause), "{}", refusal.message);
    }

    let answer = world.turn(&merged(approval, declared)).await;
    assert_eq!(answer.done()["pending"][0]["needs"], "NEED_RESULT");
}
