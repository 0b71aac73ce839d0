//! What a request is told when its profile allows tools that it cannot have.

use tonic::Code;

use super::web_server::{WebServer, status};
use super::{missing_tool_notices, result_of, shown_tools, with_web_server};
use crate::support::*;

const IS_DOWN: &str = "MCP server `sh` is down";

async fn server_that_is_down() -> WebServer {
    WebServer::answering(|_| Some(status(503))).await
}

async fn allowing(allow: Value, server: &WebServer) -> Harness {
    let config = json!({
        "mcp_servers": {"sh": {"url": server.url}},
        "tools": [{"name": "sh_own"}],
    });
    Harness::with_config(json!({"tools": {"allow": allow}}), config).await
}

#[tokio::test]
async fn a_turn_has_a_notice_only_if_it_could_have_used_the_server() {
    let server = server_that_is_down().await;
    for allow in ["*", "sh_*", "s?_look", "*_look", "sh_look"] {
        let harness = allowing(json!([allow]), &server).await;
        let notices = missing_tool_notices(&harness, &ask("Hi")).await;
        assert_eq!(notices, [IS_DOWN], "{allow}");
    }
    for allow in ["shop_*", "other", "sh_own"] {
        let harness = allowing(json!([allow]), &server).await;
        let notices = missing_tool_notices(&harness, &ask("Hi")).await;
        assert_eq!(notices, [""; 0], "{allow}");
    }
}

#[tokio::test]
async fn a_tool_that_its_server_does_not_list_has_a_notice_unless_it_is_switched_off() {
    let harness = allowing(json!(["sh_look", "sh_gone"]), &WebServer::start().await).await;
    let switched_off = merged(ask("Hi"), json!({"tools": {"sh_gone": false}}));

    let notices = missing_tool_notices(&harness, &ask("Hi")).await;

    assert_eq!(
        notices,
        ["MCP server `sh` lacks `sh_gone` (not in its list)"]
    );
    assert_eq!(missing_tool_notices(&harness, &switched_off).await, [""; 0]);
}

#[tokio::test]
async fn a_required_server_refuses_turns_until_it_is_back() {
    let server = server_that_is_down().await;
    let harness = with_web_server(&server, json!({"required": true})).await;

    let refusal = harness.refusal(&ask("Hi")).await;

    assert_eq!(refusal.code, Code::Unavailable);
    assert_eq!(refusal.reason, "TOOL_UNAVAILABLE");
    assert!(harness.provider.requests().is_empty());

    server.answer_with(|_| None);
    assert_eq!(shown_tools(&harness, ask("Hi")).await, ["sh_look"]);
}

#[tokio::test]
async fn a_server_that_goes_down_keeps_its_tools_and_has_a_notice_until_it_is_back() {
    let server = WebServer::start().await;
    let harness = with_web_server(&server, json!({})).await;

    server.answer_with(|_| Some(status(503)));
    assert_contains(result_of(&harness, "look").await, "may or may not have run");
    eventually(async || missing_tool_notices(&harness, &ask("Hi")).await == [IS_DOWN]).await;
    assert_eq!(shown_tools(&harness, ask("Hi")).await, ["sh_look"]);

    server.answer_with(|_| None);
    assert_eq!(missing_tool_notices(&harness, &ask("Hi")).await, [""; 0]);
    assert_eq!(result_of(&harness, "look").await, "It ran.");
}

#[tokio::test]
async fn invoking_a_tool_of_a_server_that_has_never_been_up_says_so() {
    let harness = with_web_server(&server_that_is_down().await, json!({})).await;

    let refusal = rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "sh_look"});

    assert_eq!(refusal.unwrap_err().reason, "TOOL_UNAVAILABLE");
}
