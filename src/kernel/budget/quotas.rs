//! Which quotas apply to a turn, and how a turn is told that one is full.

use std::time::Duration;

use crate::failure::Failure;
use crate::kernel::request::TurnSpec;
use crate::profile::Quota;
use crate::proto::ErrorReason;
use crate::store::QuotaScope;

/// A quota, and whose turns it counts.
pub(super) struct ScopedQuota {
    pub scope: QuotaScope,
    pub quota: Quota,
}

/// The API key's quota counts all of that key's turns. The profile's counts each subject's.
pub(super) fn applicable_quotas(spec: &TurnSpec) -> Vec<ScopedQuota> {
    let owner = &spec.owner;
    let mut quotas = Vec::new();
    if let Some(quota) = spec.caller.quota {
        let scope = QuotaScope::of_key(&owner.key_name);
        quotas.push(ScopedQuota { scope, quota });
    }
    if let Some(quota) = spec.profile.guards.quota {
        let scope = QuotaScope::of_subject(&owner.key_name, &owner.subject, spec.profile.id());
        quotas.push(ScopedQuota { scope, quota });
    }
    quotas
}

/// The refusal for a daily quota that nothing will free before it resets.
pub(super) fn used_up(what: &str, resets_in: Duration) -> Failure {
    let message = format!("Today's quota of {what} is used up.");
    Failure::new(ErrorReason::Quota, message).with_retry_after(resets_in)
}

/// The refusal for a quota that running turns will free.
pub(super) fn busy(message: &str) -> Failure {
    Failure::new(ErrorReason::Quota, message)
        .with_retryable(true)
        .with_retry_after(Duration::from_secs(1))
}
