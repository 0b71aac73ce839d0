//! The host as a turn sees it: the turn asks a question, and gets an answer or "later".

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::emitter::Emitter;
use super::questions::HostQuestion;
use crate::failure::Failure;
use crate::proto::host_reply::Answer;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, Hook};

/// Matches the host's replies to a turn's questions.
///
/// A plain turn has a host too, whose every answer is "later". That is why plain and hosted turns
/// run the same code.
pub struct Host {
    hooks: Vec<Hook>,
    /// `None` once the host can no longer answer.
    questions: Mutex<Option<OpenQuestions>>,
}

#[derive(Default)]
struct OpenQuestions {
    /// Questions are numbered from 1, and the number is their id.
    asked: u32,
    waiting: HashMap<String, oneshot::Sender<Option<Answer>>>,
}

/// Why a question has no answer.
#[derive(Debug, PartialEq, Eq)]
pub enum Unanswered {
    /// The host lacks the hook, has closed its side, or asked for a pause.
    Later,
    TimedOut,
    /// The host failed, for this reason in its own words.
    Failed(String),
}

impl Host {
    /// The host of a plain turn, which answers nothing while the turn runs.
    pub fn absent() -> Self {
        Self {
            hooks: Vec::new(),
            questions: Mutex::new(None),
        }
    }

    /// A host that answers the questions of the hooks in its `start` message.
    pub fn with_hooks(numbers: &[i32]) -> Result<Self, Failure> {
        let mut hooks = Vec::new();
        for (index, number) in numbers.iter().enumerate() {
            let hook = Hook::try_from(*number).unwrap_or(Hook::Unspecified);
            if hook == Hook::Unspecified {
                return Err(Failure::at(
                    ErrorReason::InvalidRequest,
                    format!("start.hooks[{index}]"),
                    "is not a hook",
                ));
            }
            hooks.push(hook);
        }
        Ok(Self {
            hooks,
            questions: Mutex::new(Some(OpenQuestions::default())),
        })
    }

    pub fn has_hook(&self, hook: Hook) -> bool {
        self.hooks.contains(&hook)
    }

    /// Sends the question as a `host_request` event, and waits up to `timeout` for the reply.
    pub async fn ask<Q: HostQuestion>(
        &self,
        events: &Emitter,
        question: Q,
        now: Timestamp,
        timeout: Duration,
    ) -> Result<Q::Answer, Unanswered> {
        let (sender, receiver) = oneshot::channel();
        let Some(id) = self.register(Q::HOOK, sender) else {
            return Err(Unanswered::Later);
        };
        let deadline = SystemTime::from(now) + timeout;
        events.emit(Event::HostRequest(pb::HostRequest {
            id,
            deadline: Some(deadline.into()),
            question: Some(question.into_proto()),
        }));

        let Ok(received) = tokio::time::timeout(timeout, receiver).await else {
            return Err(Unanswered::TimedOut);
        };
        let Ok(answer) = received else {
            // The host hung up.
            return Err(Unanswered::Later);
        };
        match answer {
            Some(Answer::Later(_)) => Err(Unanswered::Later),
            Some(Answer::Failed(reason)) => Err(Unanswered::Failed(reason)),
            other => other
                .and_then(Q::read_answer)
                .ok_or_else(|| Unanswered::Failed("its reply was of the wrong kind".to_owned())),
        }
    }

    /// Hands a reply to whoever waits for it. A reply that is late, repeated or unasked is dropped.
    pub fn deliver(&self, reply: pb::HostReply) {
        let mut questions = self.questions.lock();
        let Some(questions) = questions.as_mut() else {
            return;
        };
        if let Some(sender) = questions.waiting.remove(&reply.request_id) {
            _ = sender.send(reply.answer);
        }
    }

    /// Answers every question, open or still to come, with "later".
    pub fn hang_up(&self) {
        *self.questions.lock() = None;
    }

    /// Returns the new question's id, or `None` if the host cannot answer it.
    fn register(&self, hook: Hook, sender: oneshot::Sender<Option<Answer>>) -> Option<String> {
        if !self.has_hook(hook) {
            return None;
        }
        let mut questions = self.questions.lock();
        let questions = questions.as_mut()?;
        questions.asked += 1;
        let id = questions.asked.to_string();
        questions.waiting.insert(id.clone(), sender);
        Some(id)
    }
}
