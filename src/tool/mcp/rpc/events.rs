//! Reads a response that is a stream of server-sent events.

use std::num::NonZero;
use std::time::Duration;

use bytes::Bytes;
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use reqwest::Response;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

use super::error::McpError;
use super::incoming::{self, Incoming, too_large};
use crate::file::mime_essence;
use crate::limits::MAX_MCP_MESSAGE_BYTES;

pub const EVENT_STREAM: &str = "text/event-stream";

pub struct Events {
    response: Response,
    /// What is left of the last chunk.
    unread: Bytes,
    decoder: SseDecoder,
    retry_delay: Option<Duration>,
}

/// How far a stream had come when it ended, so that it can be resumed.
#[derive(Default)]
pub struct StreamPosition {
    pub last_event_id: Option<HeaderValue>,
    pub retry_delay: Option<Duration>,
}

impl Events {
    pub fn new(response: Response) -> Self {
        let limit = NonZero::<usize>::MIN.saturating_add(MAX_MCP_MESSAGE_BYTES);
        Self {
            response,
            unread: Bytes::new(),
            decoder: SseDecoder::with_limit(limit),
            retry_delay: None,
        }
    }

    /// Returns `None` at the end of the stream. An event that is too long is an `Unusable` error,
    /// after which the stream goes on.
    pub async fn next(&mut self) -> Result<Option<MessageEvent>, McpError> {
        loop {
            match self.decoder.next(&mut self.unread) {
                Some(Ok(SseEvent::Message(event))) => return Ok(Some(event)),
                Some(Ok(SseEvent::Retry(milliseconds))) => {
                    self.retry_delay = Some(Duration::from_millis(milliseconds.into()));
                }
                Some(Err(_)) => return Err(too_large()),
                None => match self.response.chunk().await? {
                    Some(chunk) => self.unread = chunk,
                    None => return Ok(None),
                },
            }
        }
    }

    /// Reads the rest, which leaves the connection fit for another request.
    pub async fn discard_rest(mut self) {
        while let Ok(Some(_)) = self.response.chunk().await {}
    }

    /// Moves `position` on to where this stream has come.
    pub fn update(&self, position: &mut StreamPosition) {
        if let Some(id) = self.decoder.last_event_id() {
            position.last_event_id = HeaderValue::try_from(&**id).ok();
        }
        position.retry_delay = self.retry_delay.or(position.retry_delay);
    }
}

pub fn is_event_stream(response: &Response) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    let content_type = content_type.and_then(|value| value.to_str().ok());
    mime_essence(content_type.unwrap_or_default()) == EVENT_STREAM
}

/// The messages that an event carries. One with a name of its own, such as a ping, has none.
pub fn messages_in(event: &MessageEvent) -> Vec<Incoming> {
    if event.event != "message" {
        return Vec::new();
    }
    incoming::parse(event.data.as_bytes())
}
