//! Makes an approved call run at most once, however often and wherever its resume is sent.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;

use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::keyring::KeyPurpose;
use crate::proto::{self as pb, ErrorReason};
use crate::store::{ClaimEntry, ClaimOutcome};

/// A larger result is not kept, so a repeat is told that the outcome is unknown.
const MAX_KEPT_RESULT_BYTES: usize = 300 * 1024;

/// The right to run one paused call. Every resume of a pause has the same claims, and only the
/// first to take one gets it.
pub(super) struct Claim {
    id: String,
    /// The store's epoch when the call paused.
    epoch: Bytes,
    entry: ClaimEntry,
}

pub(super) enum ClaimResult {
    Won,
    /// Another resume took the claim first. This is its result, if that is known.
    Lost(Option<pb::ToolResult>),
}

impl Claim {
    /// `token_ttl` is the time left to the token of the call's pause.
    pub fn new(id: String, epoch: Bytes, token_ttl: Duration) -> Self {
        Self {
            entry: ClaimEntry::new(&id, token_ttl),
            id,
            epoch,
        }
    }

    /// It is the same for every resume, so it is also the call's idempotency key.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Fails if the store cannot say whether the call has run.
    pub async fn take(&self, context: &TurnContext) -> Result<ClaimResult, Failure> {
        let claims = context.store().claims();
        match claims.claim(&self.entry, &self.epoch).await? {
            ClaimOutcome::Claimed => Ok(ClaimResult::Won),
            ClaimOutcome::EpochChanged => Err(void_approval()),
            ClaimOutcome::AlreadyClaimed { result } => {
                let result = result.and_then(|sealed| self.open_result(context, &sealed));
                Ok(ClaimResult::Lost(result))
            }
        }
    }

    /// Keeps the call's result, sealed, for the resumes that repeat this one.
    pub async fn record_result(&self, context: &TurnContext, result: &pb::ToolResult) {
        if result.encoded_len() > MAX_KEPT_RESULT_BYTES {
            return;
        }
        let sealed = context.keyring().seal(
            KeyPurpose::StoreEntry,
            &[self.entry.binding()],
            &result.encode_to_vec(),
        );
        // If this fails the claim still stands, and that is what keeps the call from running again.
        let claims = context.store().claims();
        _ = claims.record_result(&self.entry, sealed.into()).await;
    }

    fn open_result(&self, context: &TurnContext, sealed: &[u8]) -> Option<pb::ToolResult> {
        let bound_to = [self.entry.binding()];
        let keyring = context.keyring();
        let plain = keyring.open(KeyPurpose::StoreEntry, &bound_to, sealed)?;
        pb::ToolResult::decode(plain.as_slice()).ok()
    }
}

/// Refuses an approval whose claims the store may have lost.
pub(super) async fn check_epoch(context: &TurnContext, epoch: &[u8]) -> Result<(), Failure> {
    let is_current = context.store().claims().is_current_epoch(epoch).await?;
    if !is_current {
        return Err(void_approval());
    }
    Ok(())
}

fn void_approval() -> Failure {
    Failure::new(
        ErrorReason::ExpiredToken,
        "The approval is void, as the service's store has restarted. Ask again.",
    )
}
