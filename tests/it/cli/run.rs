//! `turnpike run` with a prompt on its command line, and `turnpike traces` on what it records.

use std::path::Path;

use tempfile::TempDir;

use super::run_cli;
use crate::support::*;

/// Runs `turnpike run` on the config in `folder`.
async fn run_turn(folder: &Path, arguments: &[&str]) -> Output {
    let arguments = [&["run", "--config", "turnpike.yaml"], arguments].concat();
    run_cli(folder, &arguments).await
}

/// Writes a config whose tool `refund` needs approval, and which keeps its traces in `traces`.
async fn folder_with_refund_tool() -> (MockProvider, TempDir) {
    let profile = json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}});
    let config = json!({
        "tools": [{
            "name": "refund",
            "permission_tier": "always_confirm",
            "http": {"url": "URL/tools/echo"},
        }],
        "traces": {"dir": "traces"},
    });
    config_folder(profile, config).await
}

#[tokio::test]
async fn a_call_that_needs_approval_fails_and_names_the_flag_that_gives_it() {
    let (provider, folder) = folder_with_refund_tool().await;
    provider.script([call("refund", "{}")]);

    let output = run_turn(folder.path(), &["Go."]).await;
    output.assert_failure();
    assert_contains(output.stderr, "--approve refund");
}

#[tokio::test]
async fn the_answer_goes_to_stdout_escaped_and_calls_and_usage_go_to_stderr() {
    let (provider, folder) = folder_with_refund_tool().await;
    provider.script([call("refund", "{}"), say("Done.\u{1b}[2J")]);

    let output = run_turn(folder.path(), &["--approve", "refund", "Go."]).await;
    output.assert_success();
    assert_eq!(output.stdout, "Done.\\u001b[2J\n");
    assert_contains(&output.stderr, "[calling refund: {}]");
    assert_contains(&output.stderr, "1000 tokens in");
}

#[tokio::test]
async fn traces_reads_back_the_turns_of_earlier_runs() {
    let (provider, folder) = folder_with_refund_tool().await;
    let folder = folder.path();
    provider.script([call("refund", "{}"), call("refund", "{}"), say("Done.")]);
    // The first run records a pause. The second records a pause and its resume.
    run_turn(folder, &["Go."]).await;
    run_turn(folder, &["--approve", "refund", "Go."]).await;

    let records = run_cli(folder, &["traces", "--dir", "traces", "--json"]).await;
    assert_eq!(records.stdout.lines().count(), 3);

    let last = run_cli(folder, &["traces", "--dir", "traces", "show"]).await;
    assert_contains(last.stdout, "refund");

    let sums = run_cli(
        folder,
        &["traces", "--dir", "traces", "sum", "--by", "model"],
    )
    .await;
    assert_contains(sums.stdout, "3000");
}

async fn folder_with_bedrock(cloud_credentials: bool) -> (MockProvider, TempDir) {
    let profile = json!({"model": {"allow": ["bedrock/m"]}});
    let config = json!({"providers": {"bedrock": {
        "base_url": "URL",
        "region": "eu-west-1",
        "cloud_credentials": cloud_credentials,
    }}});
    let (provider, folder) = config_folder(profile, config).await;
    provider.script([say("Hello.")]);
    (provider, folder)
}

#[tokio::test]
async fn bedrock_is_signed_with_the_environments_credentials_when_the_config_asks() {
    let (provider, folder) = folder_with_bedrock(true).await;
    run_turn(folder.path(), &["Hi"]).await.assert_success();

    let sent = provider.requests().remove(0);
    let header = sent.headers["authorization"].to_str().unwrap();
    let prefix = "AWS4-HMAC-SHA256 Credential=AKIDTEST/";
    assert!(header.starts_with(prefix), "{header}");
    assert_contains(header, "/eu-west-1/bedrock/aws4_request");
}

#[tokio::test]
async fn the_environments_aws_credentials_are_not_used_unless_the_config_asks() {
    let (provider, folder) = folder_with_bedrock(false).await;
    run_turn(folder.path(), &["Hi"]).await.assert_failure();
    assert!(provider.requests().is_empty());
}
