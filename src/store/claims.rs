//! The records that make an approved call run at most once, however often and wherever its resume
//! token is sent.
//!
//! Whoever is about to run a call *claims* it first. A store that loses its data loses its claims,
//! so an approval also names the store's *epoch*, a random value that is lost with them.

use std::time::Duration;

use bytes::Bytes;

use super::backend::Backend;
use crate::failure::Failure;

/// A record about a resume token outlives the token by more than replicas' clocks can differ.
pub(super) const EXPIRY_MARGIN: Duration = Duration::from_hours(1);

const EPOCH_KEY: &str = "epoch";
/// A claim holds this until its call has a result.
const RUNNING: &[u8] = b"running";
const SPENT: &[u8] = b"spent";

/// The store's operations on claims and resume tokens.
pub struct Claims<'a> {
    backend: &'a dyn Backend,
}

/// The place in the store of one call's claim.
#[derive(Clone, Debug)]
pub struct ClaimEntry {
    key: String,
    ttl: Duration,
}

/// What came of an attempt to claim a call.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum ClaimOutcome {
    /// Nobody has claimed the call before, so this caller may run it.
    Claimed,
    /// The call was claimed before. It has no result while it runs, or if none was recorded.
    AlreadyClaimed { result: Option<Bytes> },
    /// The store has lost its data since the approval, and cannot say whether the call has run.
    EpochChanged,
}

impl ClaimEntry {
    /// `token_ttl` is the time left to the resume token that approves the call.
    pub fn new(claim_id: &str, token_ttl: Duration) -> Self {
        Self {
            key: format!("claim:{claim_id}"),
            ttl: token_ttl + EXPIRY_MARGIN,
        }
    }

    /// Returns what a sealed result is bound to, so that it opens for no other claim.
    pub fn binding(&self) -> &[u8] {
        self.key.as_bytes()
    }
}

impl<'a> Claims<'a> {
    pub(super) fn new(backend: &'a dyn Backend) -> Self {
        Self { backend }
    }

    /// Returns the store's epoch. A store that has none takes `new_id` for it.
    pub async fn epoch(&self, new_id: String) -> Result<Bytes, Failure> {
        let fresh = Bytes::from(new_id);
        let is_first = self
            .backend
            .swap(EPOCH_KEY, None, fresh.clone(), None)
            .await?;
        if is_first {
            return Ok(fresh);
        }

        let current = self.backend.get(EPOCH_KEY).await?;
        Ok(current.unwrap_or(fresh))
    }

    /// Says whether the store still has every claim that was made in `epoch`.
    pub async fn is_current_epoch(&self, epoch: &[u8]) -> Result<bool, Failure> {
        let current = self.backend.get(EPOCH_KEY).await?;
        Ok(current.as_deref() == Some(epoch))
    }

    /// Claims a call whose approval was asked for in `epoch`.
    pub async fn claim(&self, entry: &ClaimEntry, epoch: &[u8]) -> Result<ClaimOutcome, Failure> {
        let is_first = self
            .backend
            .swap(&entry.key, None, RUNNING.into(), Some(entry.ttl))
            .await?;
        if !is_first {
            let value = self.backend.get(&entry.key).await?;
            let result = value.filter(|value| value != RUNNING);
            return Ok(ClaimOutcome::AlreadyClaimed { result });
        }

        // The epoch is checked after the claim, in case the store restarted just before it.
        if self.is_current_epoch(epoch).await? {
            Ok(ClaimOutcome::Claimed)
        } else {
            Ok(ClaimOutcome::EpochChanged)
        }
    }

    /// Keeps a claimed call's sealed result for its repeats. If this fails, the claim still stands.
    pub async fn record_result(&self, entry: &ClaimEntry, result: Bytes) -> Result<(), Failure> {
        self.backend
            .swap(&entry.key, Some(RUNNING), result, Some(entry.ttl))
            .await?;
        Ok(())
    }

    /// Marks a resume token as spent. `token_ttl` is the time that the token has left.
    pub async fn spend_token(&self, token_id: &str, token_ttl: Duration) -> Result<(), Failure> {
        let ttl = token_ttl + EXPIRY_MARGIN;
        self.backend
            .swap(&spent_key(token_id), None, SPENT.into(), Some(ttl))
            .await?;
        Ok(())
    }

    pub async fn is_token_spent(&self, token_id: &str) -> Result<bool, Failure> {
        let mark = self.backend.get(&spent_key(token_id)).await?;
        Ok(mark.is_some())
    }
}

fn spent_key(token_id: &str) -> String {
    format!("spent:{token_id}")
}
