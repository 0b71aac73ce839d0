//! What a pause carries over, and what may change under it.

use std::fs;

use crate::support::process::{Process, free_port};
use crate::support::*;

async fn with_a_refund_tool(profile: Value) -> Harness {
    let profile = merged(json!({"tools": {"allow": ["*"]}}), profile);
    let tools = json!([
        {"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}},
    ]);
    Harness::with_config(profile, json!({"tools": tools})).await
}

/// Registers the profile `q`, which allows only `tool`.
async fn put_profile_allowing(harness: &Harness, tool: &str) {
    let profile = json!({
        "id": "q",
        "model": {"allow": ["lab/m"], "max_steps": 2},
        "tools": {"allow": [tool]},
    });
    rpc!(harness, Profiles.put_profiles, {"profiles": [profile]}).unwrap();
}

fn on_profile(id: &str, request: Value) -> Value {
    merged(request, json!({"profile": id}))
}

/// Pauses a turn of the profile `q` on a refund, and builds the resume that approves it.
async fn approval_of_a_refund(harness: &Harness) -> Value {
    put_profile_allowing(harness, "refund").await;
    let replies = [call("refund", "{}"), say("Sorry.")];
    harness.provider.script(replies);
    let mut history = Vec::new();
    let request = on_profile("q", ask("Go."));
    let pause = harness.chat(request, &mut history).await;
    on_profile("q", pause.resume_request(&history, "APPROVE"))
}

#[tokio::test]
async fn a_resume_token_is_good_only_for_its_own_profile() {
    let harness = with_a_refund_tool(json!({})).await;
    let approval = approval_of_a_refund(&harness).await;

    let refusal = harness.refusal(&on_profile("p", approval.clone())).await;

    assert_eq!(refusal.reason, "BAD_TOKEN");
    assert!(harness.provider.tool_requests().is_empty());

    // The refusal has not spent the token.
    harness.turn(&approval).await;
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn an_approval_is_checked_against_the_current_profile() {
    let harness = with_a_refund_tool(json!({})).await;
    let approval = approval_of_a_refund(&harness).await;
    put_profile_allowing(&harness, "other").await;

    let refusal = harness.refusal(&approval).await;

    assert_contains(refusal.message, "not among this request's tools");
    assert!(harness.provider.tool_requests().is_empty());
}

#[tokio::test]
async fn a_resume_needs_every_result_and_shares_the_steps_and_the_quota_of_its_turn() {
    let profile = json!({
        "model": {"max_steps": 2},
        "tools": {"allow": ["*"]},
        "guardrails": {"quota": {"per_day": 1}},
    });
    let harness = Harness::with_config(profile, json!({"tools": [{"name": "clock"}]})).await;
    harness.provider.respond_with(|_| call("clock", "{}"));
    let mut history = Vec::new();
    let mut events = harness.chat(ask("Go."), &mut history).await;

    for stop_kind in ["TOOL", "MAX_STEPS"] {
        let without_result = events.resume_request(&history, "");
        let refusal = harness.refusal(&without_result).await;
        assert_eq!(refusal.paths, ["input.history"]);

        history.push(tool_message(&events.done()["pending"][0]["call"], "noon"));
        events = harness.turn(&events.resume_request(&history, "")).await;
        events.apply_to(&mut history);
        assert_eq!(events.stop_kind(), stop_kind);
    }

    assert_eq!(harness.refusal(&ask("Again.")).await.reason, "QUOTA");
}

#[tokio::test]
async fn a_call_that_the_provider_runs_needs_no_approval_and_survives_the_pause_beside_it() {
    let profile = json!({"model": {"allow": ["anthropic-lab/m"], "max_steps": 2}});
    let harness = with_a_refund_tool(profile).await;
    let calls = json!([
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "tea"}},
        {"type": "tool_use", "id": "c1", "name": "refund", "input": {}},
    ]);
    let start = json!([{"type": "message_start", "message": {"content": calls}}]);
    let replies = [Reply::events(&start, Ending::Stop), say("Done.")];
    harness.provider.script(replies);
    let mut history = Vec::new();

    let pause = harness.chat(ask("Go."), &mut history).await;
    let pending = list(&pause.done()["pending"]);
    assert_eq!(pending.len(), 1);
    assert_eq!(pending[0]["call"]["id"], "c1");

    let approval = pause.resume_request(&history, "APPROVE");
    assert_eq!(harness.turn(&approval).await.stop_kind(), "COMPLETED");
    let messages = &harness.provider.last_body()["messages"];
    assert_eq!(messages[1]["content"], calls);
    let results = list(&messages[2]["content"]);
    assert_eq!(results.len(), 1);
    assert_eq!(results[0]["tool_use_id"], "c1");
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn a_pause_survives_a_new_secret_only_while_the_old_one_is_named() {
    let provider = MockProvider::start().await;
    let folder = tempfile::tempdir().unwrap();
    let serve = async |secrets: Value| {
        let profile = json!({"model": {"max_steps": 2}, "tools": {"allow": ["clock"]}});
        let config = merged(json!({"tools": [{"name": "clock"}]}), secrets);
        let config = config_text(&provider, profile, config);
        fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
        let new_secret = SECRET.to_uppercase();
        Process::serve(folder.path(), free_port(), &[("NEW", &new_secret)]).await
    };
    provider.script([call("clock", "{}"), say("Noon.")]);

    let server = serve(json!({})).await;
    let mut history = Vec::new();
    let client = Client::new(&server.address);
    let pause = client.chat(ask("Go."), &mut history).await;
    history.push(tool_message(&pause.done()["pending"][0]["call"], "noon"));
    let resume = pause.resume_request(&history, "");
    drop(server);

    let server = serve(json!({"secret_env": "NEW"})).await;
    let refusal = Client::new(&server.address).refusal(&resume).await;
    assert_eq!(refusal.reason, "BAD_TOKEN");
    drop(server);

    let both_secrets = json!({"secret_env": "NEW", "previous_secret_envs": ["TURNPIKE_SECRET"]});
    let server = serve(both_secrets).await;
    let events = Client::new(&server.address).turn(&resume).await;
    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_contains(provider.last_body().to_string(), "signed-by");
}
