//! Takes each of a step's calls from the model to its result.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use prost::Message;
use tokio::time::Instant;

use super::arguments::Arguments;
use super::call::{CallStatus, QueuedCall};
use super::claim::{Claim, ClaimResult};
use super::consent::{Consent, SessionPermissions, denial_text};
use super::delivery::{ResultReader, deliver};
use super::execution::{Execution, RunSpan, RunnableCall, execute};
use super::pause::{Wait, WaitingCall};
use super::set::ToolSet;
use super::suspended::{SuspendedCall, ToolEnd};
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::kernel::interrupt::Cause;
use crate::kernel::prompts::{INTERRUPTED, NOT_RUN, QUESTION_UNANSWERED};
use crate::kernel::secrets::Author;
use crate::limits::MAX_PAUSED_QUESTION_BYTES;
use crate::proto::trace::{ToolOutcome, ToolRun};
use crate::proto::{self as pb, ErrorReason, Hook};
use crate::tool::{LOAD_TOOLS, Tool, ToolOutput, error_result};

/// Dispatches the calls of one step, side by side.
///
/// No call runs before its arguments are checked and it has its consent, and a resumed call does
/// not run without its claim. Every call is traced.
pub struct ToolDispatcher<'a> {
    pub context: &'a TurnContext,
    pub tools: &'a ToolSet,
    pub permissions: &'a SessionPermissions,
    pub reader: ResultReader,
    /// Whether calls may be left waiting for the host. They may not if new input is to follow them,
    /// because a message cannot come between a call and its result.
    pub may_pause: bool,
}

/// What became of a step's calls. Each list is in the order of the calls.
#[derive(Default)]
pub struct StepResults {
    pub outputs: Vec<ToolOutput>,
    /// The calls that wait for the host, for which the turn must pause.
    pub pending: Vec<WaitingCall>,
    /// Set if the store could not say whether a call has run before, so that it did not run now.
    pub store_failure: Option<Failure>,
}

enum CallEnd {
    Output(ToolOutput),
    /// `span` is set if its tool ran, and stopped to ask.
    Waiting {
        wait: Wait,
        span: Option<RunSpan>,
    },
    StoreFailed(Failure),
}

/// Why a call has no result from its tool.
enum NotExecuted {
    /// Turnpike would not run it. The model is told this text.
    Refused(String),
    /// The user would not let it run. The model is told this text.
    Denied(String),
    /// An earlier resume dealt with it, and this came of it.
    Replayed(Box<ToolEnd>),
    Waiting(Wait),
    StoreFailed(Failure),
}

