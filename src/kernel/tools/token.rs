//! The resume token: all that the server remembers of a pause, sealed and held by the host.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use prost::Message;
use ring::digest;
use rust_decimal::Decimal;

use super::claim;
use crate::failure::Failure;
use crate::kernel::Kernel;
use crate::kernel::history::new_id;
use crate::kernel::resolve::Plan;
use crate::keyring::KeyPurpose;
use crate::proto::{self as pb, ErrorReason, Need};

const FORMAT: u32 = 1;

#[derive(Default)]
pub struct Pause {
    pub pending: Vec<pb::PendingCall>,
    pub token: String,
    pub expires_at: Option<prost_types::Timestamp>,
}

/// Names a token in the store, for as long as the token lasts.
pub struct TokenId {
    id: String,
    life: Duration,
}

#[derive(Message)]
pub(super) struct Token {
    #[prost(uint32, tag = "1")]
    format: u32,
    #[prost(string, tag = "2")]
    pub id: String,
    #[prost(message, tag = "3")]
    expires_at: Option<prost_types::Timestamp>,
    #[prost(uint32, tag = "4")]
    pub steps: u32,
    #[prost(string, tag = "5")]
    pub spent_usd: String,
    /// The store's, if there are approvals.
    #[prost(bytes = "bytes", tag = "6")]
    pub epoch: Bytes,
    /// A digest of each call that waits for an approval.
    #[prost(bytes = "vec", repeated, tag = "7")]
    pub approvals: Vec<Vec<u8>>,
    /// And of each that waits for a result.
    #[prost(bytes = "vec", repeated, tag = "8")]
    pub results: Vec<Vec<u8>>,
}

impl Pause {
    pub async fn issue(
        kernel: &Kernel,
        plan: &Plan,
        pending: Vec<pb::PendingCall>,
        steps: u32,
        spent: Decimal,
    ) -> Result<Self, Failure> {
        let waiting_for = |need: Need| {
            pending
                .iter()
                .filter(|it| it.needs() == need)
                .flat_map(|it| &it.call)
                .map(fingerprint)
                .collect::<Vec<_>>()
        };
        let (approvals, results) = (waiting_for(Need::Approval), waiting_for(Need::Result));
        let epoch = if approvals.is_empty() {
            Bytes::new()
        } else {
            claim::epoch(kernel).await?
        };
        let expires_at = Some((SystemTime::now() + kernel.limits().resume_token_life).into());
        let token = Token {
            format: FORMAT,
            id: new_id(),
            expires_at,
            steps,
            spent_usd: spent.to_string(),
            epoch,
            approvals,
            results,
        };
        let sealed = kernel.keyring().seal(
            KeyPurpose::ResumeToken,
            &binding(plan),
            &token.encode_to_vec(),
        );
        Ok(Self {
            pending,
            token: URL_SAFE_NO_PAD.encode(sealed),
            expires_at,
        })
    }
}

impl Token {
    /// The token may have expired.
    pub fn unseal(kernel: &Kernel, plan: &Plan, text: &str) -> Result<Self, Failure> {
        let sealed = URL_SAFE_NO_PAD.decode(text.trim()).unwrap_or_default();
        kernel
            .keyring()
            .open(KeyPurpose::ResumeToken, &binding(plan), &sealed)
            .and_then(|plain| Self::decode(plain.as_slice()).ok())
            .filter(|token| token.format == FORMAT)
            .ok_or_else(|| {
                Failure::at(
                    ErrorReason::BadToken,
                    "resume.token",
                    "is not a token for this caller, subject, conversation and profile",
                )
            })
    }

    /// How long it has left. `None` once it has expired.
    pub fn life(&self) -> Option<Duration> {
        let expires_at = SystemTime::try_from(self.expires_at?).ok()?;
        expires_at.duration_since(SystemTime::now()).ok()
    }
}

/// The mark of a spent token only gives a later resume a clear refusal. It is the claims that keep calls from
/// running, so a store that fails here fails nothing.
impl TokenId {
    pub(super) fn new(token: &Token, life: Duration) -> Self {
        Self {
            id: token.id.clone(),
            life,
        }
    }

    pub async fn spend(&self, kernel: &Kernel) {
        kernel
            .store()
            .claims()
            .spend_token(&self.id, self.life)
            .await
            .ok();
    }

    pub(super) async fn is_spent(&self, kernel: &Kernel) -> bool {
        kernel.store().claims().is_token_spent(&self.id).await == Ok(true)
    }
}

fn binding(plan: &Plan) -> [&[u8]; 5] {
    let rpc = if plan.is_invocation { "invoke" } else { "turn" };
    [
        rpc,
        &plan.owner.key_name,
        &plan.owner.subject,
        &plan.request.conversation_id,
        plan.profile.id(),
    ]
    .map(str::as_bytes)
}

/// Of its id, its name and its exact arguments.
pub(super) fn fingerprint(call: &pb::ToolCall) -> Vec<u8> {
    let mut hash = digest::Context::new(&digest::SHA256);
    for field in [&call.id, &call.name, &call.arguments_json] {
        hash.update(&(field.len() as u64).to_be_bytes());
        hash.update(field.as_bytes());
    }
    hash.finish().as_ref().to_vec()
}
