//! The commands of the built binary.

mod catalog;
mod check;
mod run;
mod serve;

use std::path::Path;

use crate::support::*;

/// Runs the binary in `folder` to its end, with made-up AWS credentials in its environment.
async fn run_cli(folder: &Path, arguments: &[&str]) -> Output {
    let mut command = process::turnpike(folder);
    command
        .args(arguments)
        .env("AWS_ACCESS_KEY_ID", "AKIDTEST")
        .env("AWS_SECRET_ACCESS_KEY", "not-a-secret");
    process::output(command).await
}
