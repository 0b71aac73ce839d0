//! The boundary between a call to a tool and the endpoint or server that runs it.
//!
//! A transport carries a request and its raw reply. The timeout, the reading of the reply, and the
//! masking and truncating of its result apply above it. A transport bounds what it reads, and its
//! own errors go to the model as they are, so they must hold no secret.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::value::RawValue;

use super::credentials::ToolCredentials;
pub use super::executor::RemoteExecutor;
pub use super::http::HttpReply;
use super::output::CallOutcome;
pub use super::request::ToolRequest;
use super::request::{CallListener, Continuation};
use super::{input_required, mcp};
use crate::limits::Limits;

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
    /// The W3C trace headers by name.
    pub trace_context: &'a [(&'static str, String)],
    /// Set when the call goes on with the answers that its MCP server asked for.
    pub continuation: Option<&'a Continuation>,
    pub listener: &'a dyn CallListener,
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
    /// A result has no call id. An error is a message for the model. `mask` takes secrets out of
    /// the errors that the tool reports.
    pub(super) fn read(
        self,
        limits: &Limits,
        mask: impl Fn(String) -> String,
    ) -> Result<CallOutcome, String> {
        match self {
            Self::Http(reply) => {
                let result = reply.into_result(limits, mask)?;
                Ok(CallOutcome::Finished(result.into()))
            }
            Self::Mcp(reply) => match input_required::read(&reply).map_err(&mask)? {
                Some(input_required) => Ok(CallOutcome::InputRequired(input_required)),
                None => mcp::into_result(&reply, mask).map(CallOutcome::Finished),
            },
        }
    }
}
