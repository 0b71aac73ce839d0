//! The operator's tools: those of the config file, and those that its MCP servers list.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::join_all;

use super::credentials::ToolCredentials;
use super::declaration::check_timeout;
use super::definition::{Tool, Tools};
use super::endpoint::ToolEndpoint;
use super::executor::Executor;
use super::http::HttpExecutor;
use super::mcp::McpServer;
use super::mcp_source::McpSource;
use super::registry::ToolRegistry;
use super::supply::{ToolDemand, ToolSupply};
use crate::compute::Workers;
use crate::config::Environment;
use crate::failure::suggest::unknown_name_message;
use crate::failure::{Failure, Faults};
use crate::limits::Limits;
use crate::outbound::endpoint::EndpointFactory;
use crate::profile::ToolAllowlist;
use crate::proto::config::{self, Config};
use crate::proto::{self as pb, ErrorReason, trace::ToolSource};

/// Holds the operator's tools under one config.
///
/// Dropping it ends each MCP server that no later config has kept, once no running turn holds one
/// of its tools.
pub struct Toolbox {
    registry: ToolRegistry,
    sources: Vec<McpSource>,
    /// The names that a request's `tool_credentials` may have.
    token_names: BTreeSet<String>,
}

impl Toolbox {
    /// Checks the config, but starts no process and opens no connection.
    pub(crate) fn new(
        config: &Config,
        environment: &Environment,
        limits: &Limits,
        faults: &mut Faults,
    ) -> Self {
        let endpoints = EndpointFactory::new(environment, limits);
        let configured = configured_tools(&config.tools, &endpoints, faults);
        let token_names = configured.values().filter_map(|tool| tool.token_name());
        let mut token_names: BTreeSet<String> = token_names.map(str::to_owned).collect();

        let mut sources = Vec::new();
        for (name, server) in &config.mcp_servers {
            if server.caller_credentials && !token_names.insert(name.clone()) {
                let fault = "has the name of a tool with `caller_credentials`, so one would be \
                    sent the other's token";
                faults.add(format!("mcp_servers.{name}"), fault);
            }
            sources.extend(McpSource::new(name, server, &endpoints, faults));
        }

        Self {
            registry: ToolRegistry::new(configured),
            sources,
            token_names,
        }
    }

    /// Starts the MCP servers, and waits a while for their tools. One that is down is not a fault:
    /// it is tried again.
    pub(crate) async fn start(&self) {
        let starts = self.sources.iter();
        join_all(starts.map(|source| source.wait_for_start(&self.registry))).await;
    }

    /// Keeps the servers of the config before this one whose settings have not changed, and starts
    /// the others. It waits for none, so that a slow server cannot hold up a revoked key.
    pub(crate) async fn take_over(&mut self, previous: &Self) {
        for source in &mut self.sources {
            let mut running = previous.sources.iter().map(|source| &source.server);
            if let Some(server) = running.find(|server| server.is_same_as(&source.server)) {
                source.server = Arc::clone(server);
            }
            source.start(&self.registry).await;
        }
    }

    /// The tools that all turns share, as a request last found them. A server that goes down keeps
    /// its tools, so that prompts stay the same.
    pub fn tools(&self) -> Arc<Tools> {
        self.registry.tools()
    }

    /// The tools for one request, with those of its user's own accounts.
    pub async fn supply(
        &self,
        demand: ToolDemand<'_>,
        workers: &Workers,
    ) -> Result<ToolSupply, Failure> {
        self.check_token_names(demand.credentials)?;
        if self.sources.is_empty() {
            return Ok(ToolSupply::from(self.tools()));
        }
        // This is boxed, so that the future of a request has no room for it unless it is needed.
        Ok(Box::pin(self.supply_from_servers(&demand, workers)).await)
    }

    /// Whether `name` could be a tool of an MCP server whose tools are unknown or differ by user.
    pub fn may_provide(&self, name: &str) -> bool {
        self.sources.iter().any(|source| source.may_provide(name))
    }

