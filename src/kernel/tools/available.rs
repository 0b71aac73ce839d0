//! Works out which tools a request may use, from its profile, its own tools and its switches.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::built_in;
use crate::compute::CompileBudget;
use crate::failure::suggest::unknown_name_message;
use crate::failure::{Failure, Faults};
use crate::kernel::context::TurnContext;
use crate::limits::{MAX_ID_BYTES, MAX_TOOLS};
use crate::profile::ToolAllowlist;
use crate::proto::{self as pb, ErrorReason, Hook, LoadTier, NoticeKind};
use crate::provider::ProviderTool;
use crate::tool::{ASK_USER, LOAD_TOOLS, Tool, ToolSupply, Toolbox, Tools};

/// How many unknown names in a request's `tools` are reported.
const MAX_UNKNOWN_SWITCHES: usize = 5;

/// The tools that a turn starts with.
#[derive(Default)]
pub(super) struct AvailableTools {
    /// Those that are allowed and switched on.
    pub tools: Tools,
    /// The names that are switched off, or were dropped for a conflict.
    pub withdrawn: BTreeSet<String>,
    /// What is left for compiling the tools that the host declares later.
    pub compile_budget: CompileBudget,
}

impl AvailableTools {
    pub fn new(
        context: &TurnContext,
        toolbox: &Toolbox,
        supply: &ToolSupply,
        dynamic_tools: Vec<pb::ToolDeclaration>,
        switches: &BTreeMap<String, bool>,
    ) -> Result<Self, Failure> {
        let allowlist = &context.spec.profile.allowlist;
        let mut available = Self::default();
        available.add_allowed(allowlist, &context.configured_tools);

        let mut faults = Faults::default();
        available.add_dynamic(allowlist, toolbox, dynamic_tools, &mut faults);
        if available.compile_budget.is_exceeded() {
            faults.finish(ErrorReason::LimitExceeded)?;
        } else {
            available.check_switches(context, toolbox, switches, &mut faults);
            faults.finish(ErrorReason::InvalidRequest)?;
        }

        for gap in &supply.gaps {
            let kind = NoticeKind::ToolUnavailable;
            context.events.notice(kind, gap.count(), gap.describe());
        }
        for name in context.spec.tool_credentials.refused() {
            context.events.notice(NoticeKind::ToolTokenRefused, 1, name);
        }
        available.withdraw(context, switches);
        available.add_loader(context);
        available.check_count()?;
        Ok(available)
    }

    fn add_allowed(&mut self, allowlist: &ToolAllowlist, configured: &Tools) {
        for (name, tool) in configured {
            if allowlist.allows(name) {
                self.tools.insert(name.clone(), Arc::clone(tool));
            }
        }
        // A glob does not bring in `ask_user`. The profile must name it.
        let names_ask_user = allowlist.names().any(|name| name == ASK_USER);
        if names_ask_user && let Some(tool) = built_in::ask_user() {
            self.tools.insert(ASK_USER.to_owned(), tool);
        }
    }

    fn add_dynamic(
        &mut self,
        allowlist: &ToolAllowlist,
        toolbox: &Toolbox,
        declarations: Vec<pb::ToolDeclaration>,
        faults: &mut Faults,
    ) {
        for (index, declaration) in declarations.into_iter().enumerate() {
            let path = format!("dynamic_tools[{index}]");
            if !is_allowed(allowlist, &declaration.name) {
                let name = &declaration.name;
                let fault = format!("`{name:.64}` is not in the profile's `tools.allow`");
                faults.add(format!("{path}.name"), fault);
                continue;
            }
            let budget = &mut self.compile_budget;
            let tool = Tool::for_host_with_budget(declaration, &path, budget, faults);
            if budget.is_exceeded() {
                // Every later tool would have the same fault.
                return;
            }
            let Some(tool) = tool else {
                continue;
            };

            let name = tool.name().to_owned();
            if toolbox.may_provide(&name) || self.tools.contains_key(&name) {
                faults.add(format!("{path}.name"), "is the name of another tool");
            } else {
                self.tools.insert(name, Arc::new(tool));
            }
        }
    }

