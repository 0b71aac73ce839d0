//! What a turn holds of the quotas that count turns.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::hold::HoldGuard;

/// A running turn's slot. It renews its own lease, and is free again once released or dropped.
pub struct InFlightSlot {
    renewal: AbortOnDropHandle<()>,
    guard: HoldGuard,
}

/// A turn that is set aside but not counted yet. Dropping it gives the turn back, so a request that
/// another quota refuses costs nothing.
pub struct TurnHold {
    guard: HoldGuard,
}

impl InFlightSlot {
    pub(super) fn new(guard: HoldGuard, cap: u64, lease: Duration) -> Self {
        Self {
            renewal: guard.spawn_renewal(cap, lease),
            guard,
        }
    }

    /// Frees the slot and waits for the store's answer, which dropping the slot does not.
    pub async fn release(self) {
        drop(self.renewal);
        self.guard.settle(0).await;
    }
}

impl TurnHold {
    pub(super) fn new(guard: HoldGuard) -> Self {
        Self { guard }
    }

    /// Counts the turn as used.
    pub async fn settle(self) {
        self.guard.settle(1).await;
    }
}