    /// Whether an MCP server lists this tool wrongly, or `allowlist` expects it of one.
    pub fn lacks(&self, name: &str, allowlist: &ToolAllowlist) -> bool {
        let is_named = allowlist.names().any(|named| named == name);
        self.sources
            .iter()
            .any(|source| source.has_left_out(name) || (is_named && source.has_prefix_of(name)))
    }

    /// Tells the operator what keeps tools from working at present.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for tool in self.registry.configured.values() {
            if let Executor::Http(http) = tool.executor()
                && let Some(warning) = http.endpoint.warning()
            {
                warnings.push(format!("tool `{}`: {warning}", tool.name()));
            }
        }
        warnings.extend(self.servers().filter_map(McpServer::warning));
        warnings
    }

    /// Ends the MCP servers and waits for their processes to exit.
    pub async fn close(&self) {
        join_all(self.servers().map(McpServer::close)).await;
    }

    fn servers(&self) -> impl Iterator<Item = &McpServer> {
        self.sources.iter().map(|source| &*source.server)
    }

    /// A token that nothing takes is refused, since its sender expects calls to be made with it.
    fn check_token_names(&self, credentials: &ToolCredentials) -> Result<(), Failure> {
        for name in credentials.names() {
            if !self.token_names.contains(name) {
                let what = "an MCP server or a tool with `caller_credentials`";
                let fault = unknown_name_message(name, what, &self.token_names);
                let reason = ErrorReason::InvalidRequest;
                return Err(Failure::at(reason, "tool_credentials", fault));
            }
        }
        Ok(())
    }

    async fn supply_from_servers(&self, demand: &ToolDemand<'_>, workers: &Workers) -> ToolSupply {
        let sources = self.sources.iter();
        let offers = sources.map(|source| source.offer(demand, &self.registry, workers));
        let offers = join_all(offers).await;

        let mut tools = self.tools();
        for (name, tool) in offers.iter().filter_map(|it| it.callers_tools()).flatten() {
            let entry = Arc::make_mut(&mut tools).entry(name.clone());
            entry.or_insert_with(|| Arc::clone(tool));
        }

        let mut gaps = Vec::new();
        for (source, offer) in self.sources.iter().zip(offers) {
            gaps.extend(source.gaps(offer, demand, &tools));
        }
        ToolSupply { tools, gaps }
    }
}

fn configured_tools(
    configs: &[config::Tool],
    endpoints: &EndpointFactory,
    faults: &mut Faults,
) -> Tools {
    let mut tools = Tools::new();
    for (index, config) in configs.iter().enumerate() {
        let path = format!("tools[{index}]");
        let Some(tool) = configured_tool(config, endpoints, &path, faults) else {
            continue;
        };
        if let Some(earlier) = tools.insert(tool.name().to_owned(), Arc::new(tool)) {
            faults.add(
                format!("{path}.name"),
                format_args!("`{}` is declared twice", earlier.name()),
            );
        }
    }
    tools
}

fn configured_tool(
    config: &config::Tool,
    endpoints: &EndpointFactory,
    path: &str,
    faults: &mut Faults,
) -> Option<Tool> {
    let declaration = pb::ToolDeclaration {
        name: config.name.clone(),
        description: config.description.clone(),
        parameters_json: config.parameters_json.clone(),
        load_tier: config.load_tier,
        permission_tier: config.permission_tier,
        confirm_when: config.confirm_when.clone(),
        conflicts_with: config.conflicts_with.clone(),
    };
    // The rest is checked even if the declaration is bad, so that all faults are reported.
    let tool = Tool::for_host(declaration, path, faults);
    let timeout = check_timeout(config.timeout, path, faults);
    let executor = match &config.http {
        Some(http) => {
            let path = format!("{path}.http");
            Executor::Http(HttpExecutor {
                endpoint: ToolEndpoint::of_http_tool(http, endpoints, &path, faults)?,
                limits: endpoints.limits.clone(),
            })
        }
        None => Executor::Host,
    };

    let mut tool = tool?;
    tool.source = match config.http {
        Some(_) => ToolSource::Http,
        None => ToolSource::Host,
    };
    tool.trusted_result = config.trusted_result;
    tool.timeout = timeout;
    tool.executor = executor;
    Some(tool)
}
