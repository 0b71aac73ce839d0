//! The quotas on money.

use rust_decimal::Decimal;

use super::{busy, quotas, used_up};
use crate::failure::Failure;
use crate::kernel::history::new_id;
use crate::kernel::resolve::Plan;
use crate::kernel::{Caller, Kernel};
use crate::store::{QuotaOutcome, QuotaScope, SpendHold};

/// The money quotas that a turn draws on, and what it now holds of them.
pub struct Purse {
    kernel: Kernel,
    caps: Vec<(QuotaScope, Decimal)>,
    held: Vec<SpendHold>,
}

impl Purse {
    pub fn new(kernel: &Kernel, plan: &Plan, caller: &Caller) -> Self {
        let caps =
            quotas(plan, caller).filter_map(|(scope, quota)| Some((scope, quota.usd_per_day?)));
        Self {
            kernel: kernel.clone(),
            caps: caps.collect(),
            held: Vec::new(),
        }
    }

    /// For a turn within the one that `outer` is of.
    pub fn draw_on(&mut self, outer: &Self) {
        self.caps.extend_from_slice(&outer.caps);
    }

    pub fn has_caps(&self) -> bool {
        !self.caps.is_empty()
    }

    /// Holds as much of `most` as every quota has left. Until it is settled, asking again gives the same amount.
    pub async fn reserve(&mut self, least: Decimal, mut most: Decimal) -> Result<Decimal, Failure> {
        let now = self.kernel.clock().now();
        if self.held.is_empty() {
            let store = self.kernel.store().quotas();
            self.held = self
                .caps
                .iter()
                .map(|(scope, cap)| store.daily_spend(scope, *cap, now, new_id()))
                .collect();
        }
        for held in &self.held {
            match held.reserve(least, most, now).await? {
                QuotaOutcome::Granted(granted) => most = most.min(granted),
                QuotaOutcome::Busy => {
                    return Err(busy(
                        "Running turns hold what is left of today's quota of spending.",
                    ));
                }
                QuotaOutcome::UsedUp { resets_in } => return Err(used_up("spending", resets_in)),
            }
        }
        Ok(most)
    }

    pub async fn settle(&mut self, spent: Decimal) {
        for held in self.held.drain(..) {
            held.settle(spent).await;
        }
    }
}
