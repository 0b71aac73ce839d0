//! What a turn holds of a quota on money.

use jiff::Timestamp;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::day;
use super::hold::HoldGuard;
use super::outcome::QuotaOutcome;
use crate::failure::Failure;

/// Ledgers count billionths of a dollar.
const USD_SCALE: u32 = 9;
/// Amounts stay well below 2^53, as Valkey's scripts count in doubles.
const MAX_BILLIONTHS: u64 = 1 << 52;

/// Money that is set aside from one day's quota. Dropping it unsettled gives all of it back.
pub struct SpendHold {
    guard: HoldGuard,
    cap: u64,
}

impl SpendHold {
    pub(super) fn new(guard: HoldGuard, cap_usd: Decimal) -> Self {
        Self {
            guard,
            cap: billionths(cap_usd),
        }
    }

    /// Holds as much of `max_usd` as is left, if that is at least `min_usd`. Once an amount is
    /// granted, asking again gives the same amount.
    pub async fn reserve(
        &self,
        min_usd: Decimal,
        max_usd: Decimal,
        now: Timestamp,
    ) -> Result<QuotaOutcome<Decimal>, Failure> {
        let min = billionths(min_usd);
        let max = billionths(max_usd);
        if let Some(amount) = self.guard.take(min, max, self.cap, day::LEASE).await? {
            let usd = Decimal::new(amount.cast_signed(), USD_SCALE);
            return Ok(QuotaOutcome::Granted(usd));
        }

        // What other turns only hold may come back in seconds. What is spent does at midnight.
        if self.guard.ledger_has_holds().await.unwrap_or(false) {
            return Ok(QuotaOutcome::Busy);
        }
        let resets_in = day::time_left(now);
        Ok(QuotaOutcome::UsedUp { resets_in })
    }

    /// Ends the hold, and counts `spent_usd` against the day's quota.
    pub async fn settle(self, spent_usd: Decimal) {
        self.guard.settle(billionths(spent_usd)).await;
    }
}

fn billionths(usd: Decimal) -> u64 {
    let scaled = usd.saturating_mul(Decimal::from(10_u64.pow(USD_SCALE)));
    let amount = scaled.ceil().to_u64().unwrap_or(MAX_BILLIONTHS);
    amount.min(MAX_BILLIONTHS)
}
