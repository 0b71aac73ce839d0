//! The resume token: all that the service remembers of a pause, sealed and held by the host. Hosts
//! store tokens, so their format is versioned.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use jiff::Timestamp;
use prost::Message;
use ring::digest;

use super::suspended::SuspendedCall;
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::kernel::request::{TurnKind, TurnSpec};
use crate::keyring::KeyPurpose;
use crate::proto::{self as pb, ErrorReason};

pub(super) const FORMAT: u32 = 1;

/// A token's content. It opens only for the RPC, owner, conversation and profile that paused.
#[derive(Message)]
pub(super) struct ResumeToken {
    #[prost(uint32, tag = "1")]
    pub format: u32,
    #[prost(string, tag = "2")]
    pub id: String,
    #[prost(message, tag = "3")]
    pub expires_at: Option<prost_types::Timestamp>,
    #[prost(uint32, tag = "4")]
    pub steps: u32,
    #[prost(string, tag = "5")]
    pub spent_usd: String,
    /// The store's epoch, if there are approvals or questions.
    #[prost(bytes = "bytes", tag = "6")]
    pub epoch: Bytes,
    /// The [`fingerprint`] of each call that waits for an approval.
    #[prost(bytes = "vec", repeated, tag = "7")]
    pub approvals: Vec<Vec<u8>>,
    /// The [`fingerprint`] of each call that waits for a result.
    #[prost(bytes = "vec", repeated, tag = "8")]
    pub results: Vec<Vec<u8>>,
    /// The calls that wait for answers.
    #[prost(message, repeated, tag = "9")]
    pub suspended: Vec<SuspendedCall>,
}

impl ResumeToken {
    pub fn seal(&self, context: &TurnContext) -> String {
        let sealed = context.keyring().seal(
            KeyPurpose::ResumeToken,
            &bound_to(&context.spec),
            &self.encode_to_vec(),
        );
        URL_SAFE_NO_PAD.encode(sealed)
    }

    /// Opens a token even if it has expired.
    pub fn open(context: &TurnContext, text: &str) -> Result<Self, Failure> {
        Self::try_open(context, text).ok_or_else(|| {
            Failure::at(
                ErrorReason::BadToken,
                "resume.token",
                "is not a token for this caller, subject, conversation and profile",
            )
        })
    }

    /// Returns `None` once the token has expired.
    pub fn time_left(&self, now: Timestamp) -> Option<Duration> {
        time_until(self.expires_at?, now)
    }

    fn try_open(context: &TurnContext, text: &str) -> Option<Self> {
        let sealed = URL_SAFE_NO_PAD.decode(text.trim()).ok()?;
        let bound_to = bound_to(&context.spec);
        let keyring = context.keyring();
        let plain = keyring.open(KeyPurpose::ResumeToken, &bound_to, &sealed)?;
        let token = Self::decode(plain.as_slice()).ok()?;
        if token.format != FORMAT {
            return None;
        }
        Some(token)
    }
}

/// When a token that is issued now expires.
pub(super) fn new_expiry(context: &TurnContext) -> SystemTime {
    SystemTime::from(context.now()) + context.limits().resume_token_life
}

/// Returns `None` once `moment` has passed.
pub(super) fn time_until(moment: prost_types::Timestamp, now: Timestamp) -> Option<Duration> {
    let moment = SystemTime::try_from(moment).ok()?;
    moment.duration_since(now.into()).ok()
}

/// A hash of the call's id, its name and its exact arguments, so that an approval is for that call
/// and no other.
pub(super) fn fingerprint(call: &pb::ToolCall) -> Vec<u8> {
    let mut hash = digest::Context::new(&digest::SHA256);
    for field in [&call.id, &call.name, &call.arguments_json] {
        hash.update(&(field.len() as u64).to_be_bytes());
        hash.update(field.as_bytes());
    }
    hash.finish().as_ref().to_vec()
}

fn bound_to(spec: &TurnSpec) -> [&[u8]; 5] {
    let rpc = match spec.kind {
        TurnKind::Conversation => "turn",
        TurnKind::ToolInvocation => "invoke",
    };
    [
        rpc.as_bytes(),
        spec.owner.key_name.as_bytes(),
        spec.owner.subject.as_bytes(),
        spec.conversation_id.as_bytes(),
        spec.profile.id().as_bytes(),
    ]
}
