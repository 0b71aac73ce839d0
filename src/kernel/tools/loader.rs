//! Runs `load_tools`, the built-in tool that loads T1 tools by name and finds others by search.

use std::cmp::Reverse;

use serde_json::Value;

use super::available::is_always_shown;
use super::load_record::LoadRecord;
use super::set::ToolSet;
use crate::digits::parse_rounded;
use crate::json;
use crate::kernel::context::TurnContext;
use crate::kernel::events::questions::LoadTools;
use crate::limits::MAX_TOOLS;
use crate::proto::{self as pb, Hook, LoadTier, tool_result};
use crate::tool::{Tool, Tools, error_result};

const MAX_FOUND_TOOLS: usize = 5;
const MAX_QUERY_WORDS: usize = 32;
const MIN_WORD_BYTES: usize = 3;
/// A word in a tool's name counts this many times as much as one in its description.
const NAME_WEIGHT: usize = 3;

/// Returns a record of what is to be loaded. The tools are shown once that is in history.
pub(super) async fn load_tools(
    context: &TurnContext,
    tools: &ToolSet,
    call_id: &str,
    arguments_json: &str,
) -> pb::ToolResult {
    let arguments: Value = parse_rounded(arguments_json.as_bytes()).unwrap_or_default();
    let query = arguments["query"].as_str().unwrap_or_default();
    let found = if !query.is_empty() && context.host.has_hook(Hook::LoadTools) {
        let Some(found) = search_host(context, query).await else {
            return error_result(call_id, "The search for tools failed.");
        };
        found
    } else {
        search(tools.available(), query)
    };

    let mut record = LoadRecord {
        loaded: named_tools(tools.available(), &arguments["names"]),
        declared: Vec::new(),
    };
    add_found_tools(context, tools, found, &mut record).await;
    if record.loaded.is_empty() {
        return error_result(call_id, "No tool was found. Try other words.");
    }

    let json = serde_json::to_string(&record).ok();
    pb::ToolResult {
        call_id: call_id.to_owned(),
        value: json.map(tool_result::Value::ResultJson),
        ..Default::default()
    }
}

/// Only the T1 tools, which the loader's description lists, can be loaded by name.
fn named_tools(available: &Tools, names: &Value) -> Vec<String> {
    let mut listed = Vec::new();
    for name in names.as_array().into_iter().flatten() {
        if let Some(name) = name.as_str()
            && let Some(tool) = available.get(name)
            && tool.declaration.load_tier() == LoadTier::T1
        {
            listed.push(name.to_owned());
        }
    }
    listed
}

/// A tool that only the host knows is recorded whole, and is left out if the turn may not have it.
async fn add_found_tools(
    context: &TurnContext,
    tools: &ToolSet,
    mut found: Vec<pb::ToolDeclaration>,
    record: &mut LoadRecord,
) {
    found.truncate(MAX_TOOLS);
    let is_known = |name: &str| tools.available().contains_key(name);
    let from_host = found.iter().filter(|tool| !is_known(&tool.name));
    let from_host = from_host.filter_map(to_proto_json).collect();
    record.declared = tools.accept_host_tools(context, from_host).await;

    for pb::ToolDeclaration { name, .. } in found {
        let is_declared = record.declared.iter().any(|json| json["name"] == name);
        if is_known(&name) || is_declared {
            record.loaded.push(name);
        }
    }
}

fn to_proto_json(declaration: &pb::ToolDeclaration) -> Option<Value> {
    let text = json::to_string(declaration).ok()?;
    serde_json::from_str(&text).ok()
}

async fn search_host(context: &TurnContext, query: &str) -> Option<Vec<pb::ToolDeclaration>> {
    let question = LoadTools(pb::ToolSearch {
        query: query.to_owned(),
    });
    let asking = context.ask_host(question, context.limits().hook_timeout);
    match context.interrupt.run_until_raised(asking).await {
        Ok(Ok(found)) => Some(found),
        Ok(Err(_)) | Err(_) => None,
    }
}

/// The hidden tools whose names and descriptions share most with the query, each by its name alone.
fn search(available: &Tools, query: &str) -> Vec<pb::ToolDeclaration> {
    let query = query.to_lowercase();
    let words: Vec<&str> = query
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| word.len() >= MIN_WORD_BYTES)
        .take(MAX_QUERY_WORDS)
        .map(|word| word.strip_suffix('s').unwrap_or(word))
        .collect();

    let mut matches = Vec::new();
    for tool in available.values().filter(|tool| !is_always_shown(tool)) {
        let score = score(tool, &words);
        if score > 0 {
            matches.push((score, tool.name()));
        }
    }
    matches.sort_by_key(|(score, _)| Reverse(*score));
    matches.truncate(MAX_FOUND_TOOLS);

    let declare = |(_, name): (usize, &str)| pb::ToolDeclaration {
        name: name.to_owned(),
        ..Default::default()
    };
    matches.into_iter().map(declare).collect()
}

fn score(tool: &Tool, words: &[&str]) -> usize {
    let name = tool.name().to_lowercase();
    let description = tool.declaration.description.to_lowercase();
    let mut score = 0;
    for word in words {
        if name.contains(word) {
            score += NAME_WEIGHT;
        }
        if description.contains(word) {
            score += 1;
        }
    }
    score
}
