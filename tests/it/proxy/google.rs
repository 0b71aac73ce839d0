//! Google's access tokens, which are fetched through the proxy.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use url::form_urlencoded;

use super::{Network, json_reply};
use crate::support::process;
use crate::support::*;

const TOKEN_URI: &str = "http://oauth.invalid/token";

async fn on_vertex() -> Network {
    let profile = json!({
        "model": {"allow": ["vertex/gemini-2.5-flash"]},
        "tools": {"allow": ["*"]},
    });
    let config = json!({
        "providers": {"vertex": {"base_url": "URL", "project": "shop", "cloud_credentials": true}},
        "tools": [{"name": "look", "http": {"url": "URL/tools/echo"}}],
    });
    Network::new(profile, config).await
}

/// Runs one turn with `credentials` in a file, so that the metadata server is never asked.
async fn run_as(network: &Network, credentials: &Value) -> Output {
    let file = network.folder.path().join("google.json");
    fs::write(file, credentials.to_string()).unwrap();
    let variables = [
        ("GOOGLE_APPLICATION_CREDENTIALS", "google.json"),
        ("ALL_PROXY", &network.proxy.url),
    ];
    network.run(&variables).await
}

fn last_proxied_form(network: &Network) -> HashMap<String, String> {
    let request = network.proxy.requests().pop().unwrap();
    let fields = form_urlencoded::parse(&request.bytes);
    fields.into_owned().collect()
}

fn fresh_token() -> Reply {
    let token = json!({"access_token": "the-access-token", "expires_in": 3600});
    json_reply(200, token)
}

fn user_credentials() -> Value {
    json!({
        "type": "authorized_user",
        "client_id": "the-client",
        "client_secret": "the-client-secret",
        "refresh_token": "1//the refresh token",
        "token_uri": TOKEN_URI,
    })
}

#[tokio::test]
async fn a_users_token_comes_through_the_proxy_after_a_retry_and_is_reused() {
    let network = on_vertex().await;
    let unavailable = json_reply(503, json!({}));
    network.proxy.script([unavailable, fresh_token()]);
    network.local.script([call("look", "{}"), say("Done.")]);

    let output = run_as(&network, &user_credentials()).await;

    output.assert_success();
    assert_eq!(network.proxied(), [TOKEN_URI; 2]);
    assert_eq!(
        json!(last_proxied_form(&network)),
        json!({
            "grant_type": "refresh_token",
            "client_id": "the-client",
            "client_secret": "the-client-secret",
            "refresh_token": "1//the refresh token",
        })
    );
    let model_requests = network.local.requests();
    assert_eq!(model_requests.len(), 2);
    for request in model_requests {
        assert_eq!(request.headers["authorization"], "Bearer the-access-token");
    }
}

#[tokio::test]
async fn a_token_that_has_expired_is_replaced() {
    let network = on_vertex().await;
    let expired_token = json!({"access_token": "the-old-token", "expires_in": 0});
    let replies = [json_reply(200, expired_token), fresh_token()];
    network.proxy.script(replies);
    network.local.script([call("look", "{}"), say("Done.")]);

    let output = run_as(&network, &user_credentials()).await;

    output.assert_success();
    let request = network.local.requests().pop().unwrap();
    assert_eq!(request.headers["authorization"], "Bearer the-access-token");
}

#[tokio::test]
async fn credentials_that_are_refused_are_explained_and_not_tried_again() {
    let network = on_vertex().await;
    let refusal = json_reply(400, json!({"error": "invalid_grant"}));
    network.proxy.script([refusal]);

    let output = run_as(&network, &user_credentials()).await;

    output.assert_failure();
    assert_contains(output.stderr, "invalid_grant");
    assert_eq!(network.proxied().len(), 1);
}

#[tokio::test]
async fn credentials_of_another_kind_are_explained_and_not_sent() {
    let network = on_vertex().await;

    let output = run_as(&network, &json!({"type": "external_account"})).await;

    output.assert_failure();
    assert_contains(output.stderr, "google.json: it is neither");
    network.assert_nothing_proxied();
}

/// Runs `openssl` in `folder`, and returns its stdout.
async fn openssl(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new("openssl");
    command.current_dir(folder).args(arguments.split(' '));
    let output = process::output(command).await;
    output.assert_success();
    output.stdout
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_service_account_sends_a_signed_assertion_through_the_proxy() {
    let network = on_vertex().await;
    let folder = network.folder.path();
    let generate = "genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048";
    let key = openssl(folder, generate).await;
    let account = json!({
        "type": "service_account",
        "client_id": "1",
        "client_email": "robot@shop.invalid",
        "private_key": key,
        "token_uri": TOKEN_URI,
    });
    network.proxy.script([fresh_token()]);
    network.local.script([say("Hello.")]);

    run_as(&network, &account).await.assert_success();

    let form = last_proxied_form(&network);
    assert_eq!(
        form["grant_type"],
        "urn:ietf:params:oauth:grant-type:jwt-bearer"
    );
    let (message, signature) = form["assertion"].rsplit_once('.').unwrap();
    let (_header, claims) = message.split_once('.').unwrap();
    let claims = BASE64_URL_SAFE_NO_PAD.decode(claims).unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    assert_eq!(claims["iss"], "robot@shop.invalid");
    assert_eq!(claims["aud"], TOKEN_URI);
    assert_eq!(
        claims["scope"],
        "https://www.googleapis.com/auth/cloud-platform"
    );

    let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap();
    fs::write(folder.join("key.pem"), key).unwrap();
    fs::write(folder.join("message"), message).unwrap();
    fs::write(folder.join("signature"), signature).unwrap();
    let verify = "dgst -sha256 -prverify key.pem -signature signature message";
    assert_eq!(openssl(folder, verify).await.trim(), "Verified OK");
}
