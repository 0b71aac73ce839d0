//! The operator's tools: those of the config file, and those that its MCP servers list.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::future::join_all;
use tokio::task::JoinSet;

use super::{Executor, Tool, declaration, mcp};
use crate::config::Environment;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::outbound::endpoint::Endpoints;
use crate::proto::trace::ToolSource;
use crate::proto::{self as pb, config::Config};

/// How long a start waits for MCP servers. A slower one joins when it is ready.
const START_WAIT: Duration = Duration::from_secs(15);

/// Tools by name.
pub type Tools = BTreeMap<String, Arc<Tool>>;

/// Dropping it ends each MCP server once no running turn holds one of its tools.
pub struct Toolbox {
    shelf: Arc<Shelf>,
    servers: Vec<Arc<mcp::Server>>,
    keepers: JoinSet<()>,
}

/// Where the tools of all sources meet.
struct Shelf {
    configured: Tools,
    listed: Mutex<BTreeMap<String, Tools>>,
    all: ArcSwap<Tools>,
}

impl Toolbox {
    /// Checks the config and starts its MCP servers. One that is down is no fault: it is tried again.
    pub(crate) async fn connect(
        config: &Config,
        environment: &Environment,
        limits: &Limits,
        faults: &mut Faults,
    ) -> Self {
        let mut toolbox = Self::unconnected(config, environment, limits, faults);
        for server in &toolbox.servers {
            let (shelf, name) = (toolbox.shelf.clone(), server.name().to_owned());
            toolbox.keepers.spawn(
                server
                    .clone()
                    .keep_listed(move |tools| shelf.put(&name, tools)),
            );
        }
        let first_tries = join_all(toolbox.servers.iter().map(|server| server.first_try()));
        _ = tokio::time::timeout(START_WAIT, first_tries).await;
        toolbox
    }

    /// Checks the config, and starts and reaches nothing.
    pub(crate) fn unconnected(
        config: &Config,
        environment: &Environment,
        limits: &Limits,
        faults: &mut Faults,
    ) -> Self {
        let endpoints = Endpoints::new(environment, limits);
        let mut configured = Tools::new();
        for (index, tool) in config.tools.iter().enumerate() {
            let path = format!("tools[{index}]");
            let Some(tool) = configure(tool, &endpoints, &path, faults) else {
                continue;
            };
            if let Some(twin) = configured.insert(tool.name().to_owned(), Arc::new(tool)) {
                faults.add(
                    format!("{path}.name"),
                    format_args!("`{}` is declared twice", twin.name()),
                );
            }
        }
        let servers = (config.mcp_servers.iter())
            .filter_map(|(name, server)| {
                mcp::Server::new(name, server, &endpoints, faults).map(Arc::new)
            })
            .collect();
        let shelf = Shelf {
            all: ArcSwap::from_pointee(configured.clone()),
            configured,
            listed: Mutex::default(),
        };
        Self {
            shelf: Arc::new(shelf),
            servers,
            keepers: JoinSet::new(),
        }
    }

    /// The tools as they stand. A server that goes down keeps its tools, so that prompts stay the same.
    pub fn tools(&self) -> Arc<Tools> {
        self.shelf.all.load_full()
    }

    /// Whether `name` could be a tool of an MCP server that has not listed its tools yet.
    pub fn may_provide(&self, name: &str) -> bool {
        let owns = |server: &mcp::Server| {
            name.strip_prefix(server.name())
                .is_some_and(|rest| rest.starts_with('_'))
        };
        self.servers
            .iter()
            .any(|server| !server.has_listed() && owns(server))
    }

    /// What keeps tools from working just now, for the operator.
    pub fn warnings(&self) -> Vec<String> {
        let of_tools = self
            .shelf
            .configured
            .values()
            .filter_map(|tool| match &tool.executor {
                Some((Executor::Http(endpoint), _)) => Some(format!(
                    "tool `{}`: {}",
                    tool.name(),
                    endpoint.headers.as_ref().err()?
                )),
                _ => None,
            });
        of_tools
            .chain(self.servers.iter().filter_map(|server| server.warning()))
            .collect()
    }

    /// Ends the MCP servers and waits for their processes to exit.
    pub async fn close(&self) {
        join_all(self.servers.iter().map(|server| server.close())).await;
    }
}

impl Shelf {
    fn put(&self, server: &str, tools: Tools) {
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        listed.insert(server.to_owned(), tools);
        let mut all = self.configured.clone();
        for (name, tool) in listed.values().flatten() {
            if all.contains_key(name) {
                tracing::warn!(tool = name, "an MCP tool is left out, as its name is taken");
            } else {
                all.insert(name.clone(), tool.clone());
            }
        }
        self.all.store(Arc::new(all));
    }
}

fn configure(
    config: &pb::config::Tool,
    endpoints: &Endpoints,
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
    let tool = Tool::of_host(declaration, path, faults);
    let timeout = declaration::timeout(config.timeout, path, faults);
    let executor = match &config.http {
        Some(http) => {
            let endpoint = endpoints.endpoint(
                &http.url,
                &http.headers_env,
                &format!("{path}.http"),
                faults,
            )?;
            Some((Executor::Http(endpoint), endpoints.limits.clone()))
        }
        None => None,
    };
    let source = if executor.is_some() {
        ToolSource::Http
    } else {
        ToolSource::Host
    };
    Some(Tool {
        source,
        trusted_result: config.trusted_result,
        timeout,
        executor,
        ..tool?
    })
}
