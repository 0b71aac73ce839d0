//! Sessions that are lost and servers that are stuck. No call that may have run is sent again.

use axum::response::Response;

use super::web_server::{Received, WebServer, event_stream, json_response, status};
use super::{SCRIPT, invoke, result_of, with_program, with_web_server};
use crate::support::*;

/// Has the server refuse all of its sessions so far in this way.
fn lose_sessions(server: &WebServer, refuse: fn(&Received) -> Response) {
    let lost = server.received("notifications/initialized");
    server.answer_with(move |request| {
        let session = request.header("mcp-session-id");
        let is_lost = lost
            .iter()
            .any(|old| old.header("mcp-session-id") == session);
        is_lost.then(|| refuse(request))
    });
}

#[tokio::test]
async fn a_call_runs_once_in_a_new_session_however_the_old_one_is_refused() {
    let refusals: [fn(&Received) -> Response; 6] = [
        |_| status(404),
        |_| status(401),
        |_| status(410),
        |request| request.error(400, -32000, "Bad Request: No valid session ID provided"),
        |_| json_response(400, &json!({"id": null, "error": "unknown session"})),
        |request| request.error(200, -32602, "Invalid request parameters"),
    ];
    let server = WebServer::start().await;
    let harness = with_web_server(&server, json!({})).await;

    for (index, refuse) in refusals.into_iter().enumerate() {
        lose_sessions(&server, refuse);

        assert_eq!(result_of(&harness, "look").await, "It ran.", "{index}");
    }

    let calls = server.received("tools/call");
    assert_eq!(calls.len(), 2 * refusals.len());
}

#[tokio::test]
async fn a_call_that_fails_in_a_good_session_is_not_sent_again() {
    let failures: [fn(&Received) -> Response; 4] = [
        |_| status(404),
        |_| status(502),
        |request| request.error(400, -32000, "unknown session"),
        |_| event_stream().1,
    ];
    for fail in failures {
        let server = WebServer::answering(move |request| {
            (request.method == "tools/call").then(|| fail(request))
        })
        .await;
        let harness = with_web_server(&server, json!({})).await;

        let response = invoke(&harness, "look", json!({})).await;

        assert_eq!(response["result"]["isError"], true);
        assert_eq!(server.received("tools/call").len(), 1);
        assert_eq!(server.received("initialize").len(), 1);
    }
}

#[tokio::test]
async fn a_call_that_may_have_brought_its_server_down_is_not_sent_again_and_the_next_runs() {
    let failures: [fn(&Received) -> Response; 5] = [
        |_| status(502),
        |_| status(408),
        |request| request.error(200, -32000, "Connection closed"),
        |request| request.error(200, -32603, "Internal error"),
        |request| match request.method.as_str() {
            "tools/call" => request.error(400, -32000, "The card was charged, and then…"),
            _ => request.error(400, -32000, "unknown session"),
        },
    ];
    for fail in failures {
        let server = WebServer::start().await;
        let harness = with_web_server(&server, json!({})).await;
        lose_sessions(&server, fail);

        let failed = invoke(&harness, "look", json!({})).await;

        assert_eq!(failed["result"]["isError"], true);
        assert_eq!(server.received("tools/call").len(), 1);
        assert_eq!(result_of(&harness, "look").await, "It ran.");
    }
}

#[tokio::test]
async fn a_stream_that_ends_before_its_result_is_resumed_and_its_call_is_not_repeated() {
    let mut call_id = Value::Null;
    let server = WebServer::answering(move |request| {
        let (events, response) = event_stream();
        if request.method == "tools/call" {
            call_id = request.body["id"].clone();
            events.send("id: e1\nretry: 1\ndata:\n\n".into()).unwrap();
        } else if request.header("last-event-id") == "e1" {
            let result = json!({"content": [{"type": "text", "text": "Resumed."}]});
            let message = json!({"id": call_id, "result": result});
            events.send(format!("data: {message}\n\n")).unwrap();
        } else {
            return None;
        }
        Some(response)
    })
    .await;
    let harness = with_web_server(&server, json!({})).await;

    assert_eq!(result_of(&harness, "look").await, "Resumed.");
    assert_eq!(server.received("tools/call").len(), 1);
}

