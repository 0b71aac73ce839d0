//! Which tools are declared to the model: load tiers, switches and conflicts.

use super::{declared_tools, http_tool, with_tools};
use crate::support::*;

#[tokio::test]
async fn hidden_tools_are_declared_once_loaded_and_stay_so() {
    let mut tools = Vec::new();
    for index in 0..200 {
        let hidden = json!({"load_tier": "t2", "description": format!("Topic{index:03}.")});
        tools.push(http_tool(&format!("hidden_{index}"), hidden));
    }
    tools.push(http_tool("echo", json!({})));
    let listed = json!({"load_tier": "t1", "description": "Lists."});
    tools.push(http_tool("listed", listed));
    let harness = with_tools(json!(tools), 5).await;
    let search = r#"{"query":"topic007","names":["listed","hidden_8"]}"#;
    harness.provider.script([
        call("hidden_7", "{}"),
        call("load_tools", search),
        call("hidden_7", "{}"),
        say("Done."),
        say("More."),
    ]);

    let mut history = Vec::new();
    harness.chat(ask("Go."), &mut history).await;
    harness.chat(ask("And?"), &mut history).await;

    let requests = harness.provider.requests();
    let before_loading = &requests[0].body;
    assert_eq!(
        declared_tools(before_loading),
        ["ask_user", "echo", "load_tools"]
    );
    assert_contains(before_loading.to_string(), "listed: Lists.");
    assert_lacks(before_loading.to_string(), "hidden");

    let next_turn = &requests[4].body;
    assert_eq!(
        declared_tools(next_turn),
        ["ask_user", "echo", "hidden_7", "listed", "load_tools"]
    );
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

/// Starts a server on which the tool `a` conflicts with `b`.
async fn with_a_conflict() -> Harness {
    let tools = json!([
        http_tool("a", json!({"conflicts_with": ["b"]})),
        http_tool("b", json!({})),
    ]);
    let harness = with_tools(tools, 2).await;
    harness.provider.respond_with(|_| say("Hello."));
    harness
}

#[tokio::test]
async fn a_tool_that_conflicts_with_another_is_dropped() {
    let harness = with_a_conflict().await;

    let events = harness.turn(&ask("Go.")).await;

    assert_eq!(events.notice_kinds(), ["TOOL_DROPPED"]);
    let sent = harness.provider.last_body();
    assert_eq!(declared_tools(&sent), ["ask_user", "b"]);
}

#[tokio::test]
async fn a_tool_that_is_switched_off_is_not_declared_and_conflicts_with_nothing() {
    let harness = with_a_conflict().await;

    let switches = json!({"tools": {"b": false, "ask_user": false}});
    harness.turn(&merged(ask("Go."), switches)).await;

    assert_eq!(declared_tools(&harness.provider.last_body()), ["a"]);
}

#[tokio::test]
async fn a_dynamic_tool_cannot_shadow_a_configured_one() {
    let harness = with_a_conflict().await;

    let request = merged(ask("Go."), json!({"dynamic_tools": [{"name": "a"}]}));
    let refusal = harness.refusal(&request).await;

    assert_eq!(refusal.paths, ["dynamic_tools[0].name"]);
}

#[tokio::test]
async fn both_sides_of_a_conflict_are_listed() {
    let harness = with_a_conflict().await;

    let page = rpc!(harness, Profiles.list_tools, {"profile": "p"}).unwrap();

    assert_eq!(list(&page["tools"]).len(), 2);
}
