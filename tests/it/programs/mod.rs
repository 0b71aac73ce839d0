//! Tests against programs and models that others wrote.

mod conformance;
#[cfg(feature = "embedded-model")]
mod embedded_model;
mod llama_controls;
mod llama_server;
mod mcp_python;
mod mcp_server;
mod readme;
mod schema_generators;
mod tools_page;

use std::process::Command;

use crate::support::process;

const MCP_SERVER: &str = "mcp-server-everything";

/// Returns the body at `url`. It is empty if the request fails.
pub async fn curl(url: &str) -> String {
    let mut command = Command::new("curl");
    command.args(["--silent", "--fail", "--noproxy", "*", url]);
    process::output(command).await.stdout
}
