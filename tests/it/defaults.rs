//! What a profile gets when it sets nothing.

use insta::assert_snapshot;

use crate::support::*;

#[tokio::test]
async fn a_profile_with_tools_gets_ten_steps() {
    let profile = json!({"tools": {"allow": ["*"]}});
    let config = json!({"tools": [{"name": "look", "http": {"url": "URL/tools/echo"}}]});
    let harness = Harness::with_config(profile, config).await;
    harness.provider.respond_with(|_| call("look", "{}"));

    assert_eq!(harness.turn(&ask("Look.")).await.stop_kind(), "MAX_STEPS");
    assert_eq!(harness.provider.requests().len(), 10);
}

#[tokio::test]
async fn a_profile_with_no_tools_gets_one_step() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.respond_with(|_| call("look", "{}"));

    assert_eq!(harness.turn(&ask("Look.")).await.stop_kind(), "MAX_STEPS");
    assert_eq!(harness.provider.requests().len(), 1);
}

#[tokio::test]
async fn done_has_the_turns_id_and_its_notices() {
    let harness = Harness::with_profile(json!({})).await;
    harness
        .provider
        .script([Reply::status(503, "busy"), say("Hello.")]);

    let answer = harness.turn(&ask("Hi.")).await;
    assert_snapshot!(answer.snapshot(), @r#"
    started: {turnId: "[id-1]", profile: "p", revision: "[revision]", model: "lab/m"}
    message: {id: "[id-2]", role: "ROLE_USER", parts: [{text: "Hi."}]}
    notice: {kind: "NOTICE_KIND_RETRY", count: 1, detail: "lab/m: unavailable"}
    text: {text: "Hello."}
    tokens:
      model: "lab/m"
      purpose: "PURPOSE_STEP"
      usage: {inputTokens: 1000, outputTokens: 10, totalTokens: 1010, cacheReadTokens: 900}
      cost: {basis: "PRICE_BASIS_UNKNOWN"}
    message: {id: "[id-3]", role: "ROLE_ASSISTANT", parts: [{text: "Hello."}]}
    done:
      stop: {kind: "STOP_KIND_COMPLETED", native: "stop"}
      text: "Hello."
      usage: {inputTokens: 1000, outputTokens: 10, totalTokens: 1010, cacheReadTokens: 900}
      cost: {basis: "PRICE_BASIS_UNKNOWN"}
      model: "lab/m"
      continuation: {}
      notices: [{kind: "NOTICE_KIND_RETRY", count: 1, detail: "lab/m: unavailable"}]
      turnId: "[id-1]"
    "#);
}
