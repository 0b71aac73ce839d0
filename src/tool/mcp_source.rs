//! An MCP server under one config's rules: the tools that it has for a request, and those it lacks.

use std::sync::Arc;

use parking_lot::Mutex;

use super::definition::Tools;
use super::mcp::{
    Access, Account, CallerConnections, CallerError, Listing, McpServer, SharedConnection,
};
use super::mcp_policy::{DeclaredTools, McpPolicy};
use super::registry::ToolRegistry;
use super::supply::{Gap, GapCause, MissingTool, ToolDemand};
use crate::compute::Workers;
use crate::failure::Faults;
use crate::outbound::endpoint::EndpointFactory;
use crate::proto::config;

pub(super) struct McpSource {
    pub server: Arc<McpServer>,
    /// What the names of its tools begin with.
    prefix: String,
    policy: Arc<McpPolicy>,
    is_required: bool,
    /// The tools of the operator's last listing.
    declared: Mutex<Option<Arc<DeclaredTools>>>,
    /// It is held while a listing is compiled, so that each is compiled once.
    compiling: tokio::sync::Mutex<()>,
}

/// What one server has for one request.
#[derive(Default)]
pub(super) struct Offer {
    declared: Option<Arc<DeclaredTools>>,
    /// Whether the tools are the user's own, and so are not in the registry.
    is_callers: bool,
    /// Why none of the tools can be used, if that is so.
    outage: Option<GapCause>,
}

impl McpSource {
    /// Checks the config. It does not connect.
    pub fn new(
        name: &str,
        config: &config::McpServer,
        endpoints: &EndpointFactory,
        faults: &mut Faults,
    ) -> Option<Self> {
        let path = format!("mcp_servers.{name}");
        let policy = McpPolicy::new(config, endpoints.limits, &path, faults);
        let server = McpServer::new(name, config, endpoints, &path, faults)?;
        Some(Self {
            server: Arc::new(server),
            prefix: format!("{name}_"),
            policy: Arc::new(policy),
            is_required: config.required,
            declared: Mutex::default(),
            compiling: tokio::sync::Mutex::default(),
        })
    }

    /// Whether `name` could be one of its tools that is not in the registry.
    pub fn may_provide(&self, name: &str) -> bool {
        self.has_prefix_of(name) && self.declared.lock().is_none()
    }

    pub fn has_prefix_of(&self, name: &str) -> bool {
        name.starts_with(&self.prefix)
    }

    /// Whether the operator's listing has this tool, and it could not be declared.
    pub fn has_left_out(&self, name: &str) -> bool {
        let declared = self.declared.lock();
        let mut left_out = declared.iter().flat_map(|declared| &declared.left_out);
        left_out.any(|tool| tool.name == name)
    }

    /// Starts the server unless it runs, and puts the tools that it has listed in the registry.
    pub async fn start(&self, registry: &ToolRegistry) {
        if let Access::Shared(shared) = self.server.access() {
            self.register(shared, registry).await;
        }
    }

    /// Waits for the server's first listing, and puts its tools in the registry.
    pub async fn wait_for_start(&self, registry: &ToolRegistry) {
        if let Access::Shared(shared) = self.server.access() {
            shared.wait_until_known().await;
            self.register(shared, registry).await;
        }
    }

    /// Only a server whose tools the request may want is waited for.
    pub async fn offer(
        &self,
        demand: &ToolDemand<'_>,
        registry: &ToolRegistry,
        workers: &Workers,
    ) -> Offer {
        let is_wanted = self.may_be_wanted(demand, &registry.configured);
        match self.server.access() {
            Access::Shared(shared) => {
                if is_wanted {
                    shared.wait_until_known().await;
                }
                let declared = self.register(shared, registry).await;
                let mut outage = None;
                if declared.is_none() || shared.is_down() {
                    outage = Some(GapCause::ServerDown);
                }
                Offer {
                    declared,
                    is_callers: false,
                    outage,
                }
            }
            Access::PerCaller(callers) if is_wanted => {
                match self.callers_tools(callers, demand, workers).await {
                    Ok(declared) => Offer {
                        declared: Some(Arc::new(declared)),
                        is_callers: true,
                        outage: None,
                    },
                    Err(cause) => Offer {
                        outage: Some(cause),
                        ..Offer::default()
                    },
                }
            }
            Access::PerCaller(_) => Offer::default(),
        }
    }

