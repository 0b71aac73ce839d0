//! What MCP servers tell a model about their own tools.

use std::collections::BTreeMap;

use crate::kernel::prompts;
use crate::tool::{Executor, Tools};

/// The instructions of each server that has a tool among these, in order of the servers' names.
pub(super) fn of_servers(tools: &Tools) -> String {
    let mut by_server = BTreeMap::new();
    for tool in tools.values() {
        if let Executor::Mcp(mcp) = tool.executor()
            && !mcp.instructions().is_empty()
        {
            by_server.insert(mcp.server_name(), mcp.instructions());
        }
    }

    let mut sections = Vec::new();
    for (server, instructions) in by_server {
        sections.push(prompts::server_instructions(server, instructions));
    }
    prompts::paragraphs(sections.iter().map(String::as_str))
}
