//! A server with `caller_credentials`: each user's token, session and tools are their own.

use std::collections::BTreeMap;

use tonic::Code;

use super::web_server::{WebServer, status};
use super::{missing_tool_notices, shown_tools, with_web_server};
use crate::support::*;

/// Knows the tokens `token-of-<user>`. Each user has a tool `whoami`, and one of their own name.
async fn server_with_accounts() -> WebServer {
    WebServer::answering(|request| {
        let token = request.header("authorization");
        let Some(user) = token.strip_prefix("Bearer token-of-") else {
            return Some(status(401));
        };
        match request.method.as_str() {
            "tools/list" => Some(request.tools(&["whoami", user])),
            "tools/call" if request.body["params"]["name"] == "whoami" => Some(request.text(user)),
            "tools/call" => Some(request.error(200, -32000, &format!("{token} is too weak"))),
            _ => None,
        }
    })
    .await
}

async fn with_accounts(server: &WebServer) -> Harness {
    with_web_server(server, json!({"caller_credentials": true})).await
}

fn as_user(request: Value, user: &str) -> Value {
    let token = format!("token-of-{user}");
    merged(
        request,
        json!({"subject": user, "tool_credentials": {"sh": token}}),
    )
}

async fn invoke_as(harness: &Harness, user: &str, tool: &str) -> Result<Value, Refusal> {
    let request = as_user(json!({"profile": "p", "name": tool}), user);
    let response = rpc!(harness, Turns.invoke_tool, request)?;
    Ok(response["result"]["text"].clone())
}

#[tokio::test]
async fn users_who_call_side_by_side_each_reach_their_own_account_in_their_own_session() {
    let server = server_with_accounts().await;
    let harness = with_accounts(&server).await;
    let users = ["ann", "bob", "cy", "ann", "bob", "cy"];

    let calls = users.map(|user| invoke_as(&harness, user, "sh_whoami"));
    let answers = futures_util::future::try_join_all(calls).await.unwrap();

    assert_eq!(answers, users);
    eventually(async || server.received("DELETE").len() == users.len()).await;
    let mut tokens_by_session = BTreeMap::new();
    for method in ["tools/list", "tools/call", "GET", "DELETE"] {
        for request in server.received(method) {
            let token = request.header("authorization").to_owned();
            let session = request.header("mcp-session-id").to_owned();
            let first_token = tokens_by_session.entry(session).or_insert(token.clone());
            assert_eq!(*first_token, token);
        }
    }
}

#[tokio::test]
async fn a_user_has_only_the_tools_that_their_own_token_lists() {
    let harness = with_accounts(&server_with_accounts().await).await;

    let anns = shown_tools(&harness, as_user(ask("Hi"), "ann")).await;
    let bobs = shown_tools(&harness, as_user(ask("Hi"), "bob")).await;
    let refusal = invoke_as(&harness, "bob", "sh_ann").await.unwrap_err();
    let request = json!({"profile": "p", "tool_credentials": {"sh": "token-of-cy"}});
    let listed = rpc!(harness, Profiles.list_tools, request).unwrap();

    assert_eq!(anns, ["sh_ann", "sh_whoami"]);
    assert_eq!(bobs, ["sh_bob", "sh_whoami"]);
    assert_eq!(refusal.code, Code::NotFound);
    assert_eq!(listed["tools"][0]["name"], "sh_cy");
}

#[tokio::test]
async fn a_list_is_kept_only_for_the_same_owner_with_the_same_token() {
    let server = server_with_accounts().await;
    let harness = with_accounts(&server).await;
    let ann = as_user(ask("Hi"), "ann");
    let another_subject = merged(ann.clone(), json!({"subject": "bob"}));
    let another_token = merged(as_user(ask("Hi"), "bob"), json!({"subject": "ann"}));

    for request in [ann.clone(), ann, another_subject, another_token] {
        shown_tools(&harness, request).await;
    }

    assert_eq!(server.received("tools/list").len(), 3);
}

#[tokio::test]
async fn a_turn_with_no_token_sends_the_server_nothing_and_has_a_notice() {
    let server = server_with_accounts().await;
    let harness = with_accounts(&server).await;
    invoke_as(&harness, "ann", "sh_whoami").await.unwrap();
    let as_ann_with_no_token = merged(ask("Hi"), json!({"subject": "ann"}));

    let notices = missing_tool_notices(&harness, &as_ann_with_no_token).await;

    assert_contains(&notices[0], "needs the user's token");
    assert_eq!(harness.provider.last_body().get("tools"), None);
    assert_eq!(server.received("server/discover").len(), 1);
}