    /// `tools` are all that the request has, from every source.
    pub fn gaps(&self, offer: Offer, demand: &ToolDemand<'_>, tools: &Tools) -> Vec<Gap> {
        let mut missing = Vec::new();
        let mut wants_listed_tool = false;
        let mut shortfall = None;
        if let Some(declared) = &offer.declared {
            let left_out = declared.left_out.iter();
            missing.extend(left_out.filter(|tool| demand.wants(&tool.name)).cloned());
            wants_listed_tool = declared.tools.keys().any(|name| demand.wants(name));
            shortfall = declared.shortfall.clone();
        }
        for name in demand.named_tools(&self.prefix) {
            if !tools.contains_key(name) && missing.iter().all(|tool| tool.name != name) {
                missing.push(MissingTool {
                    name: name.to_owned(),
                    reason: "not in its list".to_owned(),
                });
            }
        }

        let has_wildcard = demand.has_wildcard_for(&self.prefix);
        let mut causes = Vec::new();
        if let Some(outage) = offer.outage {
            let may_want_unknown_tool = has_wildcard && offer.declared.is_none();
            if wants_listed_tool || may_want_unknown_tool || !missing.is_empty() {
                causes.push(outage);
            }
        } else {
            if !missing.is_empty() {
                causes.push(GapCause::Missing(missing));
            }
            if has_wildcard && let Some(reason) = shortfall {
                causes.push(GapCause::ShortList(reason));
            }
        }

        let gap = |cause| Gap {
            server: self.server.name().to_owned(),
            is_required: self.is_required,
            cause,
        };
        causes.into_iter().map(gap).collect()
    }

    fn may_be_wanted(&self, demand: &ToolDemand<'_>, configured: &Tools) -> bool {
        let is_not_configured = |name: &&str| !configured.contains_key(*name);
        demand.has_wildcard_for(&self.prefix)
            || demand
                .named_tools(&self.prefix)
                .iter()
                .any(is_not_configured)
    }

    /// Compiles the operator's listing into the registry, unless that has been done.
    async fn register(
        &self,
        shared: &SharedConnection,
        registry: &ToolRegistry,
    ) -> Option<Arc<DeclaredTools>> {
        if let Some(declared) = self.declared_from(&shared.listing()?) {
            return Some(declared);
        }
        let _compiling = self.compiling.lock().await;
        let listing = shared.listing()?;
        if let Some(declared) = self.declared_from(&listing) {
            return Some(declared);
        }

        let policy = Arc::clone(&self.policy);
        let connection = Arc::clone(&shared.connection);
        let compiling = tokio::task::spawn_blocking(move || policy.declare(&connection, listing));
        let declared = Arc::new(compiling.await.ok()?);
        declared.log_faults(self.server.name());

        registry.replace(self.server.name(), declared.tools.clone());
        *self.declared.lock() = Some(Arc::clone(&declared));
        Some(declared)
    }

    fn declared_from(&self, listing: &Arc<Listing>) -> Option<Arc<DeclaredTools>> {
        let declared = self.declared.lock().clone();
        declared.filter(|declared| Arc::ptr_eq(&declared.listing, listing))
    }

    async fn callers_tools(
        &self,
        callers: &CallerConnections,
        demand: &ToolDemand<'_>,
        workers: &Workers,
    ) -> Result<DeclaredTools, GapCause> {
        let token = demand.credentials.get(self.server.name());
        let account = Account {
            key_name: demand.key_name,
            subject: demand.subject,
            token: token.ok_or(GapCause::NoToken)?,
        };
        let opened = callers.open(account).await.map_err(|error| match error {
            CallerError::TokenRefused => GapCause::TokenRefused,
            CallerError::ServerDown => GapCause::ServerDown,
        })?;

        let policy = Arc::clone(&self.policy);
        let declare = move || policy.declare(&opened.connection, opened.listing);
        match workers.offload(demand.key_name, declare).await {
            Ok(declared) => Ok(declared),
            Err(over_budget) => {
                let server = self.server.name();
                tracing::warn!(server, "reading a user's MCP tools {over_budget}");
                Err(GapCause::ServerDown)
            }
        }
    }
}

impl Offer {
    /// The tools that only this request has.
    pub fn callers_tools(&self) -> Option<&Tools> {
        match &self.declared {
            Some(declared) if self.is_callers => Some(&declared.tools),
            _ => None,
        }
    }
}
