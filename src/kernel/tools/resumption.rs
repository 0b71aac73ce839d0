//! Checks a resume against its token and history, and says what becomes of each paused call.

use super::claim::{self, Claim};
use super::token::{Token, TokenId, fingerprint};
use super::{Job, Standing};
use crate::failure::Failure;
use crate::kernel::Kernel;
use crate::kernel::resolve::{Plan, invalid};
use crate::proto::{self as pb, Decision, ErrorReason};

/// What a valid resume goes on with.
pub struct Resumption {
    pub jobs: Vec<Job>,
    pub steps: u32,
    pub spent: String,
    /// `None` if the token has expired.
    pub token: Option<TokenId>,
}

/// A call of the paused step, and whether history has its result.
type PausedCall<'a> = (&'a pb::ToolCall, bool);

impl Resumption {
    /// `calls` are those that history ends with. Nothing is used up here.
    ///
    /// With new input, calls may be left undecided, and the token may have expired: a user can always say more.
    pub async fn open(
        kernel: &Kernel,
        plan: &Plan,
        resume: &pb::Resume,
        calls: &[PausedCall<'_>],
        has_new_input: bool,
    ) -> Result<Self, Failure> {
        let token = Token::unseal(kernel, plan, &resume.token)?;
        let life = token.life();
        if life.is_none() && !has_new_input {
            return Err(expired("has expired"));
        }
        let approvals = find_calls(&token.approvals, calls)?;
        let results = find_calls(&token.results, calls)?;

        let token_id = life.map(|life| TokenId::new(&token, life));
        if !has_new_input
            && let Some(id) = &token_id
            && id.is_spent(kernel).await
        {
            return Err(expired("was spent when new input closed its calls"));
        }

        let mut closed_results = Vec::new();
        for (call, _) in results.into_iter().filter(|(_, is_answered)| !is_answered) {
            if !has_new_input {
                let message = format!("has no result for the pending call {:?}", call.id);
                return Err(invalid("input.history", message));
            }
            closed_results.push(Job {
                call: call.clone(),
                standing: Standing::Closed(None),
            });
        }

        check_decisions(&resume.decisions, &approvals)?;
        let mut jobs = Vec::new();
        for (index, (call, is_answered)) in approvals.into_iter().enumerate() {
            // History has the result already when a resume is repeated after its stream broke.
            if is_answered {
                continue;
            }
            let claim_id = format!("{}-{index}", token.id);
            let claim = life.map(|life| Claim::new(claim_id, token.epoch.clone(), life));
            let standing = standing(call, &resume.decisions, claim, has_new_input)?;
            jobs.push(Job {
                call: call.clone(),
                standing,
            });
        }
        if jobs.iter().any(Job::is_approved) {
            claim::check_epoch(kernel, &token.epoch).await?;
        }
        jobs.extend(closed_results);
        Ok(Self {
            jobs,
            steps: token.steps,
            spent: token.spent_usd,
            token: token_id,
        })
    }
}

/// The calls that have these fingerprints.
fn find_calls<'a>(
    wanted: &[Vec<u8>],
    calls: &[PausedCall<'a>],
) -> Result<Vec<PausedCall<'a>>, Failure> {
    let fingerprints: Vec<Vec<u8>> = calls.iter().map(|(call, _)| fingerprint(call)).collect();
    let mut found = Vec::new();
    for digest in wanted {
        let Some(index) = fingerprints.iter().position(|other| other == digest) else {
            let message = "is for other calls than those that history ends with";
            return Err(Failure::at(ErrorReason::BadToken, "resume.token", message));
        };
        found.push(calls[index]);
    }
    Ok(found)
}

fn check_decisions(
    decisions: &[pb::CallDecision],
    approvals: &[PausedCall<'_>],
) -> Result<(), Failure> {
    for (index, decision) in decisions.iter().enumerate() {
        let is_repeated = decisions[..index]
            .iter()
            .any(|earlier| earlier.call_id == decision.call_id);
        let is_awaited = approvals
            .iter()
            .any(|(call, _)| call.id == decision.call_id);
        if is_repeated || !is_awaited {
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
    Ok(())
}

/// What becomes of a call that waits for approval. It has no `claim` if its token has expired.
fn standing(
    call: &pb::ToolCall,
    decisions: &[pb::CallDecision],
    claim: Option<Claim>,
    has_new_input: bool,
) -> Result<Standing, Failure> {
    let Some(decision) = decisions
        .iter()
        .find(|decision| decision.call_id == call.id)
    else {
        if !has_new_input {
            let message = format!("has none for the pending call {:?}", call.id);
            return Err(invalid("resume.decisions", message));
        }
        return Ok(if claim.is_some() {
            Standing::Closed(claim)
        } else {
            Standing::Lapsed
        });
    };
    if decision.decision() == Decision::Deny {
        let claim = if has_new_input { claim } else { None };
        return Ok(Standing::Denied(decision.clone(), claim));
    }
    let claim = claim.ok_or_else(|| expired("has expired"))?;
    Ok(Standing::Approved(decision.clone(), claim))
}

fn expired(message: &str) -> Failure {
    Failure::at(ErrorReason::ExpiredToken, "resume.token", message)
}
