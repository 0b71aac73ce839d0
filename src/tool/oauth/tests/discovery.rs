//! What the servers' metadata and challenges may decide, and what they may not.

use http::header::WWW_AUTHENTICATE;
use url::Url;

use super::*;
use crate::tool::oauth::challenge::Challenge;
use crate::tool::oauth::discovery::{
    check_resource, discovered_token_url, resource_metadata_urls, server_metadata_urls,
};

fn url(text: &str) -> Url {
    Url::parse(text).unwrap()
}

#[tokio::test]
async fn the_first_call_has_a_token_for_the_servers_own_identifier() {
    let mock = Mock::start().await;
    let identifier = mock.mcp_url.trim_end_matches("/mcp");
    mock.state().resource_metadata["resource"] = identifier.into();

    assert_eq!(
        call(&endpoint_with_secret(&mock), "").await,
        Ok(StatusCode::OK)
    );

    let request = mock.last_token_request();
    assert_eq!(request.form["grant_type"], "client_credentials");
    assert_eq!(request.form["resource"], identifier);
    assert!(!request.form.contains_key("scope"));
    assert!(!request.headers.contains_key("x-tenant"));
    assert_eq!(mock.state().calls, ["token-01"]);
}

#[tokio::test]
async fn a_server_with_no_metadata_is_known_by_its_url() {
    let mock = Mock::start().await;
    mock.state().resource_metadata = "<html>".into();

    assert_eq!(
        call(&endpoint_with_secret(&mock), "").await,
        Ok(StatusCode::OK)
    );

    assert_eq!(mock.requested("resource"), [mock.mcp_url.as_str()]);
}

#[tokio::test]
async fn scopes_come_from_the_config_or_else_the_challenge_or_else_the_metadata() {
    let mock = Mock::start().await;
    mock.state().resource_metadata["scopes_supported"] = json!(["read", "write"]);
    call(&endpoint_with_secret(&mock), "").await.unwrap();

    mock.state().challenge = r#"scope="read""#.to_owned();
    call(&endpoint_with_secret(&mock), "").await.unwrap();

    let oauth = json!({"client_secret_env": "SECRET", "scopes": ["own"]});
    call(&endpoint(&mock, oauth), "").await.unwrap();

    assert_eq!(mock.requested("scope"), ["read write", "read", "own"]);
}

#[tokio::test]
async fn a_server_that_names_another_issuer_has_the_secret_sent_nowhere() {
    let mock = Mock::start().await;
    let other = Mock::start().await;
    mock.state().resource_metadata["authorization_servers"] = json!([other.issuer]);

    let outcome = call(&endpoint_with_secret(&mock), "").await;

    assert_eq!(
        outcome.unwrap_err(),
        "no OAuth access token could be had for it"
    );
    assert!(other.state().token_requests.is_empty());
    assert!(mock.state().token_requests.is_empty());
}

#[tokio::test]
async fn metadata_of_another_issuer_or_resource_is_not_used() {
    let mock = Mock::start().await;
    mock.state().server_metadata["issuer"] = "https://other.example".into();
    assert!(call(&endpoint_with_secret(&mock), "").await.is_err());

    mock.state().server_metadata["issuer"] = mock.issuer.clone().into();
    mock.state().resource_metadata["resource"] = "https://other.example/mcp".into();
    assert!(call(&endpoint_with_secret(&mock), "").await.is_err());
    assert!(mock.state().token_requests.is_empty());

    let oauth = json!({"client_secret_env": "SECRET", "resource": "api://crm"});
    assert_eq!(call(&endpoint(&mock, oauth), "").await, Ok(StatusCode::OK));
    assert_eq!(mock.requested("resource"), ["api://crm"]);
}

#[tokio::test]
async fn a_token_url_needs_no_metadata() {
    let mock = Mock::start().await;
    mock.state().server_metadata = Value::Null;
    let oauth = json!({
        "token_url": format!("{}/token", mock.issuer),
        "client_secret_env": "SECRET",
        "resource": "",
        "audience": "crm",
    });

    assert_eq!(call(&endpoint(&mock, oauth), "").await, Ok(StatusCode::OK));

    let form = mock.last_token_request().form;
    assert_eq!(
        json!(form),
        json!({"audience": "crm", "grant_type": "client_credentials"})
    );
}

#[test]
fn a_resource_must_be_the_server_or_a_folder_that_holds_it() {
    let server = url("https://crm.example/acme/mcp");
    for path in ["", "/", "/acme", "/acme/mcp", "/acme/mcp/"] {
        let resource = format!("https://crm.example{path}");
        assert_eq!(check_resource(&resource, &server), Ok(()));
    }
    for resource in [
        "https://crm.example/ac",
        "https://crm.example/other/mcp",
        "https://crm.example/acme/mcp/more",
        "https://crm.example:8443/acme/mcp",
        "http://crm.example/acme/mcp",
        "crm",
    ] {
        assert!(check_resource(resource, &server).is_err(), "{resource}");
    }
}

#[test]
fn a_discovered_token_endpoint_is_as_safe_as_its_issuer() {
    let issuer = url("https://login.example");

    assert!(discovered_token_url("https://tokens.example/token", &issuer).is_ok());
    assert!(discovered_token_url("http://login.example/token", &issuer).is_err());
    assert!(discovered_token_url("http://127.0.0.1/token", &issuer).is_err());
}

#[test]
fn well_known_urls_are_in_the_specifications_order() {
    assert_eq!(
        server_metadata_urls(&url("https://login.example/acme/")),
        [
            url("https://login.example/.well-known/oauth-authorization-server/acme"),
            url("https://login.example/.well-known/openid-configuration/acme"),
            url("https://login.example/acme/.well-known/openid-configuration"),
        ]
    );
    assert_eq!(server_metadata_urls(&url("https://login.example")).len(), 2);
}

#[test]
fn a_challenge_can_name_metadata_only_within_the_servers_origin() {
    let server = url("https://crm.example/mcp?key=1");
    let own = "https://crm.example/metadata.json";

    assert_eq!(resource_metadata_urls(&server, own), [url(own)]);
    assert_eq!(
        resource_metadata_urls(&server, "https://inside.example/admin"),
        [
            url("https://crm.example/.well-known/oauth-protected-resource/mcp"),
            url("https://crm.example/.well-known/oauth-protected-resource"),
        ]
    );
}

#[test]
fn only_the_bearer_challenge_is_read() {
    let mut headers = HeaderMap::new();
    for header in [
        r#"Negotiate YWJj==, Basic realm="Bearer, scope=\"no\"", BEARER Error = invalid_token"#,
        r#"Bearer scope="a b:c",resource_metadata="https://crm.example/m?a=1,2", DPoP scope="no""#,
    ] {
        headers.append(WWW_AUTHENTICATE, header.parse().unwrap());
    }

    let expected = Challenge {
        error: "invalid_token".into(),
        scopes: vec!["a".into(), "b:c".into()],
        resource_metadata: "https://crm.example/m?a=1,2".into(),
    };
    assert_eq!(Challenge::read(&headers), expected);
}
