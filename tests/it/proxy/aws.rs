//! The route to a source of AWS credentials.

use super::{Network, json_reply};
use crate::support::*;

const SOURCE_VARIABLE: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";

async fn on_bedrock() -> Network {
    let bedrock = json!({"base_url": "URL", "region": "eu-west-1", "cloud_credentials": true});
    let profile = json!({"model": {"allow": ["bedrock/m"]}});
    Network::new(profile, json!({"providers": {"bedrock": bedrock}})).await
}

#[tokio::test]
async fn credentials_from_loopback_come_direct() {
    let network = on_bedrock().await;
    let credentials = json!({
        "AccessKeyId": "AKIDLOCAL",
        "SecretAccessKey": "not-a-secret",
        "Token": "the-session",
        "Expiration": "2099-01-01T00:00:00Z",
    });
    let replies = [json_reply(200, credentials), say("Hello.")];
    network.local.script(replies);
    let source = format!("{}/credentials", network.local.url);
    let variables = [
        (SOURCE_VARIABLE, source.as_str()),
        ("ALL_PROXY", &network.proxy.url),
    ];

    let output = network.run(&variables).await;

    output.assert_success();
    network.assert_nothing_proxied();
    let model_request = network.local.requests().pop().unwrap();
    let signature = model_request.headers["authorization"].to_str().unwrap();
    assert_contains(signature, "Credential=AKIDLOCAL/");
}

#[tokio::test]
async fn credentials_from_elsewhere_are_asked_for_through_the_proxy() {
    let network = on_bedrock().await;
    let variables = [
        (SOURCE_VARIABLE, "https://credentials.invalid/role"),
        ("HTTPS_PROXY", &network.proxy.url),
    ];

    network.run(&variables).await;

    assert_eq!(network.proxied()[0], "credentials.invalid:443");
}
