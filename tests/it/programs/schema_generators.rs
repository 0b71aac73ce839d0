//! Schemas that the real Zod, TypeBox and Pydantic write from their common types.

use std::env;
use std::process::Command;

use crate::schemas::serving::{Sample, assert_all_serve};
use crate::support::process;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/generators");

pub async fn javascript_samples() -> Vec<Sample> {
    let modules = env::var("TURNPIKE_TEST_NODE_MODULES").unwrap();
    let mut node = Command::new("node");
    node.arg("javascript.cjs").env("NODE_PATH", modules);
    generate(node).await
}

async fn generate(mut command: Command) -> Vec<Sample> {
    command.current_dir(FOLDER);
    let output = process::output(command).await;
    output.assert_success();
    serde_json::from_str(&output.stdout).unwrap()
}

#[tokio::test]
#[ignore = "needs Zod and TypeBox"]
async fn every_schema_of_zod_and_typebox_serves_in_every_dialect() {
    let samples = javascript_samples().await;

    assert!(samples.len() >= 70, "{}", samples.len());
    assert_all_serve(&samples).await;
}

#[tokio::test]
#[ignore = "needs Pydantic"]
async fn every_schema_of_pydantic_serves_in_every_dialect() {
    let mut python = Command::new("python");
    python.arg("python.py");
    let samples = generate(python).await;

    assert!(samples.len() >= 40, "{}", samples.len());
    assert_all_serve(&samples).await;
}