    /// A switch must name a tool that the turn has, or one that it could get later.
    fn check_switches(
        &self,
        context: &TurnContext,
        toolbox: &Toolbox,
        switches: &BTreeMap<String, bool>,
        faults: &mut Faults,
    ) {
        let allowlist = &context.spec.profile.allowlist;
        let host_loads_tools = context.host.has_hook(Hook::LoadTools);
        let is_known = |name: &str| {
            let is_provider_tool = ProviderTool::ALL
                .iter()
                .any(|provider_tool| provider_tool.name() == name);
            if is_provider_tool || self.tools.contains_key(name) {
                return true;
            }
            let may_come_later = toolbox.may_provide(name) || toolbox.lacks(name, allowlist);
            is_allowed(allowlist, name) && (may_come_later || host_loads_tools)
        };

        let unknown = switches.keys().filter(|name| !is_known(name));
        for name in unknown.take(MAX_UNKNOWN_SWITCHES) {
            let fault = unknown_name_message(name, "a tool of this profile", self.tools.keys());
            faults.add("tools", fault);
        }
    }

    /// Takes out the tools that are switched off or lack their user's token, and then those that
    /// conflict with the rest.
    fn withdraw(&mut self, context: &TurnContext, switches: &BTreeMap<String, bool>) {
        for (name, is_on) in switches {
            if !is_on {
                self.tools.remove(name);
                self.withdrawn.insert(name.clone());
            }
        }

        let credentials = &context.spec.tool_credentials;
        let lacks_token = |_: &String, tool: &mut Arc<Tool>| {
            let token_name = tool.token_name();
            token_name.is_some_and(|name| credentials.get(name).is_none())
        };
        for (name, _) in self.tools.extract_if(.., lacks_token) {
            let detail = format!("tool `{name}` needs the user's token in `tool_credentials`");
            context
                .events
                .notice(NoticeKind::ToolUnavailable, 1, detail);
            self.withdrawn.insert(name);
        }

        let provider_tools = &context.spec.answer.provider_tools;
        for provider_tool in ProviderTool::ALL {
            let name = provider_tool.name();
            if switches.get(name) == Some(&true) && !provider_tools.contains(&provider_tool) {
                context.events.notice(NoticeKind::ToolDropped, 1, name);
            }
        }
        for name in drop_conflicts(&mut self.tools, provider_tools) {
            context.events.notice(NoticeKind::ToolDropped, 1, &name);
            self.withdrawn.insert(name);
        }
    }

    /// The loader is there only if it could load something.
    fn add_loader(&mut self, context: &TurnContext) {
        let has_hidden_tools = self.tools.values().any(|tool| !is_always_shown(tool));
        let allows_tools = !context.spec.profile.allowlist.is_empty();
        let host_has_tools = allows_tools && context.host.has_hook(Hook::LoadTools);
        if (has_hidden_tools || host_has_tools)
            && let Some(loader) = built_in::loader(&self.tools)
        {
            self.tools.insert(LOAD_TOOLS.to_owned(), loader);
        }
    }

    fn check_count(&self) -> Result<(), Failure> {
        let shown = self.tools.values().filter(|tool| is_always_shown(tool));
        if shown.count() > MAX_TOOLS {
            let fault = format!("over {MAX_TOOLS} tools would be declared; make some T1 or T2");
            return Err(Failure::at(ErrorReason::LimitExceeded, "tools", fault));
        }
        Ok(())
    }
}

/// Whether the model is shown the tool without having to load it.
pub(super) fn is_always_shown(tool: &Tool) -> bool {
    tool.declaration.load_tier() == LoadTier::T0
}

/// The length is checked first, because a request's name can be long and globs are slow on that.
pub(super) fn is_allowed(allowlist: &ToolAllowlist, name: &str) -> bool {
    name.len() <= MAX_ID_BYTES && allowlist.allows(name)
}

/// Takes out, in order of name, each tool that conflicts with one that is still on. Returns the
/// names of those that it took out.
pub(super) fn drop_conflicts(tools: &mut Tools, provider_tools: &[ProviderTool]) -> Vec<String> {
    let with_conflicts: Vec<Arc<Tool>> = tools
        .values()
        .filter(|tool| !tool.declaration.conflicts_with.is_empty())
        .cloned()
        .collect();

    let mut dropped = Vec::new();
    for tool in with_conflicts {
        let is_on = |name: &String| {
            tools.contains_key(name)
                || provider_tools
                    .iter()
                    .any(|provider_tool| provider_tool.name() == name)
        };
        if tool.declaration.conflicts_with.iter().any(is_on) {
            tools.remove(tool.name());
            dropped.push(tool.name().to_owned());
        }
    }
    dropped
}
