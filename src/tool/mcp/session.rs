//! One connection to a server, from its handshake until it is lost or given up.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::DropGuard;

use super::call::ToolCall;
use super::handshake::Greeting;
use super::protocol::{Capabilities, Era};
use super::rpc::{Backoff, McpError, Outcome, Peer, RpcError};

/// A server is taken to be stuck once this many requests, one after another, have had no answer.
const MAX_TIMEOUTS_IN_A_ROW: u32 = 3;
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// Dropping it ends the connection, and the server's program with it. Each request holds it, so a
/// session that is retired lasts until its requests have ended.
pub(super) struct Session {
    server_name: String,
    peer: Peer,
    greeting: Greeting,
    capabilities: Capabilities,
    is_retired: AtomicBool,
    timeouts: Mutex<TimeoutRun>,
    _stop: DropGuard,
}

/// The timeouts since the last call that was answered. Requests that waited side by side count as
/// one, since a step with three calls to a slow tool says little about the server.
#[derive(Default)]
struct TimeoutRun {
    length: u32,
    last_at: Option<Instant>,
}

/// Counts a timeout if it is dropped before its request has ended.
struct TimeoutWatch<'a> {
    session: &'a Session,
    started_at: Instant,
    has_ended: bool,
}

impl Session {
    pub fn new(
        server_name: &str,
        peer: Peer,
        stop: DropGuard,
        greeting: Greeting,
        capabilities: Capabilities,
    ) -> Self {
        Self {
            server_name: server_name.to_owned(),
            peer,
            greeting,
            capabilities,
            is_retired: AtomicBool::new(false),
            timeouts: Mutex::default(),
            _stop: stop,
        }
    }

    pub fn instructions(&self) -> &str {
        &self.greeting.instructions
    }

    /// Whether a call's parameters are mirrored in headers, as its tool's schema says.
    pub fn mirrors_parameters(&self) -> bool {
        self.greeting.era == Era::Modern && !self.peer.is_program()
    }

    /// Whether new requests may be sent on it.
    pub fn is_usable(&self) -> bool {
        !self.is_retired.load(Relaxed) && !self.peer.is_closed()
    }

    pub async fn list_tools(&self, cursor: Option<&str>) -> Outcome {
        let era = self.greeting.era;
        let mut params = json!({});
        if era == Era::Modern {
            params["_meta"] = era.meta(self.capabilities).into();
        }
        if let Some(cursor) = cursor {
            params["cursor"] = cursor.into();
        }

        let watch = TimeoutWatch::start(self);
        let outcome = self.peer.request(era.request("tools/list"), |_| params);
        let outcome = outcome.await;
        watch.end();
        outcome
    }

    pub async fn call_tool(&self, call: &ToolCall<'_>) -> Outcome {
        let era = self.greeting.era;
        let mut request = era.request("tools/call");
        request.listener = Some(call.request.listener);
        if self.mirrors_parameters() {
            request.headers.extend(call.headers());
        }
        let meta = era.meta(self.capabilities);

        let watch = TimeoutWatch::start(self);
        let outcome = self.peer.request(request, |id| call.params(meta, id)).await;
        watch.end();
        self.timeouts.lock().length = 0;

        // The server may be gone, or the tool may have changed.
        if let Err(error) = &outcome
            && error.rpc_error().is_none_or(is_header_mismatch)
        {
            self.peer.report_change();
        }
        outcome
    }

    /// Finds out whether a request failed because the session is lost, and retires it if so.
    /// Returns whether the request is sure not to have been acted on, so that it may be sent again.
    ///
    /// Servers refuse a lost session in many ways, and a tool that has run can fail in the same
    /// ways. So the test is a request that does nothing: if that is refused exactly as the first
    /// was, both were refused at the door.
    pub async fn was_lost_before(&self, error: &McpError) -> bool {
        let is_refusal = match error {
            McpError::NotSent(_) if self.peer.is_closed() => return true,
            McpError::Status(StatusCode::TOO_MANY_REQUESTS, _) => false,
            McpError::Status(..) | McpError::Rpc(_) => !error.is_unauthorized(),
            _ => false,
        };
        if !is_refusal || self.peer.is_program() {
            return false;
        }

        let checked = timeout(CHECK_TIMEOUT, self.list_tools(None)).await;
        let Ok(Err(check_error)) = checked else {
            return false;
        };
        self.retire();

        check_error == *error && !is_internal_failure(error)
    }

    /// Has a modern server say when its tools change. A legacy one does so unasked.
    pub fn subscribe_to_changes(&self) {
        if self.greeting.era == Era::Modern && self.greeting.announces_changes {
            let subscription = keep_subscribed(self.peer.clone(), self.capabilities);
            self.peer.background().spawn(subscription);
        }
    }

    fn retire(&self) {
        if !self.is_retired.swap(true, Relaxed) {
            self.peer.report_change();
        }
    }

    fn count_timeout(&self, started_at: Instant) {
        let mut run = self.timeouts.lock();
        if run.last_at.is_some_and(|last_at| started_at < last_at) {
            return;
        }
        run.length += 1;
        run.last_at = Some(Instant::now());

        if run.length == MAX_TIMEOUTS_IN_A_ROW {
            let server = &self.server_name;
            let timeouts = run.length;
            tracing::warn!(
                server,
                timeouts,
                "an MCP server is stuck, so it starts anew"
            );
            self.retire();
        }
    }
}

impl<'a> TimeoutWatch<'a> {
    fn start(session: &'a Session) -> Self {
        Self {
            session,
            started_at: Instant::now(),
            has_ended: false,
        }
    }

    fn end(mut self) {
        self.has_ended = true;
    }
}

impl Drop for TimeoutWatch<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.session.count_timeout(self.started_at);
        }
    }
}

/// The request lasts as long as the subscription does.
async fn keep_subscribed(peer: Peer, capabilities: Capabilities) {
    let params = json!({
        "_meta": Era::Modern.meta(capabilities),
        "notifications": { "toolsListChanged": true },
    });
    let mut backoff = Backoff::default();
    loop {
        let request = Era::Modern.request("subscriptions/listen");
        if let Err(error) = peer.request(request, |_| &params).await {
            let error = error.rpc_error();
            if error.is_some_and(|error| error.code == RpcError::METHOD_NOT_FOUND) {
                return;
            }
            peer.report_change();
        }
        sleep(backoff.next_delay()).await;
    }
}

fn is_header_mismatch(error: &RpcError) -> bool {
    error.code == RpcError::HEADER_MISMATCH
}

/// A server that is failing, and a proxy whose server has died, say the same of a request that ran
/// and of one that did not.
fn is_internal_failure(error: &McpError) -> bool {
    match error {
        McpError::Status(status, _) => status.is_server_error(),
        McpError::Rpc(error) => error.code == RpcError::INTERNAL,
        _ => false,
    }
}
