//! What the two HTTP transports share: requests with their credentials, and bounded responses.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use http_body_util::BodyDataStream;
use reqwest::Response;
use sse_stream::{Sse, SseStream};
use url::Url;

use super::error::McpError;
use super::incoming::{self, Incoming, too_large};
use super::outgoing::Outgoing;
use crate::file::mime_essence;
use crate::limits::MAX_MCP_MESSAGE_BYTES;
use crate::tool::credentials::CallerToken;
use crate::tool::endpoint::{EndpointRequest, ToolEndpoint};

const EVENT_STREAM: &str = "text/event-stream";

pub type Events = BoxStream<'static, Result<Sse, McpError>>;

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
        Ok(events(response))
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

pub fn is_event_stream(response: &Response) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    let content_type = content_type.and_then(|value| value.to_str().ok());
    mime_essence(content_type.unwrap_or_default()) == EVENT_STREAM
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

/// The events of a response. The stream fails once one is longer than a message may be.
pub fn events(response: Response) -> Events {
    let bytes_since_event = Arc::new(AtomicUsize::new(0));

    let counter = Arc::clone(&bytes_since_event);
    let chunks = BodyDataStream::new(reqwest::Body::from(response)).map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        if counter.fetch_add(chunk.len(), Relaxed) + chunk.len() > MAX_MCP_MESSAGE_BYTES {
            return Err(io::Error::from(io::ErrorKind::FileTooLarge));
        }
        Ok(chunk)
    });

    let events = SseStream::from_bytes_stream(chunks).map(move |event| {
        let bytes = bytes_since_event.swap(0, Relaxed);
        match event {
            Ok(event) => Ok(event),
            Err(_) if bytes > MAX_MCP_MESSAGE_BYTES => Err(too_large()),
            Err(error) => Err(McpError::Broken(format!("its stream broke: {error}"))),
        }
    });
    events.boxed()
}

/// The messages that an event carries. One with a name of its own, such as a ping, has none.
pub fn messages_in(event: &Sse) -> Vec<Incoming> {
    match (event.event.as_deref(), &event.data) {
        (None | Some("" | "message"), Some(data)) => incoming::parse(data.as_bytes()),
        _ => Vec::new(),
    }
}
