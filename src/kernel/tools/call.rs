//! A call that waits to be dispatched, and what has been decided about it so far.

use super::claim::Claim;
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
    /// New input came while it waited. It has a claim if it waited for approval, and none if it
    /// waited for the host's result.
    Closed { claim: Option<Claim> },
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

    pub(super) fn is_approved(&self) -> bool {
        matches!(self.status, CallStatus::Approved { .. })
    }
}
