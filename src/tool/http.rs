//! Runs a tool by posting its arguments to the operator's endpoint.

use std::collections::BTreeMap;
use std::fmt::Write;

use http::header::CONTENT_TYPE;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::Response;

use super::CallContext;
use super::result::{Content, MEDIA_BYTES, read_bytes};
use crate::file::Undecodable;
use crate::file::mime_essence;
use crate::outbound::endpoint::Endpoint;
use crate::proto::{self as pb, tool_result::Value};
use crate::schema;

/// Beside all that is not ASCII.
const ESCAPED_IN_SUBJECT: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// Far enough past every limit on a result that what was read is past it too, even once it is decoded.
const READ_BYTES: usize = MEDIA_BYTES + 1024;
/// In any encoding.
const LONGEST_CHARACTER: usize = 4;

pub(super) async fn call(
    endpoint: &Endpoint,
    arguments: &str,
    context: CallContext<'_>,
) -> Result<pb::ToolResult, String> {
    let headers = endpoint
        .headers
        .clone()
        .map_err(|unset| format!("The tool was not run: {unset}."))?;
    let mut request = (endpoint.client.post(endpoint.url.clone()))
        .header(CONTENT_TYPE, "application/json")
        .headers(headers)
        .header("idempotency-key", context.idempotency_key)
        .body(arguments.to_owned());
    if !context.subject.is_empty() {
        let subject = utf8_percent_encode(context.subject, ESCAPED_IN_SUBJECT);
        request = request.header("turnpike-subject", subject.to_string());
    }
    if !context.tool_context.is_empty() {
        request = request.header("turnpike-tool-context", ascii_json(context.tool_context));
    }
    let response = request.send().await.map_err(explain)?;
    read(endpoint, response).await
}

async fn read(endpoint: &Endpoint, response: Response) -> Result<pb::ToolResult, String> {
    let status = response.status();
    let answered = format!("The tool answered HTTP {status}.");
    let label = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_owned();
    let body = read_body(response).await?;
    let content = content_of(&label, &body)
        .map_err(|fault| format!("{answered} Its body {fault}, and was left out."))?;

    if !status.is_success() {
        let Content::Text(text) = content else {
            return Err(answered);
        };
        let message = format!("{answered} {}", endpoint.mask(text));
        return Err(message.trim_end().to_owned());
    }
    let mut result = pb::ToolResult::default();
    let claims_json = mime_essence(&label).ends_with("json");
    match content {
        Content::File(file) => result.media.push(file),
        Content::Text(text) if text.is_empty() => result.value = Some(Value::Text(answered)),
        Content::Text(text) if claims_json && schema::parse_json(&text).is_ok() => {
            result.value = Some(Value::ResultJson(text))
        }
        Content::Text(text) => result.value = Some(Value::Text(text)),
    }
    Ok(result)
}

/// Stops reading once the body is too large to be kept whole.
async fn read_body(mut response: Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while body.len() <= READ_BYTES
        && let Some(chunk) = response.chunk().await.map_err(explain)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn content_of(label: &str, body: &[u8]) -> Result<Content, Undecodable> {
    if body.is_empty() {
        return Ok(Content::Text(String::new()));
    }
    // A body that was not read to its end can stop in the middle of a character.
    if body.len() > READ_BYTES {
        for cut in 1..=LONGEST_CHARACTER {
            if let Ok(Content::Text(text)) = read_bytes(label, &body[..body.len() - cut]) {
                return Ok(Content::Text(text));
            }
        }
    }
    read_bytes(label, body)
}

/// The cause goes to the log, as the model has no business with addresses.
fn explain(error: reqwest::Error) -> String {
    let never_sent = error.is_connect() || error.is_builder();
    let host = error
        .url()
        .and_then(|url| url.host_str())
        .map(str::to_owned);
    tracing::warn!(
        host,
        error = &error.without_url() as &dyn std::error::Error,
        "an HTTP tool failed"
    );
    if never_sent {
        "The tool could not be reached, and was not run.".into()
    } else {
        "The connection to the tool broke; it may or may not have run.".into()
    }
}

/// JSON that is also a header value.
fn ascii_json(map: &BTreeMap<String, String>) -> String {
    let mut header = String::new();
    for unit in serde_json::json!(map).to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => header.push(byte.into()),
            _ => _ = write!(header, "\\u{unit:04x}"),
        }
    }
    header
}
