//! When a token is fetched again, and when a request is sent again.

use futures_util::future::join_all;

use super::*;
use crate::limits::MAX_OAUTH_REPLY_BYTES;

#[tokio::test]
async fn concurrent_calls_share_one_token_and_one_renewal() {
    let mock = Mock::start().await;
    let endpoint = endpoint_with_secret(&mock);

    for logins in [1, 2] {
        let statuses = join_all((0..8).map(|_| call(&endpoint, ""))).await;

        assert_eq!(statuses, vec![Ok(StatusCode::OK); 8]);
        assert_eq!(mock.state().token_requests.len(), logins);
        mock.state().valid_tokens.clear();
    }
}

#[tokio::test]
async fn a_token_that_is_about_to_expire_is_not_used_again() {
    for lifetime in [json!(5), json!("5"), json!(4.5)] {
        let mock = Mock::start().await;
        mock.state().token_reply.insert("expires_in", lifetime);
        let endpoint = endpoint_with_secret(&mock);

        call(&endpoint, "").await.unwrap();
        call(&endpoint, "").await.unwrap();

        assert_eq!(mock.state().calls, ["token-01", "token-02"]);
    }
}

#[tokio::test]
async fn a_token_with_no_sensible_lifetime_is_kept() {
    for lifetime in [Value::Null, json!(-1), json!(u64::MAX / 2), json!("soon")] {
        let mock = Mock::start().await;
        mock.state().token_reply.insert("expires_in", lifetime);
        let endpoint = endpoint_with_secret(&mock);

        call(&endpoint, "").await.unwrap();
        call(&endpoint, "").await.unwrap();

        assert_eq!(mock.state().calls, ["token-01", "token-01"]);
    }
}

#[tokio::test]
async fn a_refused_request_is_sent_once_more_and_both_tokens_are_masked() {
    let mock = Mock::start().await;
    mock.state().refuses_every_token = true;
    let endpoint = endpoint_with_secret(&mock);

    assert_eq!(call(&endpoint, "").await, Ok(StatusCode::UNAUTHORIZED));

    assert_eq!(mock.state().calls, ["token-01", "token-02"]);
    let masked = endpoint.mask("token-01 or token-02".into(), None);
    assert_eq!(masked, "[secret] or [secret]");
}

#[tokio::test]
async fn a_step_up_keeps_the_earlier_scopes_and_has_a_limit() {
    let mock = Mock::start().await;
    mock.state().challenge = r#"scope="read""#.to_owned();
    let endpoint = endpoint_with_secret(&mock);

    assert_eq!(call(&endpoint, "write").await, Ok(StatusCode::OK));
    assert_eq!(call(&endpoint, "read").await, Ok(StatusCode::OK));
    assert_eq!(mock.requested("scope"), ["read", "write read"]);

    assert_eq!(call(&endpoint, "x1 x2 x3").await, Ok(StatusCode::FORBIDDEN));
    assert_eq!(mock.state().token_requests.len(), 4);
}

#[tokio::test]
async fn concurrent_calls_that_each_lack_a_scope_all_get_it() {
    let mock = Mock::start().await;
    let endpoint = endpoint_with_secret(&mock);

    let calls = ["a", "b", "c", "d"].map(|scope| call(&endpoint, scope));
    let statuses = join_all(calls).await;

    assert_eq!(statuses, vec![Ok(StatusCode::OK); 4]);
}

#[tokio::test]
async fn a_scope_that_is_denied_costs_only_the_call_that_needed_it() {
    let mock = Mock::start().await;
    let endpoint = endpoint_with_secret(&mock);

    assert!(call(&endpoint, "forbidden").await.is_err());
    assert_eq!(call(&endpoint, "").await, Ok(StatusCode::OK));

    assert_eq!(mock.state().calls, ["token-01", "token-01"]);
}

#[tokio::test]
async fn a_server_cannot_add_to_the_operators_scopes() {
    let mock = Mock::start().await;
    let oauth = json!({"client_secret_env": "SECRET", "scopes": ["read"]});

    let status = call(&endpoint(&mock, oauth), "admin").await;

    assert_eq!(status, Ok(StatusCode::FORBIDDEN));
    assert_eq!(mock.requested("scope"), ["read"]);
}

#[tokio::test]
async fn a_token_that_cannot_be_used_is_never_sent() {
    let bad_members = [
        ("access_token", json!("two\nlines")),
        ("access_token", json!("x".repeat(MAX_OAUTH_REPLY_BYTES))),
        ("access_token", Value::Null),
        ("token_type", json!("DPoP")),
    ];
    for (name, value) in bad_members {
        let mock = Mock::start().await;
        mock.state().token_reply.insert(name, value);

        let outcome = call(&endpoint_with_secret(&mock), "").await;

        assert_eq!(
            outcome.unwrap_err(),
            "no OAuth access token could be had for it"
        );
        assert!(mock.state().calls.is_empty());
    }
}
