//! `outputs.continuation`: after which stops an answer that was cut off may be continued.

use crate::failure::Faults;
use crate::proto::{self as pb, StopKind};

const DEFAULT_ALLOW_CONTINUE: [StopKind; 3] = [
    StopKind::Length,
    StopKind::StreamIncomplete,
    StopKind::ProviderError,
];
const DEFAULT_AUTO_CONTINUE: [StopKind; 2] = [StopKind::Length, StopKind::StreamIncomplete];

/// Returns the stops after which an answer may be continued at all.
pub(super) fn allowed_stops(
    policy: &pb::ContinuationPolicy,
    path: &str,
    faults: &mut Faults,
) -> Vec<StopKind> {
    let Some(given) = &policy.allow_continue else {
        return DEFAULT_ALLOW_CONTINUE.to_vec();
    };

    if !given.kinds().all(cuts_answer_off) {
        let message =
            "only length, stream_incomplete, provider_error and cancelled cut an answer off";
        faults.add(format!("{path}.allow_continue"), message);
    }
    given.kinds().collect()
}

/// Returns the stops after which a turn continues by itself, which are among `allowed`.
pub(super) fn automatic_stops(
    policy: &pb::ContinuationPolicy,
    allowed: &[StopKind],
    path: &str,
    faults: &mut Faults,
) -> Vec<StopKind> {
    let may_be_automatic = |stop: StopKind| stop != StopKind::Cancelled && allowed.contains(&stop);
    let Some(given) = &policy.auto_continue else {
        let defaults = DEFAULT_AUTO_CONTINUE.into_iter();
        return defaults.filter(|stop| may_be_automatic(*stop)).collect();
    };

    if !given.kinds().all(may_be_automatic) {
        let message = "each must be in `allow_continue`, and cancelled never is";
        faults.add(format!("{path}.auto_continue"), message);
    }
    given.kinds().collect()
}

fn cuts_answer_off(stop: StopKind) -> bool {
    stop == StopKind::Cancelled || DEFAULT_ALLOW_CONTINUE.contains(&stop)
}
