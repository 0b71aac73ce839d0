//! The tokens that HTTP tools are called with: each user's own, and the operator's from OAuth.

use std::fs::{self, File};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::future::join_all;
use tokio::net::TcpListener;

use super::{http_tool, with_tools};
use crate::support::process::{Process, free_port, turnpike};
use crate::support::*;

const ANNS_TOKEN: &str = "anns-own/words";
const ACCESS_TOKEN: &str = "the-operators-words";

fn users_tool(name: &str) -> Value {
    http_tool(name, json!({"http": {"caller_credentials": true}}))
}

fn ask_with_token(tool: &str, token: &str) -> Value {
    merged(
        ask("Go."),
        json!({"subject": "ann", "tool_credentials": {tool: token}}),
    )
}

/// Starts a server that quotes whatever credentials it is sent, and returns its URL.
async fn start_quoting_server() -> String {
    fn quote(status: StatusCode, headers: &HeaderMap) -> Response {
        let header = headers["authorization"].to_str().unwrap();
        let body = json!({"error": "quoted", "error_description": header}).to_string();
        let body = body.replace('/', "\\/");
        (status, [("content-type", "application/json")], body).into_response()
    }

    let token = json!({"access_token": ACCESS_TOKEN}).to_string();
    let routes = Router::new()
        .route(
            "/accepts",
            post(async |headers: HeaderMap| quote(StatusCode::OK, &headers)),
        )
        .route(
            "/refuses",
            post(async |headers: HeaderMap| quote(StatusCode::UNAUTHORIZED, &headers)),
        )
        .route("/token", post(token));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

fn quoting_tool(server_url: &str, name: &str) -> Value {
    let url = format!("{server_url}/{name}");
    json!({"name": name, "http": {"url": url, "caller_credentials": true}})
}

fn oauth_tool(name: &str, url: &str, token_url: &str) -> Value {
    let oauth = json!({"token_url": token_url, "client_id": "app", "client_secret_env": "KEY"});
    json!({"name": name, "http": {"url": url, "oauth": oauth}})
}

#[tokio::test]
async fn concurrent_users_each_call_with_their_own_token() {
    let harness = with_tools(json!([users_tool("mail")]), 2).await;
    let invoke = async |user: usize| {
        let response = rpc!(harness, Turns.invoke_tool, {
            "profile": "p",
            "name": "mail",
            "subject": user.to_string(),
            "tool_credentials": {"mail": format!("bearer token-of-{user}")},
        });
        response.unwrap()
    };

    join_all((0..16).map(invoke)).await;

    let requests = harness.provider.tool_requests();
    assert_eq!(requests.len(), 16);
    for request in requests {
        let user = request.headers["turnpike-subject"].to_str().unwrap();
        assert_eq!(
            request.headers["authorization"],
            format!("Bearer token-of-{user}")
        );
    }
}

#[tokio::test]
async fn a_token_goes_only_to_the_tool_that_it_is_for() {
    let tools = json!([
        users_tool("mail"),
        users_tool("files"),
        http_tool("echo", json!({}))
    ]);
    let harness = with_tools(tools, 2).await;
    let calls = super::call_each(["mail", "files", "echo"]);
    harness.provider.script([calls, say("Done.")]);

    harness.turn(&ask_with_token("mail", ANNS_TOKEN)).await;

    let mut requests = harness.provider.tool_requests();
    requests.sort_by_key(|request| request.path.clone());
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0].headers.get("authorization"), None);
    assert_eq!(
        requests[1].headers["authorization"],
        format!("Bearer {ANNS_TOKEN}")
    );
}

#[tokio::test]
async fn a_resume_runs_with_the_token_that_it_brings() {
    let tool = merged(
        users_tool("mail"),
        json!({"permission_tier": "always_confirm"}),
    );
    let harness = with_tools(json!([tool]), 3).await;
    harness.provider.script([call("mail", "{}"), say("Done.")]);
    let mut history = Vec::new();
    let paused = harness
        .chat(ask_with_token("mail", ANNS_TOKEN), &mut history)
        .await;

    let renewed = json!({"subject": "ann", "tool_credentials": {"mail": "anns-new-token"}});
    harness
        .turn(&merged(paused.resume_request(&history, "APPROVE"), renewed))
        .await;

    let headers = &harness.provider.tool_requests()[0].headers;
    assert_eq!(headers["authorization"], "Bearer anns-new-token");
}

#[tokio::test]
async fn a_request_id_does_not_attach_a_user_to_anothers_turn() {
    let harness = with_tools(json!([users_tool("mail")]), 2).await;

    for user in ["ann", "bob"] {
        harness.provider.script([call("mail", "{}"), say("Done.")]);
        let detachable = json!({"subject": user, "detachable": true, "request_id": "r1"});
        harness
            .turn(&merged(ask_with_token("mail", user), detachable))
            .await;

        let headers = &harness.provider.tool_requests()[0].headers;
        assert_eq!(headers["authorization"], format!("Bearer {user}"));
    }
}

