//! The tool loop: running calls, choosing the tools to declare, and reporting on each call.

mod choice;
mod credentials;
mod declarations;
mod execution;
mod host;
mod outcomes;

use crate::support::*;

/// Starts a server whose profile allows all of `tools`, and `ask_user`.
async fn with_tools(tools: Value, max_steps: u32) -> Harness {
    let profile = json!({"model": {"max_steps": max_steps}, "tools": {"allow": ["*", "ask_user"]}});
    Harness::with_config(profile, json!({"tools": tools})).await
}

/// Builds a tool that the mock provider serves under its name.
fn http_tool(name: &str, overrides: Value) -> Value {
    let tool = json!({"name": name, "http": {"url": format!("URL/tools/{name}")}});
    merged(tool, overrides)
}

/// Builds a reply that calls each of `names` in one step, with no arguments.
pub fn call_each<'a>(names: impl IntoIterator<Item = &'a str>) -> Reply {
    let calls = names
        .into_iter()
        .map(|name| Piece::Call(name.into(), "{}".into()));
    Reply::Stream(calls.collect(), Ending::Stop)
}

/// Returns the names of the tools in an `openai-chat` request.
pub fn declared_tools(body: &Value) -> Vec<&str> {
    list(&body["tools"])
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap())
        .collect()
}
