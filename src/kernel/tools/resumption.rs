//! Checks a resume against its token and history, and says what becomes of each paused call.

use std::time::Duration;

use super::answers::take_answers;
use super::arguments::Arguments;
use super::call::{CallStatus, QueuedCall};
use super::claim::{Claim, void_approval};
use super::execution::needs_pause;
use super::pause::SavedProgress;
use super::set::ToolSet;
use super::suspended::SuspendedCall;
use super::token::{ResumeToken, fingerprint};
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::kernel::history::LastCall;
use crate::kernel::prompts::{CLOSED_BY_NEW_INPUT, QUESTION_UNANSWERED};
use crate::kernel::request::invalid;
use crate::proto::{self as pb, Decision, ErrorReason};

/// A resume that passed its checks. Checking uses nothing up, so a refused resume can be corrected
/// and sent again.
pub struct Resumption {
    /// The paused calls that have no result yet.
    pub calls: Vec<QueuedCall>,
    /// Where the turn goes on from. New input starts a new turn, with steps and a budget of its
    /// own.
    pub progress: SavedProgress,
    has_new_input: bool,
    token_id: String,
    /// `None` if the token has expired.
    token_ttl: Option<Duration>,
}

impl Resumption {
    /// `last_calls` are the calls that history ends with.
    ///
    /// A user can always say more. So with new input, calls may be left undecided, and the token
    /// may have expired.
    pub async fn check(
        context: &TurnContext,
        resume: &pb::Resume,
        last_calls: &[LastCall<'_>],
        has_new_input: bool,
    ) -> Result<Self, Failure> {
        let mut token = ResumeToken::open(context, &resume.token)?;
        let token_ttl = token.time_left(context.now());
        if token_ttl.is_none() && !has_new_input {
            return Err(expired("has expired"));
        }
        let awaiting_approval = find_calls(&token.approvals, last_calls)?;
        let awaiting_result = find_calls(&token.results, last_calls)?;
        let fingerprints = token.suspended.iter().map(|call| &call.fingerprint);
        let awaiting_answers = find_calls(fingerprints, last_calls)?;
        if !has_new_input && is_spent(context, &token.id).await {
            return Err(expired("was spent when new input closed its calls"));
        }

        let closed_calls = close_missing_results(&awaiting_result, has_new_input)?;
        check_decisions(&resume.decisions, &awaiting_approval)?;
        let mut calls = Vec::new();
        for (index, paused) in awaiting_approval.into_iter().enumerate() {
            // History has the result already when a resume is repeated after its stream broke.
            if paused.has_result {
                continue;
            }
            let claim_id = format!("{}-{index}", token.id);
            let claim = token_ttl.map(|ttl| Claim::new(claim_id, token.epoch.clone(), ttl));
            calls.push(QueuedCall {
                call: paused.call.clone(),
                status: decided_status(paused.call, &resume.decisions, claim, has_new_input)?,
            });
        }

        take_answers(context, &resume.answers, &mut token.suspended).await?;
        for (paused, suspended) in awaiting_answers.into_iter().zip(token.suspended) {
            // A host that knows nothing of questions gives the call a result of its own.
            if paused.has_result {
                continue;
            }
            let claim = token_ttl.and_then(|_| Claim::for_answers(context, &suspended));
            calls.push(QueuedCall {
                call: paused.call.clone(),
                status: answered_status(suspended, claim, has_new_input)?,
            });
        }
        check_not_void(context, &calls).await?;
        calls.extend(closed_calls);

        let mut progress = SavedProgress::default();
        if !has_new_input {
            progress.steps = token.steps;
            progress.spent_usd = token.spent_usd.parse().unwrap_or_default();
        }
        Ok(Self {
            calls,
            progress,
            has_new_input,
            token_id: token.id,
            token_ttl,
        })
    }

    /// Refuses a resume that approves or answers a call which could not run, so that what the user
    /// said is not lost.
    pub async fn check_approved_calls(
        &self,
        context: &TurnContext,
        tools: &ToolSet,
    ) -> Result<(), Failure> {
        for queued in &self.calls {
            if queued.claim_to_run().is_some()
                && let Err(reason) = self.check_can_run(context, tools, &queued.call).await
            {
                let name = queued.tool_name();
                let fault = format!("a call to `{name}`, {reason}. The token is still good");
                if let CallStatus::Answered { .. } = queued.status {
                    return Err(invalid("resume.answers", format!("answers {fault}")));
                }
                return Err(invalid("resume.decisions", format!("approves {fault}")));
            }
        }
        Ok(())
    }

    /// Marks the token as spent if new input ends its pause. The mark only gives a later resume a
    /// clear refusal. It is the claims that keep calls from running, so a failure here is ignored.
    pub async fn spend_token_if_closed(&self, context: &TurnContext) {
        if self.has_new_input
            && let Some(ttl) = self.token_ttl
        {
            let claims = context.store().claims();
            _ = claims.spend_token(&self.token_id, ttl).await;
        }
    }

    async fn check_can_run(
        &self,
        context: &TurnContext,
        tools: &ToolSet,
        call: &pb::ToolCall,
    ) -> Result<(), String> {
        let Some(tool) = tools.get(&call.name) else {
            let reason = "which is not among this request's tools: repeat the `dynamic_tools`, \
                `tools` and `tool_credentials` of the request that paused";
            return Err(reason.to_owned());
        };
        if let Err(fault) = Arguments::new(context, tool, call).await {
            return Err(format!("which cannot run ({fault})"));
        }
        if self.has_new_input && needs_pause(context, tool) {
            return Err("which needs a result from the host before any new input".to_owned());
        }
        Ok(())
    }
}

/// Refuses a resume if all its approvals and answers are void. One whose claim the store still has
/// is not, so that a call which is known to have run gives its result.
async fn check_not_void(context: &TurnContext, calls: &[QueuedCall]) -> Result<(), Failure> {
    let mut result = Ok(());
    for queued in calls {
        if let Some(claim) = queued.claim_to_run() {
            if !claim.is_void(context).await? {
                return Ok(());
            }
            result = Err(void_approval());
        }
    }
    result
}

async fn is_spent(context: &TurnContext, token_id: &str) -> bool {
    let is_spent = context.store().claims().is_token_spent(token_id).await;
    is_spent.unwrap_or(false)
}

/// The calls that have these fingerprints, in the same order.
fn find_calls<'a, 'w>(
    wanted: impl IntoIterator<Item = &'w Vec<u8>>,
    last_calls: &[LastCall<'a>],
) -> Result<Vec<LastCall<'a>>, Failure> {
    let fingerprints: Vec<Vec<u8>> = last_calls
        .iter()
        .map(|last| fingerprint(last.call))
        .collect();

    let mut found = Vec::new();
    for wanted in wanted {
        let Some(index) = fingerprints.iter().position(|other| other == wanted) else {
            let fault = "is for other calls than those that history ends with";
            return Err(Failure::at(ErrorReason::BadToken, "resume.token", fault));
        };
        found.push(last_calls[index]);
    }
    Ok(found)
}

/// The host brings its results in history. One that is missing is a fault, unless new input came.
fn close_missing_results(
    awaiting_result: &[LastCall<'_>],
    has_new_input: bool,
) -> Result<Vec<QueuedCall>, Failure> {
    let mut closed = Vec::new();
    for paused in awaiting_result.iter().filter(|paused| !paused.has_result) {
        if !has_new_input {
            let fault = format!("has no result for the pending call {:?}", paused.call.id);
            return Err(invalid("input.history", fault));
        }
        closed.push(QueuedCall {
            call: paused.call.clone(),
            status: CallStatus::Closed {
                claim: None,
                text: CLOSED_BY_NEW_INPUT,
            },
        });
    }
    Ok(closed)
}

fn check_decisions(
    decisions: &[pb::CallDecision],
    awaiting_approval: &[LastCall<'_>],
) -> Result<(), Failure> {
    for (index, decision) in decisions.iter().enumerate() {
        let is_repeated = decisions[..index]
            .iter()
            .any(|earlier| earlier.call_id == decision.call_id);
        let is_awaited = awaiting_approval
            .iter()
            .any(|paused| paused.call.id == decision.call_id);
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
fn decided_status(
    call: &pb::ToolCall,
    decisions: &[pb::CallDecision],
    claim: Option<Claim>,
    has_new_input: bool,
) -> Result<CallStatus, Failure> {
    let mut decisions = decisions.iter();
    let Some(decision) = decisions.find(|decision| decision.call_id == call.id) else {
        if !has_new_input {
            let fault = format!("has none for the pending call {:?}", call.id);
            return Err(invalid("resume.decisions", fault));
        }
        if claim.is_none() {
            return Ok(CallStatus::Expired);
        }
        return Ok(CallStatus::Closed {
            claim,
            text: CLOSED_BY_NEW_INPUT,
        });
    };

    let decision = decision.clone();
    if decision.decision() == Decision::Deny {
        let claim = if has_new_input { claim } else { None };
        return Ok(CallStatus::Denied { decision, claim });
    }
    let Some(claim) = claim else {
        return Err(expired("has expired"));
    };
    Ok(CallStatus::Approved { decision, claim })
}

/// What becomes of a call that waits for answers. It has no `claim` if its token has expired.
fn answered_status(
    suspended: SuspendedCall,
    claim: Option<Claim>,
    has_new_input: bool,
) -> Result<CallStatus, Failure> {
    if let Some(question) = suspended.open_questions().first() {
        if !has_new_input {
            let fault = format!("has none for the question {:?}", question.id);
            return Err(invalid("resume.answers", fault));
        }
        if claim.is_none() {
            return Ok(CallStatus::Expired);
        }
        let text = QUESTION_UNANSWERED;
        return Ok(CallStatus::Closed { claim, text });
    }

    let Some(claim) = claim else {
        return Err(expired("has expired"));
    };
    let suspended = Box::new(suspended);
    Ok(CallStatus::Answered { suspended, claim })
}

fn expired(fault: &str) -> Failure {
    Failure::at(ErrorReason::ExpiredToken, "resume.token", fault)
}
