//! One turn, from its first step to `done`.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Kernel;
use super::attempt::Prepared;
use super::compaction::Gauge;
use super::conclusion::Conclusion;
use super::decide::{Keep, Next, decide};
use super::emitter::Emitter;
use super::history::{Transcript, assistant_message, text_part};
use super::host::Host;
use super::interrupt::Interrupt;
use super::meter::Meter;
use super::quota::QuotaPass;
use super::reply::Draft;
use super::resolve::Plan;
use super::route::Route;
use super::tools::{Job, Offer, Pause, TokenId};
use crate::limits::SPARE_CALLS;
use crate::proto::trace::TraceRecord;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, NoticeKind, Origin, Purpose, ResetReason, Role, StopKind};

/// Whether the turn goes on to another provider call.
pub type Flow = ControlFlow<Conclusion>;

pub struct Run {
    pub kernel: Kernel,
    pub plan: Plan,
    pub host: Arc<Host>,
    pub emitter: Emitter,
    pub interrupt: Interrupt,
    pub transcript: Transcript,
    pub offer: Offer,
    pub route: Route,
    pub meter: Meter,
    pub quota_pass: QuotaPass,
    pub gauge: Gauge,
    pub progress: Progress,
    /// The reply that is being received.
    pub draft: Draft,
    /// The first request, encoded before the turn started so that it could still be refused.
    pub prepared: Option<Prepared>,
}

#[derive(Default)]
pub struct Progress {
    /// Model replies that stood, those before a pause included.
    pub steps: u32,
    pub provider_calls: u32,
    pub repairs: u32,
    pub rejections: u32,
    pub continued: bool,
    /// Of the next provider call.
    pub purpose: Purpose,
    /// The provider's token for going on with the draft.
    pub continuation: Option<String>,
    /// The text of the answer that this RPC has committed.
    pub answer: String,
    /// The part of the answer that an earlier RPC gave.
    pub continues_text: String,
    /// The paused calls that a resume settles.
    pub resumed: Vec<Job>,
    /// New input that came with a resume. It must follow the results of the paused calls.
    pub queued_input: Vec<pb::Message>,
    /// The token of a pause that new input ends.
    pub token_to_spend: Option<TokenId>,
    pub session_permissions: BTreeSet<String>,
    pub pause: Option<Pause>,
    pub interaction_id: String,
}

impl Progress {
    /// The part of the answer that the draft goes on from.
    pub fn earlier_text(&self) -> String {
        let of_this_rpc = if self.purpose == Purpose::Continue {
            self.answer.as_str()
        } else {
            ""
        };
        [&self.continues_text, of_this_rpc].concat()
    }
}

impl Run {
    /// Boxed, because compaction runs a turn within a turn.
    pub fn finish(mut self: Box<Self>) -> BoxFuture<'static, TraceRecord> {
        Box::pin(async move {
            let mut flow = self.settle_pause().await;
            let conclusion = loop {
                match flow {
                    Continue(()) => flow = self.advance().await,
                    Break(conclusion) => break conclusion,
                }
            };
            self.conclude(conclusion).await
        })
    }

    /// Deals with the calls that a resume brought, and then with the input that waited for them.
    async fn settle_pause(&mut self) -> Flow {
        if let Some(token) = self.progress.token_to_spend.take() {
            Box::pin(token.spend(&self.kernel)).await;
        }
        let jobs = std::mem::take(&mut self.progress.resumed);
        let closed = jobs.iter().filter(|job| job.is_closed()).count();
        self.emitter.notice(NoticeKind::CallClosed, closed, "");
        self.run_tools(jobs).await?;
        self.commit_queued_input();
        Continue(())
    }

    /// One provider call, and what follows from it.
    async fn advance(&mut self) -> Flow {
        self.compact_if_due().await;
        self.check_bounds()?;
        let outcome = self.call_model().await;
        let outcome = self.review(outcome).await;
        let situation = self.situation(&outcome);
        match decide(outcome, &situation) {
            Next::RunTools => {
                let jobs = self.draft.calls().cloned().map(Job::new).collect();
                self.keep(Keep::Whole);
                self.run_tools(jobs).await
            }
            Next::Redo(redo) => self.redo(redo).await,
            Next::Stop(conclusion, keep) => {
                self.keep(keep);
                Break(conclusion)
            }
        }
    }

    pub fn has_steps_left(&self) -> bool {
        self.progress.steps < self.plan.profile.models.max_steps
    }

    pub fn calls_left(&self) -> u32 {
        (self.plan.profile.models.max_steps + SPARE_CALLS)
            .saturating_sub(self.progress.provider_calls)
    }

    fn check_bounds(&mut self) -> Flow {
        let conclusion = match self.interrupt.cause() {
            Some(cause) => cause.into(),
            None if !self.has_steps_left() => Conclusion::new(StopKind::MaxSteps, "max_steps"),
            None if self.calls_left() == 0 => Conclusion::new(StopKind::MaxSteps, "provider_calls"),
            None => return Continue(()),
        };
        // A reply that the provider paused is still in the draft, and has not been judged.
        if self.plan.profile.guards.judge_whole_text() || self.draft.cut_off(&self.emitter).is_err()
        {
            self.take_draft();
        }
        // With no new reply, the last step's text stays the answer.
        if self.draft.has_output() {
            self.keep(Keep::Partial);
        }
        Break(conclusion)
    }

    /// Ends the draft, and commits as much of it as `keep` says.
    pub fn keep(&mut self, keep: Keep) {
        let mut draft = self.take_draft();
        match keep {
            Keep::Whole | Keep::Partial => {
                draft.release(&self.emitter);
                if self.progress.purpose != Purpose::Continue {
                    self.progress.answer.clear();
                }
                self.progress.answer.push_str(draft.text());
                let message =
                    draft.into_message(keep == Keep::Whole, self.kernel.keyring(), &self.emitter);
                self.commit(message);
            }
            Keep::Rejected => {
                self.abandon_answer(ResetReason::Repair);
                let message = assistant_message(vec![text_part(draft.written_text())]);
                self.commit(pb::Message {
                    origin: Origin::Repair.into(),
                    ..message
                });
            }
            Keep::Refusal => {
                self.abandon_answer(ResetReason::Guard);
                let refusal = self.plan.profile.guards.refusal.clone();
                self.emitter.emit(Event::Text(pb::Delta {
                    text: refusal.clone(),
                }));
                self.commit(assistant_message(vec![text_part(&refusal)]));
                self.progress.answer = refusal;
            }
        }
        if keep == Keep::Whole {
            self.progress.steps += 1;
            self.progress.purpose = Purpose::Step;
            self.progress.continues_text.clear();
        }
    }

    pub fn abandon_answer(&mut self, reason: ResetReason) {
        self.emitter.reset(reason);
        self.progress.answer.clear();
        self.progress.continues_text.clear();
    }

    pub fn take_draft(&mut self) -> Draft {
        self.progress.continuation = None;
        std::mem::replace(&mut self.draft, Draft::new(&self.plan))
    }

    /// Adds a message to the prompt and to the host's history alike.
    pub fn commit(&mut self, mut message: pb::Message) {
        self.prepared = None;
        if message.role() != Role::Assistant {
            // An answer has no place for a seal, so the request to go on from it or to repair it carries its values.
            let is_own = message.origin() != Origin::Unspecified;
            let answer = self.transcript.messages().last().filter(|_| is_own);
            let others = answer.map(std::slice::from_ref).unwrap_or_default();
            self.plan.secrets.seal(&mut message, others);
        }
        self.transcript.commit(message, &self.emitter);
    }
}