#[tokio::test]
async fn the_model_and_the_host_are_told_of_a_refused_token() {
    let url = start_quoting_server().await;
    let harness = with_tools(json!([quoting_tool(&url, "refuses")]), 2).await;
    harness
        .provider
        .script([call("refuses", "{}"), say("Sign in.")]);

    let events = harness.turn(&ask_with_token("refuses", ANNS_TOKEN)).await;
    let response = rpc!(harness, Turns.invoke_tool, {
        "profile": "p",
        "name": "refuses",
        "tool_credentials": {"refuses": ANNS_TOKEN},
    });

    let notice = json!({"kind": "NOTICE_KIND_TOOL_TOKEN_REFUSED", "count": 1, "detail": "refuses"});
    assert_eq!(events.of_kind("notice"), [notice]);
    assert_contains(
        harness.provider.last_body().to_string(),
        "may need to sign in",
    );
    assert_eq!(response.unwrap()["tokenRefused"], true);
}

#[tokio::test]
async fn a_token_may_be_large_and_a_bad_one_is_not_quoted() {
    let harness = with_tools(json!([users_tool("mail")]), 2).await;
    harness.provider.script([call("mail", "{}"), say("Done.")]);

    harness
        .turn(&ask_with_token("mail", &"x".repeat(16 * 1024)))
        .await;
    let too_large = harness
        .refusal(&ask_with_token("mail", &"x".repeat(256 * 1024)))
        .await;
    let malformed = harness
        .refusal(&ask_with_token("mail", "anns-own\r\nx: y"))
        .await;

    assert_eq!(harness.provider.tool_requests().len(), 1);
    assert_eq!(too_large.reason, "LIMIT_EXCEEDED");
    assert_eq!(malformed.paths, ["tool_credentials"]);
    assert_contains(&malformed.message, "`mail`");
    assert_lacks(&malformed.message, "anns-own");
}

#[tokio::test]
async fn an_http_tool_is_called_with_the_operators_access_token() {
    let token_url = format!("{}/token", start_quoting_server().await);
    let harness = with_tools(json!([oauth_tool("echo", "URL/tools/echo", &token_url)]), 2).await;

    rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "echo"}).unwrap();

    let requests = harness.provider.tool_requests();
    assert_eq!(requests.len(), 1);
    assert_eq!(
        requests[0].headers["authorization"],
        format!("Bearer {ACCESS_TOKEN}")
    );
}

#[tokio::test]
async fn no_credential_is_shown_or_kept_even_if_its_server_quotes_it() {
    let url = start_quoting_server().await;
    let refusing_url = format!("{url}/refuses");
    let tools = [
        quoting_tool(&url, "accepts"),
        quoting_tool(&url, "refuses"),
        oauth_tool("bad_token", &refusing_url, &format!("{url}/token")),
        oauth_tool("bad_client", &refusing_url, &refusing_url),
    ];
    let profile = json!({"tools": {"allow": ["*"]}});
    let config = json!({"tools": tools, "traces": {"dir": "traces", "content": true}});
    let (provider, folder) = config_folder(profile, config).await;
    let calls = super::call_each(["accepts", "refuses", "bad_token", "bad_client"]);
    provider.script([calls, say("Done.")]);

    let port = free_port();
    let mut command = turnpike(folder.path());
    command
        .args(["serve", "--config", "turnpike.yaml"])
        .args(["--listen", &format!("127.0.0.1:{port}")])
        .env("TURNPIKE_LOG", "trace");
    let log_path = folder.path().join("log");
    let log_file = File::create(&log_path).unwrap();
    let mut server = Process::start_logging(&mut command, port, log_file).await;
    let client = Client::new(&server.address);
    let tokens = json!({"accepts": ANNS_TOKEN, "refuses": ANNS_TOKEN});
    let request = merged(
        ask("Go."),
        json!({"detachable": true, "tool_credentials": tokens}),
    );

    let preview = rpc!(client, Turns.preview_turn, {"request": request}).unwrap();
    let events = client.turn(&request).await;
    server.terminate().await;

    let log = fs::read_to_string(log_path).unwrap();
    let mut traces = String::new();
    for entry in fs::read_dir(folder.path().join("traces")).unwrap() {
        traces += &fs::read_to_string(entry.unwrap().path()).unwrap();
    }
    assert_contains(
        &log,
        "HTTP 401 Unauthorized with no token. quoted Basic [secret]",
    );
    assert_contains(&traces, "Bearer [secret]");
    assert_contains(
        events.tool_results()[0]["resultJson"].to_string(),
        "Bearer [secret]",
    );

    let events = json!(events.events).to_string();
    for text in [
        log,
        traces,
        events,
        preview.to_string(),
        provider.last_body().to_string(),
    ] {
        for secret in ["anns-own", ACCESS_TOKEN, KEY] {
            assert_lacks(&text, secret);
        }
    }
}
