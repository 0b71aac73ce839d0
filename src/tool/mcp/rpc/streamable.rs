//! The streamable HTTP transport: each message is a POST, whose response is JSON or a stream.
//!
//! Before 2026-07-28 it also has a session, a stream that the server speaks on unasked, and streams
//! that can be resumed.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{HeaderMap, HeaderValue, StatusCode};
use reqwest::Response;
use tokio::time::{sleep, timeout};

use super::background::Background;
use super::backoff::Backoff;
use super::error::McpError;
use super::events::{Events, StreamPosition, is_event_stream, messages_in};
use super::incoming::{self, Incoming};
use super::outgoing::Outgoing;
use super::remote::{Remote, read_body};
use super::router::Router;

pub const VERSION_HEADER: &str = "mcp-protocol-version";
const SESSION_HEADER: &str = "mcp-session-id";

/// A call is made only once the server's own stream is open, as its question may come there. Some
/// servers send no headers until they have an event, so this wait is short.
const OWN_STREAM_TIMEOUT: Duration = Duration::from_millis(250);
const DEFAULT_RESUME_DELAY: Duration = Duration::from_secs(1);
const MIN_RESUME_DELAY: Duration = Duration::from_millis(50);
/// How long a stream may take to end after its response, and a session to be deleted.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Streamable {
    remote: Remote,
    router: Arc<Router>,
    background: Background,
    session_id: OnceLock<HeaderValue>,
    /// Set once `initialize` has agreed on a version.
    legacy_version: OnceLock<HeaderValue>,
}

impl Streamable {
    pub fn new(remote: Remote, router: Arc<Router>, background: &Background) -> Arc<Self> {
        let transport = Arc::new(Self {
            remote,
            router,
            background: background.clone(),
            session_id: OnceLock::new(),
            legacy_version: OnceLock::new(),
        });
        background.spawn_to_end(Arc::clone(&transport).delete_session_when_stopped());
        transport
    }

    /// Posts a message. For a request, this also routes what comes back, up to its response.
    pub async fn send(&self, message: Outgoing) -> Result<(), McpError> {
        let request_id = message.request_id;
        let is_initialize = message.method == Some("initialize");
        let response = self.post(message).await?;
        if is_initialize && let Some(session_id) = response.headers().get(SESSION_HEADER) {
            _ = self.session_id.set(session_id.clone());
        }

        let Some(id) = request_id else {
            return Ok(());
        };
        if response.status() == StatusCode::ACCEPTED {
            // The response is to come on the server's own stream.
            return Ok(());
        }
        if is_event_stream(&response) {
            return self.follow_to_response(Events::new(response), id).await;
        }

        let body = read_body(response).await?;
        self.route(incoming::parse(&body), Some(id)).await;
        if self.router.is_waiting_for(id) {
            return Err(McpError::Unusable("is not a JSON-RPC response".to_owned()));
        }
        Ok(())
    }

    pub fn has_session(&self) -> bool {
        self.session_id.get().is_some()
    }

    /// Has every later message name the version that `initialize` agreed on.
    pub fn set_legacy_version(&self, version: &str) {
        if let Ok(version) = HeaderValue::try_from(version) {
            _ = self.legacy_version.set(version);
        }
    }

    /// Opens the stream on which a server from before 2026-07-28 speaks unasked, and keeps it open.
    pub async fn open_own_stream(self: &Arc<Self>) {
        let (opened, has_opened) = tokio::sync::oneshot::channel();
        let transport = Arc::clone(self);
        self.background.spawn(async move {
            let first = transport.get_events(&StreamPosition::default()).await;
            _ = opened.send(());
            transport.keep_own_stream(first).await;
        });
        _ = timeout(OWN_STREAM_TIMEOUT, has_opened).await;
    }

    async fn keep_own_stream(&self, mut opened: Result<Events, McpError>) {
        let mut position = StreamPosition::default();
        let mut backoff = Backoff::default();
        loop {
            match opened {
                Ok(mut events) => {
                    _ = self.follow(&mut events, None).await;
                    events.update(&mut position);
                }
                // The server has no such stream, or has lost the session.
                Err(McpError::Status(status, _)) if !status.is_server_error() => return,
                Err(McpError::Unusable(_)) => return,
                Err(_) => {}
            }

            self.router.report_change();
            let delay = backoff.next_delay();
            sleep(delay.max(position.retry_delay.unwrap_or_default())).await;
            opened = self.get_events(&position).await;
        }
    }

    /// Resuming a stream asks for the rest of it, and does not send the request again.
    async fn follow_to_response(&self, mut events: Events, id: u64) -> Result<(), McpError> {
        let mut position = StreamPosition::default();
        loop {
            let followed = self.follow(&mut events, Some(id)).await;
            events.update(&mut position);
            if !self.router.is_waiting_for(id) {
                let closing = timeout(CLOSE_TIMEOUT, events.discard_rest());
                self.background.spawn(async { _ = closing.await });
                return Ok(());
            }

            let is_legacy = self.legacy_version.get().is_some();
            let is_too_large = matches!(followed, Err(McpError::Unusable(_)));
            if !is_legacy || is_too_large || position.last_event_id.is_none() {
                followed?;
                return Err(McpError::Broken("its stream ended early".to_owned()));
            }

            let delay = position.retry_delay.unwrap_or(DEFAULT_RESUME_DELAY);
            sleep(delay.max(MIN_RESUME_DELAY)).await;
            // The request has arrived, so a refusal now must not pass for a refusal of the request.
            events = self.get_events(&position).await.map_err(|error| {
                McpError::Broken(format!("its stream could not be resumed: {error}"))
            })?;
        }
    }

    /// Routes events until the stream ends, or the request that it belongs to has its response.
    async fn follow(&self, events: &mut Events, stream_of: Option<u64>) -> Result<(), McpError> {
        while let Some(event) = events.next().await? {
            self.route(messages_in(&event), stream_of).await;
            if stream_of.is_some_and(|id| !self.router.is_waiting_for(id)) {
                break;
            }
        }
        Ok(())
    }

    async fn route(&self, messages: Vec<Incoming>, stream_of: Option<u64>) {
        for message in messages {
            if let Some(reply) = self.router.route(message, stream_of) {
                _ = self.post(reply).await;
            }
        }
    }

    async fn post(&self, mut message: Outgoing) -> Result<Response, McpError> {
        message.headers.extend(self.session_headers());
        self.remote.post(self.remote.url(), message).await
    }

    async fn get_events(&self, position: &StreamPosition) -> Result<Events, McpError> {
        let mut headers = self.session_headers();
        if let Some(id) = &position.last_event_id {
            headers.insert("last-event-id", id.clone());
        }
        self.remote.get_events(headers).await
    }

    fn session_headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if let Some(session_id) = self.session_id.get() {
            headers.insert(SESSION_HEADER, session_id.clone());
        }
        if let Some(version) = self.legacy_version.get() {
            headers.insert(VERSION_HEADER, version.clone());
        }
        headers
    }

    async fn delete_session_when_stopped(self: Arc<Self>) {
        self.background.stopped().await;
        if self.has_session() {
            _ = timeout(CLOSE_TIMEOUT, self.remote.delete(self.session_headers())).await;
        }
    }
}
