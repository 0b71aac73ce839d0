//! What the writers and the readers of a trace record share.

use std::time::Duration;

use crate::proto as pb;

/// The version of the `TraceRecord` format that this release writes and reads.
pub(super) const FORMAT_VERSION: i32 = 1;

/// Converts one of a record's durations. One that is unset or negative is zero.
pub fn duration_or_zero(duration: Option<prost_types::Duration>) -> Duration {
    duration
        .and_then(|duration| duration.try_into().ok())
        .unwrap_or_default()
}

/// Returns a cost's total, if it is known, as the float that metrics and spans take.
pub(super) fn total_usd(cost: &pb::Cost) -> Option<f64> {
    cost.total_usd.as_ref()?.parse().ok()
}
