//! The values of a trace record, as every view shows them.

use jiff::Timestamp;

use crate::proto as pb;
use crate::proto::trace::TraceRecord;
use crate::trace::duration_or_zero;

/// When the turn began. A record with no valid time counts as from the epoch.
pub fn start_time(record: &TraceRecord) -> Timestamp {
    let time = record.start_time.unwrap_or_default();
    Timestamp::new(time.seconds, time.nanos).unwrap_or_default()
}

pub fn stop(stop: Option<&pb::Stop>) -> String {
    stop.map(pb::Stop::kind).unwrap_or_default().word()
}

pub fn seconds(duration: Option<prost_types::Duration>) -> String {
    format!("{:.3}s", duration_or_zero(duration).as_secs_f64())
}

/// A `+` marks a total that leaves out something with no price.
pub fn dollars(cost: Option<&pb::Cost>) -> String {
    if let Some(cost) = cost
        && let Some(usd) = &cost.total_usd
    {
        let more = if cost.partial { "+" } else { "" };
        return format!("${usd}{more}");
    }
    "unknown".to_owned()
}
