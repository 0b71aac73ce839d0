//! The resume token: all that the server remembers of a pause, sealed and held by the host.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use prost::Message;
use ring::digest;
use rust_decimal::Decimal;

use super::Job;
use super::claim::{self, Claim};
use crate::failure::Failure;
use crate::kernel::Kernel;
use crate::kernel::history::new_id;
use crate::kernel::resolve::{Plan, invalid};
use crate::keyring::Purpose;
use crate::proto::{self as pb, Decision, ErrorReason, Need};

const FORMAT: u32 = 1;

#[derive(Default)]
pub struct Pause {
    pub pending: Vec<pb::PendingCall>,
    pub token: String,
    pub expires_at: Option<prost_types::Timestamp>,
}

/// What a valid resume goes on with.
pub struct Resumption {
    pub jobs: Vec<Job>,
    pub steps: u32,
    pub spent: String,
}

#[derive(Message)]
struct Token {
    #[prost(uint32, tag = "1")]
    format: u32,
    #[prost(string, tag = "2")]
    id: String,
    #[prost(message, tag = "3")]
    expires_at: Option<prost_types::Timestamp>,
    #[prost(uint32, tag = "4")]
    steps: u32,
    #[prost(string, tag = "5")]
    spent_usd: String,
    /// The store's, if there are approvals.
    #[prost(bytes = "bytes", tag = "6")]
    epoch: Bytes,
    /// A digest of each call that waits for an approval.
    #[prost(bytes = "vec", repeated, tag = "7")]
    approvals: Vec<Vec<u8>>,
    /// And of each that waits for a result.
    #[prost(bytes = "vec", repeated, tag = "8")]
    results: Vec<Vec<u8>>,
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
        let sealed =
            kernel
                .keyring()
                .seal(Purpose::ResumeToken, &binding(plan), &token.encode_to_vec());
        Ok(Self {
            pending,
            token: URL_SAFE_NO_PAD.encode(sealed),
            expires_at,
        })
    }
}

impl Resumption {
    /// `calls` are those of the paused step, each with whether history has its result. Nothing is used up here.
    pub async fn open(
        kernel: &Kernel,
        plan: &Plan,
        resume: &pb::Resume,
        calls: &[(&pb::ToolCall, bool)],
    ) -> Result<Self, Failure> {
        let (token, life) = unseal(kernel, plan, &resume.token)?;
        let by_digest: Vec<_> = calls
            .iter()
            .map(|(call, answered)| (fingerprint(call), *call, *answered))
            .collect();
        let find = |wanted: &Vec<u8>| {
            let found = by_digest
                .iter()
                .find(|(digest, ..)| digest == wanted)
                .map(|(_, call, answered)| (*call, *answered));
            found.ok_or_else(|| {
                Failure::at(
                    ErrorReason::BadToken,
                    "resume.token",
                    "is for other calls than those that history ends with",
                )
            })
        };
        let approvals = token
            .approvals
            .iter()
            .map(find)
            .collect::<Result<Vec<_>, _>>()?;
        if let Some((call, _)) = token
            .results
            .iter()
            .map(find)
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .find(|(_, answered)| !answered)
        {
            return Err(invalid(
                "input.history",
                format!("has no result for the pending call {:?}", call.id),
            ));
        }
        for (index, decision) in resume.decisions.iter().enumerate() {
            let is_repeated = resume.decisions[..index]
                .iter()
                .any(|earlier| earlier.call_id == decision.call_id);
            if is_repeated
                || !approvals
                    .iter()
                    .any(|(call, _)| call.id == decision.call_id)
            {
                return Err(invalid(
                    format!("resume.decisions[{index}].call_id"),
                    "must name a call that waits for approval, once",
                ));
            }
            if decision.decision() == Decision::Unspecified {
                return Err(invalid(
                    format!("resume.decisions[{index}].decision"),
                    "must be approve, approve_for_session or deny",
                ));
            }
        }
        let job = |(index, (call, _)): (usize, (&pb::ToolCall, bool))| {
            let decision = resume
                .decisions
                .iter()
                .find(|decision| decision.call_id == call.id)
                .cloned();
            let decision = decision.ok_or_else(|| {
                invalid(
                    "resume.decisions",
                    format!("has none for the pending call {:?}", call.id),
                )
            })?;
            Ok(Job {
                call: call.clone(),
                decided: Some((
                    decision,
                    Claim::new(format!("{}-{index}", token.id), token.epoch.clone(), life),
                )),
            })
        };
        // History has the result already when a resume is repeated after its stream broke.
        let jobs = approvals
            .into_iter()
            .enumerate()
            .filter(|(_, (_, answered))| !answered)
            .map(job)
            .collect::<Result<Vec<_>, Failure>>()?;
        if jobs
            .iter()
            .flat_map(|job| &job.decided)
            .any(|(decision, _)| decision.decision() != Decision::Deny)
        {
            claim::check_epoch(kernel, &token.epoch).await?;
        }
        Ok(Self {
            jobs,
            steps: token.steps,
            spent: token.spent_usd,
        })
    }
}

/// The token, and how long it has left.
fn unseal(kernel: &Kernel, plan: &Plan, text: &str) -> Result<(Token, Duration), Failure> {
    let plain = URL_SAFE_NO_PAD.decode(text.trim()).ok().and_then(|sealed| {
        kernel
            .keyring()
            .open(Purpose::ResumeToken, &binding(plan), &sealed)
    });
    let token = plain
        .and_then(|plain| Token::decode(plain.as_slice()).ok())
        .filter(|token| token.format == FORMAT);
    let token = token.ok_or_else(|| {
        Failure::at(
            ErrorReason::BadToken,
            "resume.token",
            "is not a token for this caller, subject, conversation and profile",
        )
    })?;
    let life = token.expires_at.and_then(|at| {
        SystemTime::try_from(at)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    });
    Ok((
        token,
        life.ok_or_else(|| Failure::at(ErrorReason::ExpiredToken, "resume.token", "has expired"))?,
    ))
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
fn fingerprint(call: &pb::ToolCall) -> Vec<u8> {
    let mut hash = digest::Context::new(&digest::SHA256);
    for field in [&call.id, &call.name, &call.arguments_json] {
        hash.update(&(field.len() as u64).to_be_bytes());
        hash.update(field.as_bytes());
    }
    hash.finish().as_ref().to_vec()
}
