//! What a server says during a call: questions, progress, and content for the user.

use axum::response::Response;

use super::web_server::{Received, WebServer, event_stream};
use super::{result_of, with_web_server};
use crate::support::*;

/// Starts a server of 2026-07-28 that answers calls with `answer`.
async fn modern_server(answer: fn(&Received) -> Response) -> WebServer {
    WebServer::answering(move |request| match request.method.as_str() {
        "server/discover" => Some(request.discovery()),
        "tools/call" => Some(answer(request)),
        _ => None,
    })
    .await
}

/// Reports progress and asks for a city, and quotes the request's credentials in both.
fn ask_for_a_city(request: &Received) -> Response {
    let params = &request.body["params"];
    if params["inputResponses"].is_object() {
        return request.text("It ran.");
    }
    let message = format!("Where to? {}", request.header("authorization"));

    let token = &params["_meta"]["progressToken"];
    let report = json!({"progressToken": token, "progress": 1, "message": message});
    let progress = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": report});
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let form = json!({"message": message, "requestedSchema": schema});
    let result = json!({
        "resultType": "input_required",
        "inputRequests": {"where": {"method": "elicitation/create", "params": form}},
        "requestState": "the-servers-state",
    });
    let reply = json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result});

    let (sender, response) = event_stream();
    sender
        .send(format!("data: {progress}\n\ndata: {reply}\n\n"))
        .unwrap();
    response
}

#[tokio::test]
async fn a_question_pauses_the_turn_and_neither_token_nor_answer_is_shown_or_traced() {
    let server = modern_server(ask_for_a_city).await;
    let folder = tempfile::tempdir().unwrap();
    let config = json!({
        "mcp_servers": {"sh": {"url": server.url, "caller_credentials": true}},
        "traces": {"dir": folder.path(), "content": true},
    });
    let harness = Harness::with_config(json!({"tools": {"allow": ["*"]}}), config).await;
    harness
        .provider
        .script([call("sh_look", "{}"), say("Done.")]);
    let credentials = json!({"tool_credentials": {"sh": "anns-own-token"}});
    let mut history = Vec::new();

    let paused = harness
        .chat(merged(ask("Go."), credentials.clone()), &mut history)
        .await;

    let question = &paused.done()["pending"][0]["questions"][0];
    assert_eq!(question["message"], "Where to? Bearer [secret]");
    assert_eq!(paused.of_kind("toolProgress").len(), 1);
    assert!(!paused.mentions("anns-own-token"));

    let answer = json!({
        "question_id": question["id"],
        "action": "ELICITATION_ACTION_ACCEPT",
        "content_json": r#"{"city": "Oslo"}"#,
    });
    let mut resume = paused.resume_request(&history, "");
    resume["resume"]["answers"] = json!([answer]);
    assert_eq!(harness.refusal(&resume).await.paths, ["resume.answers"]);

    let resumed = harness.turn(&merged(resume, credentials)).await;

    assert_eq!(resumed.tool_results()[0]["text"], "It ran.");
    let params = &server.received("tools/call")[1].body["params"];
    assert_eq!(params["requestState"], "the-servers-state");
    assert_eq!(params["inputResponses"]["where"]["content"]["city"], "Oslo");
    let trace = harness.last_trace(2).await.to_string();
    assert_contains(&trace, "It ran.");
    assert_lacks(&trace, "Oslo");
}

#[tokio::test]
async fn a_server_that_asks_though_it_may_not_gives_an_error_and_no_pause() {
    let server = modern_server(ask_for_a_city).await;
    let harness = with_web_server(&server, json!({"elicitation": false})).await;

    assert_contains(result_of(&harness, "look").await, "`elicitation: false`");
}

#[tokio::test]
async fn a_file_for_the_user_comes_in_media_events_and_is_in_no_message() {
    let server = modern_server(|request| {
        let block = json!({
            "type": "image",
            "mimeType": "image/png",
            "data": png(1)["data"],
            "annotations": {"audience": ["user"]},
        });
        request.result(json!({"content": [block]}))
    })
    .await;
    let harness = with_web_server(&server, json!({})).await;
    harness
        .provider
        .script([call("sh_look", "{}"), say("Done.")]);

    let events = harness.turn(&ask("Go.")).await;

    let piece = &events.of_kind("media")[0];
    assert_eq!(piece["data"], png(1)["data"]);
    let expected = json!([{"mimeType": "image/png", "id": piece["id"]}]);
    assert_eq!(events.of_kind("tool")[1]["forUser"]["media"], expected);
    assert_lacks(json!(events.of_kind("message")).to_string(), "image/png");
    assert_lacks(harness.provider.last_body().to_string(), "image/png");
}
