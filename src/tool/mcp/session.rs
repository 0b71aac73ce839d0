//! One connection to a server, from its handshake until it is lost or given up.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::DropGuard;

use super::call::ToolCall;
use super::handshake::{Greeting, discover};
use super::protocol::{Capabilities, Era};
use super::rpc::{Backoff, McpError, Outcome, Peer, RpcError};

/// A server is taken to be stuck once this many requests, one after another, have had no answer.
const MAX_TIMEOUTS_IN_A_ROW: u32 = 3;
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);
/// A server refuses a lost session at once, so a check that takes this much longer than the refusal
/// did is given up. It counts against the call's own timeout.
const CHECK_MARGIN: Duration = Duration::from_millis(500);
/// The most of the refusal's own time that is added to the margin.
const MAX_REFUSAL_TIME: Duration = Duration::from_secs(2);

/// Dropping it ends the connection, and the server's program with it. Each request holds it, so a
/// session that is retired lasts until its requests have ended.
pub(super) struct Session {
    server_name: String,
    peer: Peer,
    greeting: Greeting,
    capabilities: Capabilities,
    /// Whether the greeting's instructions have been read, and so may be out of date.
    has_given_instructions: AtomicBool,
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
            has_given_instructions: AtomicBool::new(false),
            is_retired: AtomicBool::new(false),
            timeouts: Mutex::default(),
            _stop: stop,
        }
    }

    /// A modern server can be replaced with no new handshake, so it is asked again each time. If it
    /// does not say, the handshake's instructions stand.
    pub async fn instructions(&self) -> String {
        let may_be_old = self.has_given_instructions.swap(true, Relaxed);
        if self.greeting.era == Era::Modern && may_be_old {
            let asking = discover(&self.peer, self.capabilities);
            if let Ok(Ok(greeting)) = timeout(DISCOVERY_TIMEOUT, asking).await {
                return greeting.instructions;
            }
        }
        self.greeting.instructions.clone()
    }

    /// Whether a call's parameters are mirrored in headers, as its tool's schema says.
    pub fn mirrors_parameters(&self) -> bool {
        self.greeting.era == Era::Modern && !self.peer.is_program()
    }

    /// Whether new requests may be sent on it.
    pub fn is_usable(&self) -> bool {
        !self.is_retired.load(Relaxed) && !self.peer.is_closed() && !self.peer.refuses_questions()
    }

    pub async fn list_tools(&self, cursor: Option<&str>) -> Outcome {
        let watch = TimeoutWatch::start(self);
        let outcome = self.request_list(cursor).await;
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

        // An error under a status of success is the tool's own. After any other failure, the server
        // may be gone or the tool may have changed.
        if matches!(&outcome, Err(error) if !matches!(error, McpError::Rpc(_))) {
            self.peer.report_change();
        }
        outcome
    }

    /// Finds out whether a call failed because the session is lost, and retires it if so. Returns
    /// whether the call is sure not to have run, so that it may be sent again.
    ///
    /// Servers refuse a lost session in many ways, and a tool that has run can fail in the same
    /// ways. So the test is a request that does nothing. If that is refused exactly as the call
    /// was, and as an invalid request is, both were refused at the door.
    pub async fn was_lost_before(&self, error: &McpError, call_took: Duration) -> bool {
        if matches!(error, McpError::NotSent(_)) {
            return self.peer.is_closed();
        }
        if !self.peer.has_session() || !error.may_mean_lost_session() {
            return false;
        }

        let check_time = call_took.min(MAX_REFUSAL_TIME) + CHECK_MARGIN;
        match timeout(check_time, self.request_list(None)).await {
            Ok(Err(check_error)) if check_error.may_mean_lost_session() => {
                self.retire();
                check_error == *error && error.says_request_is_invalid()
            }
            Ok(_) => false,
            Err(_) => {
                self.peer.report_change();
                false
            }
        }
    }

    /// Retires the session if its server refuses to list tools in it. One with no session may have
    /// been replaced by a server of the other era, so it needs a new handshake too.
    pub fn retire_if_refused(&self, error: &McpError) {
        if !self.peer.is_program() && error.may_mean_lost_session() {
            self.retire();
        }
    }

    /// Has a modern server say when its tools change. A legacy one does so unasked.
    pub fn subscribe_to_changes(&self) {
        if self.greeting.era == Era::Modern && self.greeting.announces_changes {
            let subscription = keep_subscribed(self.peer.clone(), self.capabilities);
            self.peer.background().spawn(subscription);
        }
    }

    async fn request_list(&self, cursor: Option<&str>) -> Outcome {
        let era = self.greeting.era;
        let mut params = json!({});
        if era == Era::Modern {
            params["_meta"] = era.meta(self.capabilities).into();
        }
        if let Some(cursor) = cursor {
            params["cursor"] = cursor.into();
        }
        let request = era.request("tools/list");
        self.peer.request(request, |_| params).await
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
