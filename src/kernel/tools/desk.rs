//! Takes one call from the model to its result: its arguments, its consent and its claim come before it runs.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use tokio::time::Instant;

use super::arguments::{Arguments, for_approval};
use super::claim::{Claim, Taken};
use super::delivery::deliver;
use super::execution::{Execution, execute};
use super::{Job, Standing};
use crate::failure::Failure;
use crate::kernel::history::new_id;
use crate::kernel::host::Unanswered;
use crate::kernel::interrupt::Cause;
use crate::kernel::prompts::{CLOSED_BY_NEW_INPUT, INTERRUPTED};
use crate::kernel::run::Run;
use crate::kernel::secrets::Author;
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::trace::{ToolOutcome, ToolRun};
use crate::proto::{self as pb, Decision, ErrorReason, Hook, Need, NoticeKind, PermissionTier};
use crate::tool::{LOAD_TOOLS, Tool, error_result};

const NOT_RUN: &str = "The turn ended before this call was run.";

pub struct Desk<'a> {
    run: &'a Run,
    permissions: Mutex<BTreeSet<String>>,
}

pub enum Settled {
    Done(pb::ToolResult),
    Waits(Need),
    /// The store could not say whether the call has run before, so it did not run now.
    Unclaimed(Failure),
}

/// Why a call has no result from its tool.
enum Halt {
    Told(ToolOutcome, String),
    Replayed(pb::ToolResult),
    Waits(Need),
    Unclaimed(Failure),
}

