//! The faults and warnings of a config's credentials.

use super::*;

const URL: &str = "https://crm.example/mcp";

fn client(overrides: &Value) -> Value {
    let mut oauth = json!({
        "issuer": "https://login.example",
        "client_id": "turnpike",
        "client_secret_env": "SECRET",
    });
    for (name, value) in overrides.as_object().unwrap() {
        oauth[name] = value.clone();
    }
    oauth
}

fn fault_paths(server: &Value) -> Vec<String> {
    checked_endpoint(server).err().unwrap_or_default()
}

#[test]
fn a_bad_client_is_refused_by_field() {
    let cases = [
        (json!({"issuer": ""}), "crm.oauth"),
        (
            json!({"issuer": "http://login.example"}),
            "crm.oauth.issuer",
        ),
        (
            json!({"token_url": "http://10.0.0.1/token"}),
            "crm.oauth.token_url",
        ),
        (
            json!({"token_url": "https://a:b@login.example"}),
            "crm.oauth.token_url",
        ),
        (json!({"client_id": ""}), "crm.oauth.client_id"),
        (
            json!({"client_id": "", "assertion_file": "jwt"}),
            "crm.oauth",
        ),
        (json!({"client_secret_env": ""}), "crm.oauth"),
        (json!({"private_key_file": "key.pem"}), "crm.oauth"),
        (json!({"key_id": "k1"}), "crm.oauth.key_id"),
        (json!({"scopes": ["read write"]}), "crm.oauth.scopes[0]"),
    ];
    for (overrides, path) in cases {
        let server = json!({"url": URL, "oauth": client(&overrides)});
        assert_eq!(fault_paths(&server), [path], "{overrides}");
    }
}

#[test]
fn the_operators_credentials_cannot_stand_beside_a_users() {
    let oauth = client(&json!({}));
    let provider = json!({"token_url": "https://sso.example/token", "client_id": "app"});
    let exchange = client(&json!({"identity_provider": provider}));
    let header = json!({"Authorization": "UNSET"});
    let cases = [
        (
            json!({"url": URL, "caller_credentials": true, "headers_env": header}),
            "crm.headers_env.Authorization",
        ),
        (
            json!({"url": URL, "oauth": oauth, "headers_env": header}),
            "crm.headers_env.Authorization",
        ),
        (
            json!({"url": "https://a:b@crm.example", "caller_credentials": true}),
            "crm.url",
        ),
        (
            json!({"url": URL, "caller_credentials": true, "oauth": oauth}),
            "crm.caller_credentials",
        ),
        (
            json!({"url": URL, "oauth": exchange}),
            "crm.caller_credentials",
        ),
    ];
    for (server, path) in cases {
        assert_eq!(fault_paths(&server), [path], "{server}");
    }
}

#[test]
fn a_missing_secret_is_a_warning() {
    let warning = |overrides| {
        let server = json!({"url": URL, "oauth": client(&overrides)});
        checked_endpoint(&server).unwrap().warning()
    };

    assert_eq!(warning(json!({})), None);
    assert_eq!(
        warning(json!({"client_secret_env": "UNSET"})).unwrap(),
        "the environment variable UNSET is not set"
    );
    assert_eq!(
        warning(json!({"assertion_file": "no-such-file"})).unwrap(),
        "the file no-such-file does not exist"
    );
}

#[tokio::test]
async fn no_request_leaves_the_endpoints_origin() {
    let mock = Mock::start().await;
    let other = Mock::start().await;
    let request = EndpointRequest {
        method: Method::POST,
        url: &other.mcp_url.parse().unwrap(),
        headers: HeaderMap::new(),
        body: Bytes::new(),
        caller_token: None,
    };

    assert!(endpoint_with_secret(&mock).send(request).await.is_err());

    assert!(other.state().calls.is_empty());
}
