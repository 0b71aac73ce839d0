//! MCP servers, as a shell script and as a mock over HTTP. `programs` has real ones.
#![cfg(unix)]

mod accounts;
mod calls;
mod handshakes;
mod limits;
mod listings;
mod missing_tools;
mod recovery;
mod reloads;
mod rules;
mod web_server;

use web_server::WebServer;

use crate::support::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/server.sh");

/// Starts a server whose profile allows every tool, with these settings for the MCP server `sh`.
async fn with_server(settings: Value) -> Harness {
    let profile = json!({"tools": {"allow": ["*"]}, "guardrails": {"redact_sensitive": true}});
    Harness::with_config(profile, json!({"mcp_servers": {"sh": settings}})).await
}

/// Does as [`with_server`] for the script.
async fn with_program(settings: Value) -> Harness {
    with_server(merged(json!({"command": ["sh", SCRIPT]}), settings)).await
}

/// Does as [`with_server`] for a mock.
async fn with_web_server(server: &WebServer, settings: Value) -> Harness {
    with_server(merged(json!({"url": server.url}), settings)).await
}

async fn invoke(client: &Client, tool: &str, arguments: Value) -> Value {
    let request = json!({
        "profile": "p",
        "name": format!("sh_{tool}"),
        "arguments_json": arguments.to_string(),
        "subject": "ann",
        "tool_context": {"tenant": "acme"},
    });
    rpc!(client, Turns.invoke_tool, request).unwrap()
}

/// The text of a call's result.
async fn result_of(client: &Client, tool: &str) -> String {
    let response = invoke(client, tool, json!({})).await;
    response["result"]["text"].as_str().unwrap().to_owned()
}

/// The tools that the model would be shown.
async fn shown_tools(client: &Client, request: Value) -> Vec<String> {
    let body = client.preview_body(request).await;
    let tools = body["tools"].as_array().into_iter().flatten();
    let names = tools.map(|tool| tool["function"]["name"].as_str().unwrap());
    names.map(str::to_owned).collect()
}

/// The details of a turn's notices of missing tools.
async fn missing_tool_notices(harness: &Harness, request: &Value) -> Vec<String> {
    harness.provider.script([say("Done.")]);
    let events = harness.turn(request).await;
    assert_eq!(events.stop_kind(), "COMPLETED");

    let mut details = Vec::new();
    for notice in events.of_kind("notice") {
        if notice["kind"] == "NOTICE_KIND_TOOL_UNAVAILABLE" {
            details.push(notice["detail"].as_str().unwrap().to_owned());
        }
    }
    details
}

/// A process that has exited and waits to be reaped does not count.
fn is_running(process_id: &str) -> bool {
    let mut ps = std::process::Command::new("ps");
    let output = ps.args(["-o", "stat=", "-p", process_id]).output().unwrap();
    output.status.success() && !output.stdout.trim_ascii().starts_with(b"Z")
}
