//! A server's list of tools: its pages, its faults, its changes and its instructions.

use std::sync::Arc;

use parking_lot::Mutex;

use super::web_server::{WebServer, event_stream, status, tool};
use super::{invoke, missing_tool_notices, shown_tools, with_web_server};
use crate::support::*;

/// Starts a server that lists the page under each cursor, and under `first` for none.
async fn with_pages(pages: Value) -> Harness {
    let server = WebServer::answering(move |request| {
        if request.method != "tools/list" {
            return None;
        }
        let cursor = request.body["params"]["cursor"].as_str().unwrap_or("first");
        Some(match pages.get(cursor) {
            Some(page) => request.result(page.clone()),
            None => request.error(200, -32602, "Invalid cursor"),
        })
    })
    .await;
    with_web_server(&server, json!({})).await
}

#[tokio::test]
async fn a_cursor_that_leads_nowhere_new_ends_the_list() {
    let page = |name: &str, next: Value| json!({"tools": [tool(name)], "nextCursor": next});
    let cases = [
        json!({"first": page("a", json!("2")), "2": page("b", json!(null))}),
        json!({"first": page("a", json!("2")), "2": page("b", json!("2"))}),
        json!({"first": page("a", json!("")), "": page("b", json!(""))}),
        json!({"first": page("a", json!("2")), "2": page("b", json!(""))}),
    ];
    for pages in cases {
        let harness = with_pages(pages.clone()).await;

        let shown = shown_tools(&harness, ask("Hi")).await;
        let notices = missing_tool_notices(&harness, &ask("Hi")).await;

        assert_eq!(shown, ["sh_a", "sh_b"], "{pages}");
        assert_eq!(notices, [""; 0], "{pages}");
    }
}

#[tokio::test]
async fn a_page_that_fails_costs_only_its_own_tools() {
    let harness = with_pages(json!({"first": {"tools": [tool("a")], "nextCursor": "2"}})).await;

    assert_eq!(shown_tools(&harness, ask("Hi")).await, ["sh_a"]);
    let notices = missing_tool_notices(&harness, &ask("Hi")).await;
    assert_contains(&notices[0], "a page of its list failed");
}

#[tokio::test]
async fn a_list_that_never_ends_is_cut() {
    let server = WebServer::answering(|request| {
        let page = json!({"tools": [tool("a")], "nextCursor": request.body["id"].to_string()});
        (request.method == "tools/list").then(|| request.result(page))
    })
    .await;
    let harness = with_web_server(&server, json!({})).await;

    eventually(async || shown_tools(&harness, ask("Hi")).await == ["sh_a"]).await;
    let notices = missing_tool_notices(&harness, &ask("Hi")).await;
    assert_contains(&notices[0], "over 1000 pages");
}

#[tokio::test]
async fn a_bad_tool_costs_only_itself_and_is_named_in_a_notice() {
    let tools = json!([
        tool("good"),
        {"name": "bare", "description": null, "annotations": 7},
        {"name": "list", "inputSchema": {"type": "array"}},
        {"name": "odd", "description": ["not", "text"]},
        {"description": "It has no name."},
        null,
    ]);
    let harness = with_pages(json!({"first": {"tools": tools}})).await;

    let shown = shown_tools(&harness, ask("Hi")).await;
    let notices = missing_tool_notices(&harness, &ask("Hi")).await;

    assert_eq!(shown, ["sh_bare", "sh_good"]);
    assert_contains(&notices[0], "`sh_list` (");
    assert_contains(&notices[0], "must be the schema of an object");
    assert_contains(&notices[0], "`sh_odd` (");
    assert_contains(&notices[1], "a tool with no name");
}

#[tokio::test]
async fn a_change_notice_brings_the_new_tools_in_either_era() {
    for listen_method in ["GET", "subscriptions/listen"] {
        let stream = Arc::new(Mutex::new(None));
        let names = Arc::new(Mutex::new(["old"]));
        let server = WebServer::answering({
            let stream = Arc::clone(&stream);
            let names = Arc::clone(&names);
            move |request| match request.method.as_str() {
                "server/discover" if listen_method != "GET" => Some(request.discovery()),
                "tools/list" => Some(request.tools(&*names.lock())),
                method if method == listen_method => {
                    let (events, response) = event_stream();
                    *stream.lock() = Some(events);
                    Some(response)
                }
                _ => None,
            }
        })
        .await;
        let harness = with_web_server(&server, json!({})).await;
        eventually(async || stream.lock().is_some()).await;
        assert_eq!(shown_tools(&harness, ask("Hi")).await, ["sh_old"]);

        *names.lock() = ["new"];
        let notice = json!({"method": "notifications/tools/list_changed"});
        let events = stream.lock().clone().unwrap();
        events.send(format!("data: {notice}\n\n")).unwrap();

        // A list is also read every five minutes, which is longer than this waits.
        eventually(async || shown_tools(&harness, ask("Hi")).await == ["sh_new"]).await;
    }
}

#[tokio::test]
async fn a_servers_instructions_reach_only_turns_that_have_its_tools() {
    let server = WebServer::answering(|request| {
        (request.method == "server/discover").then(|| request.discovery())
    })
    .await;
    let harness = with_web_server(&server, json!({})).await;
    let declining = with_web_server(&server, json!({"instructions": false})).await;
    let without_tool = merged(ask("Hi"), json!({"tools": {"sh_look": false}}));

    let body = harness.preview_body(ask("Hi")).await;

    assert_eq!(body["messages"][0]["role"], "system");
    assert_contains(body["messages"][0].to_string(), "Look before you leap.");
    assert_lacks(harness.preview_body(without_tool).await.to_string(), "leap");
    assert_lacks(declining.preview_body(ask("Hi")).await.to_string(), "leap");
}

#[tokio::test]
async fn a_modern_servers_new_instructions_arrive_with_its_next_list() {
    let server = WebServer::answering(|request| match request.method.as_str() {
        "server/discover" => Some(request.discovery()),
        _ => None,
    })
    .await;
    let harness = with_web_server(&server, json!({})).await;
    let description = json!({"supportedVersions": ["2026-07-28"], "instructions": "Just leap."});
    server.answer_with(move |request| match request.method.as_str() {
        "server/discover" => Some(request.result(description.clone())),
        "tools/call" => Some(status(503)),
        _ => None,
    });

    // A call that fails has the tools listed again.
    invoke(&harness, "look", json!({})).await;

    let prompt = async || harness.preview_body(ask("Hi")).await.to_string();
    eventually(async || prompt().await.contains("Just leap.")).await;
}
