//! The quotas on money.

use std::sync::Arc;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::{DAY_LEASE, Held, busy, of_today, quotas, used_up};
use crate::failure::Failure;
use crate::kernel::resolve::Plan;
use crate::kernel::{Caller, Kernel};
use crate::store::Store;

/// Ledgers count billionths of a dollar.
const USD_SCALE: u32 = 9;

/// The money quotas that a turn draws on, and what it now holds of them.
pub struct Purse {
    store: Arc<dyn Store>,
    caps: Vec<(String, Decimal)>,
    held: Vec<Held>,
}

impl Purse {
    pub fn new(kernel: &Kernel, plan: &Plan, caller: &Caller) -> Self {
        let caps =
            quotas(plan, caller).filter_map(|(scope, quota)| Some((scope, quota.usd_per_day?)));
        Self {
            store: Arc::clone(kernel.store()),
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
        if self.held.is_empty() {
            self.held = self
                .caps
                .iter()
                .map(|(scope, _)| Held::new(&self.store, of_today("usd", scope)))
                .collect();
        }
        for (held, (_, cap)) in self.held.iter().zip(&self.caps) {
            let granted = held
                .take(
                    billionths(least),
                    billionths(most),
                    billionths(*cap),
                    DAY_LEASE,
                )
                .await?;
            let Some(granted) = granted else {
                return Err(shortage(held).await);
            };
            most = most.min(Decimal::new(granted.cast_signed(), USD_SCALE));
        }
        Ok(most)
    }

    pub async fn settle(&mut self, spent: Decimal) {
        for held in self.held.drain(..) {
            held.settle(billionths(spent)).await;
        }
    }
}

/// What other turns only hold may come back in seconds, and what is spent does at midnight.
async fn shortage(refused: &Held) -> Failure {
    if refused
        .store
        .holders(&refused.ledger)
        .await
        .is_ok_and(|holders| !holders.is_empty())
    {
        busy("Running turns hold what is left of today's quota of spending.")
    } else {
        used_up("spending")
    }
}

fn billionths(usd: Decimal) -> u64 {
    const MOST: u64 = 1 << 52;
    usd.saturating_mul(Decimal::from(10_u64.pow(USD_SCALE)))
        .ceil()
        .to_u64()
        .map_or(MOST, |amount| amount.min(MOST))
}