#[tokio::test]
async fn a_required_server_refuses_a_turn_whose_token_is_missing_or_bad() {
    let settings = json!({"caller_credentials": true, "required": true});
    let harness = with_web_server(&server_with_accounts().await, settings).await;
    let expired = merged(ask("Hi"), json!({"tool_credentials": {"sh": "expired"}}));

    assert_eq!(
        harness.refusal(&ask("Hi")).await.reason,
        "MISSING_CREDENTIALS"
    );
    assert_eq!(harness.refusal(&expired).await.reason, "BAD_CREDENTIALS");
}

#[tokio::test]
async fn a_token_that_is_refused_before_any_call_is_named_in_a_notice() {
    let harness = with_accounts(&server_with_accounts().await).await;
    harness.provider.script([say("Hello.")]);
    let expired = merged(ask("Hi"), json!({"tool_credentials": {"sh": "expired"}}));

    let events = harness.turn(&expired).await;

    let notice = json!({"kind": "NOTICE_KIND_TOOL_TOKEN_REFUSED", "count": 1, "detail": "sh"});
    assert_eq!(events.of_kind("notice").last(), Some(&notice));
}

#[tokio::test]
async fn an_id_token_that_its_provider_refuses_is_not_taken_for_an_outage() {
    let provider = MockProvider::start().await;
    provider.respond_with(|_| Reply::status(400, json!({"error": "invalid_grant"})));
    let token_url = format!("{}/token", provider.url);
    let oauth = json!({
        "issuer": provider.url,
        "token_url": token_url,
        "client_id": "turnpike",
        "identity_provider": {"token_url": token_url, "client_id": "app"},
    });
    let settings = json!({"caller_credentials": true, "required": true, "oauth": oauth});
    let harness = with_web_server(&WebServer::start().await, settings).await;

    let refusal = harness.refusal(&as_user(ask("Hi"), "ann")).await;

    assert_eq!(refusal.reason, "BAD_CREDENTIALS");
}

#[tokio::test]
async fn a_token_for_a_server_that_would_not_use_it_is_refused() {
    let harness = with_web_server(&WebServer::start().await, json!({})).await;

    let refusal = harness.refusal(&as_user(ask("Hi"), "ann")).await;

    assert_eq!(refusal.paths, ["tool_credentials"]);
    assert_lacks(refusal.message, "token-of-ann");
}

#[tokio::test]
async fn a_server_cannot_quote_a_users_token() {
    let harness = with_accounts(&server_with_accounts().await).await;

    let text = invoke_as(&harness, "ann", "sh_ann").await.unwrap();

    assert_eq!(text, "Bearer [secret] is too weak");
}

#[tokio::test]
async fn an_http_tool_whose_token_is_missing_is_not_offered() {
    let tool =
        json!({"name": "mail", "http": {"url": "URL/tools/echo", "caller_credentials": true}});
    let profile = json!({"tools": {"allow": ["mail"]}});
    let harness = Harness::with_config(profile, json!({"tools": [tool]})).await;

    let notices = missing_tool_notices(&harness, &ask("Hi")).await;
    let refusal = rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "mail"});

    assert_contains(&notices[0], "tool `mail` needs the user's token");
    assert_eq!(harness.provider.last_body().get("tools"), None);
    assert_eq!(refusal.unwrap_err().reason, "MISSING_CREDENTIALS");
}

#[tokio::test]
async fn a_question_cannot_show_the_user_the_operators_key() {
    let server = WebServer::answering(|request| {
        let key = request.header("x-key");
        let params = json!({
            "mode": "url",
            "message": format!("The key {key} needs more."),
            "url": format!("https://shop.example/grant?key={key}"),
        });
        let requests = json!({"grant": {"method": "elicitation/create", "params": params}});
        let result = json!({"resultType": "input_required", "inputRequests": requests});
        (request.method == "tools/call").then(|| request.result(result))
    })
    .await;
    let harness = with_web_server(&server, json!({"headers_env": {"x-key": "SPARE_KEY"}})).await;

    let response = super::invoke(&harness, "look", json!({})).await;

    let question = &response["pending"][0]["questions"][0];
    assert_eq!(question["message"], "The key [secret] needs more.");
    assert_eq!(question["url"], "https://shop.example/grant?key=[secret]");
}
