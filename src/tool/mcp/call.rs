//! A `tools/call` request: its parameters, and the headers that mirror them.

use http::HeaderMap;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::headers::{MirroredParameters, header_value};
use crate::tool::request::ToolRequest;

pub(super) struct ToolCall<'a> {
    /// The name by which the server knows the tool.
    pub name: &'a str,
    /// They stay as the model wrote them, so that numbers keep their digits.
    pub arguments: &'a RawValue,
    pub mirrored: &'a MirroredParameters,
    pub request: ToolRequest<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params<'a> {
    name: &'a str,
    arguments: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_responses: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_state: Option<&'a str>,
    #[serde(rename = "_meta")]
    meta: Map<String, Value>,
}

impl ToolCall<'_> {
    /// Adds to `meta` what an HTTP tool gets in headers.
    pub fn params(&self, mut meta: Map<String, Value>, progress_token: u64) -> Params<'_> {
        let request = &self.request;
        let mut add = |name: &str, value: Value| meta.insert(name.to_owned(), value);
        add("progressToken", progress_token.into());
        add("turnpike/idempotency_key", request.idempotency_key.into());
        if !request.subject.is_empty() {
            add("turnpike/subject", request.subject.into());
        }
        if !request.tool_context.is_empty() {
            add("turnpike/tool_context", json!(request.tool_context));
        }
        for (name, value) in request.trace_context {
            add(name, value.as_str().into());
        }

        let continuation = request.continuation;
        Params {
            name: self.name,
            arguments: self.arguments,
            input_responses: continuation.and_then(|it| it.input_responses.as_deref()),
            request_state: continuation.and_then(|it| it.request_state.as_deref()),
            meta,
        }
    }

    /// What a gateway in front of a modern server routes the call by.
    pub fn headers(&self) -> HeaderMap {
        let mut headers = self.mirrored.headers(self.arguments);
        if let Some(name) = header_value(self.name) {
            headers.insert("mcp-name", name);
        }
        headers
    }
}
