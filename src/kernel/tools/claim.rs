//! Makes an approved call run at most once, however often and wherever its resume is sent.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;

use crate::failure::Failure;
use crate::kernel::Kernel;
use crate::kernel::history::new_id;
use crate::keyring::KeyPurpose;
use crate::proto::{self as pb, ErrorReason};

const EPOCH: &str = "epoch";
const RUNNING: &[u8] = b"running";
/// A claim outlives its token by more than replicas' clocks can differ.
pub const MARGIN: Duration = Duration::from_hours(1);
/// A repeat gets "outcome unknown" in place of a larger result.
const KEPT_RESULT_BYTES: usize = 300 * 1024;

pub struct Claim {
    id: String,
    epoch: Bytes,
    life: Duration,
}

pub enum Taken {
    Now,
    /// With its result, if that is known.
    Before(Option<pb::ToolResult>),
}

/// Names the store's present memory. A store that has lost its claims has lost this too.
pub async fn epoch(kernel: &Kernel) -> Result<Bytes, Failure> {
    let fresh = Bytes::from(new_id());
    if kernel
        .store()
        .swap(EPOCH, None, fresh.clone(), None)
        .await?
    {
        return Ok(fresh);
    }
    Ok(kernel.store().get(EPOCH).await?.unwrap_or(fresh))
}

pub async fn check_epoch(kernel: &Kernel, issued_in: &[u8]) -> Result<(), Failure> {
    let void = || {
        Failure::new(
            ErrorReason::ExpiredToken,
            "The approval is void, as the service's store has restarted. Ask again.",
        )
    };
    kernel
        .store()
        .get(EPOCH)
        .await?
        .filter(|epoch| epoch == issued_in)
        .map(drop)
        .ok_or_else(void)
}

impl Claim {
    pub fn new(id: String, epoch: Bytes, token_life: Duration) -> Self {
        Self {
            id,
            epoch,
            life: token_life + MARGIN,
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub async fn take(&self, kernel: &Kernel) -> Result<Taken, Failure> {
        let key = self.key();
        if kernel
            .store()
            .swap(&key, None, RUNNING.into(), Some(self.life))
            .await?
        {
            // Checked after the claim, in case the store restarted just before it.
            return check_epoch(kernel, &self.epoch).await.map(|()| Taken::Now);
        }
        let sealed = kernel.store().get(&key).await?.unwrap_or_default();
        let result = kernel
            .keyring()
            .open(KeyPurpose::StoreEntry, &[key.as_bytes()], &sealed);
        Ok(Taken::Before(result.and_then(|result| {
            pb::ToolResult::decode(result.as_slice()).ok()
        })))
    }

    pub async fn record(&self, kernel: &Kernel, result: &pb::ToolResult) {
        if result.encoded_len() <= KEPT_RESULT_BYTES {
            let key = self.key();
            let sealed = kernel.keyring().seal(
                KeyPurpose::StoreEntry,
                &[key.as_bytes()],
                &result.encode_to_vec(),
            );
            // If this fails the claim still stands.
            kernel
                .store()
                .swap(&key, Some(RUNNING), sealed.into(), Some(self.life))
                .await
                .ok();
        }
    }

    fn key(&self) -> String {
        format!("claim:{}", self.id)
    }
}
