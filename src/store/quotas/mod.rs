//! The counts behind quotas: turns in flight, turns in a day, and spending in a day.
//!
//! A day is a UTC day. Each operation that takes a `hold_id` needs one that no other hold has.

mod day;
mod hold;
mod outcome;
mod spend;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rust_decimal::Decimal;

pub use outcome::QuotaOutcome;
pub use spend::SpendHold;
pub use turns::{InFlightSlot, TurnHold};

use super::backend::Backend;
use super::claims::EXPIRY_MARGIN;
use super::digest::digest_of;
use crate::failure::Failure;
use hold::HoldGuard;

/// The store's operations on quotas. Replicas that share a store count together.
pub struct Quotas<'a> {
    backend: &'a Arc<dyn Backend>,
}

/// Whose use a quota counts.
#[derive(Clone, Debug)]
pub struct QuotaScope(String);

impl QuotaScope {
    /// Counts all the turns of the API keys with this name.
    pub fn of_key(key_name: &str) -> Self {
        Self(digest_of(&[key_name]))
    }

    /// Counts one end user's turns on one profile.
    pub fn of_subject(key_name: &str, subject: &str, profile_id: &str) -> Self {
        Self(digest_of(&[key_name, subject, profile_id]))
    }
}

impl<'a> Quotas<'a> {
    pub(super) fn new(backend: &'a Arc<dyn Backend>) -> Self {
        Self { backend }
    }

    /// Takes one of `cap` slots for a running turn, or answers `Busy`. The slot of a replica that
    /// dies is free again after `lease`.
    pub async fn take_slot(
        &self,
        scope: &QuotaScope,
        cap: u64,
        lease: Duration,
        hold_id: String,
    ) -> Result<QuotaOutcome<InFlightSlot>, Failure> {
        let guard = self.guard(format!("running:{}", scope.0), hold_id);
        if !guard.take_one(cap, lease).await? {
            return Ok(QuotaOutcome::Busy);
        }
        Ok(QuotaOutcome::Granted(InFlightSlot::new(guard, cap, lease)))
    }

    /// Holds one of the day's `cap` turns, or answers `UsedUp`.
    pub async fn hold_daily_turn(
        &self,
        scope: &QuotaScope,
        cap: u64,
        now: Timestamp,
        hold_id: String,
    ) -> Result<QuotaOutcome<TurnHold>, Failure> {
        let guard = self.guard(format!("turns:{}:{}", day::number(now), scope.0), hold_id);
        if !guard.take_one(cap, day::LEASE).await? {
            let resets_in = day::time_left(now);
            return Ok(QuotaOutcome::UsedUp { resets_in });
        }
        Ok(QuotaOutcome::Granted(TurnHold::new(guard)))
    }

    /// Holds the first use of a resume token, or returns `None` if the token has been used.
    /// `token_ttl` is the longest that a token lasts.
    pub async fn hold_first_resume(
        &self,
        token: &str,
        token_ttl: Duration,
        hold_id: String,
    ) -> Result<Option<TurnHold>, Failure> {
        // A token opens with white space around it too, and is then the same token.
        let guard = self.guard(format!("resumed:{}", digest_of(&[token.trim()])), hold_id);
        let lease = token_ttl.saturating_add(EXPIRY_MARGIN);
        if !guard.take_one(1, lease).await? {
            return Ok(None);
        }
        Ok(Some(TurnHold::new(guard)))
    }

    /// Prepares a hold on the day's `cap_usd`. It holds nothing until [`SpendHold::reserve`].
    pub fn daily_spend(
        &self,
        scope: &QuotaScope,
        cap_usd: Decimal,
        now: Timestamp,
        hold_id: String,
    ) -> SpendHold {
        let guard = self.guard(format!("usd:{}:{}", day::number(now), scope.0), hold_id);
        SpendHold::new(guard, cap_usd)
    }

    fn guard(&self, ledger: String, hold_id: String) -> HoldGuard {
        HoldGuard::new(Arc::clone(self.backend), ledger, hold_id)
    }
}
