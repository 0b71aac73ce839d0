//! What is new in a request, beside the history that it repeats.

use super::invalid;
use crate::failure::Failure;
use crate::proto as pb;

/// The fields of a request that can bring something new, as the host sent them.
#[derive(Default)]
pub struct InputFields {
    pub content: UserContent,
    pub resume: Option<pb::Resume>,
    pub continue_from: Option<pb::ContinueFrom>,
    pub repair: Option<pb::Repair>,
}

/// What the user typed, attached or said.
#[derive(Default)]
pub struct UserContent {
    pub text: String,
    pub attachments: Vec<pb::Media>,
    pub voice: Vec<pb::Media>,
}

/// What a request asks for. Every other combination of its fields is refused.
#[derive(Debug, PartialEq)]
pub enum NewInput {
    /// Go on from a pause. If the user has said more, the `messages` end the pause instead.
    Resume {
        resume: pb::Resume,
        messages: Vec<pb::Message>,
    },
    /// Finish an answer that was cut off.
    Continue(pb::ContinueFrom),
    /// Answer the `messages`, or the end of history if there are none. With a `repair`, correct an
    /// earlier answer.
    Ask {
        messages: Vec<pb::Message>,
        repair: Option<pb::Repair>,
    },
}

impl NewInput {
    /// `messages` hold the request's [`UserContent`], once it has been checked and guarded.
    pub fn new(
        messages: Vec<pb::Message>,
        resume: Option<pb::Resume>,
        continue_from: Option<pb::ContinueFrom>,
        repair: Option<pb::Repair>,
    ) -> Result<Self, Failure> {
        if let Some(resume) = resume {
            if continue_from.is_some() || repair.is_some() {
                return Err(invalid(
                    "resume",
                    "is not allowed beside `continue_from` or `input.repair`",
                ));
            }
            return Ok(Self::Resume { resume, messages });
        }
        if let Some(continue_from) = continue_from {
            if !messages.is_empty() || repair.is_some() {
                return Err(invalid(
                    "continue_from",
                    "is not allowed beside new input or `input.repair`",
                ));
            }
            return Ok(Self::Continue(continue_from));
        }
        Ok(Self::Ask { messages, repair })
    }
}
