//! The model that runs in process.

use crate::support::process::{self, turnpike};
use crate::support::*;

/// Says whether the binary needs this variable to find the model's files or to download them.
fn is_for_download(name: &str) -> bool {
    name == "TURNPIKE_CACHE_DIR"
        || name.starts_with("SSL_")
        || name.to_lowercase().ends_with("_proxy")
}

#[tokio::test]
#[ignore = "needs the embedded model's files"]
async fn the_embedded_model_answers_with_no_key_and_no_config() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = turnpike(folder.path());
    command
        .args(["run", "What is the capital of France?"])
        .envs(std::env::vars().filter(|(name, _)| is_for_download(name)));

    let output = process::output(command).await;

    output.assert_success();
    assert_contains(&output.stdout, "Paris");
    assert_contains(&output.stderr, "only for trying");
}

#[tokio::test]
#[ignore = "needs the embedded model's files"]
async fn a_folder_in_the_config_is_a_model() {
    let folder = std::env::var("TURNPIKE_CACHE_DIR").unwrap() + "/models/smollm2-360m-instruct";
    let profile = json!({"model": {"allow": ["embedded/mine"]}});
    let harness = Harness::with_config(profile, json!({"embedded_models": {"mine": folder}})).await;

    let events = harness.turn(&ask("What is the capital of France?")).await;

    let text = events.joined_text("text");
    assert!(text.contains("Paris"), "{}", events.done());
}