#[tokio::test]
async fn a_run_of_timeouts_brings_a_new_session_and_each_is_cancelled() {
    let mut open_streams = Vec::new();
    let server = WebServer::answering(move |request| {
        if request.body["params"]["name"] != "hang" {
            return (request.method == "tools/list").then(|| request.tools(&["hang", "look"]));
        }
        let (events, response) = event_stream();
        open_streams.push(events);
        Some(response)
    })
    .await;
    let settings = json!({"tools": [{"match": "hang", "timeout": "20ms"}]});
    let harness = with_web_server(&server, settings).await;

    for tool in ["hang", "hang", "look", "hang", "hang", "look"] {
        invoke(&harness, tool, json!({})).await;
    }
    assert_eq!(server.received("initialize").len(), 1);
    eventually(async || server.received("notifications/cancelled").len() == 4).await;

    for tool in ["hang", "hang", "hang", "look"] {
        invoke(&harness, tool, json!({})).await;
    }
    assert_eq!(server.received("initialize").len(), 2);
    eventually(async || server.received("notifications/cancelled").len() == 7).await;
    eventually(async || server.received("DELETE").len() == 1).await;
}

#[tokio::test]
async fn a_stuck_program_is_replaced_and_ended_with_its_children() {
    let folder = tempfile::tempdir().unwrap();
    let child_file = folder.path().join("child");
    let stick = r#"
        while read -r line; do
            case $line in
            *'"name":"slow"'*) trap '' TERM; sleep 600 & echo $! >"$1"; wait ;;
            *) printf '%s\n' "$line" ;;
            esac
        done | sh "$0"
    "#;
    let harness = with_program(json!({
        "command": ["sh", "-c", stick, SCRIPT, child_file],
        "tools": [{"match": "slow", "timeout": "100ms"}],
    }))
    .await;

    for _ in 0..3 {
        assert_contains(result_of(&harness, "slow").await, "timed out");
    }
    let after = invoke(&harness, "echo", json!({"word": "alive"})).await;

    assert_contains(after.to_string(), "alive");
    let child = std::fs::read_to_string(child_file).unwrap();
    eventually(async || !super::is_running(child.trim())).await;
}

#[tokio::test]
async fn calls_that_time_out_side_by_side_do_not_restart_their_program() {
    let folder = tempfile::tempdir().unwrap();
    let starts = folder.path().join("starts");
    let harness = with_program(json!({
        "command": ["sh", "-c", r#"echo start >>"$1"; exec sh "$0""#, SCRIPT, starts],
        "tools": [{"match": "slow", "timeout": "100ms"}],
    }))
    .await;
    let slow = Piece::Call("sh_slow".into(), "{}".into());
    let reply = Reply::Stream(vec![slow; 4], Ending::Stop);
    harness.provider.script([reply, say("Done.")]);

    let events = harness.turn(&ask("Wait.")).await;
    invoke(&harness, "echo", json!({})).await;

    assert_eq!(events.tool_results().len(), 4);
    assert_eq!(std::fs::read_to_string(starts).unwrap(), "start\n");
}

#[tokio::test]
async fn a_server_with_no_session_to_lose_is_never_sent_a_call_again() {
    let server = WebServer::answering(|request| {
        (request.method == "server/discover").then(|| request.discovery())
    })
    .await;
    let harness = with_web_server(&server, json!({})).await;
    server.answer_with(|_| Some(status(404)));

    let response = invoke(&harness, "look", json!({})).await;

    assert_eq!(response["result"]["isError"], true);
    assert_eq!(server.received("tools/call").len(), 1);
}

#[tokio::test]
async fn a_tools_own_error_is_kept_though_the_check_of_its_session_hangs() {
    let server = WebServer::start().await;
    let harness = with_web_server(&server, json!({})).await;
    let mut open_streams = Vec::new();
    server.answer_with(move |request| {
        if request.method == "tools/call" {
            return Some(request.error(200, -32602, "No such city."));
        }
        let (events, response) = event_stream();
        open_streams.push(events);
        Some(response)
    });

    assert_eq!(result_of(&harness, "look").await, "No such city.");
}

#[tokio::test]
async fn a_program_that_crashes_is_restarted_though_its_child_holds_its_output() {
    let with_child = r#"sleep 600 </dev/null & sh "$0"; exit 1"#;
    let harness = with_program(json!({"command": ["sh", "-c", with_child, SCRIPT]})).await;

    assert_contains(result_of(&harness, "die").await, "no usable answer");
    let after = invoke(&harness, "echo", json!({"word": "alive"})).await;

    assert_contains(after.to_string(), "alive");
}
