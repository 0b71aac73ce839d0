//! What a profile gets when it sets nothing.

use crate::support::*;

#[tokio::test]
async fn a_profile_with_tools_gets_ten_steps() {
    let tools = json!([{"name": "look", "http": {"url": "URL/tools/echo"}}]);
    let world =
        World::configured(json!({"tools": {"allow": ["*"]}}), json!({"tools": tools})).await;
    world.provider.always(|_| call("look", "{}"));

    assert_eq!(world.turn(&ask("Look.")).await.stop(), "MAX_STEPS");
    assert_eq!(world.provider.requests().len(), 10);
}

#[tokio::test]
async fn a_profile_with_no_tools_gets_one_step() {
    let world = World::with(json!({})).await;
    world.provider.always(|_| call("look", "{}"));

    assert_eq!(world.turn(&ask("Look.")).await.stop(), "MAX_STEPS");
    assert_eq!(world.provider.requests().len(), 1);
}

#[tokio::test]
async fn done_has_the_turns_id_and_its_notices() {
    let world = World::with(json!({})).await;
    world
        .provider
        .play([Reply::Raw(503, &[], "busy".into()), say("Hello.")]);
    let answer = world.turn(&ask("Hi.")).await;

    assert_eq!(answer.notices(), ["RETRY"]);
    assert_eq!(answer.done()["notices"], json!(answer.of("notice")));
    assert_eq!(answer.done()["turnId"], answer.of("started")[0]["turnId"]);
}
