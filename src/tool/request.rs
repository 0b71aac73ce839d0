//! One call to a tool, as it leaves Turnpike.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::value::RawValue;

use super::credentials::CallerToken;

/// A call to an HTTP or MCP tool. It has none of the operator's headers or variables.
#[derive(Clone, Copy)]
pub struct ToolRequest<'a> {
    /// A JSON object that fits the tool's schema.
    pub arguments: &'a str,
    /// The end user that the turn is for. It may be empty.
    pub subject: &'a str,
    pub tool_context: &'a BTreeMap<String, String>,
    pub idempotency_key: &'a str,
    /// The secrets among the arguments, which no log or recording may show.
    pub hidden_values: &'a [String],
    /// The user's own token, if the tool takes one. No log or recording may show it.
    pub caller_token: Option<&'a CallerToken>,
    /// The W3C trace headers by name. An MCP server gets them in the call's `_meta`.
    pub trace_context: &'a [(&'static str, String)],
    /// Set when the request goes on from an MCP server's `input_required`.
    pub continuation: Option<&'a Continuation>,
    pub listener: &'a dyn CallListener,
}

/// What an MCP call is sent again with, once its server has asked for more input.
pub struct Continuation {
    /// The JSON object of answers, by the keys of the server's `inputRequests`.
    pub input_responses: Option<Box<RawValue>>,
    /// The server's own `requestState`, which must go back as it came.
    pub request_state: Option<String>,
}

/// Hears what an MCP server says while a call runs. Messages are the JSON of the protocol.
#[async_trait]
pub trait CallListener: Send + Sync {
    /// Takes the `params` of a `notifications/progress`.
    fn progress(&self, params: &RawValue);

    /// Takes the `params` of an `elicitation/create`, with which a server from before 2026-07-28
    /// asks its question while it keeps the call open. Returns the request's `result`.
    async fn elicit(&self, params: &RawValue) -> Box<RawValue>;
}
