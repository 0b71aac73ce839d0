//! A step's tool calls: what is on offer, consent, running them, and pausing for the host.

mod arguments;
mod claim;
mod declarations;
mod delivery;
mod desk;
mod execution;
mod invoke;
mod loader;
mod offer;
mod own;
mod resumption;
mod token;

use std::ops::ControlFlow::{Break, Continue};

use futures_util::{StreamExt, stream};

pub use offer::Offer;
pub use resumption::Resumption;
pub use token::{Pause, TokenId};

use super::conclusion::Conclusion;
use super::history::{message, part};
use super::resolve::invalid;
use super::run::{Flow, Run};
use crate::failure::Failure;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Hook, Need, Role, StopKind, ToolStatus, part::Kind};
use crate::tool::LOAD_TOOLS;
use arguments::Arguments;
use claim::Claim;
use declarations::Declarations;
use desk::{Desk, Settled};

/// A call to deal with.
pub struct Job {
    call: pb::ToolCall,
    standing: Standing,
}

/// What has been settled about a call before it is dealt with.
enum Standing {
    /// The model has just made it.
    New,
    /// A resume approved it. The claim makes it run at most once.
    Approved(pb::CallDecision, Claim),
    /// A resume denied it. It has a claim if that resume spends the token.
    Denied(pb::CallDecision, Option<Claim>),
    /// New input came while it waited for approval, under this claim, or for the host's result.
    Closed(Option<Claim>),
    /// New input came so late that the store can no longer say whether it ran.
    Lapsed,
}

impl Job {
    pub fn new(call: pb::ToolCall) -> Self {
        Self {
            call,
            standing: Standing::New,
        }
    }

    /// Whether new input came before anyone decided on the call.
    pub fn is_closed(&self) -> bool {
        matches!(self.standing, Standing::Closed(_) | Standing::Lapsed)
    }

    fn is_approved(&self) -> bool {
        matches!(self.standing, Standing::Approved(..))
    }
}

impl Run {
    /// Refuses a resume that approves a call which could not run, so that the approval is not lost.
    pub(super) fn check_approved(&self, jobs: &[Job]) -> Result<(), Failure> {
        for job in jobs.iter().filter(|job| job.is_approved()) {
            let refuse = |why: &str| {
                let message = format!(
                    "approves a call to `{}`, {why}. The token is still good",
                    job.call.name
                );
                invalid("resume.decisions", message)
            };
            let tool = self.offer.declared(&job.call.name).ok_or_else(|| {
            refuse("which is not among this request's tools: repeat the `dynamic_tools` and `tools` of the request that paused")
        })?;
            Arguments::new(tool, &job.call, &self.plan.secrets)
                .map_err(|fault| refuse(&format!("which cannot run ({fault})")))?;
            let would_pause = tool.runs_on_host() && !self.host.has(Hook::RunTool);
            if would_pause && !self.progress.queued_input.is_empty() {
                return Err(refuse(
                    "which needs a result from the host before any new input",
                ));
            }
        }
        Ok(())
    }

    /// Tools that have started finish even if the turn is interrupted, so that history tells the truth about them.
    pub(super) async fn run_tools(&mut self, jobs: Vec<Job>) -> Flow {
        self.offer.announce_displaced(&self.emitter);
        if jobs.is_empty() {
            return Continue(());
        }
        let loads = jobs.iter().any(|job| job.call.name == LOAD_TOOLS);
        let (mut pending, mut failure) = (Vec::new(), None);
        for (call, settled) in Box::pin(self.settle_all(jobs)).await {
            match settled {
                Settled::Done(result) => {
                    self.commit(message(Role::Tool, vec![part(Kind::ToolResult(result))]))
                }
                Settled::Waits(need) => pending.push(pb::PendingCall {
                    call: Some(call),
                    needs: need.into(),
                }),
                Settled::Unclaimed(cause) => failure = Some(cause),
            }
        }
        if loads {
            self.offer
                .recall(&self.plan.profile, self.transcript.messages());
            self.offer.announce_displaced(&self.emitter);
        }
        match failure {
            Some(failure) => Break(Conclusion::of_store(failure)),
            None if pending.is_empty() => Continue(()),
            None => Break(Box::pin(self.pause(pending)).await),
        }
    }

    async fn settle_all(&mut self, jobs: Vec<Job>) -> Vec<(pb::ToolCall, Settled)> {
        let desk = Desk::new(self);
        let settling = stream::iter(jobs.into_iter().enumerate()).map(|(index, job)| {
            let desk = &desk;
            async move { (index, (job.call.clone(), desk.settle(job).await)) }
        });
        let settled: std::collections::BTreeMap<_, _> = settling
            .buffer_unordered(self.kernel.limits().concurrent_tools)
            .collect()
            .await;
        let mut settled: Vec<_> = settled.into_values().collect();
        for (call, settled) in &mut settled {
            if let Settled::Waits(need) = *settled {
                *settled = desk.leave_waiting(call, need);
            }
        }
        self.progress.session_permissions = desk.into_permissions();
        settled
    }

    /// A call that the host is to run has the real values in place of its pseudonyms.
    fn shown_to_host(&self, waiting: &pb::PendingCall) -> Option<pb::ToolCall> {
        let call = waiting.call.as_ref()?;
        let secrets = &self.plan.secrets;
        let tool = self.offer.declared(&call.name);
        let to_run = tool
            .filter(|_| waiting.needs() == Need::Result)
            .and_then(|tool| Arguments::new(tool, call, secrets).ok());
        match to_run {
            Some(arguments) => Some(arguments.call),
            None => Some(arguments::for_approval(call, secrets)),
        }
    }

    async fn pause(&mut self, pending: Vec<pb::PendingCall>) -> Conclusion {
        match Pause::issue(
            &self.kernel,
            &self.plan,
            pending,
            self.progress.steps,
            self.meter.spent(),
        )
        .await
        {
            Ok(mut pause) => {
                for waiting in &mut pause.pending {
                    waiting.call = self.shown_to_host(waiting);
                    self.emitter.emit(Event::Tool(pb::ToolEvent {
                        call: waiting.call.clone(),
                        status: ToolStatus::Pause.into(),
                        result: None,
                    }));
                }
                self.progress.pause = Some(pause);
                Conclusion::new(StopKind::Tool, "pause")
            }
            Err(failure) => Conclusion::of_store(failure),
        }
    }
}
