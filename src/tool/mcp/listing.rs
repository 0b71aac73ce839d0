//! Makes tools of what a server lists, under the operator's rules.

use std::sync::Arc;
use std::time::Duration;

use wildmatch::WildMatch;

use super::Server;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::limits::RegexBudget;
use crate::proto::trace::ToolSource;
use crate::proto::{self as pb, ErrorReason};
use crate::tool::{Executor, Tool, Tools, declaration, name};

pub(super) struct Policy {
    rules: Vec<ToolRule>,
    timeout: Option<Duration>,
    limits: Limits,
}

struct ToolRule {
    glob: WildMatch,
    /// Holds the tiers, the condition and the conflicts.
    template: pb::ToolDeclaration,
    trusted_result: bool,
    timeout: Option<Duration>,
}

impl Policy {
    pub fn new(
        config: &pb::config::McpServer,
        limits: &Limits,
        path: &str,
        faults: &mut Faults,
    ) -> Self {
        let rules = (config.tools.iter().enumerate())
            .map(|(index, rule)| ToolRule::new(rule, &format!("{path}.tools[{index}]"), faults))
            .collect();
        Self {
            rules,
            timeout: declaration::timeout(config.timeout, path, faults),
            limits: limits.clone(),
        }
    }
}

impl ToolRule {
    fn new(config: &pb::config::McpToolRule, path: &str, faults: &mut Faults) -> Self {
        if config.r#match.is_empty() {
            faults.add(
                format!("{path}.match"),
                "is required; `*` matches every tool",
            );
        }
        let mut template = pb::ToolDeclaration {
            load_tier: config.load_tier,
            permission_tier: config.permission_tier,
            confirm_when: config.confirm_when.clone(),
            conflicts_with: config.conflicts_with.clone(),
            ..Default::default()
        };
        declaration::check_policy(&mut template, path, &mut RegexBudget::default(), faults);
        Self {
            glob: WildMatch::new(&config.r#match),
            template,
            trusted_result: config.trusted_result,
            timeout: declaration::timeout(config.timeout, path, faults),
        }
    }
}

/// A tool that cannot be declared is left out, and the server's others still serve.
pub(super) fn tools(server: &Arc<Server>, mut listed: Vec<rmcp::model::Tool>) -> Tools {
    // Names that need no change get first pick, and the order of the listing does not matter.
    listed
        .sort_by_cached_key(|tool| (!tool.name.chars().all(name::is_portable), tool.name.clone()));
    let mut unused: Vec<&ToolRule> = server.policy.rules.iter().collect();
    let mut tools = Tools::new();
    for remote in listed {
        let name = name::of_mcp_tool(&server.name, &remote.name, |name| tools.contains_key(name));
        let rule = (server.policy.rules.iter())
            .find(|rule| rule.glob.matches(&remote.name) || rule.glob.matches(&name));
        unused.retain(|other| rule.is_none_or(|rule| !std::ptr::eq(rule, *other)));
        let mut faults = Faults::default();
        if let Some(tool) = declare(server, remote, name, rule, &mut faults) {
            tools.insert(tool.name().to_owned(), Arc::new(tool));
        }
        if let Err(cause) = faults.finish(ErrorReason::InvalidConfig) {
            tracing::warn!(
                server = server.name,
                cause = cause.message,
                "an MCP tool is left out"
            );
        }
    }
    for rule in unused {
        tracing::warn!(server = server.name, "match" = %rule.glob, "an entry of `tools` applies to no tool");
    }
    tools
}

fn declare(
    server: &Arc<Server>,
    remote: rmcp::model::Tool,
    name: String,
    rule: Option<&ToolRule>,
    faults: &mut Faults,
) -> Option<Tool> {
    let declaration = pb::ToolDeclaration {
        name: name.clone(),
        description: remote
            .description
            .map(String::from)
            .or(remote.title)
            .unwrap_or_default(),
        parameters_json: serde_json::Value::Object(Arc::unwrap_or_clone(remote.input_schema))
            .to_string(),
        ..rule.map(|rule| rule.template.clone()).unwrap_or_default()
    };
    let executor = Executor::Mcp {
        server: server.clone(),
        remote_name: remote.name.into_owned(),
    };
    Some(Tool {
        source: ToolSource::Mcp,
        trusted_result: rule.is_some_and(|rule| rule.trusted_result),
        timeout: rule.and_then(|rule| rule.timeout).or(server.policy.timeout),
        executor: Some((executor, server.policy.limits.clone())),
        ..Tool::of_host(declaration, &name, faults)?
    })
}
