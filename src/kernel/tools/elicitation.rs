//! Puts an MCP server's questions to the host while the turn runs.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::value::RawValue;

use super::answers::check_answer;
use super::delivery::text_for_user;
use crate::kernel::context::TurnContext;
use crate::kernel::events::Unanswered;
use crate::kernel::events::questions::Elicit;
use crate::limits::MAX_QUESTION_ROUNDS;
use crate::proto::{self as pb, NoticeKind};
use crate::tool::{Tool, question};

/// A hook is asked this often for an answer that fits the form.
const MAX_ATTEMPTS: usize = 3;

/// Asks the questions of one call.
pub(super) struct Asker<'a> {
    context: &'a TurnContext,
    tool: &'a Tool,
    call_id: &'a str,
    /// How many questions the server has asked while it kept the call open.
    asked_in_call: AtomicU32,
}

impl<'a> Asker<'a> {
    pub fn new(context: &'a TurnContext, tool: &'a Tool, call_id: &'a str) -> Self {
        Self {
            context,
            tool,
            call_id,
            asked_in_call: AtomicU32::new(0),
        }
    }

    /// Makes a server's question ready for the host. An error follows the words "its server".
    pub async fn prepare(&self, mut asked: pb::Elicitation) -> Result<pb::Elicitation, String> {
        let context = self.context;
        let credentials = &context.spec.tool_credentials;
        self.tool.review_question(&mut asked, credentials)?;

        let checking = context.offload(move || question::check_schema(&asked).map(|()| asked));
        let asked = match checking.await {
            Ok(Ok(asked)) => asked,
            Ok(Err(fault)) => return Err(self.tool.mask(fault, credentials)),
            Err(over_budget) => return Err(format!("asked with a form that {over_budget}")),
        };

        Ok(pb::Elicitation {
            id: context.ids().new_id(),
            server: self.tool.server_name().unwrap_or_default().to_owned(),
            tool: self.tool.name().to_owned(),
            call_id: self.call_id.to_owned(),
            message: text_for_user(context, self.tool.name(), asked.message),
            ..asked
        })
    }

    /// Returns the response for the server, or `None` if the host cannot answer now.
    pub async fn ask(&self, question: &pb::Elicitation) -> Option<String> {
        let context = self.context;
        let mut question = question.clone();
        for _ in 0..MAX_ATTEMPTS {
            let asking = context.ask_host(Elicit(question.clone()), context.approval_timeout());
            let answer = match context.interrupt.run_until_raised(asking).await {
                Ok(Ok(answer)) => answer,
                Ok(Err(Unanswered::Failed(_))) => return Some(self.cancel("the host failed")),
                Ok(Err(Unanswered::Later | Unanswered::TimedOut)) | Err(_) => return None,
            };
            match check_answer(context, &question, answer).await {
                Ok(response) => return Some(response),
                Err(fault) => question.rejection = format!("The answer {fault}."),
            }
        }
        Some(self.cancel("the host's answers were not valid"))
    }

    /// Answers a server that keeps its call open, so that the turn cannot pause for it.
    pub async fn ask_in_call(&self, params: &RawValue) -> String {
        let asked_before = self.asked_in_call.fetch_add(1, Ordering::Relaxed);
        if asked_before == MAX_QUESTION_ROUNDS {
            return self.cancel(&format!("its server {}", too_many_rounds()));
        }
        if asked_before > MAX_QUESTION_ROUNDS {
            return question::CANCEL.to_owned();
        }

        let prepared = match question::read(params) {
            Ok(question) => self.prepare(question).await,
            Err(fault) => Err(fault),
        };
        let question = match prepared {
            Ok(question) => question,
            Err(fault) => return self.cancel(&format!("its server {fault}")),
        };
        match self.ask(&question).await {
            Some(response) => response,
            None => {
                self.cancel("its server cannot wait for a pause, and `HOOK_ELICIT` gave no answer")
            }
        }
    }

    /// Tells the host why the user has no say, and returns the response for the server.
    fn cancel(&self, reason: &str) -> String {
        let reason = self.context.safe_reason(reason);
        let detail = format!("{}: {reason}", self.tool.name());
        self.context
            .events
            .notice(NoticeKind::QuestionCancelled, 1, detail);
        question::CANCEL.to_owned()
    }
}

/// The fault of a server that goes on asking.
pub(super) fn too_many_rounds() -> String {
    format!("asked more than the limit of {MAX_QUESTION_ROUNDS} times in one call")
}
