//! Makes tools of what an MCP server lists, under the operator's rules for that server.

use std::sync::Arc;
use std::time::Duration;

use wildmatch::WildMatch;

use super::declaration::{check_policy, check_timeout};
use super::definition::{Tool, Tools};
use super::executor::Executor;
use super::mcp::{Connection, ListedTool, Listing, McpExecutor, MirroredParameters};
use super::name;
use super::supply::MissingTool;
use crate::compute::CompileBudget;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::proto::trace::ToolSource;
use crate::proto::{self as pb, ErrorReason, config};

/// The operator's settings for the tools of one server. The first rule that matches a tool applies.
pub(super) struct McpPolicy {
    rules: Vec<ToolRule>,
    /// It applies to the tools whose rule sets no timeout.
    timeout: Option<Duration>,
    uses_instructions: bool,
    limits: Limits,
}

/// The tools that were made of one listing.
pub(super) struct DeclaredTools {
    pub listing: Arc<Listing>,
    pub tools: Tools,
    /// Those that could not be declared. The server's others still work.
    pub left_out: Vec<MissingTool>,
    /// Why the listing may lack tools, fit to be shown.
    pub shortfall: Option<String>,
    /// The `match` of each rule that applies to no tool.
    unused_rules: Vec<String>,
}

/// What the tools of one listing are declared with.
struct Declaring<'a> {
    connection: &'a Arc<Connection>,
    listing: &'a Listing,
    instructions: Arc<str>,
    budget: CompileBudget,
}

struct ToolRule {
    glob: WildMatch,
    /// It holds the tiers, the condition and the conflicts.
    template: pb::ToolDeclaration,
    trusted_result: bool,
    timeout: Option<Duration>,
}

impl McpPolicy {
    pub fn new(
        config: &config::McpServer,
        limits: &Limits,
        path: &str,
        faults: &mut Faults,
    ) -> Self {
        let mut rules = Vec::new();
        for (index, rule) in config.tools.iter().enumerate() {
            let path = format!("{path}.tools[{index}]");
            rules.push(ToolRule::new(rule, &path, faults));
        }
        Self {
            rules,
            timeout: check_timeout(config.timeout, path, faults),
            uses_instructions: config.instructions.unwrap_or(true),
            limits: limits.clone(),
        }
    }

    /// This compiles the tools' schemas, so it does not belong on an async thread.
    pub fn declare(&self, connection: &Arc<Connection>, listing: Arc<Listing>) -> DeclaredTools {
        let mut declaring = Declaring {
            connection,
            listing: &listing,
            instructions: Arc::default(),
            budget: CompileBudget::default(),
        };
        if self.uses_instructions {
            declaring.instructions = listing.instructions.as_str().into();
        }

        // Names that need no change get first pick.
        let mut listed: Vec<(&String, &String)> = listing.tools.iter().collect();
        listed.sort_by_key(|(remote_name, _)| !remote_name.chars().all(name::is_portable));

        let mut tools = Tools::new();
        let mut left_out = Vec::new();
        let mut is_rule_used = vec![false; self.rules.len()];
        for (remote_name, json) in listed {
            let is_taken = |name: &str| tools.contains_key(name);
            let name = name::of_mcp_tool(connection.server_name(), remote_name, is_taken);

            let applies = |rule: &ToolRule| rule.matches(remote_name) || rule.matches(&name);
            let mut rule = None;
            if let Some(index) = self.rules.iter().position(applies) {
                is_rule_used[index] = true;
                rule = Some(&self.rules[index]);
            }

            // A user's tools are held once for each turn, so they share a budget as a request's do.
            if !connection.is_callers() {
                declaring.budget = CompileBudget::default();
            }
            match self.declare_tool(&mut declaring, &name, remote_name, json, rule) {
                Ok(tool) => _ = tools.insert(name, Arc::new(tool)),
                Err(fault) => {
                    let reason = connection.describe(&fault);
                    left_out.push(MissingTool { name, reason });
                }
            }
        }

        let mut unused_rules = Vec::new();
        for (rule, is_used) in self.rules.iter().zip(is_rule_used) {
            if !is_used {
                unused_rules.push(rule.glob.to_string());
            }
        }
        let shortfall = listing.shortfall.as_ref();
        DeclaredTools {
            shortfall: shortfall.map(|reason| connection.describe(reason)),
            listing,
            tools,
            left_out,
            unused_rules,
        }
    }

    fn declare_tool(
        &self,
        declaring: &mut Declaring<'_>,
        name: &str,
        remote_name: &str,
        json: &str,
        rule: Option<&ToolRule>,
    ) -> Result<Tool, String> {
        let listed: ListedTool<'_> =
            serde_json::from_str(json).map_err(|error| error.to_string())?;
        // A tool with no schema takes any object.
        let parameters = listed.input_schema.map_or("", |schema| schema.get());
        let template = rule.map(|rule| rule.template.clone()).unwrap_or_default();
        let declaration = pb::ToolDeclaration {
            name: name.to_owned(),
            description: listed.description.or(listed.title).unwrap_or_default(),
            parameters_json: parameters.to_owned(),
            ..template
        };

        let mut faults = Faults::default();
        let tool =
            Tool::for_host_with_budget(declaration, name, &mut declaring.budget, &mut faults);
        faults
            .finish(ErrorReason::InvalidConfig)
            .map_err(|failure| failure.message.clone())?;
        let mut tool = tool.ok_or("it cannot be declared")?;

        let mut mirrored = MirroredParameters::default();
        if declaring.listing.mirrors_parameters {
            mirrored = MirroredParameters::of(tool.parameters().value())?;
        }
        tool.source = ToolSource::Mcp;
        tool.trusted_result = rule.is_some_and(|rule| rule.trusted_result);
        tool.timeout = rule.and_then(|rule| rule.timeout).or(self.timeout);
        tool.executor = Executor::Mcp(McpExecutor {
            connection: Arc::clone(declaring.connection),
            remote_name: remote_name.to_owned(),
            mirrored,
            instructions: Arc::clone(&declaring.instructions),
            limits: self.limits.clone(),
        });
        Ok(tool)
    }
}

impl DeclaredTools {
    pub fn log_faults(&self, server: &str) {
        for MissingTool { name, reason } in &self.left_out {
            tracing::warn!(
                server,
                tool = name,
                cause = reason,
                "an MCP tool is left out"
            );
        }
        if let Some(cause) = &self.shortfall {
            tracing::warn!(server, cause, "an MCP server's list is not whole");
        }
        for glob in &self.unused_rules {
            tracing::warn!(
                server,
                "match" = glob,
                "an entry of `tools` applies to no tool"
            );
        }
    }
}

impl ToolRule {
    fn new(config: &config::McpToolRule, path: &str, faults: &mut Faults) -> Self {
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
        check_policy(&mut template, path, &mut CompileBudget::default(), faults);

        Self {
            glob: WildMatch::new(&config.r#match),
            template,
            trusted_result: config.trusted_result,
            timeout: check_timeout(config.timeout, path, faults),
        }
    }

    fn matches(&self, name: &str) -> bool {
        self.glob.matches(name)
    }
}
