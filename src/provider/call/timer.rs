//! The limits on how long a provider's stream may be silent.

use std::pin::Pin;
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep_until};

use crate::failure::Failure;
use crate::proto::ErrorReason;

/// Reading a body to its end lets the connection be used again, but a server that holds it open
/// after the end marker is waited for only this long.
const TIMEOUT_AFTER_END_MARKER: Duration = Duration::from_secs(1);

/// Applies `first_token_timeout` until the model's first output, and `idle_timeout` after it.
pub struct SilenceTimer {
    /// `None` once there has been output.
    first_output_by: Option<Instant>,
    idle_timeout: Duration,
    /// It may be due before the real deadline, and is moved when it fires. That is cheaper than
    /// moving it for each chunk.
    sleep: Pin<Box<Sleep>>,
}

impl SilenceTimer {
    pub fn new(first_output_by: Instant, idle_timeout: Duration) -> Self {
        let earliest_deadline = first_output_by.min(Instant::now() + idle_timeout);
        Self {
            first_output_by: Some(first_output_by),
            idle_timeout,
            sleep: Box::pin(sleep_until(earliest_deadline)),
        }
    }

    pub fn has_seen_output(&self) -> bool {
        self.first_output_by.is_none()
    }

    pub fn note_output(&mut self) {
        self.first_output_by = None;
    }

    pub fn note_end_marker(&mut self) {
        self.first_output_by = None;
        self.idle_timeout = TIMEOUT_AFTER_END_MARKER;
    }

    /// Completes when a read that began at `read_started` has waited too long.
    pub async fn expired(&mut self, read_started: Instant) -> Failure {
        let (deadline, limit) = match self.first_output_by {
            Some(deadline) => (deadline, "first_token_timeout"),
            None => (read_started + self.idle_timeout, "idle_timeout"),
        };
        // Only the end marker brings a deadline forward.
        if deadline < self.sleep.deadline() {
            self.sleep.as_mut().reset(deadline);
        }

        loop {
            self.sleep.as_mut().await;
            let now = Instant::now();
            if now >= deadline {
                let detail = format!("the stream was silent past `{limit}`");
                return Failure::provider(ErrorReason::Timeout, detail);
            }
            let earliest_deadline = deadline.min(now + self.idle_timeout);
            self.sleep.as_mut().reset(earliest_deadline);
        }
    }
}
