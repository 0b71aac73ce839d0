//! One of the operator's MCP servers, which outlives any reload that leaves its settings alone.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::callers::CallerConnections;
use super::connector::Connector;
use super::shared::SharedConnection;
use crate::failure::Faults;
use crate::outbound::endpoint::EndpointFactory;
use crate::proto::config;
use crate::tool::name;

/// This leaves room for the tool's part in a name of 64 bytes.
const MAX_NAME_BYTES: usize = 32;

/// Dropping it ends the server's program, once no running turn holds one of its tools.
pub(in crate::tool) struct McpServer {
    settings: ConnectionSettings,
    connector: Arc<Connector>,
    access: OnceLock<Access>,
}

/// As whom the server is reached.
pub(in crate::tool) enum Access {
    Shared(SharedConnection),
    PerCaller(CallerConnections),
}

/// All that a connection depends on. A change to anything else needs no new one.
#[derive(PartialEq)]
struct ConnectionSettings {
    config: config::McpServer,
    connect_timeout: Option<Duration>,
}

impl McpServer {
    /// Checks the config at `path`. It does not connect.
    pub fn new(
        name: &str,
        config: &config::McpServer,
        endpoints: &EndpointFactory,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        faults.check(path, check_name(name));
        let connector = Connector::new(name, config, endpoints, path, faults)?;

        let mut settings = ConnectionSettings {
            config: config::McpServer {
                timeout: None,
                tools: Vec::new(),
                required: false,
                instructions: None,
                elicitation: Some(config.elicitation.unwrap_or(true)),
                ..config.clone()
            },
            connect_timeout: None,
        };
        if !connector.is_program() {
            settings.connect_timeout = Some(endpoints.limits.connect_timeout);
        }
        Some(Self {
            settings,
            connector: Arc::new(connector),
            access: OnceLock::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.connector.server_name
    }

    pub fn takes_caller_token(&self) -> bool {
        self.connector.takes_caller_token()
    }

    /// Whether `other` would be connected to in just the same way.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.name() == other.name() && self.settings == other.settings
    }

    /// The first use of this starts the server's program, or connects to its URL.
    pub fn access(&self) -> &Access {
        self.access.get_or_init(|| {
            if self.takes_caller_token() {
                Access::PerCaller(CallerConnections::new(&self.connector))
            } else {
                Access::Shared(SharedConnection::start(&self.connector))
            }
        })
    }

    /// Tells the operator what keeps the server from working at present.
    pub fn warning(&self) -> Option<String> {
        let name = self.name();
        match self.access() {
            Access::Shared(shared) => match (shared.failure(), shared.listing()) {
                (Some(cause), _) => Some(format!("MCP server `{name}` is down: {cause}")),
                (None, None) => Some(format!("MCP server `{name}` has not answered yet")),
                (None, Some(_)) => None,
            },
            Access::PerCaller(_) => {
                let warning = self.connector.warning()?;
                Some(format!("MCP server `{name}`: {warning}"))
            }
        }
    }

    /// A connection that opens only if a call is sent on it.
    #[cfg(test)]
    pub fn idle_connection(&self) -> Arc<super::Connection> {
        let party = super::connector::Party {
            caller_token: None,
            on_change: Arc::new(|| {}),
        };
        super::Connection::new(Arc::clone(&self.connector), party)
    }

    /// Ends all its sessions for good, and waits for its program to exit.
    pub async fn close(&self) {
        self.connector.background().shut_down().await;
    }
}

fn check_name(name: &str) -> Result<(), &'static str> {
    if name.len() > MAX_NAME_BYTES || name::check(name).is_err() {
        return Err("a server's name is 1 to 32 letters, digits, `_` and `-`, \
             starting with a letter or `_`");
    }
    Ok(())
}
