//! Makes an approved call run at most once, however often and wherever its resume is sent.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;

use crate::failure::Failure;
use crate::kernel::Kernel;
use crate::kernel::history::new_id;
use crate::keyring::KeyPurpose;
use crate::proto::{self as pb, ErrorReason};
use crate::store::{ClaimEntry, ClaimOutcome};

/// A repeat gets "outcome unknown" in place of a larger result.
const KEPT_RESULT_BYTES: usize = 300 * 1024;

pub struct Claim {
    id: String,
    epoch: Bytes,
    entry: ClaimEntry,
}

pub enum Taken {
    Now,
    /// With its result, if that is known.
    Before(Option<pb::ToolResult>),
}

/// Names the store's present memory. A store that has lost its claims has lost this too.
pub async fn epoch(kernel: &Kernel) -> Result<Bytes, Failure> {
    kernel.store().claims().epoch(new_id()).await
}

pub async fn check_epoch(kernel: &Kernel, issued_in: &[u8]) -> Result<(), Failure> {
    if kernel.store().claims().is_current_epoch(issued_in).await? {
        Ok(())
    } else {
        Err(void_approval())
    }
}

fn void_approval() -> Failure {
    Failure::new(
        ErrorReason::ExpiredToken,
        "The approval is void, as the service's store has restarted. Ask again.",
    )
}

impl Claim {
    pub fn new(id: String, epoch: Bytes, token_life: Duration) -> Self {
        Self {
            entry: ClaimEntry::new(&id, token_life),
            id,
            epoch,
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub async fn take(&self, kernel: &Kernel) -> Result<Taken, Failure> {
        let sealed = match kernel
            .store()
            .claims()
            .claim(&self.entry, &self.epoch)
            .await?
        {
            ClaimOutcome::Claimed => return Ok(Taken::Now),
            ClaimOutcome::EpochChanged => return Err(void_approval()),
            ClaimOutcome::AlreadyClaimed { result } => result.unwrap_or_default(),
        };
        let result =
            kernel
                .keyring()
                .open(KeyPurpose::StoreEntry, &[self.entry.binding()], &sealed);
        Ok(Taken::Before(result.and_then(|result| {
            pb::ToolResult::decode(result.as_slice()).ok()
        })))
    }

    pub async fn record(&self, kernel: &Kernel, result: &pb::ToolResult) {
        if result.encoded_len() <= KEPT_RESULT_BYTES {
            let sealed = kernel.keyring().seal(
                KeyPurpose::StoreEntry,
                &[self.entry.binding()],
                &result.encode_to_vec(),
            );
            // If this fails the claim still stands.
            kernel
                .store()
                .claims()
                .record_result(&self.entry, sealed.into())
                .await
                .ok();
        }
    }
}
