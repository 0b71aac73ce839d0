//! The boundary between a call to a tool and the endpoint or server that runs it.
//!
//! A transport carries a request and its raw reply. The timeout, the reading of the reply, and the
//! masking and truncating of its result apply above it. A transport bounds what it reads, and its
//! own errors go to the model as they are, so they must hold no secret.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::value::RawValue;

use super::credentials::{CallerToken, ToolCredentials};
pub use super::executor::RemoteExecutor;
pub use super::http::HttpReply;
use super::mcp;
pub use super::request::ToolRequest;
use crate::proto as pb;

/// Carries a call to an HTTP or MCP tool, and its raw reply back.
#[async_trait]
pub trait ToolTransport: Send + Sync {
    /// Sends the request, and never repeats one that the tool may have run. An error means that
    /// there is no reply, and is a message for the model.
    ///
    /// `tool_name` is the name by which the model knows the tool. A transport that wraps another
    /// passes `executor` on, and one that runs no real tool ignores it.
    async fn send(
        &self,
        tool_name: &str,
        request: ToolRequest<'_>,
        executor: RemoteExecutor<'_>,
    ) -> Result<ToolReply, String>;
}

/// What a tool answered, before it is read into a result.
#[derive(Clone, Debug)]
pub enum ToolReply {
    Http(HttpReply),
    /// The `result` of a `tools/call`. It has at most the values that a message may have.
    Mcp(Box<RawValue>),
}

/// What a call needs that does not come from the model.
#[derive(Clone, Copy)]
pub struct CallContext<'a> {
    /// The end user that the turn is for. It may be empty.
    pub subject: &'a str,
    /// The host's values for the tool, which the model never sees.
    pub tool_context: &'a BTreeMap<String, String>,
    /// It is unique to the call, which a provider's call id is not.
    pub idempotency_key: &'a str,
    /// The values that were restored in the arguments. The tool is not told which they are, but no
    /// log may show them.
    pub hidden_values: &'a [String],
    pub credentials: &'a ToolCredentials,
    pub transport: &'a dyn ToolTransport,
}

/// Sends calls to the operator's real endpoints and MCP servers.
#[derive(Clone, Copy, Debug, Default)]
pub struct NetworkToolTransport;

#[async_trait]
impl ToolTransport for NetworkToolTransport {
    async fn send(
        &self,
        _tool_name: &str,
        request: ToolRequest<'_>,
        executor: RemoteExecutor<'_>,
    ) -> Result<ToolReply, String> {
        match executor {
            RemoteExecutor::Http(http) => http.post(request).await.map(ToolReply::Http),
            RemoteExecutor::Mcp(mcp) => mcp.call(request).await.map(ToolReply::Mcp),
        }
    }
}

impl ToolReply {
    /// The result has no call id. An error is a message for the model.
    pub(super) fn into_result(
        self,
        executor: RemoteExecutor<'_>,
        caller_token: Option<&CallerToken>,
    ) -> Result<pb::ToolResult, String> {
        let mask = |error| executor.mask(error, caller_token);
        match self {
            Self::Http(reply) => reply.into_result(executor.limits(), mask),
            Self::Mcp(reply) => {
                let reply = serde_json::from_str(reply.get()).map_err(|error| error.to_string())?;
                Ok(mcp::into_result(reply, mask))
            }
        }
    }
}
