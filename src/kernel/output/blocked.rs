//! The outcomes of a reply that a guard or a size limit stopped.

use crate::failure::Failure;
use crate::guard::BlockReason;
use crate::kernel::outcome::{Conclusion, Outcome};
use crate::proto::{ErrorReason, StopKind};

/// What the model is told of an egress rule. It does not say what the rule looks for.
pub(super) const DENIED_REASON: &str = "it holds something that may not be shared";

impl From<BlockReason> for Outcome {
    /// A model that broke an egress rule may try again. One that leaked its system text may not.
    fn from(block: BlockReason) -> Self {
        let reason = if block == BlockReason::Denied {
            Some(DENIED_REASON.to_owned())
        } else {
            None
        };
        withheld(reason)
    }
}

pub(super) fn withheld(reason: Option<String>) -> Outcome {
    Outcome::Blocked {
        failure: Failure::new(ErrorReason::Guard, "The answer was withheld."),
        reason,
    }
}

pub(super) fn answer_too_long() -> Outcome {
    over_limit("answer_limit", "The answer is too long.")
}

pub(super) fn too_many_calls() -> Outcome {
    over_limit(
        "call_limit",
        "The model asked for too many tool calls, or too large ones.",
    )
}

fn over_limit(native: &str, message: &str) -> Outcome {
    let failure = Failure::new(ErrorReason::LimitExceeded, message);
    Outcome::Stopped(Conclusion::new(StopKind::Length, native).with_failure(failure))
}
