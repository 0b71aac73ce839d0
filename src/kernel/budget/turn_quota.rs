//! The quotas that count turns: those of one day, and those that run at once.

use super::quotas::{ScopedQuota, applicable_quotas, busy, used_up};
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::profile::Quota;
use crate::store::{InFlightSlot, QuotaOutcome, TurnHold};

/// A turn's place under the quotas on turns. A turn that is refused by one quota is counted against
/// none of the others.
pub struct TurnQuota {
    slots: Vec<InFlightSlot>,
}

impl TurnQuota {
    /// Counts a turn. One that only goes on from a pause gives its `resume_token`, and is not
    /// counted against `per_day` again.
    pub async fn acquire(
        context: &TurnContext,
        resume_token: Option<&str>,
    ) -> Result<Self, Failure> {
        let quotas = applicable_quotas(&context.spec);
        let store = context.store().quotas();

        // Each hold is given back if it is dropped, as it is when a later quota refuses the turn.
        let mut holds = Vec::new();
        let has_daily_cap = quotas.iter().any(|scoped| scoped.quota.per_day.is_some());
        if has_daily_cap && let Some(token) = resume_token {
            holds.extend(hold_first_resume(context, token).await);
        }
        let is_new_turn = holds.is_empty();

        let mut slots = Vec::new();
        for ScopedQuota { scope, quota } in quotas {
            if let Some(cap) = quota.in_flight {
                let lease = context.limits().lease;
                let id = context.ids().new_id();
                let outcome = store.take_slot(&scope, cap, lease, id).await;
                slots.extend(granted(outcome, quota)?);
            }
            if is_new_turn && let Some(cap) = quota.per_day {
                let id = context.ids().new_id();
                let outcome = store.hold_daily_turn(&scope, cap, context.now(), id).await;
                holds.extend(granted(outcome, quota)?);
            }
        }

        for hold in holds {
            hold.settle().await;
        }
        Ok(Self { slots })
    }

    /// Frees the turn's place among those that run at once.
    pub async fn release(&mut self) {
        for slot in self.slots.drain(..) {
            slot.release().await;
        }
    }
}

/// Only the first use of a resume token is free. A token binds little of history, so if its repeats
/// were free too, one pause would buy any number of questions.
async fn hold_first_resume(context: &TurnContext, token: &str) -> Option<TurnHold> {
    let token_ttl = context.limits().resume_token_life;
    let store = context.store().quotas();
    let id = context.ids().new_id();
    let hold = store.hold_first_resume(token, token_ttl, id).await;
    // If the store fails, the resume is counted as a new turn.
    hold.unwrap_or(None)
}

/// Returns `None` if the store failed and the quota fails open.
fn granted<T>(
    outcome: Result<QuotaOutcome<T>, Failure>,
    quota: Quota,
) -> Result<Option<T>, Failure> {
    match outcome {
        Ok(QuotaOutcome::Granted(hold)) => Ok(Some(hold)),
        Ok(QuotaOutcome::Busy) => Err(busy("Too many turns are running at once.")),
        Ok(QuotaOutcome::UsedUp { resets_in }) => Err(used_up("turns", resets_in)),
        Err(_) if quota.fail_open => Ok(None),
        Err(failure) => Err(failure),
    }
}
