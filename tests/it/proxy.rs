//! What goes through the proxy and what goes direct. A scripted provider plays the proxy, and only it is ever asked
//! for a name under `.invalid`.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

use crate::support::process::{self, turnpike};
use crate::support::*;

struct Scene {
    /// Everything that is on loopback: the model, tools, a collector or a source of credentials.
    local: MockProvider,
    proxy: MockProvider,
    folder: tempfile::TempDir,
}

impl Scene {
    async fn new(profile: Value, config: Value) -> Self {
        let scene = Self {
            local: MockProvider::start().await,
            proxy: MockProvider::start().await,
            folder: tempfile::tempdir().unwrap(),
        };
        scene.write("turnpike.yaml", &config_text(&scene.local, profile, config));
        scene
    }

    async fn on_vertex() -> Self {
        let vertex = json!({"base_url": "URL", "project": "shop", "cloud_credentials": true});
        let profile = json!({
            "model": {"allow": ["vertex/gemini-2.5-flash"]},
            "tools": {"allow": ["*"]},
        });
        let tools = json!([{"name": "look", "http": {"url": "URL/tools/echo"}}]);
        Self::new(
            profile,
            json!({"providers": {"vertex": vertex}, "tools": tools}),
        )
        .await
    }

    async fn on_bedrock() -> Self {
        let bedrock = json!({"base_url": "URL", "region": "eu-west-1", "cloud_credentials": true});
        let profile = json!({"model": {"allow": ["bedrock/m"]}});
        Self::new(profile, json!({"providers": {"bedrock": bedrock}})).await
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// Runs one turn. Says whether it succeeded, and gives its stderr.
    async fn run(&self, variables: &[(&str, &str)]) -> (bool, String) {
        let mut command = turnpike(self.folder.path());
        command.args(["run", "--config", "turnpike.yaml", "Hi"]);
        command.envs(variables.iter().copied());
        let Output {
            success: ok,
            stderr: notes,
            ..
        } = process::output(command).await;
        (ok, notes)
    }

    /// Runs one turn with Google's credentials in a file, so that the metadata server is never asked.
    async fn run_as(&self, credentials: &Value) -> (bool, String) {
        self.write("google.json", &credentials.to_string());
        self.run(&[
            ("GOOGLE_APPLICATION_CREDENTIALS", "google.json"),
            ("ALL_PROXY", &self.proxy.url),
        ])
        .await
    }

    /// The URLs that the proxy was asked for, or for a tunnel the host and port.
    fn proxied(&self) -> Vec<String> {
        let requests = self.proxy.requests();
        requests.into_iter().map(|seen| seen.path).collect()
    }

    /// The form that the proxy was last sent.
    fn proxied_form(&self) -> HashMap<String, String> {
        let request = self.proxy.requests().pop().unwrap();
        url::form_urlencoded::parse(&request.bytes)
            .into_owned()
            .collect()
    }
}

fn json_reply(status: u16, body: Value) -> Reply {
    Reply::Raw(
        status,
        &[("content-type", "application/json")],
        body.to_string(),
    )
}

fn google_token() -> Reply {
    json_reply(
        200,
        json!({"access_token": "the-access-token", "expires_in": 3600}),
    )
}

fn google_user(token_uri: &str) -> Value {
    json!({
        "type": "authorized_user",
        "client_id": "the-client",
        "client_secret": "the-client-secret",
        "refresh_token": "1//the refresh token",
        "token_uri": token_uri,
    })
}

/// A tool, an MCP server and a collector, all under `root`.
fn endpoints(root: &str) -> Value {
    let at = |path: &str| json!({"url": format!("{root}/tools/{path}"), "headers_env": {"authorization": "KEY"}});
    json!({
        "tools": [{"name": "look", "http": at("echo")}],
        "mcp_servers": {"web": at("broken")},
        "otlp": at("collector"),
    })
}

#[tokio::test]
async fn nothing_on_loopback_goes_through_the_proxy() {
    let scene = Scene::new(json!({"tools": {"allow": ["*"]}}), endpoints("URL")).await;
    scene.local.script([call("look", "{}"), say("Done.")]);
    let (ok, notes) = scene.run(&[("HTTP_PROXY", &scene.proxy.url)]).await;

    assert!(ok, "{notes}");
    assert_eq!(scene.proxied(), [""; 0]);
    let reached = scene.local.tool_requests();
    for path in ["/tools/echo", "/tools/broken", "/tools/collector"] {
        assert!(reached.iter().any(|seen| seen.path == path), "{path}");
    }
}

#[tokio::test]
async fn tools_mcp_servers_and_collectors_elsewhere_go_through_the_proxy() {
    let config = endpoints("http://shop.invalid");
    let scene = Scene::new(json!({"tools": {"allow": ["*"]}}), config).await;
    scene.local.script([call("look", "{}"), say("Done.")]);
    let (ok, notes) = scene.run(&[("http_proxy", &scene.proxy.url)]).await;

    assert!(ok, "{notes}");
    for path in ["echo", "broken", "collector"] {
        let url = format!("http://shop.invalid/tools/{path}");
        assert!(scene.proxied().contains(&url), "{url}");
    }
}

#[tokio::test]
async fn a_provider_whose_name_only_looks_local_goes_through_the_proxy() {
    for root in ["http://localhost.shop.invalid", "http://127.shop.invalid"] {
        let scene = Scene::new(json!({}), json!({"providers": {"lab": {"base_url": root}}})).await;
        scene.proxy.script([say("Hello.")]);
        let (ok, notes) = scene.run(&[("ALL_PROXY", &scene.proxy.url)]).await;

        assert!(ok, "{notes}");
        assert_eq!(scene.proxied(), [format!("{root}/chat/completions")]);
    }
}

#[tokio::test]
async fn the_scheme_chooses_the_variable_and_no_proxy_overrules_it() {
    let config = json!({"providers": {"lab": {"base_url": "https://api.shop.invalid"}}});
    let scene = Scene::new(json!({}), config).await;
    let proxy = scene.proxy.url.as_str();

    scene.run(&[("HTTP_PROXY", proxy)]).await;
    scene
        .run(&[("HTTPS_PROXY", proxy), ("NO_PROXY", "shop.invalid")])
        .await;
    assert_eq!(scene.proxied(), [""; 0]);

    scene
        .run(&[("HTTPS_PROXY", proxy), ("NO_PROXY", "other.invalid")])
        .await;
    assert_eq!(scene.proxied()[0], "api.shop.invalid:443");
}

#[tokio::test]
async fn the_proxy_gets_its_login_with_a_request_and_with_a_grpc_collectors_tunnel() {
    let config = json!({
        "providers": {"lab": {"base_url": "http://shop.invalid"}},
        "otlp": {"url": "http://collector.invalid:4317", "protocol": "grpc"},
    });
    let scene = Scene::new(json!({}), config).await;
    scene.proxy.script([say("Hello.")]);
    let proxy = scene.proxy.url.replace("//", "//ann:p%40ss%3A%2541@");
    let (ok, notes) = scene.run(&[("HTTP_PROXY", &proxy)]).await;

    assert!(ok, "{notes}");
    assert_eq!(
        scene.proxied()[..2],
        [
            "http://shop.invalid/chat/completions",
            "collector.invalid:4317"
        ]
    );
    let login = format!("Basic {}", BASE64_STANDARD.encode("ann:p@ss:%41"));
    for request in scene.proxy.requests() {
        assert_eq!(request.headers["proxy-authorization"], login);
    }
}

#[tokio::test]
async fn aws_credentials_from_loopback_come_direct() {
    let scene = Scene::on_bedrock().await;
    let credentials = json!({
        "AccessKeyId": "AKIDLOCAL",
        "SecretAccessKey": "not-a-secret",
        "Token": "the-session",
        "Expiration": "2099-01-01T00:00:00Z",
    });
    scene
        .local
        .script([json_reply(200, credentials), say("Hello.")]);
    let source = format!("{}/credentials", scene.local.url);
    let variables = [
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", source.as_str()),
        ("ALL_PROXY", &scene.proxy.url),
    ];
    let (ok, notes) = scene.run(&variables).await;

    assert!(ok, "{notes}");
    assert_eq!(scene.proxied(), [""; 0]);
    let signed = scene.local.requests().pop().unwrap();
    let signature = signed.headers["authorization"].to_str().unwrap();
    assert!(signature.contains("Credential=AKIDLOCAL/"), "{signature}");
}

#[tokio::test]
async fn aws_credentials_from_elsewhere_are_asked_for_through_the_proxy() {
    let scene = Scene::on_bedrock().await;
    let variables = [
        (
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            "https://credentials.invalid/role",
        ),
        ("HTTPS_PROXY", &scene.proxy.url),
    ];
    scene.run(&variables).await;

    assert_eq!(scene.proxied()[0], "credentials.invalid:443");
}

#[tokio::test]
async fn a_google_users_token_comes_through_the_proxy_after_a_retry_and_is_kept() {
    let scene = Scene::on_vertex().await;
    scene
        .proxy
        .script([json_reply(503, json!({})), google_token()]);
    scene.local.script([call("look", "{}"), say("Done.")]);
    let (ok, notes) = scene
        .run_as(&google_user("http://oauth.invalid/token"))
        .await;

    assert!(ok, "{notes}");
    assert_eq!(scene.proxied(), ["http://oauth.invalid/token"; 2]);
    assert_eq!(
        json!(scene.proxied_form()),
        json!({
            "grant_type": "refresh_token",
            "client_id": "the-client",
            "client_secret": "the-client-secret",
            "refresh_token": "1//the refresh token",
        })
    );
    assert_eq!(scene.local.requests().len(), 2);
    for request in scene.local.requests() {
        assert_eq!(request.headers["authorization"], "Bearer the-access-token");
    }
}

#[tokio::test]
async fn a_google_token_that_has_expired_is_replaced() {
    let scene = Scene::on_vertex().await;
    let expired = json_reply(
        200,
        json!({"access_token": "the-old-token", "expires_in": 0}),
    );
    scene.proxy.script([expired, google_token()]);
    scene.local.script([call("look", "{}"), say("Done.")]);
    let (ok, notes) = scene
        .run_as(&google_user("http://oauth.invalid/token"))
        .await;

    assert!(ok, "{notes}");
    let last = scene.local.requests().pop().unwrap();
    assert_eq!(last.headers["authorization"], "Bearer the-access-token");
}

#[tokio::test]
async fn google_credentials_that_are_refused_or_of_another_kind_are_explained() {
    let scene = Scene::on_vertex().await;
    scene
        .proxy
        .script([json_reply(400, json!({"error": "invalid_grant"}))]);
    for (credentials, said) in [
        (google_user("http://oauth.invalid/token"), "invalid_grant"),
        (
            json!({"type": "external_account"}),
            "google.json: it is neither",
        ),
    ] {
        let (ok, notes) = scene.run_as(&credentials).await;
        assert!(!ok && notes.contains(said), "{notes}");
    }
    assert_eq!(scene.proxied().len(), 1);
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_google_service_account_sends_a_signed_assertion_through_the_proxy() {
    let scene = Scene::on_vertex().await;
    let openssl = async |arguments: &str| {
        let mut command = Command::new("openssl");
        command
            .current_dir(&scene.folder)
            .args(arguments.split(' '));
        let Output {
            success: ok,
            stdout: output,
            stderr: errors,
        } = process::output(command).await;
        assert!(ok, "{output}{errors}");
        output
    };
    let key = openssl("genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048").await;
    let account = json!({
        "type": "service_account",
        "client_id": "1",
        "client_email": "robot@shop.invalid",
        "private_key": key,
        "token_uri": "http://oauth.invalid/token",
    });
    scene.proxy.script([google_token()]);
    scene.local.script([say("Hello.")]);
    let (ok, notes) = scene.run_as(&account).await;
    assert!(ok, "{notes}");

    let form = scene.proxied_form();
    assert_eq!(
        form["grant_type"],
        "urn:ietf:params:oauth:grant-type:jwt-bearer"
    );
    let (message, signature) = form["assertion"].rsplit_once('.').unwrap();
    let (_, claims) = message.split_once('.').unwrap();
    let claims = BASE64_URL_SAFE_NO_PAD.decode(claims).unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    assert_eq!(claims["iss"], "robot@shop.invalid");
    assert_eq!(claims["aud"], "http://oauth.invalid/token");
    assert_eq!(
        claims["scope"],
        "https://www.googleapis.com/auth/cloud-platform"
    );

    scene.write("key.pem", &key);
    scene.write("message", message);
    let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap();
    fs::write(scene.folder.path().join("signature"), signature).unwrap();
    let verdict = openssl("dgst -sha256 -prverify key.pem -signature signature message").await;
    assert_eq!(verdict.trim(), "Verified OK");
}

#[cfg(feature = "embedded-model")]
#[tokio::test]
#[ignore = "needs a build with the embedded model"]
async fn a_download_follows_the_rule_at_each_redirect() {
    let profile = json!({"model": {"allow": ["embedded/smollm2-135m-instruct"]}});
    let scene = Scene::new(profile, json!({})).await;
    let elsewhere = &[("location", "http://files.invalid/config.json")];
    scene
        .local
        .script([Reply::Raw(302, elsewhere, String::new())]);
    let variables = [
        ("HF_ENDPOINT", scene.local.url.as_str()),
        ("HTTP_PROXY", &scene.proxy.url),
    ];
    scene.run(&variables).await;

    assert_eq!(scene.proxied(), ["http://files.invalid/config.json"]);
}
