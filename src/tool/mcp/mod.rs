//! The client side of the Model Context Protocol: servers, calls to them, and their replies.

mod connector;
mod content;
mod dense;
mod http;
mod log;
mod process;
#[cfg(unix)]
mod relay;
mod server;

use std::sync::Arc;

use rmcp::model::{CallToolRequestParams, JsonObject};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

pub(super) use content::into_result;
pub(super) use server::{McpServer, check_server_name};

use super::request::ToolRequest;
use crate::limits::Limits;
use crate::outbound::masking::MIN_SECRET_BYTES;

/// The server that runs an MCP tool, and the limits on its calls.
pub struct McpExecutor {
    pub(super) server: Arc<McpServer>,
    /// The name by which the server knows the tool.
    pub(super) remote_name: String,
    pub(super) limits: Limits,
}

impl McpExecutor {
    /// Sends the call to the server. An error is a message for the model.
    pub(super) async fn call(&self, request: ToolRequest<'_>) -> Result<Box<RawValue>, String> {
        let arguments =
            serde_json::from_str(request.arguments).map_err(|error| error.to_string())?;
        let mut params = CallToolRequestParams::new(self.remote_name.clone());
        params.arguments = Some(arguments);
        params.meta = Some(meta(request).into());

        self.server.keep_out_of_log(request.hidden_values);
        self.server.keep_out_of_log(&context_secrets(request));
        let result = self.server.call(&self.remote_name, params).await?;
        to_raw_value(&result).map_err(|error| error.to_string())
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

/// The request's `_meta`, which carries what an HTTP tool gets in headers.
fn meta(request: ToolRequest<'_>) -> JsonObject {
    let mut meta = JsonObject::new();
    meta.insert(
        "turnpike/idempotency_key".into(),
        request.idempotency_key.into(),
    );
    if !request.subject.is_empty() {
        meta.insert("turnpike/subject".into(), request.subject.into());
    }
    if !request.tool_context.is_empty() {
        meta.insert("turnpike/tool_context".into(), json!(request.tool_context));
    }
    meta
}
