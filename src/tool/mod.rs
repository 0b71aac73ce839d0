//! Tools: their declarations, checked once, and the executors that run them.

mod arguments;
mod declaration;
mod http;
mod mcp;
mod name;
mod result;
mod toolbox;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use name::{ASK_USER, LOAD_TOOLS};
pub use result::{cap, error_result, leave_out_binaries, timed_out};
pub use toolbox::{Toolbox, Tools};

use crate::limits::Limits;
use crate::outbound::endpoint::Endpoint;
use crate::proto::trace::ToolSource;
use crate::proto::{self as pb, PermissionTier};
use crate::provider::ToolSpec;
use crate::rule::Rule;
use crate::schema::Schema;

/// The origin of all the tools that the host runs.
pub const HOST_ORIGIN: &str = "host";

/// A declaration that passed its checks, and what runs it.
pub struct Tool {
    /// Its tiers are never unspecified.
    pub declaration: pb::ToolDeclaration,
    pub source: ToolSource,
    /// Its results skip the input guards.
    pub trusted_result: bool,
    /// Its own limit on a call, in place of [`Limits::tool_timeout`].
    pub timeout: Option<Duration>,
    parameters: Arc<Schema>,
    confirm_when: Option<Rule>,
    /// `None` when the host runs it.
    executor: Option<(Executor, Limits)>,
}

/// What a tool is told about a call, and the model is not.
#[derive(Clone, Copy)]
pub struct CallContext<'a> {
    pub subject: &'a str,
    pub tool_context: &'a BTreeMap<String, String>,
    /// Unique to the call, which a provider's call id is not.
    pub idempotency_key: &'a str,
    /// The values that were restored in the arguments. The tool is not told which they are, but no log may show them.
    pub hidden_values: &'a [String],
}

enum Executor {
    Http(Endpoint),
    Mcp {
        server: Arc<mcp::Server>,
        remote_name: String,
    },
}

impl Tool {
    pub fn name(&self) -> &str {
        &self.declaration.name
    }

    pub fn spec(&self) -> ToolSpec<'_> {
        ToolSpec {
            name: self.name(),
            description: &self.declaration.description,
            parameters: self.parameters.value(),
        }
    }

    pub fn runs_on_host(&self) -> bool {
        self.executor.is_none()
    }

    /// Who gets its arguments. Tools of one origin may be given each other's secrets. Hosts store it, sealed.
    pub fn origin(&self) -> String {
        match &self.executor {
            None => HOST_ORIGIN.to_owned(),
            Some((Executor::Http(endpoint), _)) => endpoint.url.origin().ascii_serialization(),
            Some((Executor::Mcp { server, .. }, _)) => format!("mcp:{}", server.name()),
        }
    }

    /// The arguments if they fit the schema, else a message from which the model can correct them.
    pub fn check_arguments(&self, json: &str) -> Result<Value, String> {
        arguments::check(json, &self.parameters)
    }

    /// The consent that a call with these arguments needs. A condition that fails to evaluate asks.
    pub fn consent(&self, arguments: &Value) -> PermissionTier {
        match self
            .confirm_when
            .as_ref()
            .map(|rule| rule.test(&[(declaration::ARGS, arguments)]))
        {
            Some(Ok(false)) => PermissionTier::Auto,
            _ => self.declaration.permission_tier(),
        }
    }

    /// Runs the call once. Whatever goes wrong is an error result, for the model to read.
    pub async fn run(&self, call: &pb::ToolCall, context: CallContext<'_>) -> pb::ToolResult {
        let Some((executor, limits)) = &self.executor else {
            return error_result(&call.id, "Only the host can run this tool.");
        };
        let timeout = self.timeout.unwrap_or(limits.tool_timeout);
        let arguments = arguments::or_empty_object(&call.arguments_json);
        // Boxed, or every turn's future would have room for both clients.
        let running = Box::pin(async {
            match executor {
                Executor::Http(endpoint) => http::call(endpoint, arguments, context).await,
                Executor::Mcp {
                    server,
                    remote_name,
                } => server.call(remote_name, arguments, context).await,
            }
        });
        let outcome = tokio::time::timeout(timeout, running)
            .await
            .unwrap_or_else(|_| Err(timed_out(timeout)));
        let mut result = match outcome {
            Ok(result) => pb::ToolResult {
                call_id: call.id.clone(),
                ..result
            },
            Err(problem) => error_result(&call.id, problem),
        };
        cap(&mut result, limits);
        result
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
