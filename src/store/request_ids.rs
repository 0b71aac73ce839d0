//! The records that make a `request_id` start one turn, and lead to that turn for as long as its
//! log is kept.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::backend::Backend;
use super::digest::digest_of;
use super::owner::TurnOwner;
use super::turn_logs::TurnLog;
use crate::failure::Failure;

/// A record holds this until its turn has an id.
const STARTING: &[u8] = b"starting";
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The record of one owner's `request_id`.
#[derive(Clone)]
pub struct RequestId {
    backend: Arc<dyn Backend>,
    key: String,
}

/// What came of an attempt to claim a `request_id`.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum RequestClaim {
    /// This request is the first, and is to start the turn.
    Claimed,
    AlreadyStarted {
        turn_id: String,
    },
}

impl RequestId {
    pub(super) fn new(backend: Arc<dyn Backend>, owner: TurnOwner<'_>, id: &str) -> Self {
        let digest = digest_of(&[owner.key_name, owner.subject, id]);
        Self {
            backend,
            key: format!("request:{digest}"),
        }
    }

    /// Claims the id for `lease`. While another request has the claim, this waits until that one
    /// has started its turn or lost the claim.
    pub async fn claim(&self, lease: Duration) -> Result<RequestClaim, Failure> {
        loop {
            if self.swap(None, STARTING, lease).await? {
                return Ok(RequestClaim::Claimed);
            }
            if let Some(value) = self.backend.get(&self.key).await?
                && value != STARTING
            {
                let turn_id = String::from_utf8_lossy(&value).into_owned();
                return Ok(RequestClaim::AlreadyStarted { turn_id });
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Gives up the claim of a request that was refused. If the store cannot be told, the claim
    /// expires with its lease.
    pub async fn release(&self) {
        self.swap(Some(STARTING), STARTING, Duration::ZERO)
            .await
            .ok();
    }

    /// Makes the id lead to `turn_id`, unless it leads to another turn. A repeat renews the record,
    /// and makes up for an earlier attempt that failed.
    pub async fn assign(&self, turn_id: &str) -> Result<(), Failure> {
        let turn_id = turn_id.as_bytes();
        for expected in [Some(turn_id), Some(STARTING), None] {
            if self.swap(expected, turn_id, TurnLog::TTL).await? {
                break;
            }
        }
        Ok(())
    }

    async fn swap(
        &self,
        expected: Option<&[u8]>,
        value: &[u8],
        ttl: Duration,
    ) -> Result<bool, Failure> {
        let value = Bytes::copy_from_slice(value);
        self.backend
            .swap(&self.key, expected, value, Some(ttl))
            .await
    }
}
