//! The guard that gives a quota's hold back when nobody settles it.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::failure::Failure;
use crate::store::backend::{Backend, HoldRequest};

/// One hold in a ledger. It is given back if it is dropped unsettled, as when a request is refused
/// or abandoned half way.
///
/// The guard is made before the hold is asked for, because a request that fails or is dropped may
/// still have reached the store.
pub struct HoldGuard {
    backend: Arc<dyn Backend>,
    ledger: String,
    id: String,
    is_settled: bool,
}

impl HoldGuard {
    pub fn new(backend: Arc<dyn Backend>, ledger: String, id: String) -> Self {
        Self {
            backend,
            ledger,
            id,
            is_settled: false,
        }
    }

    /// Holds as much of `max` as is free, or returns `None` if that is less than `min`.
    pub async fn take(
        &self,
        min: u64,
        max: u64,
        cap: u64,
        lease: Duration,
    ) -> Result<Option<u64>, Failure> {
        let request = HoldRequest {
            id: &self.id,
            min,
            max,
            cap,
            lease,
        };
        self.backend.hold(&self.ledger, request).await
    }

    /// Holds one unit, and says whether one was free.
    pub async fn take_one(&self, cap: u64, lease: Duration) -> Result<bool, Failure> {
        let amount = self.take(1, 1, cap, lease).await?;
        Ok(amount.is_some())
    }

    /// Renews a hold of one unit until the handle is dropped.
    pub fn spawn_renewal(&self, cap: u64, lease: Duration) -> AbortOnDropHandle<()> {
        let backend = Arc::clone(&self.backend);
        let ledger = self.ledger.clone();
        let id = self.id.clone();

        AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                // A renewal that fails leaves time for another before the lease expires.
                tokio::time::sleep(lease / 3).await;
                let request = HoldRequest::one(&id, cap, lease);
                backend.hold(&ledger, request).await.ok();
            }
        }))
    }

    /// Says whether anyone holds a part of this guard's ledger.
    pub async fn ledger_has_holds(&self) -> Result<bool, Failure> {
        let holders = self.backend.holders(&self.ledger).await?;
        Ok(!holders.is_empty())
    }

    /// Ends the hold and counts `spent`. If the store cannot be told, the hold stands until it
    /// expires, which errs on the side of the cap.
    pub async fn settle(mut self, spent: u64) {
        self.is_settled = true;
        if let Err(failure) = self.backend.settle(&self.ledger, &self.id, spent).await {
            tracing::warn!(
                detail = failure.detail,
                "a quota's hold could not be settled"
            );
        }
    }
}

impl Drop for HoldGuard {
    fn drop(&mut self) {
        if self.is_settled {
            return;
        }
        // With no runtime to release it on, the hold is left to expire.
        let Ok(runtime) = Handle::try_current() else {
            return;
        };

        let backend = Arc::clone(&self.backend);
        let ledger = mem::take(&mut self.ledger);
        let id = mem::take(&mut self.id);
        runtime.spawn(async move { backend.settle(&ledger, &id, 0).await });
    }
}
