//! The reference MCP server.

use std::process::Command;

use super::MCP_SERVER;
use crate::support::process::{Process, free_port};
use crate::support::*;

async fn with_servers(servers: Value) -> Harness {
    let profile = json!({"model": {"max_steps": 4}, "tools": {"allow": ["*"]}});
    Harness::with_config(profile, json!({"mcp_servers": servers})).await
}

#[tokio::test]
#[ignore = "needs an MCP server"]
async fn a_real_mcp_server_works_over_both_transports() {
    let port = free_port();
    let mut command = Command::new(MCP_SERVER);
    command.arg("streamableHttp").env("PORT", port.to_string());
    let http_server = Process::start(&mut command, port).await;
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
