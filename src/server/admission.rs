//! The room on this replica. Overload is refused at once, and never queued.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::failure::Failure;
use crate::limits::Limits;
use crate::proto::ErrorReason;
use crate::trace::{Level, Metrics};

/// Counters rather than semaphores, since a reload can change their limits.
#[derive(Clone)]
pub struct Admission {
    turns: Level,
    bytes: Level,
}

/// A request's share, which it gives back when it is dropped.
pub struct Ticket {
    admission: Admission,
    turns: u64,
    bytes: u64,
}

impl Admission {
    pub fn new(metrics: &Metrics) -> Self {
        Self {
            turns: metrics.admitted_turns.clone(),
            bytes: metrics.admitted_bytes.clone(),
        }
    }

    pub fn enter(&self, is_turn: bool, limits: &Limits) -> Result<Ticket, Failure> {
        let turns = if is_turn {
            take(&self.turns, 1, limits.turns, "turns")?
        } else {
            0
        };
        Ok(Ticket {
            admission: self.clone(),
            turns,
            bytes: 0,
        })
    }

    pub fn turns(&self) -> u64 {
        self.turns.get()
    }
}

impl Ticket {
    pub fn hold(&mut self, bytes: usize, limits: &Limits) -> Result<(), Failure> {
        self.bytes += take(
            &self.admission.bytes,
            bytes,
            limits.held_request_bytes,
            "held_request_bytes",
        )?;
        Ok(())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.admission.turns.dec_by(self.turns);
        self.admission.bytes.dec_by(self.bytes);
    }
}

fn take(level: &Level, amount: usize, limit: usize, name: &str) -> Result<u64, Failure> {
    let (amount, limit) = (amount as u64, limit as u64);
    let taken = level.inner().try_update(Relaxed, Relaxed, |used| {
        Some(used + amount).filter(|sum| *sum <= limit)
    });
    taken.map(|_| amount).map_err(|_| {
        let message = format!("The service is at its limit of `{name}`. Try again shortly.");
        Failure::new(ErrorReason::Overloaded, message).with_retry_after(Duration::from_secs(1))
    })
}
