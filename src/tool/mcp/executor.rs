//! Runs a call on an MCP server, and words what went wrong for the model.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::call::ToolCall;
use super::connection::Connection;
use super::headers::MirroredParameters;
use super::rpc::McpError;
use crate::limits::Limits;
use crate::outbound::masking::MIN_SECRET_BYTES;
use crate::tool::request::ToolRequest;

/// The server that runs an MCP tool, and the limits on its calls.
pub struct McpExecutor {
    pub(in crate::tool) connection: Arc<Connection>,
    /// The name by which the server knows the tool.
    pub(in crate::tool) remote_name: String,
    pub(in crate::tool) mirrored: MirroredParameters,
    /// What the server tells a model about all of its tools. It may be empty.
    pub(in crate::tool) instructions: Arc<str>,
    pub(in crate::tool) limits: Limits,
}

impl McpExecutor {
    pub fn server_name(&self) -> &str {
        self.connection.server_name()
    }

    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// Returns the `result` of the call. An error is a message for the model.
    pub(in crate::tool) async fn call(
        &self,
        request: ToolRequest<'_>,
    ) -> Result<Box<RawValue>, String> {
        let arguments = serde_json::from_str(request.arguments);
        let call = ToolCall {
            name: &self.remote_name,
            arguments: arguments.map_err(|error| error.to_string())?,
            mirrored: &self.mirrored,
            request,
        };

        self.connection.keep_out_of_log(request.hidden_values);
        self.connection.keep_out_of_log(&context_secrets(request));
        let outcome = self.connection.call(&call).await;
        outcome.map_err(|error| self.report_failure(&error))
    }

    /// The server's own error can quote the call's arguments, so it goes to the model and not to
    /// the log. Any other cause can hold an address, so it goes to the log and not to the model.
    fn report_failure(&self, error: &McpError) -> String {
        let message = match error {
            McpError::Status(status, _) if error.is_unauthorized() => {
                let whose = if self.connection.is_callers() {
                    "the user's token"
                } else {
                    "its credentials"
                };
                format!("The tool's server refused {whose} (HTTP {status}).")
            }
            McpError::Rpc(error) | McpError::Status(_, Some(error)) => {
                return self.connection.mask(error.message.clone());
            }
            McpError::NoCredentials(cause) => format!("The tool was not run: {cause}."),
            McpError::NotSent(_) => "The tool's server is down, and the tool was not run.".into(),
            McpError::Unusable(fault) => {
                format!("The tool may have run, but its server's reply {fault}.")
            }
            McpError::Status(..) | McpError::Broken(_) => {
                "The tool's server gave no usable answer; the tool may or may not have run.".into()
            }
        };

        let cause = match error {
            McpError::Status(status, _) => McpError::Status(*status, None).to_string(),
            _ => self.connection.describe(error),
        };
        let server = self.server_name();
        tracing::warn!(server, tool = self.remote_name, cause, "an MCP call failed");
        message
    }
}

/// A host can pass its user's token in the context. Short values are more likely to be plain words.
fn context_secrets(request: ToolRequest<'_>) -> Vec<String> {
    let values = request.tool_context.values();
    values
        .filter(|value| value.len() >= MIN_SECRET_BYTES)
        .cloned()
        .collect()
}
