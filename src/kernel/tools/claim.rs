//! Makes a paused call run at most once, however often and wherever its resume is sent.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;

use super::suspended::{SuspendedCall, ToolEnd};
use super::token::{new_expiry, time_until};
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::keyring::KeyPurpose;
use crate::proto::{self as pb, ErrorReason};
use crate::store::{ClaimEntry, ClaimOutcome};
use crate::tool::{ToolOutput, error_result};

const ALREADY_STARTED: &str = "This call was already started; outcome unknown. Do not repeat it.";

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
    /// Another resume took the claim first. This is what came of it, as far as that is known.
    Lost(ToolEnd),
}

/// What a claim keeps beside its result. A record is the two encodings joined, so these tags must
/// be ones that `ToolResult` does not have.
#[derive(Message)]
struct RecordExtras {
    #[prost(message, tag = "100")]
    for_user: Option<pb::ContentForUser>,
    /// If this is set, the call has not finished.
    #[prost(message, boxed, tag = "101")]
    suspended: Option<Box<SuspendedCall>>,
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

    /// The claim to go on with a call that has asked. It is named after the call and not the token,
    /// because a resume that is repeated is issued a second token for the same questions.
    pub fn for_answers(context: &TurnContext, suspended: &SuspendedCall) -> Option<Self> {
        let ttl = time_until(suspended.expires_at?, context.now())?;
        let id = format!("{}-round-{}", suspended.idempotency_key, suspended.round);
        Some(Self::new(id, suspended.epoch.clone(), ttl))
    }

    /// It is the same for every resume, so it is also an approved call's idempotency key.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Says whether the store may have lost this claim. It fails if the store is down, or is unfit
    /// to keep claims.
    pub async fn is_void(&self, context: &TurnContext) -> Result<bool, Failure> {
        let claims = context.store().claims();
        claims.is_void(&self.entry, &self.epoch).await
    }

    /// Fails if the store cannot say whether the call has run.
    pub async fn take(&self, context: &TurnContext) -> Result<ClaimResult, Failure> {
        let claims = context.store().claims();
        let claimant = context.ids().new_id();
        match claims.claim(&self.entry, &self.epoch, &claimant).await? {
            ClaimOutcome::Claimed => Ok(ClaimResult::Won),
            ClaimOutcome::EpochChanged => Err(void_approval()),
            ClaimOutcome::AlreadyClaimed { result } => {
                let end = result.and_then(|sealed| self.open_record(context, &sealed));
                let end = end.unwrap_or_else(|| ToolEnd::error(ALREADY_STARTED));
                Ok(ClaimResult::Lost(end))
            }
        }
    }

    /// Keeps what came of the call, for the resumes that repeat this one.
    pub async fn record(&self, context: &TurnContext, end: &mut ToolEnd) {
        let mut extras = RecordExtras::default();
        match end {
            ToolEnd::Finished(output) => {
                let room = MAX_KEPT_RESULT_BYTES.saturating_sub(output.result.encoded_len());
                let for_user = output.for_user.as_ref();
                extras.for_user = for_user.filter(|it| it.encoded_len() <= room).cloned();
                self.write(context, &output.result, &extras).await;
            }
            ToolEnd::Suspended(suspended) => {
                suspended.fix_validity(&self.epoch, new_expiry(context));
                extras.suspended = Some(suspended.clone());
                let result = error_result("", ALREADY_STARTED);
                self.write(context, &result, &extras).await;
            }
        }
    }

    /// Keeps `text` as the error of a call that did not run.
    pub async fn record_refusal(&self, context: &TurnContext, text: &str) {
        self.record(context, &mut ToolEnd::error(text)).await;
    }

    async fn write(&self, context: &TurnContext, result: &pb::ToolResult, extras: &RecordExtras) {
        if result.encoded_len() > MAX_KEPT_RESULT_BYTES {
            return;
        }
        let record = [result.encode_to_vec(), extras.encode_to_vec()].concat();
        let bound_to = [self.entry.binding()];
        let sealed = context
            .keyring()
            .seal(KeyPurpose::StoreEntry, &bound_to, &record);
        let claims = context.store().claims();
        claims.record_result(&self.entry, sealed.into()).await;
    }

    fn open_record(&self, context: &TurnContext, sealed: &[u8]) -> Option<ToolEnd> {
        let bound_to = [self.entry.binding()];
        let keyring = context.keyring();
        let record = keyring.open(KeyPurpose::StoreEntry, &bound_to, sealed)?;

        let extras = RecordExtras::decode(record.as_slice()).ok()?;
        if let Some(suspended) = extras.suspended {
            return Some(ToolEnd::Suspended(suspended));
        }
        Some(ToolEnd::Finished(ToolOutput {
            result: pb::ToolResult::decode(record.as_slice()).ok()?,
            for_user: extras.for_user,
        }))
    }
}

pub(super) fn void_approval() -> Failure {
    Failure::new(
        ErrorReason::ExpiredToken,
        "The approval or answer is void, as the service's store may have lost data since it was \
         asked for. This request did not run the call. If an earlier one may have, check before \
         asking again.",
    )
}
