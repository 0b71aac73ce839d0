//! The growing wait between attempts to reach a server.

use std::time::Duration;

use tokio::time::Instant;

const MIN_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(30);

/// Doubles the wait after each failure, and starts again once a while has passed with none.
#[derive(Default)]
pub struct Backoff {
    delay: Duration,
    last_wait_ends_at: Option<Instant>,
}

impl Backoff {
    pub fn next_delay(&mut self) -> Duration {
        let ended_at = self.last_wait_ends_at;
        if ended_at.is_some_and(|time| time.elapsed() > MAX_DELAY) {
            self.delay = Duration::ZERO;
        }
        self.delay = (self.delay * 2).clamp(MIN_DELAY, MAX_DELAY);
        self.last_wait_ends_at = Some(Instant::now() + self.delay);
        self.delay
    }
}
