//! The built-in tool that loads T1 tools by name and finds T2 tools by search.
//!
//! Its result is the only record of what is loaded. Hosts store it, so its form must stay readable.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::offer::is_always_shown;
use super::{Offer, own};
use crate::kernel::history::{calls, results};
use crate::kernel::run::Run;
use crate::limits::TOOLS;
use crate::profile::Profile;
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::{self as pb, Hook, LoadTier, Role, tool_result};
use crate::tool::{Executor, LOAD_TOOLS, Tool, Tools, error_result};

const PARAMETERS: &str = r#"{"type":"object","properties":{"names":{"type":"array","items":{"type":"string"},"description":"Tools to load, by name."},"query":{"type":"string","description":"A few words on what a tool should do."}}}"#;
const FOUND_PER_SEARCH: usize = 5;
const LISTING_BYTES: usize = 60 * 1024;

#[derive(Default, Deserialize, Serialize)]
struct Loaded {
    loaded: Vec<String>,
    /// The ProtoJSON of the tools that only the host knows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    declared: Vec<Value>,
}

pub fn declare(available: &Tools) -> Option<Arc<Tool>> {
    let mut description =
        "Load more tools, which you can then call. Give their names, or a query to search for others."
            .to_owned();
    let listed: Vec<_> = available
        .values()
        .filter(|tool| tool.declaration.load_tier() == LoadTier::T1)
        .collect();
    let room = (LISTING_BYTES / listed.len().max(1))
        .saturating_sub(72)
        .min(300);
    for tool in listed.into_iter().take(LISTING_BYTES / 72) {
        let about = &tool.declaration.description;
        description.extend([
            "\n- ",
            tool.name(),
            ": ",
            &about[..about.floor_char_boundary(room)],
        ]);
    }
    own::declare(LOAD_TOOLS, Executor::Loader, description, PARAMETERS)
}

pub async fn run(run: &Run, call: &pb::ToolCall, arguments: &Value) -> pb::ToolResult {
    let Run {
        host,
        emitter,
        interrupt,
        kernel,
        plan,
        offer,
        ..
    } = run;
    let (query, names) = (
        arguments["query"].as_str().unwrap_or_default(),
        arguments["names"].as_array().map_or(&[][..], Vec::as_slice),
    );
    let found = if query.is_empty() || !host.has(Hook::LoadTools) {
        search(offer, query)
    } else {
        let question = Question::LoadTools(pb::ToolSearch {
            query: query.to_owned(),
        });
        let tools = |answer| {
            if let Answer::LoadTools(found) = answer {
                Some(found.tools)
            } else {
                None
            }
        };
        let Ok(Ok(found)) = interrupt
            .or(host.ask(emitter, question, kernel.limits().hook_timeout, tools))
            .await
        else {
            return error_result(&call.id, "The search for tools failed.");
        };
        found
    };
    load(offer, &plan.profile, call, names, found)
}

/// The tools whose names and descriptions share most with the query. A word in a name counts for more.
fn search(offer: &Offer, query: &str) -> Vec<pb::ToolDeclaration> {
    let query = query.to_lowercase();
    let words = query
        .split(|sign: char| !sign.is_alphanumeric())
        .filter(|word| word.len() > 2)
        .take(32);
    let words: Vec<&str> = words
        .map(|word| word.strip_suffix('s').unwrap_or(word))
        .collect();
    let score = |tool: &Tool| {
        let (name, description) = (
            tool.name().to_lowercase(),
            tool.declaration.description.to_lowercase(),
        );
        words
            .iter()
            .map(|word| {
                3 * usize::from(name.contains(word)) + usize::from(description.contains(word))
            })
            .sum::<usize>()
    };
    let hidden = offer
        .available
        .values()
        .filter(|tool| !is_always_shown(tool));
    let mut scored: Vec<_> = hidden
        .map(|tool| (score(tool), tool.name()))
        .filter(|(score, _)| *score > 0)
        .collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored
        .into_iter()
        .take(FOUND_PER_SEARCH)
        .map(|(_, name)| pb::ToolDeclaration {
            name: name.to_owned(),
            ..Default::default()
        })
        .collect()
}

/// The loader's result, for the T1 tools that the model named and the tools that a search found.
fn load(
    offer: &Offer,
    profile: &Profile,
    call: &pb::ToolCall,
    names: &[Value],
    found: Vec<pb::ToolDeclaration>,
) -> pb::ToolResult {
    let is_listed = |name: &&str| {
        offer
            .available
            .get(*name)
            .is_some_and(|tool| tool.declaration.load_tier() == LoadTier::T1)
    };
    let mut record = Loaded {
        loaded: names
            .iter()
            .filter_map(Value::as_str)
            .filter(is_listed)
            .map(str::to_owned)
            .collect(),
        ..Loaded::default()
    };
    for declaration in found.into_iter().take(TOOLS) {
        let name = declaration.name.clone();
        if !offer.available.contains_key(&name) {
            let json = crate::json::to_string(&declaration)
                .ok()
                .and_then(|json| serde_json::from_str(&json).ok());
            let Some(json) = json.filter(|json| of_host(offer, profile, json).is_some()) else {
                continue;
            };
            record.declared.push(json);
        }
        record.loaded.push(name);
    }
    if record.loaded.is_empty() {
        return error_result(&call.id, "No tool was found. Try other words.");
    }
    let json = serde_json::to_string(&record).ok();
    pb::ToolResult {
        call_id: call.id.clone(),
        value: json.map(tool_result::Value::ResultJson),
        ..Default::default()
    }
}

pub fn recall(offer: &Offer, profile: &Profile, messages: &[pb::Message]) -> Tools {
    let mut tools = Tools::new();
    for step in messages.chunk_by(|_, next| next.role() == Role::Tool) {
        let ids: BTreeSet<_> = calls(&step[0])
            .filter(|call| call.name == LOAD_TOOLS)
            .map(|call| &call.id)
            .collect();
        for result in step
            .iter()
            .flat_map(results)
            .filter(|result| ids.contains(&result.call_id))
        {
            let Some(tool_result::Value::ResultJson(json)) = &result.value else {
                continue;
            };
            let record: Loaded = serde_json::from_str(json).unwrap_or_default();
            let known = record
                .loaded
                .iter()
                .filter_map(|name| offer.available.get(name).cloned());
            let declared = record
                .declared
                .iter()
                .filter_map(|json| of_host(offer, profile, json));
            let room = TOOLS - tools.len();
            tools.extend(
                known
                    .chain(declared)
                    .take(room)
                    .map(|tool| (tool.name().to_owned(), tool)),
            );
        }
    }
    tools
}

fn of_host(offer: &Offer, profile: &Profile, declaration: &Value) -> Option<Arc<Tool>> {
    offer
        .has_place_for(profile, declaration["name"].as_str()?)
        .then(|| offer.declarations.compile(declaration))?
}
