//! A reload leaves working servers alone, and waits for none.

use std::fs;

use tempfile::TempDir;

use super::{SCRIPT, invoke, is_running, shown_tools};
use crate::support::process::{Process, free_port};
use crate::support::*;

/// Notes its process id, and then serves once there is no file named `hold`.
const PROGRAM: &str = r#"echo $$ >>starts; while [ -e hold ]; do sleep 0.05; done; exec sh "$0""#;

struct Deployment {
    provider: MockProvider,
    folder: TempDir,
    client: Client,
    process: Process,
}

fn config(settings: Value, more: Value) -> Value {
    let server = merged(json!({"command": ["sh", "-c", PROGRAM, SCRIPT]}), settings);
    merged(json!({"mcp_servers": {"sh": server}}), more)
}

fn admin_key() -> Value {
    api_key("web", json!({"scopes": ["run", "admin"]}))
}

fn profile() -> Value {
    json!({"tools": {"allow": ["sh_echo"]}})
}

impl Deployment {
    async fn start(config: Value) -> Self {
        let (provider, folder) = config_folder(profile(), config).await;
        let path = std::env::var("PATH").unwrap();
        let process = Process::serve(folder.path(), free_port(), &[("PATH", &path)]).await;
        Self {
            provider,
            folder,
            client: Client::new(&process.address),
            process,
        }
    }

    fn edit(&self, config: Value) {
        let text = config_text(&self.provider, profile(), config);
        fs::write(self.folder.path().join("turnpike.yaml"), text).unwrap();
    }

    /// The process id of each start of the program.
    fn starts(&self) -> Vec<String> {
        let text = fs::read_to_string(self.folder.path().join("starts")).unwrap();
        text.lines().map(str::to_owned).collect()
    }
}

#[tokio::test]
async fn a_change_to_a_servers_rules_takes_effect_and_leaves_its_program_running() {
    let mut deployment = Deployment::start(config(json!({}), json!({}))).await;
    let rules = json!([{"match": "*", "permission_tier": "always_confirm"}]);
    let settings = json!({"tools": rules, "timeout": "9s", "required": true});

    deployment.edit(config(settings, json!({"limits": {"tool_timeout": "8s"}})));

    let client = &deployment.client;
    eventually(async || invoke(client, "echo", json!({})).await["pending"].is_array()).await;
    let starts = deployment.starts();
    assert_eq!(starts.len(), 1);
    assert!(is_running(&starts[0]));

    assert!(deployment.process.terminate().await);
    assert!(!is_running(&starts[0]));
}

#[tokio::test]
async fn a_change_to_a_servers_command_replaces_its_program() {
    let deployment = Deployment::start(config(json!({}), json!({}))).await;

    deployment.edit(config(json!({"env": {"MODE": "new"}}), json!({})));

    eventually(async || deployment.starts().len() == 2).await;
    eventually(async || !is_running(&deployment.starts()[0])).await;
    assert_eq!(
        shown_tools(&deployment.client, ask("Hi")).await,
        ["sh_echo"]
    );
}

#[tokio::test]
async fn a_key_is_revoked_while_a_changed_server_is_still_starting() {
    let both_keys = json!({"auth": {"keys": [admin_key(), api_key("leaked", json!({}))]}});
    let deployment = Deployment::start(config(json!({}), both_keys)).await;
    let hold = deployment.folder.path().join("hold");
    fs::write(&hold, "").unwrap();

    let one_key = json!({"auth": {"keys": [admin_key()]}});
    deployment.edit(config(json!({"env": {"MODE": "new"}}), one_key));

    let leaked = deployment.client.with_key("leaked");
    let count_tokens = async || rpc!(leaked, Turns.count_tokens, {});
    eventually(async || {
        count_tokens()
            .await
            .is_err_and(|it| it.reason == "UNAUTHENTICATED")
    })
    .await;
    // Had the reload waited, it would have given up on the first start and made another.
    eventually(async || deployment.starts().len() >= 2).await;
    assert_eq!(deployment.starts().len(), 2);

    let web = deployment.client.with_key("web");
    let release = async { fs::remove_file(&hold).unwrap() };
    let (shown, ()) = tokio::join!(shown_tools(&web, ask("Hi")), release);
    assert_eq!(shown, ["sh_echo"]);
}
