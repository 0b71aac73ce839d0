//! What runs a tool.

use super::credentials::CallerToken;
use super::http::HttpExecutor;
use super::mcp::McpExecutor;
use crate::limits::Limits;

/// The origin of every tool that is not run by an HTTP endpoint or an MCP server.
pub const HOST_ORIGIN: &str = "host";

/// What runs a tool's calls. `Tool::run` runs the first two kinds, and the kernel the others.
pub enum Executor {
    /// An endpoint of the operator's, to which the arguments are posted.
    Http(HttpExecutor),
    /// One of the operator's MCP servers.
    Mcp(McpExecutor),
    /// The host, on its stream or after a pause.
    Host,
    /// The built-in `ask_user`, which the host answers for its user.
    AskUser,
    /// The built-in `load_tools`.
    Loader,
}

/// An executor that is reached through a transport.
#[derive(Clone, Copy)]
pub enum RemoteExecutor<'a> {
    Http(&'a HttpExecutor),
    Mcp(&'a McpExecutor),
}

impl Executor {
    pub(super) fn as_remote(&self) -> Option<RemoteExecutor<'_>> {
        match self {
            Self::Http(http) => Some(RemoteExecutor::Http(http)),
            Self::Mcp(mcp) => Some(RemoteExecutor::Mcp(mcp)),
            Self::Host | Self::AskUser | Self::Loader => None,
        }
    }

    pub(super) fn origin(&self) -> String {
        match self {
            Self::Http(http) => http.endpoint.url().origin().ascii_serialization(),
            Self::Mcp(mcp) => format!("mcp:{}", mcp.server_name()),
            Self::Host | Self::AskUser | Self::Loader => HOST_ORIGIN.to_owned(),
        }
    }
}

impl<'a> RemoteExecutor<'a> {
    pub(super) fn limits(self) -> &'a Limits {
        match self {
            Self::Http(http) => &http.limits,
            Self::Mcp(mcp) => &mcp.limits,
        }
    }

    /// Takes the secrets that the executor was given out of an error that it reported.
    pub(super) fn mask(self, error: String, caller_token: Option<&CallerToken>) -> String {
        match self {
            Self::Http(http) => http.endpoint.mask(error, caller_token),
            Self::Mcp(mcp) => mcp.connection.mask(error),
        }
    }
}
