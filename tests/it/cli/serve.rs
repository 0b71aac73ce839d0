//! `turnpike serve`, with `keygen` and `health`.

use std::fs;
use std::net::TcpStream;
use std::time::Duration;

use super::run_cli;
use crate::support::process::{Process, free_port};
use crate::support::*;

/// Says whether a turn completes with `authorization` as its header to the provider.
async fn turn_sends(client: &Client, provider: &MockProvider, authorization: &str) -> bool {
    if client.turn(&ask("Hi")).await.stop_kind() != "COMPLETED" {
        return false;
    }
    provider.requests().pop().unwrap().headers["authorization"] == authorization
}

#[tokio::test]
async fn a_running_server_loads_good_changes_and_ignores_bad_ones() {
    let config = json!({"providers": {"lab": {"api_key_env": "", "api_key_file": "key"}}});
    let (provider, folder) = config_folder(json!({}), config).await;
    let key_file = folder.path().join("key");
    let config_file = folder.path().join("turnpike.yaml");
    provider.respond_with(|_| say("Hello."));

    fs::write(&key_file, "first\r\n").unwrap();
    let mut server = Process::serve(folder.path(), free_port(), &[]).await;
    let client = Client::new(&server.address);
    assert!(turn_sends(&client, &provider, "Bearer first").await);

    fs::write(&key_file, "second\n").unwrap();
    eventually(async || turn_sends(&client, &provider, "Bearer second").await).await;

    // Nothing shows that a bad file was read, so this waits out the server's polling.
    fs::write(&config_file, "profiles: [oops").unwrap();
    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert!(turn_sends(&client, &provider, "Bearer second").await);

    let keygen = run_cli(folder.path(), &["keygen", "--json"]).await;
    let generated: Value = serde_json::from_str(&keygen.stdout).unwrap();
    let key = json!({"name": "k", "sha256": generated["sha256"], "scopes": ["run"]});
    let config = config_text(&provider, json!({}), json!({"auth": {"keys": [key]}}));
    fs::write(&config_file, config).unwrap();
    eventually(async || client.start_turn(&ask("Hi")).await.is_err()).await;
    let client = client.with_key(generated["key"].as_str().unwrap());
    client.turn(&ask("Hi")).await;

    assert!(server.terminate().await);
}

#[tokio::test]
async fn health_needs_no_key_and_fails_once_sigterm_has_ended_the_server() {
    let config = json!({"auth": {"keys": [api_key("web", json!({}))]}});
    let (_provider, folder) = config_folder(json!({}), config).await;
    let mut server = Process::serve(folder.path(), free_port(), &[]).await;
    let address = server.address.clone();
    let health = ["health", "--server", &address];
    run_cli(folder.path(), &health).await.assert_success();

    // A connection that sends nothing must not hold up the exit.
    let _idle = TcpStream::connect(&address).unwrap();
    assert!(server.terminate().await);
    run_cli(folder.path(), &health).await.assert_failure();
}
