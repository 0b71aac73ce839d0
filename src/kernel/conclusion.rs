//! How a turn ends.

use std::time::Duration;

use super::interrupt::Cause;
use super::run::Run;
use crate::failure::Failure;
use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, ErrorReason, StopKind};

#[derive(Clone, Debug, PartialEq)]
pub struct Conclusion {
    pub kind: StopKind,
    pub native: String,
    pub failure: Option<Failure>,
}

/// The native reason of a stop for want of money.
pub const BUDGET: &str = "budget";

/// The pause that is advised before continuing a cut-off answer.
pub const AUTO_CONTINUE_DELAY: Duration = Duration::from_millis(1500);

impl Run {
    /// Quotas are settled before `done`, so that a host which starts its next turn on seeing it finds them free.
    pub async fn conclude(mut self: Box<Self>, conclusion: Conclusion) -> TraceRecord {
        self.meter.settle().await;
        self.quota_pass.release().await;
        let done = self.done(conclusion).await;
        self.emitter.finish(done)
    }

    async fn done(&mut self, conclusion: Conclusion) -> pb::Done {
        let (stop, continuation) = (conclusion.stop(), self.continuation(&conclusion));
        let failure = conclusion
            .failure
            .map(|failure| self.route.first_cause(failure, conclusion.kind));
        let (kind, native, reason) = (
            conclusion.kind,
            &conclusion.native,
            failure.as_ref().map(|it| it.reason()),
        );
        match &failure {
            Some(failure) => {
                tracing::warn!(
                    ?kind,
                    ?native,
                    ?reason,
                    status = failure.provider_status,
                    "turn failed"
                )
            }
            None => tracing::debug!(?kind, ?native, "turn ended"),
        }
        let error = failure.map(|failure| {
            if self.plan.admin {
                failure
            } else {
                failure.with_detail("")
            }
            .into()
        });
        let compaction = Box::pin(self.signal_after_turn()).await;
        let progress = std::mem::take(&mut self.progress);
        let pause = progress.pause.unwrap_or_default();
        pb::Done {
            stop: Some(stop),
            text: progress.answer,
            usage: Some(self.meter.usage()),
            cost: self.meter.cost(),
            error,
            model: if self.plan.is_invocation {
                String::new()
            } else {
                self.route.leg.choice.model.id.clone()
            },
            pending: pause.pending,
            resume_token: pause.token,
            resume_expires_at: pause.expires_at,
            session_permissions: progress.session_permissions.into_iter().collect(),
            continuation: Some(continuation),
            compaction,
            interaction_id: progress.interaction_id,
            notices: self.emitter.journal.notices(),
            turn_id: self.plan.turn_id.clone(),
        }
    }

    fn continuation(&self, conclusion: &Conclusion) -> pb::Continuation {
        let outputs = &self.plan.profile.outputs;
        let is_first = !self.progress.continued && conclusion.native != BUDGET;
        let automatic = is_first && outputs.auto_continue.contains(&conclusion.kind);
        let delay = AUTO_CONTINUE_DELAY.try_into().ok().filter(|_| automatic);
        pb::Continuation {
            allowed: outputs.allow_continue.contains(&conclusion.kind),
            automatic,
            delay,
        }
    }
}

impl Conclusion {
    pub fn new(kind: StopKind, native: impl Into<String>) -> Self {
        Self {
            kind,
            native: native.into(),
            failure: None,
        }
    }

    pub fn because(self, failure: Failure) -> Self {
        Self {
            failure: Some(failure),
            ..self
        }
    }

    /// A provider call that failed, or whose stream was `cut_off`.
    pub fn of_provider(failure: Failure, cut_off: bool) -> Self {
        let kind = match failure.reason() {
            ErrorReason::ContentFilter => StopKind::Filtered,
            _ if cut_off => StopKind::StreamIncomplete,
            _ => StopKind::ProviderError,
        };
        Self::new(kind, failure.provider_code.clone()).because(failure)
    }

    /// A cap on spending was reached, or could not be checked.
    pub fn of_meter(failure: Failure) -> Self {
        match failure.reason() {
            ErrorReason::Budget | ErrorReason::Quota => {
                Self::new(StopKind::Length, BUDGET).because(failure)
            }
            _ => Self::of_store(failure),
        }
    }

    pub fn of_store(failure: Failure) -> Self {
        Self::new(StopKind::StreamIncomplete, "store").because(failure)
    }

    pub fn stop(&self) -> pb::Stop {
        pb::Stop {
            kind: self.kind.into(),
            native: self.native.clone(),
        }
    }
}

impl From<Cause> for Conclusion {
    fn from(cause: Cause) -> Self {
        let cancelled = |native: &str| Self::new(StopKind::Cancelled, native);
        match cause {
            Cause::Cancelled => cancelled("cancelled"),
            Cause::Disconnected => cancelled("disconnected"),
            Cause::Stalled => cancelled("reader_stalled"),
            Cause::Deadline => cancelled("deadline").because(Failure::new(
                ErrorReason::Timeout,
                "The turn took too long.",
            )),
            Cause::Shutdown => {
                Self::new(StopKind::StreamIncomplete, "shutdown").because(Cause::shutdown_failure())
            }
            Cause::Unread => {
                let message =
                    "The turn had no reader for longer than the limit `detached_timeout`.";
                cancelled("no_reader").because(Failure::new(ErrorReason::LimitExceeded, message))
            }
            Cause::LogFull => {
                let message = "The turn's events passed the limit `detached_log_bytes`.";
                cancelled("log_full").because(Failure::new(ErrorReason::LimitExceeded, message))
            }
            Cause::BadHostMessage => {
                let message = "After `start`, a host may send only `reply` and `cancel`.";
                cancelled("bad_host_message")
                    .because(Failure::new(ErrorReason::InvalidRequest, message))
            }
        }
    }
}
