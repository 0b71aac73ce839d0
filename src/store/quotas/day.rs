//! The UTC day, by which daily quotas count.

use std::time::Duration;

use jiff::Timestamp;

const SECONDS_PER_DAY: i64 = 86_400;

/// The lease of a hold on a daily quota. It is longer than a day's ledger is in use, so money held
/// by a replica that died stays counted, as it may have been spent.
pub const LEASE: Duration = Duration::from_hours(25);

/// Returns the number of whole days since 1970.
pub fn number(now: Timestamp) -> i64 {
    now.as_second() / SECONDS_PER_DAY
}

/// Returns the time until midnight.
pub fn time_left(now: Timestamp) -> Duration {
    let seconds = SECONDS_PER_DAY - now.as_second() % SECONDS_PER_DAY;
    Duration::from_secs(seconds.cast_unsigned())
}
