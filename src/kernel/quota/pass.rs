//! The quotas that count turns: a day's, and those in flight.

use super::{busy, quotas, used_up};
use crate::failure::Failure;
use crate::kernel::history::new_id;
use crate::kernel::resolve::Plan;
use crate::kernel::{Caller, Kernel};
use crate::profile::Quota;
use crate::store::{InFlightSlot, QuotaOutcome, TurnHold};

/// A turn's place under the count quotas.
#[derive(Default)]
pub struct QuotaPass {
    slots: Vec<InFlightSlot>,
}

impl QuotaPass {
    pub async fn request(kernel: &Kernel, plan: &Plan, caller: &Caller) -> Result<Self, Failure> {
        let (mut pass, mut counted) = (
            Self::default(),
            Vec::from_iter(first_resume(kernel, plan, caller).await),
        );
        let is_new_turn = counted.is_empty();
        for (scope, quota) in quotas(plan, caller) {
            let store = kernel.store().quotas();
            if let Some(cap) = quota.in_flight {
                let lease = kernel.limits().lease;
                let outcome = store.take_slot(&scope, cap, lease, new_id()).await;
                pass.slots.extend(granted(outcome, quota)?);
            }
            if let Some(cap) = quota.per_day.filter(|_| is_new_turn) {
                let now = kernel.clock().now();
                let outcome = store.hold_daily_turn(&scope, cap, now, new_id()).await;
                counted.extend(granted(outcome, quota)?);
            }
        }
        for held in counted {
            held.settle().await;
        }
        Ok(pass)
    }

    pub async fn release(&mut self) {
        for slot in self.slots.drain(..) {
            slot.release().await;
        }
    }
}

/// Returns `None` when the store fails and the quota fails open.
fn granted<T>(
    outcome: Result<QuotaOutcome<T>, Failure>,
    quota: Quota,
) -> Result<Option<T>, Failure> {
    match outcome {
        Ok(QuotaOutcome::Granted(held)) => Ok(Some(held)),
        Ok(QuotaOutcome::Busy) => Err(busy("Too many turns are running at once.")),
        Ok(QuotaOutcome::UsedUp { resets_in }) => Err(used_up("turns", resets_in)),
        Err(_) if quota.fail_open => Ok(None),
        Err(failure) => Err(failure),
    }
}

/// Holds the one use of a resume token that is not a new turn. A token binds little of history, so if its repeats
/// were free too, one pause would buy any number of questions.
async fn first_resume(kernel: &Kernel, plan: &Plan, caller: &Caller) -> Option<TurnHold> {
    if !plan.continues_pause {
        return None;
    }
    let resume = plan.request.resume.as_ref()?;
    quotas(plan, caller).find(|(_, quota)| quota.per_day.is_some())?;
    let token_ttl = kernel.limits().resume_token_life;
    let store = kernel.store().quotas();
    let held = store.hold_first_resume(&resume.token, token_ttl, new_id());
    held.await.ok()?
}