impl<'a> Desk<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self {
            run,
            permissions: Mutex::new(run.progress.session_permissions.clone()),
        }
    }

    pub fn into_permissions(self) -> BTreeSet<String> {
        self.permissions
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn settle(&self, job: Job) -> Settled {
        let call = &job.call;
        let (outcome, time, result) = match self.attempt(&job).await {
            Ok(Execution { result, time }) if result.is_error => {
                (ToolOutcome::Error, Some(time), result)
            }
            Ok(Execution { result, time }) => (ToolOutcome::Ok, Some(time), result),
            Err(Halt::Told(outcome, text)) => (outcome, None, error_result("", text)),
            Err(Halt::Replayed(result)) => (ToolOutcome::Replayed, None, result),
            Err(Halt::Waits(need)) => return Settled::Waits(need),
            Err(Halt::Unclaimed(failure)) => {
                self.trace(call, ToolOutcome::Refused, None);
                return Settled::Unclaimed(failure);
            }
        };
        self.trace(call, outcome, time);
        let author = match outcome {
            // A denial can have the user's note.
            ToolOutcome::Denied => Author::user(),
            ToolOutcome::Refused => Author::relay(),
            _ => Author::tool(&call.name, &self.run.offer.configured),
        };
        Settled::Done(deliver(self.run, call, result, &author))
    }

    /// Once the step's other calls have ended. A turn that was stopped meanwhile must leave nothing to resume,
    /// and new input cannot follow a call that has no result.
    pub fn leave_waiting(&self, call: &pb::ToolCall, need: Need) -> Settled {
        let may_pause = self.run.interrupt.cause().is_none_or(Cause::allows_pause);
        if may_pause && self.run.progress.queued_input.is_empty() {
            self.trace(call, ToolOutcome::Paused, None);
            return Settled::Waits(need);
        }
        self.trace(call, ToolOutcome::Refused, None);
        let was_handed_over = need == Need::Result && self.run.host.has(Hook::RunTool);
        let text = if was_handed_over {
            INTERRUPTED
        } else {
            NOT_RUN
        };
        let result = error_result("", text);
        Settled::Done(deliver(self.run, call, result, &Author::relay()))
    }

    fn trace(&self, call: &pb::ToolCall, outcome: ToolOutcome, time: Option<Range<Instant>>) {
        let journal = &self.run.emitter.journal;
        journal.tool_run(ToolRun {
            offset: journal.offset(time.as_ref().map_or_else(Instant::now, |time| time.start)),
            duration: time.and_then(|time| (time.end - time.start).try_into().ok()),
            call_id: call.id.clone(),
            name: call.name.clone(),
            source: self
                .run
                .offer
                .declared(&call.name)
                .map(|tool| tool.source)
                .unwrap_or_default()
                .into(),
            outcome: outcome.into(),
        });
    }

    async fn attempt(&self, job: &Job) -> Result<Execution, Halt> {
        let call = &job.call;
        let approval = match &job.standing {
            Standing::New => None,
            Standing::Approved(decision, claim) => Some((decision, claim)),
            Standing::Denied(decision, claim) => {
                return Err(self
                    .close(claim.as_ref(), ToolOutcome::Denied, denial(decision))
                    .await);
            }
            Standing::Closed(claim) => {
                let text = CLOSED_BY_NEW_INPUT.to_owned();
                return Err(self.close(claim.as_ref(), ToolOutcome::Refused, text).await);
            }
            Standing::Lapsed => return Err(refused(INTERRUPTED.to_owned())),
        };
        let tool = self.find_tool(&call.name)?;
        let arguments = Arguments::new(tool, call, &self.run.plan.secrets).map_err(refused)?;
        if self.run.interrupt.cause().is_some() {
            return Err(refused(NOT_RUN.to_owned()));
        }
        let Some((decision, claim)) = approval else {
            self.get_consent(tool, call, &arguments).await?;
            return execute(self.run, tool, call, &arguments, &new_id())
                .await
                .ok_or(Halt::Waits(Need::Result));
        };
        self.apply(tool, decision)?;
        self.claim(claim).await?;
        let execution = execute(self.run, tool, call, &arguments, claim.id())
            .await
            .ok_or(Halt::Waits(Need::Result))?;
        claim.record(&self.run.kernel, &execution.result).await;
        Ok(execution)
    }

    fn find_tool(&self, name: &str) -> Result<&'a Tool, Halt> {
        let offer = &self.run.offer;
        if let Some(tool) = offer.declared(name) {
            return Ok(tool);
        }
        let advice = if offer.declared(LOAD_TOOLS).is_some() {
            " It may have to be loaded first."
        } else {
            ""
        };
        Err(refused(format!("There is no tool named {name:?}.{advice}")))
    }

    /// Ends a call without running it. Taking its claim keeps any other resume from running it, and shows whether
    /// one already has.
    async fn close(&self, claim: Option<&Claim>, outcome: ToolOutcome, text: String) -> Halt {
        let Some(claim) = claim else {
            return Halt::Told(outcome, text);
        };
        match self.claim(claim).await {
            Ok(()) => {
                claim
                    .record(&self.run.kernel, &error_result("", &text))
                    .await;
                Halt::Told(outcome, text)
            }
            // The store has lost its memory of whether the call ran.
            Err(Halt::Unclaimed(failure)) if failure.reason() == ErrorReason::ExpiredToken => {
                refused(INTERRUPTED.to_owned())
            }
            Err(halt) => halt,
        }
    }

    async fn get_consent(
        &self,
        tool: &Tool,
        call: &pb::ToolCall,
        arguments: &Arguments,
    ) -> Result<(), Halt> {
        let is_granted = || {
            self.permissions
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .contains(tool.name())
        };
        let foreign_secrets = arguments.foreign_secrets;
        match tool.consent(&arguments.value) {
            _ if foreign_secrets > 0 => {
                let kind = NoticeKind::SecretNeedsApproval;
                self.run.emitter.notice(kind, foreign_secrets, tool.name());
            }
            PermissionTier::Auto => return Ok(()),
            PermissionTier::SessionConsent if is_granted() => return Ok(()),
            _ => {}
        }
        let Run {
            host,
            emitter,
            interrupt,
            kernel,
            ..
        } = self.run;
        let decision = |answer| {
            if let Answer::Approve(decision) = answer {
                Some(decision)
            } else {
                None
            }
        };
        let timeout = kernel.limits().approval_timeout.min(interrupt.time_left());
        let question = Question::Approve(for_approval(call, &self.run.plan.secrets));
        match interrupt
            .or(host.ask(emitter, question, timeout, decision))
            .await
        {
            Ok(Ok(decision)) => self.apply(tool, &decision),
            Ok(Err(Unanswered::Later | Unanswered::TimedOut)) | Err(_) => {
                Err(Halt::Waits(Need::Approval))
            }
            Ok(Err(Unanswered::Failed(_))) => Err(Halt::Told(
                ToolOutcome::Denied,
                "The user could not be asked, so the call was not run.".to_owned(),
            )),
        }
    }

    fn apply(&self, tool: &Tool, decision: &pb::CallDecision) -> Result<(), Halt> {
        match decision.decision() {
            Decision::ApproveForSession
                if tool.declaration.permission_tier() == PermissionTier::SessionConsent =>
            {
                self.permissions
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(tool.name().to_owned());
                Ok(())
            }
            Decision::Approve | Decision::ApproveForSession => Ok(()),
            Decision::Deny | Decision::Unspecified => {
                Err(Halt::Told(ToolOutcome::Denied, denial(decision)))
            }
        }
    }

    async fn claim(&self, claim: &Claim) -> Result<(), Halt> {
        match claim
            .take(&self.run.kernel)
            .await
            .map_err(Halt::Unclaimed)?
        {
            Taken::Now => Ok(()),
            Taken::Before(Some(result)) => Err(Halt::Replayed(result)),
            Taken::Before(None) => Err(Halt::Replayed(error_result(
                "",
                "This call was already started; outcome unknown. Do not repeat it.",
            ))),
        }
    }
}

fn refused(text: String) -> Halt {
    Halt::Told(ToolOutcome::Refused, text)
}

fn denial(decision: &pb::CallDecision) -> String {
    let text = format!("The user did not allow this call. {}", decision.note);
    text.trim_end().to_owned()
}
