//! A call that waits to be dispatched, and what has been decided about it so far.

use super::claim::Claim;
use super::suspended::SuspendedCall;
use crate::proto as pb;

pub struct QueuedCall {
    pub(super) call: pb::ToolCall,
    pub(super) status: CallStatus,
}

pub(super) enum CallStatus {
    /// The model has just made the call.
    New,
    /// A resume approved it. The claim makes it run at most once.
    Approved {
        decision: pb::CallDecision,
        claim: Claim,
    },
    /// A resume denied it. It has a claim if that resume also brought new input, since no other
    /// resume may run it then.
    Denied {
        decision: pb::CallDecision,
        claim: Option<Claim>,
    },
    /// A resume answered all its questions. The claim makes it go on at most once.
    Answered {
        suspended: Box<SuspendedCall>,
        claim: Claim,
    },
    /// New input came while it waited, and the model is told `text`. It has a claim unless it
    /// waited for the host's result.
    Closed {
        claim: Option<Claim>,
        text: &'static str,
    },
    /// New input came after the token had expired, so the store cannot say whether the call ran.
    Expired,
}

impl QueuedCall {
    pub fn new(call: pb::ToolCall) -> Self {
        Self {
            call,
            status: CallStatus::New,
        }
    }

    pub fn tool_name(&self) -> &str {
        &self.call.name
    }

    /// Whether new input came before anyone decided on the call.
    pub fn is_closed(&self) -> bool {
        matches!(self.status, CallStatus::Closed { .. } | CallStatus::Expired)
    }

    /// The claim under which a resume is to run the call, if one is to.
    pub(super) fn claim_to_run(&self) -> Option<&Claim> {
        match &self.status {
            CallStatus::Approved { claim, .. } | CallStatus::Answered { claim, .. } => Some(claim),
            _ => None,
        }
    }
}
