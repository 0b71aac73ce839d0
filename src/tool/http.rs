//! Runs a tool by posting its arguments to the operator's endpoint.

use std::collections::BTreeMap;
use std::fmt::Write;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::Response;

use super::endpoint::{EndpointRequest, SendError, ToolEndpoint};
use super::request::ToolRequest;
use super::result::{Content, MAX_MEDIA_BYTES};
use crate::file::{Undecodable, mime_essence};
use crate::limits::Limits;
use crate::proto::{self as pb, tool_result::Value};
use crate::schema;

/// These are percent-encoded in the subject's header, as is everything outside ASCII.
const ESCAPED_IN_SUBJECT: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// Reading stops past this size. It is far enough over every limit on a result that a body which
/// was cut here is still over them once it is decoded.
const MAX_READ_BYTES: usize = MAX_MEDIA_BYTES + 1024;

/// No encoding has a longer character.
const MAX_CHARACTER_BYTES: usize = 4;

/// The endpoint that runs an HTTP tool, and the limits on its calls.
pub struct HttpExecutor {
    pub(super) endpoint: ToolEndpoint,
    pub(super) limits: Limits,
}

/// An endpoint's response. Of a body that is too large for a result, it has only the start.
#[derive(Clone, Debug)]
pub struct HttpReply {
    pub status: StatusCode,
    /// It is empty if the response had none.
    pub content_type: String,
    pub body: Vec<u8>,
}

impl HttpExecutor {
    /// Posts the call once. An error is a message for the model.
    pub(super) async fn post(&self, request: ToolRequest<'_>) -> Result<HttpReply, String> {
        let sending = self.endpoint.send(EndpointRequest {
            method: Method::POST,
            url: self.endpoint.url(),
            headers: headers(request),
            body: request.arguments.to_owned().into(),
            caller_token: request.caller_token,
        });
        let reply = match sending.await {
            Ok(response) => HttpReply::read(response).await.map_err(SendError::from),
            Err(error) => Err(error),
        };
        reply.map_err(|error| self.report_failure(error))
    }

    /// Logs the cause, and returns a message for the model, which must not learn any address.
    fn report_failure(&self, error: SendError) -> String {
        let message = match &error {
            SendError::NoCredentials(cause) => format!("The tool was not run: {cause}."),
            SendError::Unreachable(_) => "The tool could not be reached, and was not run.".into(),
            SendError::Broken(_) => {
                "The connection to the tool broke; it may or may not have run.".into()
            }
        };
        let host = self.endpoint.url().host_str();
        tracing::warn!(host, error = error.into_cause(), "an HTTP tool failed");
        message
    }
}

impl HttpReply {
    async fn read(mut response: Response) -> reqwest::Result<Self> {
        let mut body = Vec::new();
        while body.len() <= MAX_READ_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }

        let content_type = response.headers().get(CONTENT_TYPE);
        let content_type = content_type.and_then(|value| value.to_str().ok());
        Ok(Self {
            status: response.status(),
            content_type: content_type.unwrap_or_default().to_owned(),
            body,
        })
    }

    /// An error is a message for the model. `mask` takes secrets out of the body that it quotes.
    pub(super) fn into_result(
        self,
        limits: &Limits,
        mask: impl Fn(String) -> String,
    ) -> Result<pb::ToolResult, String> {
        let status_line = format!("The tool answered HTTP {}.", self.status);
        let content = self
            .content()
            .map_err(|fault| format!("{status_line} Its body {fault}, and was left out."))?;

        if !self.status.is_success() {
            let Content::Text(text) = content else {
                return Err(status_line);
            };
            let message = format!("{status_line} {}", mask(text));
            return Err(message.trim_end().to_owned());
        }

        let mut result = pb::ToolResult::default();
        match content {
            Content::File(file) => result.media.push(file),
            Content::Text(text) if text.is_empty() => result.value = Some(Value::Text(status_line)),
            Content::Text(text) => result.value = Some(self.text_or_json(text, limits)),
        }
        Ok(result)
    }

    /// Text that is too long for a result will be cut, so it is not worth a tree.
    fn text_or_json(&self, text: String, limits: &Limits) -> Value {
        let claims_json = mime_essence(&self.content_type).ends_with("json");
        let fits = text.len() <= limits.tool_result_bytes;
        if claims_json && fits && schema::parse_json(&text).is_ok() {
            Value::ResultJson(text)
        } else {
            Value::Text(text)
        }
    }

    fn content(&self) -> Result<Content, Undecodable> {
        if self.body.is_empty() {
            return Ok(Content::Text(String::new()));
        }

        // A body that was not read to its end can stop in the middle of a character.
        if self.body.len() > MAX_READ_BYTES {
            for dropped in 1..=MAX_CHARACTER_BYTES {
                let start = &self.body[..self.body.len() - dropped];
                if let Ok(Content::Text(text)) = Content::from_bytes(&self.content_type, start) {
                    return Ok(Content::Text(text));
                }
            }
        }
        Content::from_bytes(&self.content_type, &self.body)
    }
}

fn headers(request: ToolRequest<'_>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let mut add = |name: &'static str, value: &str| {
        if !value.is_empty()
            && let Ok(value) = HeaderValue::try_from(value)
        {
            headers.insert(name, value);
        }
    };

    add("content-type", "application/json");
    add("idempotency-key", request.idempotency_key);
    let subject = utf8_percent_encode(request.subject, ESCAPED_IN_SUBJECT);
    add("turnpike-subject", &subject.to_string());
    if !request.tool_context.is_empty() {
        add("turnpike-tool-context", &ascii_json(request.tool_context));
    }
    for (name, value) in request.trace_context {
        add(name, value);
    }
    headers
}

/// Writes JSON that is also a valid header value, by escaping all but printable ASCII.
fn ascii_json(map: &BTreeMap<String, String>) -> String {
    let json = serde_json::json!(map).to_string();
    let mut header = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => header.push(byte.into()),
            _ => _ = write!(header, "\\u{unit:04x}"),
        }
    }
    header
}
