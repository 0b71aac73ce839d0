//! Takes one call from the model to its result: its arguments, its consent and its claim come before it runs.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use tokio::time::Instant;

use super::Job;
use super::claim::{Claim, Taken};
use super::delivery::deliver;
use super::execution::{Execution, execute};
use crate::failure::Failure;
use crate::kernel::history::new_id;
use crate::kernel::host::Unanswered;
use crate::kernel::interrupt::Cause;
use crate::kernel::prompts::INTERRUPTED;
use crate::kernel::run::Run;
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::trace::{ToolOutcome, ToolRun};
use crate::proto::{self as pb, Decision, Hook, Need, PermissionTier};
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
        let (outcome, time, result) = match self
            .attempt(&job, self.run.offer.declared(&call.name))
            .await
        {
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
        Settled::Done(deliver(self.run, call, result))
    }

    /// Once the step's other calls have ended. A turn that was stopped meanwhile must leave nothing to resume.
    pub fn leave_waiting(&self, call: &pb::ToolCall, need: Need) -> Settled {
        if self.run.interrupt.cause().is_none_or(Cause::allows_pause) {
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
        Settled::Done(deliver(self.run, call, error_result("", text)))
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

    async fn attempt(&self, job: &Job, tool: Option<&Arc<Tool>>) -> Result<Execution, Halt> {
        let (call, refused) = (&job.call, |text: String| {
            Halt::Told(ToolOutcome::Refused, text)
        });
        let advice = if self.run.offer.declared(LOAD_TOOLS).is_some() {
            " It may have to be loaded first."
        } else {
            ""
        };
        let tool = tool
            .ok_or_else(|| refused(format!("There is no tool named {:?}.{advice}", call.name)))?;
        let arguments = tool
            .check_arguments(&call.arguments_json)
            .map_err(refused)?;
        if self.run.interrupt.cause().is_some() {
            return Err(refused(NOT_RUN.to_owned()));
        }
        let Some((decision, claim)) = &job.decided else {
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

    async fn get_consent(
        &self,
        tool: &Tool,
        call: &pb::ToolCall,
        arguments: &Value,
    ) -> Result<(), Halt> {
        let is_granted = || {
            self.permissions
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .contains(tool.name())
        };
        match tool.consent(arguments) {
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
        match interrupt
            .or(host.ask(emitter, Question::Approve(call.clone()), timeout, decision))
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
            Decision::Deny | Decision::Unspecified => Err(Halt::Told(
                ToolOutcome::Denied,
                format!("The user did not allow this call. {}", decision.note)
                    .trim_end()
                    .to_owned(),
            )),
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
