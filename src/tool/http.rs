//! Runs a tool by posting its arguments to the operator's endpoint.

use std::collections::BTreeMap;
use std::fmt::Write;

use http::header::CONTENT_TYPE;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::Response;

use super::{CallContext, result};
use crate::endpoint::Endpoint;
use crate::limits::Limits;
use crate::proto::{self as pb, tool_result::Value};
use crate::schema;

/// Beside all that is not ASCII.
const ESCAPED_IN_SUBJECT: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

pub(super) async fn call(
    endpoint: &Endpoint,
    arguments: &str,
    context: CallContext<'_>,
    limits: &Limits,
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
    read(endpoint, response, limits).await
}

async fn read(
    endpoint: &Endpoint,
    response: Response,
    limits: &Limits,
) -> Result<pb::ToolResult, String> {
    let status = response.status();
    let content_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let mime_type = content_type
        .and_then(|value| value.split(';').next())
        .unwrap_or_default();
    let mime_type = mime_type.trim().to_ascii_lowercase();

    if status.is_success() && result::is_media(&mime_type) {
        let data = read_just_past(response, result::MEDIA_BYTES).await?;
        let file = (!data.is_empty()).then(|| pb::Media {
            mime_type,
            data: data.into(),
            ..Default::default()
        });
        return Ok(pb::ToolResult {
            media: file.into_iter().collect(),
            ..Default::default()
        });
    }
    let body = read_just_past(response, limits.tool_result_bytes).await?;
    let text = String::from_utf8_lossy(&body).into_owned();
    if !status.is_success() {
        return Err(
            format!("The tool answered HTTP {status}. {}", endpoint.mask(text))
                .trim_end()
                .to_owned(),
        );
    }
    let value = if text.is_empty() {
        Value::Text(format!("The tool answered HTTP {status}."))
    } else if mime_type.ends_with("json") && schema::parse_json(&text).is_ok() {
        Value::ResultJson(text)
    } else {
        Value::Text(text)
    };
    Ok(pb::ToolResult {
        value: Some(value),
        ..Default::default()
    })
}

/// Stops reading once there is enough for [`result::cap`] to see that the limit was passed.
async fn read_just_past(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(explain)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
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
