//! The operator's tools: those of the config file, and those that its MCP servers list.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::declaration::check_timeout;
use super::definition::{Tool, Tools};
use super::endpoint::ToolEndpoint;
use super::executor::Executor;
use super::http::HttpExecutor;
use super::mcp::{self, McpServer};
use super::mcp_policy::McpPolicy;
use crate::config::Environment;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::outbound::endpoint::EndpointFactory;
use crate::proto::config::{self, Config};
use crate::proto::{self as pb, trace::ToolSource};

/// How long a start waits for MCP servers. A slower one joins when it is ready.
const START_TIMEOUT: Duration = Duration::from_secs(15);

/// Holds the operator's tools, and keeps those of MCP servers up to date.
///
/// Dropping it ends each MCP server once no running turn holds one of its tools.
pub struct Toolbox {
    registry: Arc<ToolRegistry>,
    sources: Vec<McpSource>,
    /// Each server has a task that lists its tools. Dropping the set ends the tasks.
    listing_tasks: JoinSet<()>,
}

/// An MCP server, with the rules for its tools.
#[derive(Clone)]
struct McpSource {
    server: Arc<McpServer>,
    policy: Arc<McpPolicy>,
}

/// Merges the tools of all sources. Reading the merged set takes no lock.
struct ToolRegistry {
    configured: Tools,
    by_server: Mutex<BTreeMap<String, Tools>>,
    merged: ArcSwap<Tools>,
}

impl Toolbox {
    /// Checks the config and starts its MCP servers. One that is down is not a fault: it is tried
    /// again.
    pub(crate) async fn connect(
        config: &Config,
        environment: &Environment,
        limits: &Limits,
        faults: &mut Faults,
    ) -> Self {
        let mut toolbox = Self::unconnected(config, environment, limits, faults);
        for source in &toolbox.sources {
            let registry = Arc::clone(&toolbox.registry);
            let listing = source.clone().keep_registered(registry);
            toolbox.listing_tasks.spawn(listing);
        }

        let first_attempts = join_all(toolbox.servers().map(McpServer::first_listing_attempt));
        _ = tokio::time::timeout(START_TIMEOUT, first_attempts).await;
        toolbox
    }

    /// Checks the config, but starts no process and opens no connection.
    pub(crate) fn unconnected(
        config: &Config,
        environment: &Environment,
        limits: &Limits,
        faults: &mut Faults,
    ) -> Self {
        let endpoints = EndpointFactory::new(environment, limits);
        let configured = configured_tools(&config.tools, &endpoints, faults);

        let mut sources = Vec::new();
        for (name, server) in &config.mcp_servers {
            if let Some(source) = McpSource::new(name, server, &endpoints, faults) {
                sources.push(source);
            }
        }

        Self {
            registry: Arc::new(ToolRegistry::new(configured)),
            sources,
            listing_tasks: JoinSet::new(),
        }
    }

    /// The current tools. A server that goes down keeps its tools, so that prompts stay the same.
    pub fn tools(&self) -> Arc<Tools> {
        self.registry.merged.load_full()
    }

    /// Whether `name` could be a tool of an MCP server that has not listed its tools yet.
    pub fn may_provide(&self, name: &str) -> bool {
        let has_prefix_of = |server: &McpServer| {
            name.strip_prefix(server.name())
                .is_some_and(|rest| rest.starts_with('_'))
        };
        self.servers()
            .any(|server| !server.has_listed() && has_prefix_of(server))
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
}

impl McpSource {
    fn new(
        name: &str,
        config: &config::McpServer,
        endpoints: &EndpointFactory,
        faults: &mut Faults,
    ) -> Option<Self> {
        let path = format!("mcp_servers.{name}");
        faults.check(&path, mcp::check_server_name(name));
        let policy = McpPolicy::new(config, endpoints.limits, &path, faults);
        let server = McpServer::new(name, config, endpoints, &path, faults)?;
        Some(Self {
            server: Arc::new(server),
            policy: Arc::new(policy),
        })
    }

    /// Keeps the server's tools in the registry up to date, until the server is closed.
    async fn keep_registered(self, registry: Arc<ToolRegistry>) {
        let register = |listing| {
            let tools = self.policy.tools(&self.server, listing);
            registry.replace(self.server.name(), tools);
        };
        self.server.keep_listing(register).await;
    }
}

impl ToolRegistry {
    fn new(configured: Tools) -> Self {
        Self {
            merged: ArcSwap::from_pointee(configured.clone()),
            configured,
            by_server: Mutex::default(),
        }
    }

    /// Replaces one server's tools. Where names clash, a configured tool wins, and then the server
    /// whose name sorts first.
    fn replace(&self, server: &str, tools: Tools) {
        let mut by_server = self.by_server.lock();
        by_server.insert(server.to_owned(), tools);

        let mut merged = self.configured.clone();
        for (name, tool) in by_server.values().flatten() {
            if merged.contains_key(name) {
                tracing::warn!(tool = name, "an MCP tool is left out, as its name is taken");
            } else {
                merged.insert(name.clone(), Arc::clone(tool));
            }
        }
        self.merged.store(Arc::new(merged));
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
