//! Pauses a turn for the calls that wait for the host.

use std::time::SystemTime;

use bytes::Bytes;
use prost::Message as _;
use rust_decimal::Decimal;

use super::arguments::{Arguments, for_approval};
use super::set::ToolSet;
use super::suspended::SuspendedCall;
use super::token::{FORMAT, ResumeToken, fingerprint, new_expiry};
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Need, ToolStatus};

/// What the host needs in order to resume. No replica keeps anything of a pause.
#[derive(Default)]
pub struct Pause {
    pub pending: Vec<pb::PendingCall>,
    pub token: String,
    pub expires_at: Option<prost_types::Timestamp>,
}

/// A call for which the turn must pause.
pub struct WaitingCall {
    pub(super) call: pb::ToolCall,
    pub(super) wait: Wait,
}

/// What a call waits for.
pub(super) enum Wait {
    Result,
    Approval,
    Answers(Box<SuspendedCall>),
}

/// How far a turn had come when it paused. Its limits hold across the pause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SavedProgress {
    pub steps: u32,
    pub spent_usd: Decimal,
}

impl Pause {
    /// Fails if a call needs a claim to go on, and the store is down or is unfit to keep claims.
    pub async fn issue(
        context: &TurnContext,
        calls: Vec<WaitingCall>,
        progress: SavedProgress,
    ) -> Result<Self, Failure> {
        let mut epoch = Bytes::new();
        if calls.iter().any(|call| call.wait.need() != Need::Result) {
            let claims = context.store().claims();
            epoch = claims.epoch(&context.ids().new_id()).await?;
        }

        let full_expiry = new_expiry(context);
        let mut expires_at = full_expiry;
        let mut token = ResumeToken {
            format: FORMAT,
            id: context.ids().new_id(),
            steps: progress.steps,
            spent_usd: progress.spent_usd.to_string(),
            epoch,
            ..Default::default()
        };
        let mut pending = Vec::new();
        for WaitingCall { call, wait } in calls {
            let need = wait.need();
            let mut questions = Vec::new();
            match wait {
                Wait::Result => token.results.push(fingerprint(&call)),
                Wait::Approval => token.approvals.push(fingerprint(&call)),
                Wait::Answers(mut suspended) => {
                    let calls_expiry = suspended.fix_validity(&token.epoch, full_expiry);
                    expires_at = SystemTime::min(expires_at, calls_expiry);
                    questions = suspended.open_questions();
                    token.suspended.push(*suspended);
                }
            }
            pending.push(pb::PendingCall {
                call: Some(call),
                needs: need.into(),
                questions,
            });
        }

        token.expires_at = Some(expires_at.into());
        Ok(Self {
            pending,
            token: token.seal(context),
            expires_at: token.expires_at,
        })
    }

    /// Puts real values in the pending calls, as far as the host may see them, and sends an event
    /// for each. The token has the calls as history does, so this comes after it is issued.
    pub async fn show_to_host(&mut self, context: &TurnContext, tools: &ToolSet) {
        for pending in &mut self.pending {
            let need = pending.needs();
            if let Some(call) = &mut pending.call {
                *call = call_for_host(context, tools, call, need).await;
            }
            context.events.emit(Event::Tool(pb::ToolEvent {
                call: pending.call.clone(),
                status: ToolStatus::Pause.into(),
                ..Default::default()
            }));
        }
    }
}

impl Wait {
    /// What the call's questions add to a token.
    pub fn question_bytes(&self) -> usize {
        match self {
            Self::Result | Self::Approval => 0,
            Self::Answers(suspended) => suspended.encoded_len(),
        }
    }

    pub fn need(&self) -> Need {
        match self {
            Self::Result => Need::Result,
            Self::Approval => Need::Approval,
            Self::Answers(_) => Need::Answer,
        }
    }
}

/// A call that the host is to run has all its values. Any other has only the user's own.
async fn call_for_host(
    context: &TurnContext,
    tools: &ToolSet,
    call: &pb::ToolCall,
    need: Need,
) -> pb::ToolCall {
    if need == Need::Result
        && let Some(tool) = tools.get(&call.name)
        && let Ok(arguments) = Arguments::new(context, tool, call).await
    {
        return arguments.call;
    }
    for_approval(call, &context.secrets)
}
