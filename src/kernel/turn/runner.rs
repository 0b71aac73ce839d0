//! The loop that runs one turn, from its first step to `done`.
//!
//! A *step* is one reply that stands, and the tool calls in it. A step can take several provider
//! calls, since a failed or rejected reply is followed by a recovery.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use prost::Message as _;

use super::attempt::Attempt;
use super::auto_compaction::AutoCompaction;
use super::decide::{Next, decide};
use super::done::done_event;
use super::input::{ResumedPause, StartingPoint};
use super::parts::TurnParts;
use super::progress::Progress;
use super::resend::may_resume_again;
use crate::kernel::budget::{Meter, TurnQuota};
use crate::kernel::compaction::CompactionTrigger;
use crate::kernel::context::TurnContext;
use crate::kernel::conversation::Conversation;
use crate::kernel::engine::Engine;
use crate::kernel::history::{new_message, part};
use crate::kernel::interrupt::Cause;
use crate::kernel::model::{PreparedCall, Priority, PromptSource, Router};
use crate::kernel::outcome::{Conclusion, Outcome};
use crate::kernel::output::{Answer, Disposition};
use crate::kernel::tools::{
    Pause, QueuedCall, ResultReader, SavedProgress, SessionPermissions, ToolDispatcher, ToolSet,
    WaitingCall,
};
use crate::proto::part::Kind;
use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, NoticeKind, Origin, Role, StopKind};

/// Whether the turn goes on to another provider call, or ends for this reason.
pub(super) type Flow = ControlFlow<Conclusion>;

/// A turn that has been admitted. It joins the parts, and holds no rule that belongs to one of
/// them.
///
/// However the turn ends, it settles its quotas, sends `done` exactly once, and returns its trace.
pub struct TurnRunner {
    engine: Arc<Engine>,
    pub(super) context: TurnContext,

    pub(super) conversation: Conversation,
    pub(super) answer: Answer,
    pub(super) tools: ToolSet,
    permissions: SessionPermissions,
    pub(super) router: Router,
    pub(super) meter: Meter,
    quota: TurnQuota,
    compaction: CompactionTrigger,

    pub(super) progress: Progress,
    /// It is the schema's from an answer that breaks it until that step ends.
    pub(super) priority: Priority,
    /// The pause that this turn resumes, until its calls have been dispatched.
    resumed_pause: Option<ResumedPause>,
    /// The request that was encoded to admit the turn. It is good until history or the model
    /// changes.
    pub(super) first_call: Option<PreparedCall>,
    /// The pause that this turn ends with, if it does.
    pause: Option<Pause>,
    interaction_id: String,
}

impl TurnRunner {
    pub(super) fn new(
        parts: TurnParts,
        starting_point: StartingPoint,
        first_call: PreparedCall,
        quota: TurnQuota,
    ) -> Self {
        let purpose = starting_point.purpose();
        let mut progress = Progress::default();
        let mut earlier_answer = String::new();
        let mut resumed_pause = None;
        match starting_point {
            StartingPoint::Answer | StartingPoint::Repair => {}
            StartingPoint::Rerun => progress.has_continued = true,
            StartingPoint::Continue { earlier_text } => {
                progress.has_continued = true;
                earlier_answer = earlier_text;
            }
            StartingPoint::Resume(pause) => {
                progress.steps = pause.resumption.progress.steps;
                resumed_pause = Some(pause);
            }
        }

        Self {
            answer: Answer::new(&parts.context.spec, purpose, earlier_answer),
            engine: parts.engine,
            context: parts.context,
            conversation: parts.conversation,
            tools: parts.tools,
            permissions: parts.permissions,
            router: parts.router,
            meter: parts.meter,
            quota,
            compaction: parts.compaction,
            progress,
            priority: Priority::Tools,
            resumed_pause,
            first_call: Some(first_call),
            pause: None,
            interaction_id: String::new(),
        }
    }

    pub fn context(&self) -> &TurnContext {
        &self.context
    }

