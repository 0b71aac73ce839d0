//! The room on this replica. Overload is refused at once, and never queued.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::operation::Load;
use crate::failure::Failure;
use crate::limits::Limits;
use crate::proto::ErrorReason;
use crate::trace::{Metrics, UnsignedGauge};

/// A request up to this size takes none of `held_request_bytes`, so that a full server can still
/// be told to cancel.
const SMALL_REQUEST_BYTES: usize = 4096;
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Counts the turns and the request bytes that this replica has let in. Clones share the counts.
///
/// The counts are the metrics' own gauges. They are not semaphores, since a reload can change
/// their limits.
#[derive(Clone)]
pub struct Admission {
    turns: UnsignedGauge,
    bytes: UnsignedGauge,
}

/// One request's room, which is given back when the permit is dropped.
///
/// Whatever works for the request shares the permit: its handler, its response stream and its
/// turn. So the room stays taken until the last of them has ended.
pub struct AdmissionPermit {
    admission: Admission,
    load: Load,
    bytes: AtomicU64,
}

impl Admission {
    pub fn new(metrics: &Metrics) -> Self {
        Self {
            turns: metrics.admitted_turns.clone(),
            bytes: metrics.admitted_bytes.clone(),
        }
    }

    pub fn admit(&self, load: Load, limits: &Limits) -> Result<AdmissionPermit, Failure> {
        if load == Load::Turn && !try_add(&self.turns, 1, limits.turns) {
            return Err(overloaded("turns"));
        }
        Ok(AdmissionPermit {
            admission: self.clone(),
            load,
            bytes: AtomicU64::new(0),
        })
    }

    pub fn turns(&self) -> u64 {
        self.turns.get()
    }
}

impl AdmissionPermit {
    /// Takes room for a request of `bytes`, which have yet to be read.
    pub fn reserve_bytes(&self, bytes: usize, limits: &Limits) -> Result<(), Failure> {
        let max_bytes = limits.request_bytes;
        if bytes > max_bytes {
            return Err(Failure::new(
                ErrorReason::LimitExceeded,
                format!("The request has {bytes} bytes, and the limit is {max_bytes}."),
            ));
        }
        if bytes <= SMALL_REQUEST_BYTES {
            return Ok(());
        }

        if !try_add(&self.admission.bytes, bytes, limits.held_request_bytes) {
            return Err(overloaded("held_request_bytes"));
        }
        self.bytes.fetch_add(bytes as u64, Relaxed);
        Ok(())
    }
}

impl Drop for AdmissionPermit {
    fn drop(&mut self) {
        if self.load == Load::Turn {
            self.admission.turns.dec();
        }
        self.admission.bytes.dec_by(*self.bytes.get_mut());
    }
}

/// Adds `amount` unless the sum would pass `limit`, and says whether it did.
fn try_add(level: &UnsignedGauge, amount: usize, limit: usize) -> bool {
    let add_within_limit = |used: u64| {
        let sum = used + amount as u64;
        if sum <= limit as u64 { Some(sum) } else { None }
    };
    let update = level.inner().try_update(Relaxed, Relaxed, add_within_limit);
    update.is_ok()
}

fn overloaded(limit: &str) -> Failure {
    let message = format!("The service is at its limit of `{limit}`. Try again shortly.");
    Failure::new(ErrorReason::Overloaded, message).with_retry_after(RETRY_AFTER)
}
