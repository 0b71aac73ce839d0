//! Writes the JSON-RPC messages that a server is sent.

use http::{HeaderMap, HeaderValue};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::error::McpError;

/// One message, on one line.
pub struct Outgoing {
    /// Set if it is a request.
    pub request_id: Option<u64>,
    /// A response has none.
    pub method: Option<&'static str>,
    /// What goes with it over HTTP.
    pub headers: HeaderMap,
    pub json: String,
}

#[derive(Serialize)]
struct RequestBody<'a, P> {
    jsonrpc: &'static str,
    id: u64,
    method: &'static str,
    params: &'a P,
}

impl Outgoing {
    pub fn request(
        id: u64,
        method: &'static str,
        params: &impl Serialize,
        headers: HeaderMap,
    ) -> Result<Self, McpError> {
        let body = RequestBody {
            jsonrpc: "2.0",
            id,
            method,
            params,
        };
        let json = serde_json::to_string(&body);
        let json = json.map_err(|error| McpError::NotSent(error.to_string()))?;

        Ok(Self {
            request_id: Some(id),
            method: Some(method),
            headers: with_method(headers, method),
            json: on_one_line(&json),
        })
    }

    pub fn notification(method: &'static str, params: &Value) -> Self {
        Self {
            request_id: None,
            method: Some(method),
            headers: with_method(HeaderMap::new(), method),
            json: json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string(),
        }
    }

    /// Answers the server's own request. `result` is JSON.
    pub fn result(id: &RawValue, result: &str) -> Self {
        Self::response(&format!(
            r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#
        ))
    }

    /// Refuses the server's own request.
    pub fn error(id: &RawValue, code: i64, message: &str) -> Self {
        let error = json!({ "code": code, "message": message });
        Self::response(&format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#))
    }

    fn response(json: &str) -> Self {
        Self {
            request_id: None,
            method: None,
            headers: HeaderMap::new(),
            json: on_one_line(json),
        }
    }
}

fn with_method(mut headers: HeaderMap, method: &'static str) -> HeaderMap {
    headers.insert("mcp-method", HeaderValue::from_static(method));
    headers
}

/// A model may write its arguments on many lines. In valid JSON, a line break is only white space.
fn on_one_line(json: &str) -> String {
    json.replace(['\n', '\r'], " ")
}
