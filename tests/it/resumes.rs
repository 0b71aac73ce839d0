//! What a pause carries over, and what may change under it.

use crate::support::process::{Process, free_port};
use crate::support::*;

fn profile(allow: &str) -> Value {
    json!({"id": "q", "model": {"allow": ["lab/m"], "max_steps": 2}, "tools": {"allow": [allow]}})
}

#[tokio::test]
async fn an_approval_is_checked_against_the_profile_as_it_is_now() {
    let refund = json!({"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}});
    let harness = Harness::with_config(
        json!({"tools": {"allow": ["*"]}}),
        json!({"tools": [refund]}),
    )
    .await;
    rpc!(harness, Profiles.put_profiles, {"profiles": [profile("refund")]}).unwrap();
    harness
        .provider
        .script([call("refund", "{}"), say("Sorry.")]);
    let (mut history, on_q) = (Vec::new(), json!({"profile": "q"}));
    let on_p = harness
        .chat(merged(ask("Go."), on_q.clone()), &mut history)
        .await
        .resume_request(&history, "APPROVE");
    assert_eq!(harness.refusal(&on_p).await.reason, "BAD_TOKEN");
    rpc!(harness, Profiles.put_profiles, {"profiles": [profile("other")]}).unwrap();
    let refusal = harness.refusal(&merged(on_p, on_q)).await;
    assert!(refusal.message.contains("not among this request's tools"));
    assert!(harness.provider.tool_requests().is_empty());
}

#[tokio::test]
async fn a_resume_needs_every_result_and_goes_on_with_the_steps_and_the_days_turn_that_were_used() {
    let profile = json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}, "guardrails": {"quota": {"per_day": 1}}});
    let harness = Harness::with_config(profile, json!({"tools": [{"name": "clock"}]})).await;
    harness.provider.respond_with(|_| call("clock", "{}"));
    let mut history = Vec::new();
    let mut answer = harness.chat(ask("Go."), &mut history).await;
    for stop in ["TOOL", "MAX_STEPS"] {
        assert_eq!(
            harness
                .refusal(&answer.resume_request(&history, ""))
                .await
                .paths,
            ["input.history"]
        );
        history.push(tool_message(&answer.done()["pending"][0]["call"], "noon"));
        answer = harness.turn(&answer.resume_request(&history, "")).await;
        answer.apply_to(&mut history);
        assert_eq!(answer.stop_kind(), stop);
    }
    assert_eq!(harness.refusal(&ask("Again.")).await.reason, "QUOTA");
}

#[tokio::test]
async fn a_call_that_the_provider_runs_needs_no_approval_and_survives_the_pause_beside_it() {
    let refund = json!({"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}});
    let profile =
        json!({"model": {"allow": ["anthropic-lab/m"], "max_steps": 2}, "tools": {"allow": ["*"]}});
    let harness = Harness::with_config(profile, json!({"tools": [refund]})).await;
    let calls = json!([
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "tea"}},
        {"type": "tool_use", "id": "c1", "name": "refund", "input": {}},
    ]);
    let reply = json!([{"type": "message_start", "message": {"content": calls}}]);
    harness
        .provider
        .script([Reply::events(&reply, Ending::Stop), say("Done.")]);
    let mut history = Vec::new();
    let pause = harness.chat(ask("Go."), &mut history).await;
    let pending: Vec<_> = list(&pause.done()["pending"])
        .iter()
        .map(|it| it["call"]["id"].clone())
        .collect();
    assert_eq!(pending, ["c1"]);

    assert_eq!(
        harness
            .turn(&pause.resume_request(&history, "APPROVE"))
            .await
            .stop_kind(),
        "COMPLETED"
    );
    let sent = &harness.provider.last_body()["messages"];
    let answered: Vec<_> = list(&sent[2]["content"])
        .iter()
        .map(|block| &block["tool_use_id"])
        .collect();
    assert_eq!(
        (
            &sent[1]["content"],
            answered,
            harness.provider.tool_requests().len()
        ),
        (&calls, vec![&json!("c1")], 1)
    );
}

#[tokio::test]
async fn a_pause_survives_a_new_secret_only_while_the_old_one_is_named() {
    let (provider, folder) = (MockProvider::start().await, tempfile::tempdir().unwrap());
    let serve = async |secrets: Value| {
        let config = config_text(
            &provider,
            merged(profile("clock"), json!({"id": "p"})),
            merged(json!({"tools": [{"name": "clock"}]}), secrets),
        );
        std::fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
        let server = Process::serve(
            folder.path(),
            free_port(),
            &[("NEW", &SECRET.to_uppercase())],
        )
        .await;
        (Client::new(&server.address), server)
    };
    provider.script([call("clock", "{}"), say("Noon.")]);
    let mut history = Vec::new();
    let pause = serve(json!({}))
        .await
        .0
        .chat(ask("Go."), &mut history)
        .await;
    history.push(tool_message(&pause.done()["pending"][0]["call"], "noon"));
    let resume = pause.resume_request(&history, "");
    assert_eq!(
        serve(json!({"secret_env": "NEW"}))
            .await
            .0
            .refusal(&resume)
            .await
            .reason,
        "BAD_TOKEN"
    );
    let answer = serve(json!({"secret_env": "NEW", "previous_secret_envs": ["TURNPIKE_SECRET"]}))
        .await
        .0
        .turn(&resume)
        .await;
    assert!(
        answer.stop_kind() == "COMPLETED" && provider.last_body().to_string().contains("signed-by")
    );
}
