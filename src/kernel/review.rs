//! The checks on a reply that has ended: the egress rules that need all of it, then its validation.

use serde_json::json;

use super::conclusion::Conclusion;
use super::decide::Outcome;
use super::run::Run;
use crate::failure::Failure;
use crate::guard::Block;
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::trace::{Guard, Verdict};
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, Hook, StopKind};

pub const REASON_CHARS: usize = 1024;

impl Run {
    pub(super) async fn review(&mut self, outcome: Outcome) -> Outcome {
        let outcome = match outcome {
            Outcome::Unfinished { native, .. }
                if self.calls_left() == 0 || self.interrupt.cause().is_some() =>
            {
                Outcome::Stopped(Conclusion::new(StopKind::Length, native))
            }
            Outcome::Unfinished { .. } => return outcome,
            ended => ended,
        };
        let outcome = match outcome {
            Outcome::Blocked { .. } => outcome,
            _ => self
                .check(matches!(outcome, Outcome::Finished { .. }))
                .await
                .err()
                .unwrap_or(outcome),
        };
        match &outcome {
            Outcome::Blocked {
                failure,
                reason: None,
            } if failure.reason() == ErrorReason::Guard => {
                self.verdict(Guard::Canary, Verdict::Blocked)
            }
            Outcome::Blocked { .. } => self.verdict(Guard::Egress, Verdict::Blocked),
            Outcome::Invalid { .. } => self.verdict(Guard::Validation, Verdict::Blocked),
            _ => {}
        }
        outcome
    }

    async fn check(&mut self, is_whole: bool) -> Result<(), Outcome> {
        if is_whole {
            self.draft.finish(&self.emitter)
        } else {
            self.draft.cut_off(&self.emitter)
        }?;
        let (guards, has_output) = (&self.plan.profile.guards, self.draft.has_output());
        let judges = guards.judge_whole_text() && !self.draft.text().is_empty();
        let have_run = [
            (Guard::Canary, self.plan.canary.is_some() && has_output),
            (
                Guard::Egress,
                judges || (guards.egress.is_some() && has_output),
            ),
        ];
        if judges {
            let judged = self.interrupt.or(Box::pin(self.judge())).await;
            // What nobody could judge is not released.
            judged
                .inspect_err(|_| drop(self.take_draft()))
                .map_err(|cause| Outcome::Stopped(cause.into()))??;
        }
        for (guard, _) in have_run.into_iter().filter(|(_, has_run)| *has_run) {
            self.verdict(guard, Verdict::Passed);
        }
        let Some(schema) = self
            .plan
            .schema
            .clone()
            .filter(|_| is_whole && self.draft.calls().next().is_none())
        else {
            return Ok(());
        };
        let validated = self.interrupt.or(Box::pin(self.validate(&schema))).await;
        let json = validated.map_err(|cause| Outcome::Stopped(cause.into()))??;
        self.verdict(Guard::Validation, Verdict::Passed);
        self.draft.show(
            Event::Structured(pb::Structured {
                json,
                partial: false,
            }),
            &self.emitter,
        );
        Ok(())
    }

    /// With whatever it continues.
    pub(super) fn whole_answer(&self) -> String {
        self.progress.earlier_text() + self.draft.text()
    }

    async fn judge(&self) -> Result<(), Outcome> {
        let (guards, text) = (&self.plan.profile.guards, self.whole_answer());
        let holds = |rule: &crate::rule::Rule| {
            rule.test(&[
                ("text", &json!(text)),
                ("metadata", &json!(self.plan.request.metadata)),
            ])
        };
        if guards
            .egress_rule
            .as_ref()
            .is_some_and(|rule| holds(rule) != Ok(true))
        {
            return Err(Block::Denied.into());
        }
        if !guards.host_judges {
            return Ok(());
        }
        let verdict = |answer| {
            if let Answer::JudgeEgress(verdict) = answer {
                Some(verdict)
            } else {
                None
            }
        };
        match self
            .host
            .ask(
                &self.emitter,
                Question::JudgeEgress(pb::AnswerText { text }),
                self.kernel.limits().hook_timeout,
                verdict,
            )
            .await
        {
            Ok(verdict) if verdict.pass => Ok(()),
            Ok(verdict) => Err(Outcome::Blocked {
                failure: withheld(),
                reason: Some(self.reason(&verdict, DENIED)),
            }),
            Err(unanswered) => Err(Outcome::Blocked {
                failure: unanswered.into_failure(Hook::JudgeEgress, &self.plan.secrets),
                reason: None,
            }),
        }
    }

    /// The host's reason for a verdict. It can quote the answer, so it is masked before it is cut short.
    pub(super) fn reason(&self, verdict: &pb::Verdict, otherwise: &str) -> String {
        let reason = if verdict.reason.is_empty() {
            otherwise
        } else {
            &verdict.reason
        };
        let masked = self.plan.secrets.mask(reason);
        masked.chars().take(REASON_CHARS).collect()
    }

    fn verdict(&self, guard: Guard, verdict: Verdict) {
        self.emitter.journal.verdict(guard, verdict);
    }
}

const DENIED: &str = "it holds something that may not be shared";

impl From<Block> for Outcome {
    fn from(block: Block) -> Self {
        Self::Blocked {
            failure: withheld(),
            reason: (block == Block::Denied).then(|| DENIED.to_owned()),
        }
    }
}

fn withheld() -> Failure {
    Failure::new(ErrorReason::Guard, "The answer was withheld.")
}
