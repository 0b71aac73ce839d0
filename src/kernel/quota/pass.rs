//! The quotas that count turns: a day's, and those in flight.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::{DAY_LEASE, Held, busy, of_today, quotas, used_up};
use crate::failure::Failure;
use crate::kernel::resolve::Plan;
use crate::kernel::{Caller, Kernel};
use crate::store;

/// A turn's place under the count quotas.
#[derive(Default)]
pub struct QuotaPass {
    slots: Vec<(Held, AbortOnDropHandle<()>)>,
}

impl QuotaPass {
    pub async fn request(kernel: &Kernel, plan: &Plan, caller: &Caller) -> Result<Self, Failure> {
        let (mut pass, mut counted) = (
            Self::default(),
            Vec::from_iter(first_resume(kernel, plan, caller).await),
        );
        let is_new_turn = counted.is_empty();
        for (scope, quota) in quotas(plan, caller) {
            let take = async |ledger: String, cap: u64, lease: Duration, refusal: Failure| {
                let held = Held::new(kernel.store(), ledger);
                match held.take(1, 1, cap, lease).await {
                    Ok(granted) => granted.map(|_| Some(held)).ok_or(refusal),
                    Err(_) if quota.fail_open => Ok(None),
                    Err(failure) => Err(failure),
                }
            };
            if let Some(cap) = quota.in_flight {
                let (lease, refusal) = (
                    kernel.limits().lease,
                    busy("Too many turns are running at once."),
                );
                let held = take(format!("running:{scope}"), cap, lease, refusal).await?;
                pass.slots
                    .extend(held.map(|held| held.kept_alive(cap, lease)));
            }
            if let Some(cap) = quota.per_day.filter(|_| is_new_turn) {
                counted.extend(
                    take(of_today("turns", &scope), cap, DAY_LEASE, used_up("turns")).await?,
                );
            }
        }
        for held in counted {
            held.settle(1).await;
        }
        Ok(pass)
    }

    pub async fn release(&mut self) {
        for (held, renewal) in self.slots.drain(..) {
            drop(renewal);
            held.settle(0).await;
        }
    }
}

/// Holds the one use of a resume token that is not a new turn. A token binds little of history, so if its repeats
/// were free too, one pause would buy any number of questions.
async fn first_resume(kernel: &Kernel, plan: &Plan, caller: &Caller) -> Option<Held> {
    if !plan.continues_pause {
        return None;
    }
    let resume = plan.request.resume.as_ref()?;
    quotas(plan, caller).find(|(_, quota)| quota.per_day.is_some())?;
    let held = Held::new(
        kernel.store(),
        format!("resumed:{}", store::name(&[resume.token.trim()])),
    );
    let beyond_expiry = kernel
        .limits()
        .resume_token_life
        .saturating_add(Duration::from_hours(1));
    held.take(1, 1, 1, beyond_expiry).await.ok()?.map(|_| held)
}
