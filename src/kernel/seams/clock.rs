//! The time of day, as the kernel reads it.

use std::fmt::Debug;

use jiff::Timestamp;

/// Says what time it is, for prices, quota days, token expiry and traces.
///
/// Timeouts do not read it. They run on tokio's clock, which a test can pause.
pub trait Clock: Debug + Send + Sync {
    fn now(&self) -> Timestamp;
}

/// The operating system's clock.
#[derive(Debug)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}
