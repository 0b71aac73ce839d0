//! The other end of one connection: requests to it, over whichever transport.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::background::Background;
use super::error::McpError;
use super::http_sse::HttpSse;
use super::incoming::Outcome;
use super::outgoing::Outgoing;
use super::process::Program;
use super::remote::Remote;
use super::router::{CallEvent, OnChange, Registration, RequestKind, Router};
use super::stdio::Stdio;
use super::streamable::{Streamable, VERSION_HEADER};
use crate::tool::request::CallListener;

const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

/// Speaks JSON-RPC with a server until its `background` is stopped. Clones share the connection.
#[derive(Clone)]
pub struct Peer {
    transport: Transport,
    router: Arc<Router>,
    background: Background,
}

#[derive(Clone)]
enum Transport {
    Stdio(Arc<Stdio>),
    Streamable(Arc<Streamable>),
    HttpSse(Arc<HttpSse>),
}

/// A request, but for its parameters.
pub struct Request<'a> {
    pub method: &'static str,
    /// They are sent only over HTTP.
    pub headers: HeaderMap,
    /// A call to a tool has one, and no other request does.
    pub listener: Option<&'a dyn CallListener>,
}

/// Forgets a request whose caller stops waiting, and tells the server if it was a call.
struct AbandonOnDrop<'a> {
    peer: &'a Peer,
    id: u64,
    sends_cancellation: bool,
}

impl Request<'_> {
    pub fn new(method: &'static str) -> Self {
        Self {
            method,
            headers: HeaderMap::new(),
            listener: None,
        }
    }
}

impl Peer {
    pub fn stdio(
        program: &Program,
        on_change: OnChange,
        background: Background,
    ) -> Result<Self, McpError> {
        let router = Router::new(on_change);
        let stdio = Stdio::start(program, Arc::clone(&router), &background)?;
        Ok(Self {
            transport: Transport::Stdio(Arc::new(stdio)),
            router,
            background,
        })
    }

    pub fn streamable(remote: Remote, on_change: OnChange, background: Background) -> Self {
        let router = Router::new(on_change);
        let streamable = Streamable::new(remote, Arc::clone(&router), &background);
        Self {
            transport: Transport::Streamable(streamable),
            router,
            background,
        }
    }

    pub async fn http_sse(
        remote: Remote,
        on_change: OnChange,
        background: Background,
    ) -> Result<Self, McpError> {
        let router = Router::new(on_change);
        let http_sse = HttpSse::connect(remote, Arc::clone(&router), &background).await?;
        Ok(Self {
            transport: Transport::HttpSse(Arc::new(http_sse)),
            router,
            background,
        })
    }

    pub fn background(&self) -> &Background {
        &self.background
    }

    pub fn is_program(&self) -> bool {
        matches!(self.transport, Transport::Stdio(_))
    }

    pub fn is_closed(&self) -> bool {
        self.router.is_closed()
    }

    /// Whether the server keeps something of this connection that it can lose, and then refuse it.
    pub fn has_session(&self) -> bool {
        match &self.transport {
            Transport::Stdio(_) => false,
            Transport::Streamable(streamable) => streamable.has_session(),
            Transport::HttpSse(_) => true,
        }
    }

    /// Whether only a new connection can have the server's questions answered again.
    pub fn refuses_questions(&self) -> bool {
        self.router.refuses_questions()
    }

    pub fn report_change(&self) {
        self.router.report_change();
    }

    /// Sends a request once, and waits for its response for as long as the caller does. `params`
    /// is given the request's id, which serves as a progress token.
    pub async fn request<P: Serialize>(
        &self,
        request: Request<'_>,
        params: impl FnOnce(u64) -> P,
    ) -> Outcome {
        let kind = match request.listener {
            Some(_) => RequestKind::Call,
            None => RequestKind::Own,
        };
        let Registration {
            id,
            response,
            mut events,
        } = self.router.register(kind)?;
        let _abandon = AbandonOnDrop {
            peer: self,
            id,
            sends_cancellation: kind == RequestKind::Call && !self.cancels_by_closing(&request),
        };

        let message = Outgoing::request(id, request.method, &params(id), request.headers)?;
        let outcome = tokio::select! {
            biased;
            outcome = response => outcome.unwrap_or_else(|_| Err(stopped())),
            never = self.pass_events(&mut events, request.listener) => match never {},
            never = self.send_request(id, message) => match never {},
            () = self.background.stopped() => Err(stopped()),
        };

        // The last progress can arrive together with the response.
        while let Some(listener) = request.listener
            && let Ok(CallEvent::Progress(params)) = events.try_recv()
        {
            listener.progress(&params);
        }
        outcome
    }

    /// Ends the handshake of a server from before 2026-07-28.
    pub async fn begin_legacy_session(&self, version: &str) -> Result<(), McpError> {
        if let Transport::Streamable(streamable) = &self.transport {
            streamable.set_legacy_version(version);
        }
        let initialized = Outgoing::notification("notifications/initialized", &json!({}));
        self.send(initialized).await?;
        if let Transport::Streamable(streamable) = &self.transport {
            streamable.open_own_stream().await;
        }
        Ok(())
    }

    async fn send(&self, message: Outgoing) -> Result<(), McpError> {
        match &self.transport {
            Transport::Stdio(stdio) => stdio.send(message).await,
            Transport::Streamable(streamable) => streamable.send(message).await,
            Transport::HttpSse(http_sse) => http_sse.send(message).await,
        }
    }

    /// A failure to send becomes the request's outcome, so this never returns.
    async fn send_request(&self, id: u64, message: Outgoing) -> Infallible {
        if let Err(error) = self.send(message).await {
            self.router.resolve(id, Err(error));
        }
        std::future::pending().await
    }

    async fn pass_events(
        &self,
        events: &mut mpsc::Receiver<CallEvent>,
        listener: Option<&dyn CallListener>,
    ) -> Infallible {
        while let Some(listener) = listener
            && let Some(event) = events.recv().await
        {
            match event {
                CallEvent::Progress(params) => listener.progress(&params),
                CallEvent::Question { id, params } => {
                    let answer = listener.elicit(&params).await;
                    _ = self.send(Outgoing::result(&id, answer.get())).await;
                }
            }
        }
        std::future::pending().await
    }

    /// Since 2026-07-28, a request over HTTP names its own version, and ends with its stream.
    fn cancels_by_closing(&self, request: &Request<'_>) -> bool {
        !self.is_program() && request.headers.contains_key(VERSION_HEADER)
    }
}

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        let was_unanswered = self.peer.router.forget(self.id);
        if was_unanswered && self.sends_cancellation {
            let params = json!({ "requestId": self.id });
            let cancellation = Outgoing::notification("notifications/cancelled", &params);
            let peer = self.peer.clone();
            self.peer.background.spawn_to_end(async move {
                _ = timeout(CANCEL_TIMEOUT, peer.send(cancellation)).await;
            });
        }
    }
}

fn stopped() -> McpError {
    McpError::Broken("Turnpike has closed the connection".to_owned())
}
