//! Finding out which era and which transport a server speaks.

use axum::response::Response;

use super::web_server::{Received, WebServer, event_stream, json_response, status};
use super::{SCRIPT, invoke, result_of, with_program, with_web_server};
use crate::support::process::{output, turnpike};
use crate::support::*;

#[tokio::test]
async fn a_modern_server_gets_no_initialize_and_every_request_describes_itself() {
    let server = WebServer::answering(|request| match request.method.as_str() {
        "server/discover" => Some(request.discovery()),
        "tools/list" => {
            let region = json!({"type": "string", "x-mcp-header": "Region"});
            let schema = json!({"properties": {"region": region}});
            Some(request.result(json!({"tools": [{"name": "look", "inputSchema": schema}]})))
        }
        _ => None,
    })
    .await;
    let harness = with_web_server(&server, json!({})).await;

    invoke(&harness, "look", json!({"region": "eu"})).await;

    assert!(server.received("initialize").is_empty());
    let call = &server.received("tools/call")[0];
    assert_eq!(call.header("mcp-protocol-version"), "2026-07-28");
    assert_eq!(call.header("mcp-method"), "tools/call");
    assert_eq!(call.header("mcp-name"), "look");
    assert_eq!(call.header("mcp-param-region"), "eu");
    let meta = &call.body["params"]["_meta"];
    assert_eq!(
        meta["io.modelcontextprotocol/protocolVersion"],
        "2026-07-28"
    );
    assert!(meta["io.modelcontextprotocol/clientCapabilities"]["elicitation"].is_object());
}

#[tokio::test]
async fn a_server_that_may_not_ask_is_not_offered_elicitation() {
    let server = WebServer::start().await;

    with_web_server(&server, json!({"elicitation": false})).await;

    let initialize = &server.received("initialize")[0];
    assert_eq!(initialize.body["params"]["capabilities"], json!({}));
}

#[tokio::test]
async fn an_older_server_serves_however_it_answers_the_probe() {
    let answers: [fn(&Received) -> Response; 7] = [
        |request| request.error(200, -32601, "Method not found"),
        |request| request.error(400, -32000, "No valid session ID provided"),
        |request| request.result(json!({})),
        |_| json_response(200, &""),
        |_| status(202),
        |_| status(500),
        |_| event_stream().1,
    ];
    for (index, answer) in answers.into_iter().enumerate() {
        let server = WebServer::answering(move |request| {
            (request.method == "server/discover").then(|| answer(request))
        })
        .await;
        let harness = with_web_server(&server, json!({})).await;

        assert_eq!(result_of(&harness, "look").await, "It ran.", "{index}");
        let call = &server.received("tools/call")[0];
        assert_eq!(call.header("mcp-protocol-version"), "2025-06-18");
    }
}

#[tokio::test]
async fn a_program_that_exits_on_the_probe_or_ignores_it_serves() {
    for reaction in ["exit 1", "read -r first"] {
        let script = format!(
            r#"
            read -r first
            case $first in *server/discover*) {reaction} ;; esac
            {{ printf '%s\n' "$first"; cat; }} | sh "$0"
            "#
        );
        let harness = with_program(json!({"command": ["sh", "-c", script, SCRIPT]})).await;

        let response = invoke(&harness, "echo", json!({"word": "served"})).await;

        assert_contains(response.to_string(), "served");
    }
}

/// Speaks only HTTP with SSE, and says that messages go to `message_url`.
async fn http_sse_server(message_url: &'static str) -> WebServer {
    let mut stream = None;
    WebServer::answering(move |request| {
        if request.method == "GET" {
            let (events, response) = event_stream();
            let opening = format!("event: endpoint\ndata: {message_url}\n\n");
            events.send(opening).unwrap();
            stream = Some(events);
            return Some(response);
        }
        let Some(events) = &stream else {
            return Some(status(405));
        };

        let result = match request.method.as_str() {
            "initialize" => json!({"protocolVersion": "2024-11-05"}),
            "tools/list" => json!({"tools": [{"name": "look"}]}),
            "tools/call" => json!({"content": [{"type": "text", "text": "It ran."}]}),
            _ => return Some(status(202)),
        };
        let message = json!({"id": request.body["id"], "result": result});
        _ = events.send(format!("event: message\ndata: {message}\n\n"));
        Some(status(202))
    })
    .await
}

#[tokio::test]
async fn a_server_that_speaks_only_http_with_sse_serves() {
    let server = http_sse_server("/messages?session=1").await;
    let harness = with_web_server(&server, json!({})).await;

    assert_eq!(result_of(&harness, "look").await, "It ran.");
}

/// What `turnpike check` says of a server.
async fn check(settings: Value) -> String {
    let config = json!({"mcp_servers": {"sh": settings}});
    let (_provider, folder) = config_folder(json!({}), config).await;
    let mut command = turnpike(folder.path());
    command.args(["check", "--config", "turnpike.yaml"]);
    output(command).await.stderr
}

#[tokio::test]
async fn an_endpoint_of_another_origin_is_not_used() {
    let server = http_sse_server("https://127.0.0.1:1/messages").await;

    let report = check(json!({"url": server.url})).await;

    assert_contains(report, "names an endpoint of another origin");
}

#[tokio::test]
async fn a_failed_handshake_says_why() {
    for (code, cause) in [
        (401, "HTTP 401"),
        (405, "HTTP 405"),
        (307, "where it leads"),
    ] {
        let server = WebServer::answering(move |_| Some(status(code))).await;
        assert_contains(check(json!({"url": server.url})).await, cause);
    }

    let report = check(json!({"command": ["/bin/sh", "-c", "read -r line; exit 3"]})).await;
    assert_contains(report, "is down: it ended (exit status: 3)");
}
