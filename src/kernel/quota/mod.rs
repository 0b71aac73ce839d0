//! Quotas, kept in the store's ledgers so that replicas count together.

mod pass;
mod purse;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio_util::task::AbortOnDropHandle;

pub use pass::QuotaPass;
pub use purse::Purse;

use super::Caller;
use super::history::new_id;
use super::resolve::Plan;
use crate::failure::Failure;
use crate::profile::Quota;
use crate::proto::ErrorReason;
use crate::store::{self, Hold, Store};

const DAY_SECONDS: i64 = 86_400;
/// Longer than any day's ledger is used. So money held by a replica that died stays counted, as it may be spent.
const DAY_LEASE: Duration = Duration::from_hours(25);

/// A hold that is given back if it is dropped unsettled, as when a request is refused or abandoned half way.
struct Held {
    store: Arc<dyn Store>,
    ledger: String,
    id: String,
    is_settled: bool,
}

impl Held {
    fn new(store: &Arc<dyn Store>, ledger: String) -> Self {
        Self {
            store: Arc::clone(store),
            ledger,
            id: new_id(),
            is_settled: false,
        }
    }

    async fn take(
        &self,
        least: u64,
        most: u64,
        cap: u64,
        lease: Duration,
    ) -> Result<Option<u64>, Failure> {
        self.store
            .hold(
                &self.ledger,
                Hold {
                    id: &self.id,
                    least,
                    most,
                    cap,
                    lease,
                },
            )
            .await
    }

    fn kept_alive(self, cap: u64, lease: Duration) -> (Self, AbortOnDropHandle<()>) {
        let (store, ledger, id) = (
            Arc::clone(&self.store),
            self.ledger.clone(),
            self.id.clone(),
        );
        let renewal = tokio::spawn(async move {
            loop {
                tokio::time::sleep(lease / 3).await;
                store
                    .hold(
                        &ledger,
                        Hold {
                            id: &id,
                            least: 1,
                            most: 1,
                            cap,
                            lease,
                        },
                    )
                    .await
                    .ok();
            }
        });
        (self, AbortOnDropHandle::new(renewal))
    }

    /// If the store cannot be told, the hold stands until it lapses, which errs on the side of the cap.
    async fn settle(mut self, spent: u64) {
        self.is_settled = true;
        if let Err(failure) = self.store.settle(&self.ledger, &self.id, spent).await {
            tracing::warn!(
                detail = failure.detail,
                "a quota's hold could not be settled"
            );
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(runtime) = tokio::runtime::Handle::try_current()
            .ok()
            .filter(|_| !self.is_settled)
        {
            let (store, ledger, id) = (
                Arc::clone(&self.store),
                std::mem::take(&mut self.ledger),
                std::mem::take(&mut self.id),
            );
            runtime.spawn(async move { store.settle(&ledger, &id, 0).await });
        }
    }
}

/// Each with the name of whom it counts.
fn quotas(plan: &Plan, caller: &Caller) -> impl Iterator<Item = (String, Quota)> + use<> {
    let (key_name, subject) = (plan.owner.key_name.as_str(), plan.owner.subject.as_str());
    let of_key = caller.quota.map(|quota| (store::name(&[key_name]), quota));
    of_key.into_iter().chain(
        plan.profile
            .guards
            .quota
            .map(|quota| (store::name(&[key_name, subject, plan.profile.id()]), quota)),
    )
}

fn of_today(what: &str, scope: &str) -> String {
    format!(
        "{what}:{}:{scope}",
        Timestamp::now().as_second() / DAY_SECONDS
    )
}

fn used_up(what: &str) -> Failure {
    let until_midnight = Duration::from_secs(
        (DAY_SECONDS - Timestamp::now().as_second() % DAY_SECONDS).cast_unsigned(),
    );
    Failure::new(
        ErrorReason::Quota,
        format!("Today's quota of {what} is used up."),
    )
    .with_retry_after(until_midnight)
}

/// For a quota that running turns will free.
fn busy(message: &str) -> Failure {
    Failure::new(ErrorReason::Quota, message)
        .with_retryable(true)
        .with_retry_after(Duration::from_secs(1))
}
