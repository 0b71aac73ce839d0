//! What a profile gets when it sets nothing.

use crate::support::*;

#[tokio::test]
async fn a_profile_with_tools_gets_ten_steps() {
    let tools = json!([{"name": "look", "http": {"url": "URL/tools/echo"}}]);
    let harness =
        Harness::with_config(json!({"tools": {"allow": ["*"]}}), json!({"tools": tools})).await;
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
        .script([Reply::Raw(503, &[], "busy".into()), say("Hello.")]);
    let answer = harness.turn(&ask("Hi.")).await;

    assert_eq!(answer.notice_kinds(), ["RETRY"]);
    assert_eq!(answer.done()["notices"], json!(answer.of_kind("notice")));
    assert_eq!(
        answer.done()["turnId"],
        answer.of_kind("started")[0]["turnId"]
    );
}