    /// Runs the turn to its end.
    ///
    /// This future lives as long as the turn, so it is kept small: the futures of what most turns
    /// never do, such as compacting, are boxed where they are awaited.
    pub fn run(mut self: Box<Self>) -> BoxFuture<'static, TraceRecord> {
        Box::pin(async move {
            let mut flow = self.begin().await;
            let conclusion = loop {
                match flow {
                    Continue(()) => flow = self.advance().await,
                    Break(conclusion) => break conclusion,
                }
            };
            self.conclude(conclusion).await
        })
    }

    // The loop.

    /// Gives the calls of a resumed pause their results, and then commits the input that came with
    /// the resume.
    async fn begin(&mut self) -> Flow {
        let Some(pause) = self.resumed_pause.take() else {
            self.tools.announce_displaced(&self.context.events);
            return Continue(());
        };
        Box::pin(pause.resumption.spend_token_if_closed(&self.context)).await;

        let calls = pause.resumption.calls;
        let closed = calls.iter().filter(|call| call.is_closed()).count();
        let events = &self.context.events;
        events.notice(NoticeKind::CallClosed, closed, "");

        let may_pause = pause.queued_input.is_empty();
        self.run_tools(calls, may_pause).await?;
        for message in pause.queued_input {
            self.commit(message);
        }
        Continue(())
    }

    /// Makes one provider call, and does what follows from it.
    async fn advance(&mut self) -> Flow {
        self.compact_if_due().await;
        self.stop_at_limits()?;

        let outcome = self.call_model().await;
        // A review would end the paused reply.
        if let Outcome::Failed { failure, .. } = &outcome
            && self.answer.is_paused()
            && self.may_call()
            && Box::pin(may_resume_again(&self.context, &self.router, failure)).await
        {
            return Continue(());
        }

        let outcome = self.review(outcome).await;
        let state = self.step_state(&outcome);
        match decide(outcome, &state) {
            Next::RunTools => {
                let calls = self.answer.reply_calls().cloned();
                let calls = calls.map(QueuedCall::new).collect();
                self.end_reply(Disposition::Whole);
                self.run_tools(calls, true).await
            }
            Next::Recover(recovery) => self.recover(recovery).await,
            Next::Stop(conclusion, disposition) => {
                self.end_reply(disposition);
                Break(conclusion)
            }
        }
    }

    /// Ends the turn if it is interrupted, or has no steps or provider calls left.
    fn stop_at_limits(&mut self) -> Flow {
        let conclusion = if let Some(cause) = self.context.interrupt.cause() {
            Conclusion::from(cause)
        } else if !self.has_steps_left() {
            Conclusion::new(StopKind::MaxSteps, "max_steps")
        } else if self.meter.calls_left() == 0 {
            Conclusion::new(StopKind::MaxSteps, "provider_calls")
        } else {
            return Continue(());
        };
        if let Some(message) = self.answer.end_paused_reply(&self.context) {
            self.commit(message);
        }
        Break(conclusion)
    }

    /// Quotas are settled before `done`, so that a host which starts its next turn on seeing that
    /// event finds them free.
    async fn conclude(mut self: Box<Self>, mut conclusion: Conclusion) -> TraceRecord {
        self.meter.settle(&self.context).await;
        self.quota.release().await;

        if let Some(last) = conclusion.failure.take() {
            conclusion.failure = Some(self.router.failure_to_report(last, conclusion.kind));
        }
        let profile = &self.context.spec.profile;
        let continuation = self.progress.continuation_advice(profile, &conclusion);
        let compaction = self.compaction_advice().await;
        let pause = self.pause.unwrap_or_default();
        let done = pb::Done {
            text: self.answer.into_text(),
            usage: Some(self.meter.usage()),
            cost: self.meter.cost(),
            model: self.router.current().model().id.clone(),
            pending: pause.pending,
            resume_token: pause.token,
            resume_expires_at: pause.expires_at,
            session_permissions: self.permissions.into_names(),
            continuation: Some(continuation),
            compaction,
            interaction_id: self.interaction_id,
            ..done_event(&self.context, conclusion)
        };
        self.context.events.finish(done)
    }

    // Calling the model.

    async fn call_model(&mut self) -> Outcome {
        let mut attempt = Attempt {
            context: &self.context,
            source: PromptSource::new(&self.context, self.conversation.messages(), &self.tools)
                .with_priority(self.priority),
            router: &mut self.router,
            meter: &mut self.meter,
            answer: &mut self.answer,
            first_call: &mut self.first_call,
        };
        let report = attempt.run().await;

        if let Some(charge) = &report.charge {
            self.compaction.record_usage(&charge.usage);
        }
        if let Some(id) = report.interaction_id {
            self.interaction_id = id;
        }
        report.outcome
    }

    async fn review(&mut self, outcome: Outcome) -> Outcome {
        let outcome = match outcome {
            // A paused reply that cannot go on has been cut short, and is checked as such.
            Outcome::Unfinished { native, .. } if !self.may_call() => {
                Outcome::Stopped(Conclusion::new(StopKind::Length, native))
            }
            other => other,
        };
        self.answer.review(&self.context, outcome).await
    }

    // Tools.

    async fn run_tools(&mut self, calls: Vec<QueuedCall>, may_pause: bool) -> Flow {
        self.tools.announce_displaced(&self.context.events);
        let is_loader = |call: &QueuedCall| self.tools.is_loader(call.tool_name());
        let loads_tools = calls.iter().any(is_loader);

        let dispatcher = ToolDispatcher {
            context: &self.context,
            tools: &self.tools,
            permissions: &self.permissions,
            reader: ResultReader::Model,
            may_pause,
        };
        let step = Box::pin(dispatcher.dispatch(calls)).await;

        for output in step.outputs {
            let parts = vec![part(Kind::ToolResult(output.result))];
            self.commit(new_message(self.context.ids(), Role::Tool, parts));
        }
        if loads_tools {
            let messages = self.conversation.messages();
            self.tools.load_from_history(&self.context, messages);
            self.tools.announce_displaced(&self.context.events);
            let counted = self.context.count_compiled(self.tools.compiled_bytes());
            if counted.is_err() {
                self.context.interrupt.raise(Cause::NoRoomToGrow);
            }
        }

        if let Some(failure) = step.store_failure {
            return Break(Conclusion::store_failed(failure));
        }
        if !step.pending.is_empty() {
            return Break(Box::pin(self.pause_for(step.pending)).await);
        }
        Continue(())
    }

    async fn pause_for(&mut self, pending: Vec<WaitingCall>) -> Conclusion {
        let progress = SavedProgress {
            steps: self.progress.steps,
            spent_usd: self.meter.spent(),
        };
        let mut pause = match Pause::issue(&self.context, pending, progress).await {
            Ok(pause) => pause,
            Err(failure) => return Conclusion::store_failed(failure),
        };
        pause.show_to_host(&self.context, &self.tools).await;
        self.pause = Some(pause);
        Conclusion::new(StopKind::Tool, "pause")
    }

    // Compaction.

    async fn compact_if_due(&mut self) {
        // A reply that the provider has paused must go on from the same history.
        if !self.may_compact() || self.answer.is_paused() {
            return;
        }
        let Some(compaction) = self.auto_compaction() else {
            return;
        };
        let is_shorter = Box::pin(compaction.compact_if_due()).await;
        if is_shorter {
            self.first_call = None;
        }
    }

    /// Returns `None` if the current model has no policy for compaction.
    pub(super) fn auto_compaction(&mut self) -> Option<AutoCompaction<'_>> {
        Some(AutoCompaction {
            engine: &self.engine,
            context: &self.context,
            policy: self.router.current().choice.compaction.as_ref()?,
            trigger: &mut self.compaction,
            conversation: &mut self.conversation,
            tools: &mut self.tools,
            meter: &mut self.meter,
        })
    }

    /// A summary needs a provider call, and one must be left for the step itself.
    fn may_compact(&self) -> bool {
        self.compaction.is_enabled()
            && self.has_steps_left()
            && self.meter.calls_left() > 1
            && !self.context.interrupt.is_raised()
    }

    pub(super) fn may_compact_for_overflow(&self) -> bool {
        let has_policy = self.router.current().choice.compaction.is_some();
        has_policy && self.may_compact() && !self.compaction.has_met_overflow()
    }

    /// What `done` tells a host that compacts between turns.
    async fn compaction_advice(&self) -> Option<pb::CompactionSignal> {
        let policy = self.router.current().choice.compaction.as_ref()?;
        let messages = self.conversation.messages();
        let signal = self
            .compaction
            .signal_after_turn(&self.context, policy, messages);
        Box::pin(signal).await
    }

    // History and limits.

    pub(super) fn end_reply(&mut self, disposition: Disposition) {
        let message = self.answer.end_reply(&self.context, disposition);
        self.context.count_history(message.encoded_len());
        self.commit(message);
        if disposition == Disposition::Whole {
            self.progress.steps += 1;
            self.tools.clear_choice();
            self.priority = Priority::Tools;
        }
    }

    fn commit(&mut self, message: pb::Message) {
        self.first_call = None;
        self.conversation.commit(&self.context, message);
    }

    pub(super) fn commit_prompt(&mut self, origin: Origin, text: String) {
        self.first_call = None;
        self.conversation.commit_prompt(&self.context, origin, text);
    }

    fn has_steps_left(&self) -> bool {
        self.progress.has_steps_left(&self.context.spec.profile)
    }

    pub(super) fn may_call(&self) -> bool {
        self.meter.calls_left() > 0 && !self.context.interrupt.is_raised()
    }
}
