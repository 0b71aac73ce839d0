//! A reply that is odd, or past a limit, costs at most its own call.

use axum::response::IntoResponse;

use super::web_server::WebServer;
use super::{SCRIPT, invoke, result_of, with_program, with_web_server};
use crate::support::*;

const PAST_THE_VALUES: &str = "past the limit of 250000 JSON values";

#[tokio::test]
async fn a_programs_reply_of_too_many_values_is_refused_and_the_next_call_runs() {
    // The script repeats the request as its result, and this filter expands the marker in it.
    let expand = r#"
        zeros=$(yes 0, | head -n 250000 | tr -d '\n')
        sh "$0" | while read -r line; do
            case $line in
            *'"MANY"'*) printf '%s[%s0]%s\n' "${line%%\"MANY\"*}" "$zeros" "${line#*\"MANY\"}" ;;
            *) printf '%s\n' "$line" ;;
            esac
        done
    "#;
    let harness = with_program(json!({"command": ["sh", "-c", expand, SCRIPT]})).await;

    let dense = invoke(&harness, "echo", json!({"rows": "MANY"})).await;
    let next = invoke(&harness, "echo", json!({"rows": "few"})).await;

    assert_contains(dense.to_string(), PAST_THE_VALUES);
    assert_contains(next.to_string(), "few");
}

/// Answers as an MCP server whose tool `echo` gives as many zeros as it is asked for.
fn answer_with_zeros(request: &Value) -> Reply {
    let arguments = &request["params"]["arguments"];
    let outcome = match request["method"].as_str().unwrap_or_default() {
        _ if request["id"].is_null() => return Reply::status(202, ""),
        "initialize" => json!({"result": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "web", "version": "1"},
        }}),
        "tools/list" => {
            json!({"result": {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}})
        }
        "tools/call" => {
            let zeros = vec![0; arguments["zeros"].as_u64().unwrap() as usize];
            json!({"result": {"content": [], "structuredContent": {"zeros": zeros}}})
        }
        _ => json!({"error": {"code": -32601, "message": "no such method"}}),
    };

    let reply = merged(json!({"jsonrpc": "2.0", "id": request["id"]}), outcome);
    if arguments["stream"] == true {
        let params = json!({"level": "info", "data": "x".repeat(1 << 20)});
        let log = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": params});
        let log_count = arguments["logged_mib"].as_u64().unwrap_or(0) as usize;
        let logs = format!("data: {log}\n\n").repeat(log_count);
        Reply::Bytes(
            "text/event-stream",
            format!("{logs}data: {reply}\n\n").into(),
        )
    } else {
        Reply::Bytes("application/json", reply.to_string().into())
    }
}

#[tokio::test]
async fn a_reply_over_http_of_too_many_values_is_refused_and_the_next_call_runs() {
    let server = MockProvider::start().await;
    server.respond_with(answer_with_zeros);
    let config = json!({"mcp_servers": {"sh": {"url": server.url}}});
    let harness = Harness::with_config(json!({"tools": {"allow": ["*"]}}), config).await;

    for stream in [false, true] {
        let dense = invoke(
            &harness,
            "echo",
            json!({"zeros": 250_000, "stream": stream}),
        )
        .await;
        let next = invoke(&harness, "echo", json!({"zeros": 3, "stream": stream})).await;

        assert_contains(dense.to_string(), PAST_THE_VALUES);
        assert_contains(next.to_string(), "[0,0,0]");
    }
}

#[tokio::test]
async fn a_result_arrives_after_notifications_that_are_longer_than_a_message_may_be() {
    let server = MockProvider::start().await;
    server.respond_with(answer_with_zeros);
    let config = json!({"mcp_servers": {"sh": {"url": server.url}}});
    let harness = Harness::with_config(json!({"tools": {"allow": ["*"]}}), config).await;

    let arguments = json!({"zeros": 3, "stream": true, "logged_mib": 9});
    let response = invoke(&harness, "echo", arguments).await;

    assert_contains(response.to_string(), "[0,0,0]");
}

#[tokio::test]
async fn a_programs_reply_of_too_many_bytes_is_refused_and_the_next_call_runs() {
    let expand = r#"
        sh "$0" | while read -r line; do
            case $line in
            *LONG*)
                printf '%s' "${line%%LONG*}"
                head -c 9000000 /dev/zero | tr '\0' x
                printf '%s\n' "${line#*LONG}" ;;
            *) printf '%s\n' "$line" ;;
            esac
        done
    "#;
    let harness = with_program(json!({"command": ["sh", "-c", expand, SCRIPT]})).await;

    let long = invoke(&harness, "echo", json!({"text": "LONG"})).await;
    let next = invoke(&harness, "echo", json!({"text": "short"})).await;

    assert_contains(long.to_string(), "past the limit of 8388608 bytes");
    assert_contains(next.to_string(), "short");
}

#[tokio::test]
async fn odd_lines_and_bytes_in_a_stream_do_not_lose_its_result() {
    let server = WebServer::answering(|request| {
        let start = format!(
            r#"data: {{"id":{},"result":{{"content":["#,
            request.body["id"]
        );
        let body = [
            b"colour: red\nid: 1\nid: 2\nretry: soon\n",
            start.as_bytes(),
            b"{\"type\":\"text\",\"text\":\"K\xf6ln\"}]}}\n\n",
        ];
        let response = ([("content-type", "text/event-stream")], body.concat());
        (request.method == "tools/call").then(|| response.into_response())
    })
    .await;
    let harness = with_web_server(&server, json!({})).await;

    assert_eq!(result_of(&harness, "look").await, "K\u{fffd}ln");
}
