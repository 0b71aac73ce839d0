//! What the two HTTP transports share: requests with their credentials, and bounded responses.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use reqwest::Response;
use url::Url;

use super::error::McpError;
use super::events::{EVENT_STREAM, Events, is_event_stream};
use super::incoming::{self, Incoming, too_large};
use super::outgoing::Outgoing;
use crate::limits::MAX_MCP_MESSAGE_BYTES;
use crate::tool::credentials::CallerToken;
use crate::tool::endpoint::{EndpointRequest, ToolEndpoint};

/// A server's URL, as one party reaches it: the operator, or the user whose token this has.
#[derive(Clone)]
pub struct Remote {
    pub(in crate::tool) endpoint: Arc<ToolEndpoint>,
    pub caller_token: Option<CallerToken>,
}

impl Remote {
    pub(super) fn url(&self) -> &Url {
        self.endpoint.url()
    }

    pub(super) async fn post(&self, url: &Url, message: Outgoing) -> Result<Response, McpError> {
        let mut headers = message.headers;
        let accepted = HeaderValue::from_static("application/json, text/event-stream");
        headers.insert(ACCEPT, accepted);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.send(Method::POST, url, headers, message.json.into())
            .await
    }

    pub(super) async fn get_events(&self, mut headers: HeaderMap) -> Result<Events, McpError> {
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        let sending = self.send(Method::GET, self.url(), headers, Bytes::new());
        let response = sending.await?;
        if !is_event_stream(&response) {
            return Err(McpError::Unusable("is not a stream of events".to_owned()));
        }
        Ok(Events::new(response))
    }

    pub(super) async fn delete(&self, headers: HeaderMap) -> Result<Response, McpError> {
        self.send(Method::DELETE, self.url(), headers, Bytes::new())
            .await
    }

    /// A response with any status but one of success is an error.
    async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, McpError> {
        let request = EndpointRequest {
            method,
            url,
            headers,
            body,
            caller_token: self.caller_token.as_ref(),
        };
        let response = self.endpoint.send(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }

        let body = read_body(response).await.unwrap_or_default();
        let error = match incoming::parse(&body).pop() {
            Some(Incoming::Response {
                outcome: Err(McpError::Rpc(error)),
                ..
            }) => Some(error),
            _ => None,
        };
        Err(McpError::Status(status, error))
    }
}

pub async fn read_body(mut response: Response) -> Result<Vec<u8>, McpError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_MCP_MESSAGE_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
