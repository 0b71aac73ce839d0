//! The operator's connection to a server, which all turns share, and the task that keeps its list
//! of tools current.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::connection::Connection;
use super::connector::{Connector, Party};
use super::listing::Listing;
use super::rpc::Backoff;

/// How long turns wait for a server's first listing. A slower server joins when it is ready.
const START_TIMEOUT: Duration = Duration::from_secs(15);
/// How long turns wait for an attempt to reach a server that was down.
const RETRY_TIMEOUT: Duration = Duration::from_secs(2);
/// Tools are listed this often, because some servers do not say when theirs change.
const MAX_LISTING_AGE: Duration = Duration::from_mins(5);
/// A shorter `ttlMs`, such as the usual zero, counts as this.
const MIN_LISTING_AGE: Duration = Duration::from_secs(30);
/// This bounds the work that a flood of change notices can cause.
const MIN_LISTING_INTERVAL: Duration = Duration::from_millis(200);

pub(in crate::tool) struct SharedConnection {
    pub connection: Arc<Connection>,
    is_program: bool,
    status: watch::Receiver<Status>,
    retry_now: Arc<Notify>,
    _lister: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Status {
    listing: Option<Arc<Listing>>,
    failure: Option<String>,
    /// When the attempt that is now running began.
    attempt_started_at: Option<Instant>,
    finished_attempts: u64,
}

struct Lister {
    connection: Arc<Connection>,
    status: watch::Sender<Status>,
    changed: Arc<Notify>,
    retry_now: Arc<Notify>,
}

impl SharedConnection {
    /// Starts to connect, and does not wait for it.
    pub(super) fn start(connector: &Arc<Connector>) -> Self {
        let changed = Arc::new(Notify::new());
        let notifier = Arc::clone(&changed);
        let party = Party {
            caller_token: None,
            on_change: Arc::new(move || notifier.notify_one()),
        };
        let connection = Connection::new(Arc::clone(connector), party);

        let (sender, status) = watch::channel(Status {
            listing: None,
            failure: None,
            attempt_started_at: Some(Instant::now()),
            finished_attempts: 0,
        });
        let retry_now = Arc::new(Notify::new());
        let lister = Lister {
            connection: Arc::clone(&connection),
            status: sender,
            changed,
            retry_now: Arc::clone(&retry_now),
        };
        let background = connector.background().clone();
        let task = tokio::spawn(async move { _ = background.run(lister.run()).await });

        Self {
            connection,
            is_program: connector.is_program(),
            status,
            retry_now,
            _lister: AbortOnDropHandle::new(task),
        }
    }

    /// The last good list. It stays while the server is down, so that prompts stay the same.
    pub fn listing(&self) -> Option<Arc<Listing>> {
        self.status.borrow().listing.clone()
    }

    /// Why the last attempt to list the tools failed, if it did.
    pub fn failure(&self) -> Option<String> {
        self.status.borrow().failure.clone()
    }

    pub fn is_down(&self) -> bool {
        self.status.borrow().failure.is_some()
    }

    /// Gives a server that is starting a while to list its tools, and one that was down a moment to
    /// show that it is back. The time counts from the start of the attempt, so a server that hangs
    /// delays only the first turns.
    pub async fn wait_until_known(&self) {
        let status = self.status.borrow().clone();
        let limit = if status.finished_attempts == 0 {
            START_TIMEOUT
        } else if status.failure.is_some() && self.is_worth_retrying() {
            self.retry_now.notify_one();
            RETRY_TIMEOUT
        } else {
            return;
        };

        let started_at = status.attempt_started_at.unwrap_or_else(Instant::now);
        let mut updates = self.status.clone();
        let finished = updates.wait_for(|new| new.finished_attempts > status.finished_attempts);
        _ = timeout_at(started_at + limit, finished).await;
    }

    /// To start a failing program for every turn would cost too much.
    fn is_worth_retrying(&self) -> bool {
        !self.is_program || self.connection.is_open()
    }
}

impl Lister {
    async fn run(self) {
        let mut backoff = Backoff::default();
        loop {
            let outcome = self.connection.list().await;
            let (delay, wake) = match outcome {
                Ok(listing) => {
                    let age = listing.ttl.unwrap_or(MAX_LISTING_AGE);
                    self.note_listing(listing);
                    (age.clamp(MIN_LISTING_AGE, MAX_LISTING_AGE), &self.changed)
                }
                Err(error) => {
                    self.note_failure(self.connection.describe(&error));
                    (backoff.next_delay(), &self.retry_now)
                }
            };

            // The jitter keeps replicas from listing in step.
            let jitter = delay.mul_f64(fastrand::f64() / 10.0);
            let waking = timeout(delay + jitter, wake.notified());
            _ = tokio::join!(waking, sleep(MIN_LISTING_INTERVAL));

            // A server that keeps being lost is brought back ever more slowly, or by a call.
            let was_up = self.status.borrow().failure.is_none();
            if was_up && !self.connection.is_open() {
                sleep(backoff.next_delay()).await;
            }
            self.status
                .send_modify(|status| status.attempt_started_at = Some(Instant::now()));
        }
    }

    fn note_listing(&self, listing: Listing) {
        self.status.send_modify(|status| {
            if status.failure.take().is_some() {
                let server = self.connection.server_name();
                tracing::info!(server, "an MCP server is up");
            }
            // A list that has not changed stays the same `Arc`, so that it is not compiled again.
            if status.listing.as_deref() != Some(&listing) {
                status.listing = Some(Arc::new(listing));
            }
            status.finish_attempt();
        });
    }

    /// An outage is logged once, and again only if its cause changes.
    fn note_failure(&self, cause: String) {
        self.status.send_modify(|status| {
            if status.failure.as_ref() != Some(&cause) {
                let server = self.connection.server_name();
                tracing::warn!(server, cause, "an MCP server is down");
            }
            status.failure = Some(cause);
            status.finish_attempt();
        });
    }
}

impl Status {
    fn finish_attempt(&mut self) {
        self.attempt_started_at = None;
        self.finished_attempts += 1;
    }
}
