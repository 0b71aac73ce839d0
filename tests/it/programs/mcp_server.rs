//! The reference MCP server.

use std::process::Command;

use super::MCP_SERVER;
use crate::support::process::{Process, free_port};
use crate::support::*;

pub async fn with_servers(servers: Value) -> Harness {
    let profile = json!({"model": {"max_steps": 4}, "tools": {"allow": ["*"]}});
    Harness::with_config(profile, json!({"mcp_servers": servers})).await
}

/// Runs a turn in which the model makes one call.
pub async fn turn_calling(harness: &Harness, tool: &str, arguments: &str) -> TurnEvents {
    harness
        .provider
        .script([call(tool, arguments), say("Done.")]);
    harness.turn(&ask("Go.")).await
}

/// Returns the text or JSON of a turn's first result. It asserts that the call and the turn went
/// well.
#[track_caller]
pub fn result_of(events: &TurnEvents) -> String {
    assert_eq!(events.stop_kind(), "COMPLETED", "{:#?}", events.events);
    let result = &events.tool_results()[0];
    assert_ne!(result["isError"], true, "{:#?}", events.events);

    let value = result.get("text").unwrap_or(&result["resultJson"]);
    value.as_str().unwrap().to_owned()
}

async fn listen(transport: &str, port: u16) -> Process {
    let mut command = Command::new(MCP_SERVER);
    command.arg(transport).env("PORT", port.to_string());
    Process::start(&mut command, port).await
}

#[tokio::test]
#[ignore = "needs an MCP server"]
async fn a_real_mcp_server_works_over_both_transports() {
    let http_server = listen("streamableHttp", free_port()).await;
    let servers = json!({
        "pipe": {"command": [MCP_SERVER]},
        "web": {"url": format!("http://{}/mcp", http_server.address)},
    });
    let harness = with_servers(servers).await;
    for server in ["pipe", "web"] {
        harness.provider.script([
            call(&format!("{server}_get-sum"), r#"{"a":2,"b":3}"#),
            call(&format!("{server}_get-tiny-image"), ""),
            say("Done."),
        ]);

        let events = harness.turn(&ask("Go.")).await;

        let results = events.tool_results();
        assert_contains(results[0]["text"].to_string(), "is 5");
        assert_eq!(events.of_kind("media").len(), 1, "{results:#?}");
    }
}

#[tokio::test]
#[ignore = "needs an MCP server"]
async fn a_real_mcp_server_gets_only_the_variables_that_it_is_given() {
    let servers = json!({"pipe": {"command": [MCP_SERVER], "env": {"GIVEN": "yes"}}});
    let harness = with_servers(servers).await;

    let response = rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "pipe_get-env"});

    let variables = response.unwrap().to_string();
    assert_contains(&variables, "GIVEN");
    assert_lacks(&variables, KEY);
    assert_lacks(&variables, "CARGO");
}

#[tokio::test]
#[ignore = "needs an MCP server"]
async fn a_real_mcp_server_that_restarts_between_two_turns_serves_the_second() {
    for (transport, path) in [("streamableHttp", "mcp"), ("sse", "sse")] {
        let port = free_port();
        let first_server = listen(transport, port).await;
        let url = format!("http://{}/{path}", first_server.address);
        let harness = with_servers(json!({"web": {"url": url}})).await;
        let first = turn_calling(&harness, "web_get-sum", r#"{"a":2,"b":3}"#).await;
        assert_contains(result_of(&first), "is 5");

        drop(first_server);
        let _second_server = listen(transport, port).await;
        let second = turn_calling(&harness, "web_get-sum", r#"{"a":4,"b":5}"#).await;

        assert_contains(result_of(&second), "is 9");
    }
}

#[tokio::test]
#[ignore = "needs an MCP server"]
async fn a_real_mcp_server_reports_progress_and_asks_the_host_over_every_transport() {
    let http_server = listen("streamableHttp", free_port()).await;
    let sse_server = listen("sse", free_port()).await;
    let servers = json!({
        "pipe": {"command": [MCP_SERVER]},
        "web": {"url": format!("http://{}/mcp", http_server.address)},
        "sse": {"url": format!("http://{}/sse", sse_server.address)},
    });
    let harness = with_servers(servers).await;
    for server in ["pipe", "web", "sse"] {
        assert_reports_progress(&harness, server).await;
        assert_asks_the_host(&harness, server).await;
    }
}

async fn assert_reports_progress(harness: &Harness, server: &str) {
    let tool = format!("{server}_trigger-long-running-operation");

    let events = turn_calling(harness, &tool, r#"{"duration":1,"steps":2}"#).await;

    assert_contains(result_of(&events), "completed");
    let reports = events.of_kind("toolProgress");
    assert_eq!(reports[0]["progress"], 1.0, "{server}");
    assert_eq!(reports[0]["total"], 2.0, "{server}");
}

async fn assert_asks_the_host(harness: &Harness, server: &str) {
    let tool = format!("{server}_trigger-elicitation-request");
    harness.provider.script([call(&tool, "{}"), say("Done.")]);
    let host = |request: &Value| {
        assert_eq!(request["elicit"]["server"], server);
        assert_eq!(request["elicit"]["rejection"], Value::Null);
        let content = r#"{"name":"Ada"}"#;
        json!({"elicit": {"action": "ELICITATION_ACTION_ACCEPT", "content_json": content}})
    };

    let events = harness.hosted_turn(ask("Go."), &["ELICIT"], host).await;

    assert_contains(result_of(&events.unwrap()), "Name: Ada");
}
