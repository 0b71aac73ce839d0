//! The questions that a turn can put to its host, each with the kind of answer that it takes.

use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::{self as pb, Hook};

/// A question, tied to the hook that a host must declare to be asked it.
pub trait HostQuestion {
    type Answer;

    const HOOK: Hook;

    fn into_proto(self) -> Question;

    /// Returns `None` if the host answered another kind of question.
    fn read_answer(answer: Answer) -> Option<Self::Answer>;
}

/// Asks the host to run one of its tools.
pub struct RunTool(pub pb::ToolCall);

impl HostQuestion for RunTool {
    type Answer = pb::ToolResult;

    const HOOK: Hook = Hook::RunTool;

    fn into_proto(self) -> Question {
        Question::RunTool(self.0)
    }

    fn read_answer(answer: Answer) -> Option<Self::Answer> {
        match answer {
            Answer::RunTool(result) => Some(result),
            _ => None,
        }
    }
}

/// Asks whether the user allows a call.
pub struct Approve(pub pb::ToolCall);

impl HostQuestion for Approve {
    type Answer = pb::CallDecision;

    const HOOK: Hook = Hook::Approve;

    fn into_proto(self) -> Question {
        Question::Approve(self.0)
    }

    fn read_answer(answer: Answer) -> Option<Self::Answer> {
        match answer {
            Answer::Approve(decision) => Some(decision),
            _ => None,
        }
    }
}

/// Asks for the user's answer to an MCP server's question.
pub struct Elicit(pub pb::Elicitation);

impl HostQuestion for Elicit {
    type Answer = pb::ElicitationAnswer;

    const HOOK: Hook = Hook::Elicit;

    fn into_proto(self) -> Question {
        Question::Elicit(self.0)
    }

    fn read_answer(answer: Answer) -> Option<Self::Answer> {
        match answer {
            Answer::Elicit(answer) => Some(answer),
            _ => None,
        }
    }
}

/// Asks the host to search its own tools.
pub struct LoadTools(pub pb::ToolSearch);

impl HostQuestion for LoadTools {
    type Answer = Vec<pb::ToolDeclaration>;

    const HOOK: Hook = Hook::LoadTools;

    fn into_proto(self) -> Question {
        Question::LoadTools(self.0)
    }

    fn read_answer(answer: Answer) -> Option<Self::Answer> {
        match answer {
            Answer::LoadTools(found) => Some(found.tools),
            _ => None,
        }
    }
}

/// Asks whether one field of a structured answer is valid.
pub struct Validate(pub pb::FieldValue);

impl HostQuestion for Validate {
    type Answer = pb::Verdict;

    const HOOK: Hook = Hook::Validate;

    fn into_proto(self) -> Question {
        Question::Validate(self.0)
    }

    fn read_answer(answer: Answer) -> Option<Self::Answer> {
        match answer {
            Answer::Validate(verdict) => Some(verdict),
            _ => None,
        }
    }
}

/// Asks whether an answer may be shown to the user.
pub struct JudgeEgress(pub pb::AnswerText);

impl HostQuestion for JudgeEgress {
    type Answer = pb::Verdict;

    const HOOK: Hook = Hook::JudgeEgress;

    fn into_proto(self) -> Question {
        Question::JudgeEgress(self.0)
    }

    fn read_answer(answer: Answer) -> Option<Self::Answer> {
        match answer {
            Answer::JudgeEgress(verdict) => Some(verdict),
            _ => None,
        }
    }
}

/// Asks whether history should be compacted now.
pub struct DecideCompaction(pub pb::CompactionQuestion);

impl HostQuestion for DecideCompaction {
    type Answer = bool;

    const HOOK: Hook = Hook::DecideCompaction;

    fn into_proto(self) -> Question {
        Question::DecideCompaction(self.0)
    }

    fn read_answer(answer: Answer) -> Option<Self::Answer> {
        match answer {
            Answer::DecideCompaction(decision) => Some(decision.compact),
            _ => None,
        }
    }
}
