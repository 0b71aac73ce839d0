//! How the built binary reports a bad secret, and when it creates the default one.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::process;

const OTHER_FAULT: &str = "limits.turns: must be above zero";

/// A folder with a config file and a state folder of its own.
struct Deployment {
    folder: TempDir,
}

impl Deployment {
    fn new(config: &Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("turnpike.yaml"), config.to_string()).unwrap();
        Self { folder }
    }

    fn state_folder(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    /// The binary, with no secret in its environment.
    fn command(&self, subcommand: &str) -> Command {
        let mut command = process::turnpike(self.folder.path());
        command
            .args([subcommand, "--config", "turnpike.yaml"])
            .env_remove("TURNPIKE_SECRET")
            .env("TURNPIKE_STATE_DIR", self.state_folder());
        command
    }
}

/// A config whose only fault is [`OTHER_FAULT`].
fn faulty_config() -> Value {
    json!({"listen": "127.0.0.1:0", "limits": {"turns": 0}})
}

/// The stderr of a command that must fail.
async fn refusal(command: Command) -> String {
    let output = process::output(command).await;
    assert!(!output.success, "{}", output.stderr);
    output.stderr
}

#[tokio::test]
async fn check_and_serve_report_bad_variables_with_the_other_faults() {
    let mut config = faulty_config();
    config["secret_env"] = json!("CURRENT");
    config["previous_secret_envs"] = json!(["PREVIOUS"]);
    let deployment = Deployment::new(&config);

    for subcommand in ["check", "serve"] {
        let mut command = deployment.command(subcommand);
        command.env("PREVIOUS", "short");
        let stderr = refusal(command).await;

        for fault in [
            OTHER_FAULT,
            "secret_env: set CURRENT to a secret",
            "previous_secret_envs[0]: the secret in PREVIOUS is shorter",
        ] {
            assert_eq!(stderr.matches(fault).count(), 1, "{subcommand}: {stderr}");
        }
    }
}

#[tokio::test]
async fn a_store_with_no_secret_is_reported_with_the_other_faults() {
    let mut config = faulty_config();
    config["store"] = json!({"url_env": "UNSET_STORE_URL"});
    let deployment = Deployment::new(&config);

    let stderr = refusal(deployment.command("check")).await;

    assert!(stderr.contains(OTHER_FAULT), "{stderr}");
    assert!(stderr.contains("set TURNPIKE_SECRET to"), "{stderr}");
}

#[tokio::test]
async fn a_damaged_secret_file_is_reported_with_the_other_faults() {
    let deployment = Deployment::new(&faulty_config());
    fs::create_dir(deployment.state_folder()).unwrap();
    fs::write(deployment.state_folder().join("secret"), "short").unwrap();

    let stderr = refusal(deployment.command("check")).await;

    assert!(stderr.contains(OTHER_FAULT), "{stderr}");
    assert!(stderr.contains("is damaged; delete it"), "{stderr}");
}

#[tokio::test]
async fn a_config_with_a_fault_creates_no_secret_file() {
    let deployment = Deployment::new(&faulty_config());

    let stderr = refusal(deployment.command("check")).await;

    assert!(stderr.contains(OTHER_FAULT), "{stderr}");
    assert!(!deployment.state_folder().exists());
}

#[tokio::test]
async fn a_valid_config_creates_the_secret_file() {
    let deployment = Deployment::new(&json!({}));

    let output = process::output(deployment.command("check")).await;

    assert!(output.success, "{}", output.stderr);
    assert!(deployment.state_folder().join("secret").exists());
}
