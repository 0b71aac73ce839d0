//! The tools that a turn may use, and those of them that the model is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use prost::Message as _;
use serde_json::Value;

use super::available::{AvailableTools, drop_conflicts, is_allowed, is_always_shown};
use super::declarations::HostDeclarations;
use super::instructions;
use super::load_record::load_records;
use crate::failure::Failure;
use crate::failure::suggest::unknown_name_message;
use crate::kernel::context::TurnContext;
use crate::kernel::events::Emitter;
use crate::kernel::request::invalid;
use crate::limits::MAX_TOOLS;
use crate::proto::{self as pb, NoticeKind};
use crate::provider::{ToolChoice, ToolSpec};
use crate::schema::Schema;
use crate::tool::{Executor, Tool, ToolSupply, Toolbox, Tools};

/// A turn's tools. Every one of them passed the profile's allowlist, and only a tool that the model
/// has been shown can be called. The default has none.
///
/// T0 tools are always shown. T1 and T2 tools are shown once the model has loaded them.
#[derive(Default)]
pub struct ToolSet {
    /// The tools that are allowed and switched on, whether they are shown or not.
    available: Tools,
    /// The tools that history shows to have been loaded, including those that only the host knows.
    loaded: Tools,
    /// The names that are switched off, or were dropped for a conflict when the turn began.
    withdrawn: BTreeSet<String>,
    /// The names that are dropped for a conflict that came with the tools of the host's loader.
    displaced: BTreeSet<String>,
    /// Those of them that the host has had a notice of.
    announced: BTreeSet<String>,
    host_declarations: Arc<HostDeclarations>,
    /// What the MCP servers of the available tools tell the model.
    instructions: String,
    /// Whether the next reply may or must call one of them.
    choice: ToolChoice,
}

impl ToolSet {
    pub fn new(
        context: &TurnContext,
        toolbox: &Toolbox,
        supply: &ToolSupply,
        dynamic_tools: Vec<pb::ToolDeclaration>,
        switches: &BTreeMap<String, bool>,
    ) -> Result<Self, Failure> {
        let available = AvailableTools::new(context, toolbox, supply, dynamic_tools, switches)?;
        Ok(Self {
            instructions: instructions::of_servers(&available.tools),
            available: available.tools,
            withdrawn: available.withdrawn,
            host_declarations: Arc::new(HostDeclarations::new(available.compile_budget)),
            ..Self::default()
        })
    }

    /// Works out what has been loaded. History is the only record of that, so it lasts across turns
    /// and pauses, and goes when a summary replaces it.
    pub fn load_from_history(&mut self, context: &TurnContext, messages: &[pb::Message]) {
        if context.spec.profile.allowlist.is_empty() {
            return;
        }
        let mut loaded = self.find_loaded(context, messages);
        // A summary must not take away the tool that the next reply has to call.
        if let ToolChoice::Named(name) = &self.choice {
            loaded.extend(self.loaded.remove_entry(name));
        }
        self.loaded = loaded;

        self.displaced.clear();
        let is_from_host = |name: &String| !self.available.contains_key(name);
        if self.loaded.keys().any(is_from_host) {
            let mut all = self.available.clone();
            all.extend(self.loaded.clone());
            for name in drop_conflicts(&mut all, &context.spec.answer.provider_tools) {
                self.loaded.remove(&name);
                self.displaced.insert(name);
            }
        }
        self.announced.retain(|name| self.displaced.contains(name));
    }

    /// Sets the request's `tool_choice`, or refuses one that the tools now shown cannot satisfy.
    pub fn set_choice(&mut self, choice: ToolChoice) -> Result<(), Failure> {
        if choice == ToolChoice::Required && self.is_empty() {
            let fault = "requires a call, and this turn has no tools";
            return Err(invalid("tool_choice.mode", fault));
        }
        if let ToolChoice::Named(name) = &choice
            && self.get(name).is_none()
        {
            let shown = self.shown().map(|tool| &tool.declaration.name);
            let fault = unknown_name_message(name, "a tool that the model is shown", shown);
            return Err(invalid("tool_choice.name", fault));
        }
        self.choice = choice;
        Ok(())
    }

    pub fn choice(&self) -> &ToolChoice {
        &self.choice
    }

    /// Leaves the later steps to the model, which could never answer if each had to call a tool.
    pub fn clear_choice(&mut self) {
        self.choice = ToolChoice::Auto;
    }

    /// Sends a notice for each displaced tool that has had none.
    pub fn announce_displaced(&mut self, events: &Emitter) {
        for name in self.displaced.difference(&self.announced) {
            events.notice(NoticeKind::ToolDropped, 1, name);
        }
        self.announced.clone_from(&self.displaced);
    }

