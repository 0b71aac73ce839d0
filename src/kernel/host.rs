//! The host as a turn sees it: ask, and get an answer or "later".

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::sync::oneshot;

use super::emitter::Emitter;
use super::secrets::Secrets;
use crate::failure::Failure;
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, Hook};

pub struct Host {
    hooks: Vec<Hook>,
    /// `None` once the host can no longer answer.
    open: Mutex<Option<OpenQuestions>>,
}

#[derive(Default)]
struct OpenQuestions {
    asked: u32,
    waiting: HashMap<String, oneshot::Sender<Option<Answer>>>,
}

/// Why a question has no answer.
#[derive(Debug, PartialEq, Eq)]
pub enum Unanswered {
    /// The host lacks the hook, has closed its side, or asked for a pause.
    Later,
    TimedOut,
    /// In the host's words.
    Failed(String),
}

impl Host {
    /// The host of a plain turn, whose every answer is "later".
    pub fn absent() -> Self {
        Self {
            hooks: Vec::new(),
            open: Mutex::new(None),
        }
    }

    pub fn with_hooks(hooks: &[i32]) -> Result<Self, Failure> {
        let known = |(index, hook): (usize, &i32)| {
            let unknown = || {
                Failure::at(
                    ErrorReason::InvalidRequest,
                    format!("start.hooks[{index}]"),
                    "is not a hook",
                )
            };
            Hook::try_from(*hook)
                .ok()
                .filter(|hook| *hook != Hook::Unspecified)
                .ok_or_else(unknown)
        };
        let hooks = hooks
            .iter()
            .enumerate()
            .map(known)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            hooks,
            open: Mutex::new(Some(OpenQuestions::default())),
        })
    }

    pub fn has(&self, hook: Hook) -> bool {
        self.hooks.contains(&hook)
    }

    /// `expected` picks the kind of answer that the question takes; any other kind is a failure.
    pub async fn ask<T>(
        &self,
        emitter: &Emitter,
        question: Question,
        timeout: Duration,
        expected: impl FnOnce(Answer) -> Option<T>,
    ) -> Result<T, Unanswered> {
        let (id, answer) = self
            .open_question(hook_for(&question))
            .ok_or(Unanswered::Later)?;
        let deadline = Some((SystemTime::now() + timeout).into());
        emitter.emit(Event::HostRequest(pb::HostRequest {
            id,
            deadline,
            question: Some(question),
        }));
        match tokio::time::timeout(timeout, answer)
            .await
            .map_err(|_| Unanswered::TimedOut)?
        {
            Err(_) | Ok(Some(Answer::Later(_))) => Err(Unanswered::Later),
            Ok(Some(Answer::Failed(why))) => Err(Unanswered::Failed(why)),
            Ok(answer) => answer
                .and_then(expected)
                .ok_or_else(|| Unanswered::Failed("its reply was of the wrong kind".to_owned())),
        }
    }

    /// A reply that comes late, twice or unasked is dropped.
    pub fn deliver(&self, reply: pb::HostReply) {
        if let Some(asker) = self
            .open()
            .as_mut()
            .and_then(|open| open.waiting.remove(&reply.request_id))
        {
            asker.send(reply.answer).ok();
        }
    }

    /// Answers every question, open or still to come, with "later".
    pub fn hang_up(&self) {
        self.open().take();
    }

    fn open_question(&self, hook: Hook) -> Option<(String, oneshot::Receiver<Option<Answer>>)> {
        let mut open = self.open();
        let open = open.as_mut().filter(|_| self.has(hook))?;
        open.asked += 1;
        let (asker, answer) = oneshot::channel();
        open.waiting.insert(open.asked.to_string(), asker);
        Some((open.asked.to_string(), answer))
    }

    fn open(&self) -> MutexGuard<'_, Option<OpenQuestions>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Unanswered {
    /// For a hook that cannot pause, and so fails closed.
    /// The host's words can quote the answer, so they are masked before they are cut short.
    pub fn into_failure(self, hook: Hook, secrets: &Secrets) -> Failure {
        let why = match self {
            Self::Later => "the host did not answer".to_owned(),
            Self::TimedOut => "the host did not answer in time".to_owned(),
            Self::Failed(why) => secrets.mask(&why).chars().take(1024).collect(),
        };
        Failure::new(ErrorReason::HookFailed, "The answer could not be checked.")
            .with_detail(format!("{}: {why}", hook.as_str_name()))
    }
}

fn hook_for(question: &Question) -> Hook {
    match question {
        Question::RunTool(_) => Hook::RunTool,
        Question::Approve(_) => Hook::Approve,
        Question::LoadTools(_) => Hook::LoadTools,
        Question::Validate(_) => Hook::Validate,
        Question::JudgeEgress(_) => Hook::JudgeEgress,
        Question::DecideCompaction(_) => Hook::DecideCompaction,
    }
}
