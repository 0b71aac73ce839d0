//! Quotas, kept in the store's ledgers so that replicas count together.

mod pass;
mod purse;

use std::time::Duration;

pub use pass::QuotaPass;
pub use purse::Purse;

use super::Caller;
use super::resolve::Plan;
use crate::failure::Failure;
use crate::profile::Quota;
use crate::proto::ErrorReason;
use crate::store::QuotaScope;

/// Each with the name of whom it counts.
fn quotas(plan: &Plan, caller: &Caller) -> impl Iterator<Item = (QuotaScope, Quota)> + use<> {
    let (key_name, subject) = (plan.owner.key_name.as_str(), plan.owner.subject.as_str());
    let of_key = caller
        .quota
        .map(|quota| (QuotaScope::of_key(key_name), quota));
    of_key
        .into_iter()
        .chain(plan.profile.guards.quota.map(|quota| {
            (
                QuotaScope::of_subject(key_name, subject, plan.profile.id()),
                quota,
            )
        }))
}

fn used_up(what: &str, until_midnight: Duration) -> Failure {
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
