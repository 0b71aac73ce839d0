//! The events of detachable turns, which any replica can read.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::backend::Backend;
use super::digest::digest_of;
use super::owner::TurnOwner;
use super::presence::{Party, Presence};
use crate::failure::Failure;

/// One turn's sealed events, in order. Its key follows from the owner as well as the turn, so
/// nobody else can find it.
#[derive(Clone)]
pub struct TurnLog {
    backend: Arc<dyn Backend>,
    key: String,
}

impl TurnLog {
    /// A log is kept this long after it was last appended to or renewed.
    pub const TTL: Duration = Duration::from_mins(10);

    pub(super) fn new(backend: Arc<dyn Backend>, owner: TurnOwner<'_>, turn_id: &str) -> Self {
        let digest = digest_of(&[owner.key_name, owner.subject, turn_id]);
        Self {
            backend,
            key: format!("turn:{digest}"),
        }
    }

    /// Returns what a sealed entry is bound to, so that it opens in no other log.
    pub fn binding(&self) -> &[u8] {
        self.key.as_bytes()
    }

    /// Adds entries if the log has exactly `length`, so that a repeat adds nothing. The log is
    /// renewed either way.
    pub async fn append(&self, length: usize, entries: Vec<Bytes>) -> Result<(), Failure> {
        self.backend
            .append(&self.key, length, entries, Self::TTL)
            .await
    }

    /// Returns up to `count` entries, from the one at index `start`.
    pub async fn read(&self, start: usize, count: usize) -> Result<Vec<Bytes>, Failure> {
        self.backend.read(&self.key, start, count).await
    }

    pub fn presence(&self, party: Party) -> Presence<'_> {
        Presence::new(&*self.backend, &self.key, party)
    }
}
