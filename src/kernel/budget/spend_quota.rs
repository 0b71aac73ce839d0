//! The daily quotas on money.

use rust_decimal::Decimal;

use super::quotas::{ScopedQuota, applicable_quotas, busy, used_up};
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::kernel::request::TurnSpec;
use crate::store::{QuotaOutcome, QuotaScope, SpendHold};

/// The money quotas that a turn spends from, and what it now holds of them.
pub(super) struct SpendQuota {
    caps: Vec<DailyCap>,
    /// One for each cap while a provider call is reserved, and none otherwise.
    holds: Vec<SpendHold>,
}

#[derive(Clone)]
struct DailyCap {
    scope: QuotaScope,
    usd: Decimal,
}

impl SpendQuota {
    pub fn new(spec: &TurnSpec) -> Self {
        let mut caps = Vec::new();
        for ScopedQuota { scope, quota } in applicable_quotas(spec) {
            if let Some(usd) = quota.usd_per_day {
                caps.push(DailyCap { scope, usd });
            }
        }
        Self {
            caps,
            holds: Vec::new(),
        }
    }

    /// A child turn spends from its parent's quotas, and from those of its own profile.
    pub fn child(&self, spec: &TurnSpec) -> Self {
        let mut child = Self::new(spec);
        child.caps.extend_from_slice(&self.caps);
        child
    }

    pub fn has_caps(&self) -> bool {
        !self.caps.is_empty()
    }

    /// Holds as much of `max` as every quota has left, and fails if that is less than `min`. Until
    /// the holds are settled, asking again gives the same amount.
    pub async fn reserve(
        &mut self,
        context: &TurnContext,
        min: Decimal,
        max: Decimal,
    ) -> Result<Decimal, Failure> {
        let now = context.now();
        if self.holds.is_empty() {
            let quotas = context.store().quotas();
            for cap in &self.caps {
                let hold_id = context.ids().new_id();
                let hold = quotas.daily_spend(&cap.scope, cap.usd, now, hold_id);
                self.holds.push(hold);
            }
        }

        let mut amount = max;
        for hold in &self.holds {
            match hold.reserve(min, amount, now).await? {
                QuotaOutcome::Granted(granted) => amount = amount.min(granted),
                QuotaOutcome::Busy => {
                    let message = "Running turns hold what is left of today's quota of spending.";
                    return Err(busy(message));
                }
                QuotaOutcome::UsedUp { resets_in } => return Err(used_up("spending", resets_in)),
            }
        }
        Ok(amount)
    }

    /// Counts `spent` against every quota, and gives back the rest of what was held.
    pub async fn settle(&mut self, spent: Decimal) {
        for hold in self.holds.drain(..) {
            hold.settle(spent).await;
        }
    }
}
