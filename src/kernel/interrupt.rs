//! Whatever ends a turn from outside.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;
use crate::proto::ErrorReason;

/// Raised at most once; the first cause stands. Clones share it.
#[derive(Clone, Debug)]
pub struct Interrupt {
    raised: CancellationToken,
    cause: Arc<OnceLock<Cause>>,
    deadline: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Cancelled,
    Disconnected,
    /// The reader took no event for too long.
    Stalled,
    Deadline,
    Shutdown,
    BadHostMessage,
    /// A detachable turn has had no reader for too long.
    Unread,
    /// A detachable turn has too many events to keep.
    LogFull,
}

impl Interrupt {
    pub fn after(timeout: Duration) -> Self {
        Self {
            raised: CancellationToken::new(),
            cause: Arc::default(),
            deadline: Instant::now() + timeout,
        }
    }

    pub fn raise(&self, cause: Cause) {
        self.cause.get_or_init(|| cause);
        self.raised.cancel();
    }

    pub fn cause(&self) -> Option<Cause> {
        self.cause
            .get()
            .copied()
            .or_else(|| self.time_left().is_zero().then_some(Cause::Deadline))
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub async fn wait(&self) -> Cause {
        tokio::time::timeout_at(self.deadline, self.raised.cancelled())
            .await
            .ok();
        *self.cause.get_or_init(|| Cause::Deadline)
    }

    /// Drops `work` as soon as the turn is interrupted, and never starts it if it already is.
    pub async fn or<T>(&self, work: impl Future<Output = T>) -> Result<T, Cause> {
        tokio::select! {
            biased;
            cause = self.wait() => Err(cause),
            done = work => Ok(done),
        }
    }
}

impl Cause {
    /// Nobody asked for the turn to stop, so what waits for the host is still wanted.
    pub fn allows_pause(self) -> bool {
        matches!(self, Self::Deadline | Self::Shutdown)
    }

    pub fn shutdown_failure() -> Failure {
        Failure::new(
            ErrorReason::Shutdown,
            "The service is restarting. Try again.",
        )
    }
}

/// Runs `main` to its end, and `side` for as long as that takes.
pub async fn alongside<T>(main: impl Future<Output = T>, side: impl Future<Output = ()>) -> T {
    let mut main = pin!(main);
    tokio::select! {
        biased;
        done = &mut main => done,
        () = side => main.await,
    }
}