impl ToolDispatcher<'_> {
    pub async fn dispatch(&self, calls: Vec<QueuedCall>) -> StepResults {
        // A call's place goes to the next as soon as it ends, so the order is restored afterwards.
        let mut ends: Vec<(usize, pb::ToolCall, CallEnd)> =
            stream::iter(calls.into_iter().enumerate())
                .map(|(index, queued)| async move {
                    let end = self.dispatch_one(&queued).await;
                    (index, queued.call, end)
                })
                .buffer_unordered(self.context.limits().concurrent_tools)
                .collect()
                .await;
        ends.sort_by_key(|(index, _, _)| *index);

        let mut step = StepResults::default();
        let mut question_room = MAX_PAUSED_QUESTION_BYTES;
        for (_, call, end) in ends {
            match end {
                CallEnd::Output(output) => step.outputs.push(output),
                CallEnd::Waiting { wait, span } if !self.can_pause_now() => {
                    step.outputs.push(self.abandon(&call, &wait, span));
                }
                CallEnd::Waiting { wait, span } if wait.question_bytes() > question_room => {
                    let text = format!(
                        "This call did not finish: the questions of this step's calls are past \
                         the limit of {MAX_PAUSED_QUESTION_BYTES} bytes. Make fewer at once."
                    );
                    step.outputs
                        .push(self.fail(&call, ToolOutcome::Error, text, span));
                }
                CallEnd::Waiting { wait, span } => {
                    question_room -= wait.question_bytes();
                    self.trace(&call, ToolOutcome::Paused, span);
                    step.pending.push(WaitingCall { call, wait });
                }
                CallEnd::StoreFailed(failure) => step.store_failure = Some(failure),
            }
        }
        step
    }

    /// A turn that was cancelled while its calls ran must leave nothing to resume.
    fn can_pause_now(&self) -> bool {
        let cause = self.context.interrupt.cause();
        self.may_pause && cause.is_none_or(Cause::allows_pause)
    }

    /// Gives a result to a waiting call for which the turn cannot pause.
    fn abandon(&self, call: &pb::ToolCall, wait: &Wait, span: Option<RunSpan>) -> ToolOutput {
        let text = match wait {
            Wait::Answers(_) => {
                return self.fail(call, ToolOutcome::Error, QUESTION_UNANSWERED, span);
            }
            Wait::Result if self.context.host.has_hook(Hook::RunTool) => INTERRUPTED,
            Wait::Result | Wait::Approval => NOT_RUN,
        };
        self.fail(call, ToolOutcome::Refused, text, None)
    }

    async fn dispatch_one(&self, queued: &QueuedCall) -> CallEnd {
        let call = &queued.call;
        let mut outcome = self.try_execute(queued).await;
        if !self.may_pause {
            outcome = Box::pin(self.close_later_rounds(outcome)).await;
        }
        match outcome {
            Ok(Execution { end, span }) => self.settle(call, end, Some(span)),
            Err(NotExecuted::Replayed(end)) => self.settle(call, *end, None),
            Err(NotExecuted::Refused(text)) => {
                CallEnd::Output(self.fail(call, ToolOutcome::Refused, text, None))
            }
            Err(NotExecuted::Denied(text)) => {
                CallEnd::Output(self.fail(call, ToolOutcome::Denied, text, None))
            }
            Err(NotExecuted::Waiting(wait)) => CallEnd::Waiting { wait, span: None },
            Err(NotExecuted::StoreFailed(failure)) => {
                self.trace(call, ToolOutcome::Refused, None);
                CallEnd::StoreFailed(failure)
            }
        }
    }

    /// New input ends a call that has stopped to ask. Another resume may hold a token for that
    /// round, or have answered it, so the rounds' claims are followed to the last.
    async fn close_later_rounds(
        &self,
        mut outcome: Result<Execution, NotExecuted>,
    ) -> Result<Execution, NotExecuted> {
        loop {
            let end = match &outcome {
                Ok(execution) => &execution.end,
                Err(NotExecuted::Replayed(end)) => end,
                Err(_) => return outcome,
            };
            let ToolEnd::Suspended(suspended) = end else {
                return outcome;
            };

            let claim = Claim::for_answers(self.context, suspended);
            match self.close(claim.as_ref(), QUESTION_UNANSWERED).await {
                Ok(()) => return outcome,
                Err(later) => outcome = Err(later),
            }
        }
    }

    /// Deals with what a tool did. There is no `span` if it did so for an earlier resume.
    fn settle(&self, call: &pb::ToolCall, end: ToolEnd, span: Option<RunSpan>) -> CallEnd {
        let output = match end {
            ToolEnd::Finished(output) => output,
            ToolEnd::Suspended(suspended) => {
                let wait = Wait::Answers(suspended);
                return CallEnd::Waiting { wait, span };
            }
        };
        let outcome = if span.is_none() {
            ToolOutcome::Replayed
        } else if output.result.is_error {
            ToolOutcome::Error
        } else {
            ToolOutcome::Ok
        };
        CallEnd::Output(self.finish(call, outcome, output, span))
    }

    async fn try_execute(&self, queued: &QueuedCall) -> Result<Execution, NotExecuted> {
        let call = &queued.call;
        match &queued.status {
            CallStatus::New => self.execute_new(call).await,
            CallStatus::Approved { decision, claim } => {
                self.execute_approved(call, decision, claim).await
            }
            CallStatus::Answered { suspended, claim } => {
                self.execute_answered(call, suspended, claim).await
            }
            CallStatus::Denied { decision, claim } => {
                let text = denial_text(decision);
                self.close(claim.as_ref(), &text).await?;
                Err(NotExecuted::Denied(text))
            }
            CallStatus::Closed { claim, text } => {
                self.close(claim.as_ref(), text).await?;
                Err(NotExecuted::Refused((*text).to_owned()))
            }
            CallStatus::Expired => Err(NotExecuted::Refused(INTERRUPTED.to_owned())),
        }
    }

    async fn execute_new(&self, call: &pb::ToolCall) -> Result<Execution, NotExecuted> {
        let (tool, arguments) = self.check_call(call).await?;
        let consent = self
            .permissions
            .request(self.context, tool, call, &arguments)
            .await;
        require_consent(consent)?;
        // Finding out whether it needs consent can take a while.
        if self.context.interrupt.is_raised() {
            return Err(NotExecuted::Refused(NOT_RUN.to_owned()));
        }

        let idempotency_key = self.context.ids().new_id();
        self.execute(RunnableCall {
            tool,
            written: call,
            arguments: &arguments,
            idempotency_key: &idempotency_key,
            answered: None,
        })
        .await
    }

    async fn execute_approved(
        &self,
        call: &pb::ToolCall,
        decision: &pb::CallDecision,
        claim: &Claim,
    ) -> Result<Execution, NotExecuted> {
        let (tool, arguments) = self.check_call(call).await?;
        require_consent(self.permissions.apply(tool, decision))?;

        let runnable = RunnableCall {
            tool,
            written: call,
            arguments: &arguments,
            idempotency_key: claim.id(),
            answered: None,
        };
        self.execute_once(runnable, claim).await
    }

    /// The call had its consent before it asked.
    async fn execute_answered(
        &self,
        call: &pb::ToolCall,
        suspended: &SuspendedCall,
        claim: &Claim,
    ) -> Result<Execution, NotExecuted> {
        let (tool, arguments) = self.check_call(call).await?;
        // A reload can give a tool's name to another server, which the user has not answered.
        if !suspended.is_from(tool) {
            return Err(NotExecuted::Refused(QUESTION_UNANSWERED.to_owned()));
        }

        let runnable = RunnableCall {
            tool,
            written: call,
            arguments: &arguments,
            idempotency_key: &suspended.idempotency_key,
            answered: Some(suspended),
        };
        self.execute_once(runnable, claim).await
    }

    async fn execute_once(
        &self,
        call: RunnableCall<'_>,
        claim: &Claim,
    ) -> Result<Execution, NotExecuted> {
        self.take_claim(claim).await?;

        // A claim can take seconds while the store stalls. A caller who only lost its connection
        // still wants the call, and gets the result when it repeats the resume.
        if self.context.interrupt.cause() == Some(Cause::Cancelled) {
            claim.record_refusal(self.context, NOT_RUN).await;
            return Err(NotExecuted::Refused(NOT_RUN.to_owned()));
        }

        let mut execution = self.execute(call).await?;
        claim.record(self.context, &mut execution.end).await;
        Ok(execution)
    }

    async fn execute(&self, call: RunnableCall<'_>) -> Result<Execution, NotExecuted> {
        let execution = execute(self.context, self.tools, call).await;
        execution.ok_or(NotExecuted::Waiting(Wait::Result))
    }

    async fn check_call(
        &self,
        call: &pb::ToolCall,
    ) -> Result<(&Arc<Tool>, Arguments), NotExecuted> {
        let Some(tool) = self.tools.get(&call.name) else {
            let mut text = format!("There is no tool named {:?}.", call.name);
            if self.tools.is_loader(LOAD_TOOLS) {
                text.push_str(" It may have to be loaded first.");
            }
            return Err(NotExecuted::Refused(text));
        };

        let checking = Arguments::new(self.context, tool, call);
        match self.context.interrupt.run_until_raised(checking).await {
            Ok(Ok(arguments)) if !self.context.interrupt.is_raised() => Ok((tool, arguments)),
            Ok(Err(fault)) => Err(NotExecuted::Refused(fault)),
            Ok(Ok(_)) | Err(_) => Err(NotExecuted::Refused(NOT_RUN.to_owned())),
        }
    }

    /// Takes the claim of a call that is not to run, with `text` as its result. That keeps any
    /// other resume from running the call, and shows whether one already has.
    async fn close(&self, claim: Option<&Claim>, text: &str) -> Result<(), NotExecuted> {
        let Some(claim) = claim else {
            return Ok(());
        };
        match self.take_claim(claim).await {
            Ok(()) => {
                claim.record_refusal(self.context, text).await;
                Ok(())
            }
            // The store has lost its claims, so nobody can say whether the call ran.
            Err(NotExecuted::StoreFailed(failure))
                if failure.reason() == ErrorReason::ExpiredToken =>
            {
                Err(NotExecuted::Refused(INTERRUPTED.to_owned()))
            }
            Err(other) => Err(other),
        }
    }

    async fn take_claim(&self, claim: &Claim) -> Result<(), NotExecuted> {
        match claim.take(self.context).await {
            Ok(ClaimResult::Won) => Ok(()),
            Ok(ClaimResult::Lost(end)) => Err(NotExecuted::Replayed(Box::new(end))),
            Err(failure) => Err(NotExecuted::StoreFailed(failure)),
        }
    }

    /// Finishes the call with an error in Turnpike's own words.
    fn fail(
        &self,
        call: &pb::ToolCall,
        outcome: ToolOutcome,
        text: impl Into<String>,
        span: Option<RunSpan>,
    ) -> ToolOutput {
        self.finish(call, outcome, error_result("", text).into(), span)
    }

    /// Traces the call, and delivers its result. It has a `span` if its tool ran.
    fn finish(
        &self,
        call: &pb::ToolCall,
        outcome: ToolOutcome,
        output: ToolOutput,
        span: Option<RunSpan>,
    ) -> ToolOutput {
        self.trace(call, outcome, span);
        let author = match outcome {
            // A denial can have the user's note in it.
            ToolOutcome::Denied => Author::user(),
            ToolOutcome::Refused => Author::turnpike(),
            _ => Author::tool(&call.name, &self.context.configured_tools),
        };

        let output = deliver(self.context, self.reader, call, output, &author);
        // Content for the user is not in history, but it waits in the stream of events.
        let bytes_for_user = output.for_user.as_ref().map_or(0, Message::encoded_len);
        self.context
            .count_history(output.result.encoded_len() + bytes_for_user);
        output
    }

    fn trace(&self, call: &pb::ToolCall, outcome: ToolOutcome, span: Option<RunSpan>) {
        let trace = &self.context.events.trace;
        let time = span.as_ref().map(|span| &span.time);
        let start = time.map_or_else(Instant::now, |time| time.start);
        let duration = time.map(|time| time.end - time.start);
        let source = self.tools.get(&call.name).map(|tool| tool.source);
        trace.add_tool_run(ToolRun {
            offset: trace.offset(start).try_into().ok(),
            duration: duration.and_then(|duration| duration.try_into().ok()),
            call_id: call.id.clone(),
            name: call.name.clone(),
            source: source.unwrap_or_default().into(),
            outcome: outcome.into(),
            span_id: span.map(|span| span.id).unwrap_or_default(),
        });
    }
}

fn require_consent(consent: Consent) -> Result<(), NotExecuted> {
    match consent {
        Consent::Given => Ok(()),
        Consent::Denied(text) => Err(NotExecuted::Denied(text)),
        Consent::Pending => Err(NotExecuted::Waiting(Wait::Approval)),
    }
}