    /// Makes an HTTP or MCP tool callable whatever its tier, for a host that calls it directly.
    pub fn load_for_invocation(&mut self, name: &str) -> Option<Arc<Tool>> {
        let tool = self.available.get(name)?;
        match tool.executor() {
            Executor::Http(_) | Executor::Mcp(_) => {}
            Executor::Host | Executor::AskUser | Executor::Loader => return None,
        }
        self.loaded.insert(name.to_owned(), Arc::clone(tool));
        Some(Arc::clone(tool))
    }

    /// The tool of this name, if the model is shown it.
    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        if let Some(tool) = self.loaded.get(name) {
            return Some(tool);
        }
        let tool = self.available.get(name)?;
        if !self.is_shown_without_loading(tool) {
            return None;
        }
        Some(tool)
    }

    /// Whether a call to this tool can change the set.
    pub fn is_loader(&self, name: &str) -> bool {
        let tool = self.get(name);
        tool.is_some_and(|tool| matches!(tool.executor(), Executor::Loader))
    }

    /// Whether the model is shown no tools.
    pub fn is_empty(&self) -> bool {
        self.shown().next().is_none()
    }

    /// The tools that the model is shown. They are in order of name, so that the prompt is the same
    /// whatever the order in which they were loaded.
    pub fn specs(&self) -> Vec<ToolSpec<'_>> {
        self.shown_by_name().into_iter().map(Tool::spec).collect()
    }

    /// Their schemas, in the same order.
    pub fn parameters(&self) -> Vec<&Schema> {
        self.shown_by_name()
            .into_iter()
            .map(Tool::parameters)
            .collect()
    }

    /// What follows the system text. It is the same whichever tools have been loaded.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// The size of their declarations and instructions.
    pub fn declared_bytes(&self) -> usize {
        let sizes = self.shown().map(|tool| tool.declaration.encoded_len());
        sizes.sum::<usize>() + self.instructions.len()
    }

    /// The memory of the schemas and rules of all the tools that the host has declared.
    pub fn compiled_bytes(&self) -> usize {
        self.host_declarations.compiled_bytes()
    }

    pub(super) fn available(&self) -> &Tools {
        &self.available
    }

    /// Compiles tools that the host's loader declared, off the async threads, and returns the
    /// ProtoJSON of those that the turn may have.
    pub(super) async fn accept_host_tools(
        &self,
        context: &TurnContext,
        mut declarations: Vec<Value>,
    ) -> Vec<Value> {
        declarations.retain(|declaration| self.may_come_from_host(context, declaration));
        if declarations.is_empty() {
            return declarations;
        }

        let host_declarations = Arc::clone(&self.host_declarations);
        let compiling = context.offload(move || {
            declarations.retain(|declaration| host_declarations.compile(declaration).is_some());
            declarations
        });
        match context.interrupt.run_until_raised(compiling).await {
            Ok(Ok(valid)) => valid,
            Ok(Err(_)) | Err(_) => Vec::new(),
        }
    }

    /// A tool from the host's loader cannot get past the allowlist, shadow another tool, or bring
    /// back one that was switched off.
    fn may_come_from_host(&self, context: &TurnContext, declaration: &Value) -> bool {
        let Some(name) = declaration["name"].as_str() else {
            return false;
        };
        let is_taken = context.configured_tools.contains_key(name)
            || self.available.contains_key(name)
            || self.withdrawn.contains(name);
        !is_taken && is_allowed(&context.spec.profile.allowlist, name)
    }

    fn find_loaded(&self, context: &TurnContext, messages: &[pb::Message]) -> Tools {
        let mut loaded = Tools::new();
        for record in load_records(messages) {
            let known = record
                .loaded
                .iter()
                .filter_map(|name| self.available.get(name).cloned());
            let from_host = record
                .declared
                .iter()
                .filter(|declaration| self.may_come_from_host(context, declaration))
                .filter_map(|declaration| self.host_declarations.compile(declaration));
            let room = MAX_TOOLS - loaded.len();
            for tool in known.chain(from_host).take(room) {
                loaded.insert(tool.name().to_owned(), tool);
            }
        }
        loaded
    }

    fn shown(&self) -> impl Iterator<Item = &Tool> {
        let not_loaded = self.available.values().filter(|tool| {
            self.is_shown_without_loading(tool) && !self.loaded.contains_key(tool.name())
        });
        not_loaded.chain(self.loaded.values()).map(Arc::as_ref)
    }

    fn shown_by_name(&self) -> Vec<&Tool> {
        let mut shown: Vec<&Tool> = self.shown().collect();
        shown.sort_by_key(|tool| tool.name());
        shown
    }

    fn is_shown_without_loading(&self, tool: &Tool) -> bool {
        is_always_shown(tool) && !self.displaced.contains(tool.name())
    }
}
