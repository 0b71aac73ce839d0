//! What follows a provider call. This is the only place that chooses between retry, fallback, repair and the rest.

use std::time::Duration;

use super::conclusion::{BUDGET, Conclusion};
use crate::failure::Failure;
use crate::proto::{ErrorReason, StopKind};

/// What came of a provider call, once its reply has been checked.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// A whole reply, with the provider's word for its ending.
    Finished {
        native: String,
    },
    /// The provider wants to be called again to go on.
    Unfinished {
        native: String,
        token: Option<String>,
    },
    /// It was cut short, by no fault of the provider's.
    Stopped(Conclusion),
    Failed {
        failure: Failure,
        cut_off: bool,
    },
    /// A guard blocked it. `reason` is what the model may be told, if it may try again at all.
    Blocked {
        failure: Failure,
        reason: Option<String>,
    },
    /// It failed validation, with these errors.
    Invalid {
        failure: Failure,
        errors: Vec<String>,
    },
}

/// What the turn has done, and what is still open to it.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    pub has_output: bool,
    pub has_calls: bool,
    /// The turn may make another provider call. Every redo needs one.
    pub may_call: bool,
    /// The wait before another attempt on the same model, if the policy allows one.
    pub retry_after: Option<Duration>,
    pub has_overflow_key: bool,
    pub has_fallback: bool,
    pub may_compact: bool,
    pub may_repair: bool,
    /// Whether a blocked answer may be tried again. `None` if the profile never asks again.
    pub may_rephrase: Option<bool>,
    /// The stops that would be continued now.
    pub continues: Vec<StopKind>,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    RunTools,
    Redo(Redo),
    Stop(Conclusion, Keep),
}

/// Why the model is called again within a step.
#[derive(Debug, PartialEq)]
pub enum Redo {
    Retry(Failure, Duration),
    OverflowKey,
    Fallback(Failure),
    /// The context overflowed with this failure.
    Compact(Failure),
    /// With the provider's token, if it gave one.
    GoOn(Option<String>),
    Continue(StopKind),
    Repair(Vec<String>),
    Rephrase(String),
}

/// What of the last reply goes into history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Whole,
    /// The text released so far, marked incomplete.
    Partial,
    /// Its text, marked as rejected, so that the host can ask for a repair.
    Rejected,
    /// Nothing but the profile's refusal.
    Refusal,
}

pub fn decide(outcome: Outcome, now: &Situation) -> Next {
    match outcome {
        Outcome::Finished { .. } if now.has_calls => Next::RunTools,
        Outcome::Finished { native } => {
            Next::Stop(Conclusion::new(StopKind::Completed, native), Keep::Whole)
        }
        Outcome::Unfinished { token, .. } if now.may_call => Next::Redo(Redo::GoOn(token)),
        Outcome::Unfinished { native, .. } => {
            Next::Stop(Conclusion::new(StopKind::Length, native), Keep::Partial)
        }
        Outcome::Stopped(conclusion) => continue_or_stop(conclusion, now),
        Outcome::Failed { failure, cut_off } => recover(failure, cut_off, now),
        Outcome::Blocked { failure, reason } => match (reason, now.may_rephrase) {
            (Some(reason), Some(true)) if now.may_call => Next::Redo(Redo::Rephrase(reason)),
            (Some(_), Some(_)) => Next::Stop(
                Conclusion::new(StopKind::InvalidOutput, "guard").because(failure),
                Keep::Refusal,
            ),
            _ => Next::Stop(
                Conclusion::new(StopKind::Filtered, "guard").because(failure),
                Keep::Refusal,
            ),
        },
        Outcome::Invalid { errors, failure } => {
            // No repair can satisfy a hook that is broken.
            if now.may_repair && now.may_call && failure.reason() != ErrorReason::HookFailed {
                Next::Redo(Redo::Repair(errors))
            } else {
                Next::Stop(
                    Conclusion::new(StopKind::InvalidOutput, "validation").because(failure),
                    Keep::Rejected,
                )
            }
        }
    }
}

fn recover(failure: Failure, cut_off: bool, now: &Situation) -> Next {
    let redo = match (failure.reason(), now.retry_after) {
        // Another model is no way around a provider's filter.
        (reason, _) if !now.may_call || reason == ErrorReason::ContentFilter => Err(failure),
        (ErrorReason::ContextOverflow, _) if now.may_compact => Ok(Redo::Compact(failure)),
        (ErrorReason::RateLimit, _) if now.has_overflow_key && !now.has_output => {
            Ok(Redo::OverflowKey)
        }
        (_, Some(wait)) if failure.retryable && !now.has_output => Ok(Redo::Retry(failure, wait)),
        _ if now.has_fallback => Ok(Redo::Fallback(failure)),
        _ => Err(failure),
    };
    redo.map_or_else(
        |failure| continue_or_stop(Conclusion::of_provider(failure, cut_off), now),
        Next::Redo,
    )
}

fn continue_or_stop(conclusion: Conclusion, now: &Situation) -> Next {
    if now.may_call && now.continues.contains(&conclusion.kind) && conclusion.native != BUDGET {
        Next::Redo(Redo::Continue(conclusion.kind))
    } else {
        Next::Stop(conclusion, Keep::Partial)
    }
}
