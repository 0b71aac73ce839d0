//! Calling the model again within a step: what is open to the turn, and carrying out the choice.

use std::ops::ControlFlow::{Break, Continue};

use super::conclusion::{AUTO_CONTINUE_DELAY, Conclusion};
use super::decide::{Keep, Outcome, Redo, Situation};
use super::prompts;
use super::run::{Flow, Run};
use crate::failure::Failure;
use crate::proto::{ErrorReason, NoticeKind, Origin, Purpose, ResetReason, StopKind};

impl Run {
    pub(super) fn situation(&mut self, outcome: &Outcome) -> Situation {
        let (profile, progress) = (&self.plan.profile, &self.progress);
        let has_calls = self.draft.calls().next().is_some();
        // Only text can be taken up where it stopped. With none, the same request would end the same way.
        let stopped_in_text = !self.draft.text().is_empty() && !has_calls;
        let may_continue =
            self.plan.request.auto_continue && !progress.continued && stopped_in_text;
        let mut now = Situation {
            has_output: self.draft.has_output(),
            has_calls,
            may_call: self.calls_left() > 0 && self.interrupt.cause().is_none(),
            may_repair: progress.repairs < profile.outputs.max_repairs,
            may_rephrase: profile
                .guards
                .max_rejections
                .map(|most| progress.rejections < most),
            continues: if may_continue {
                profile.outputs.auto_continue.clone()
            } else {
                Vec::new()
            },
            ..Situation::default()
        };
        if let Outcome::Failed { failure, .. } = outcome {
            now.retry_after = (failure.retryable && !now.has_output)
                .then(|| self.retry_wait(failure))
                .flatten();
            now.has_overflow_key = self.route.leg.overflow_key().is_some();
            now.may_compact =
                failure.reason() == ErrorReason::ContextOverflow && self.may_compact_for_overflow();
            now.has_fallback = self.has_fallback();
        }
        now
    }

    pub(super) async fn redo(&mut self, redo: Redo) -> Flow {
        match redo {
            Redo::Retry(failure, wait) => {
                self.discard_draft(ResetReason::Retry);
                self.emitter
                    .notice(NoticeKind::Retry, 1, self.route.leg.blame(&failure));
                self.interrupt.or(tokio::time::sleep(wait)).await.ok();
            }
            Redo::OverflowKey => {
                self.discard_draft(ResetReason::Retry);
                self.route.leg.use_overflow_key(&self.emitter);
            }
            Redo::Fallback(failure) => {
                self.discard_draft(ResetReason::Fallback);
                self.route.fall_back(failure, &self.emitter);
            }
            Redo::Compact(failure) => return self.recover_from_overflow(failure).await,
            Redo::GoOn(token) => self.progress.continuation = token,
            Redo::Continue(kind) => {
                self.keep(Keep::Partial);
                let stop = kind.word();
                self.emitter.notice(NoticeKind::Continued, 1, stop);
                self.progress.continued = true;
                self.ask_to_continue("");
                // A provider that broke gets a moment; one that only reached its limit needs none.
                if kind != StopKind::Length {
                    self.interrupt
                        .or(tokio::time::sleep(AUTO_CONTINUE_DELAY))
                        .await
                        .ok();
                }
            }
            Redo::Repair(errors) => {
                self.keep(Keep::Rejected);
                self.progress.repairs += 1;
                self.ask_again(
                    Origin::Repair,
                    prompts::repair(&errors, &self.plan.profile.outputs.repair_guidance),
                );
            }
            Redo::Rephrase(reason) => {
                self.take_draft();
                self.abandon_answer(ResetReason::Guard);
                self.progress.rejections += 1;
                let guidance = &self.plan.profile.guards.rejection_guidance;
                self.ask_again(Origin::Repair, prompts::rephrase(&reason, guidance));
            }
        }
        Continue(())
    }

    pub(super) fn ask_to_continue(&mut self, artifact: &str) {
        self.ask_again(
            Origin::Continue,
            prompts::continuation(artifact, !self.offer.specs().is_empty()),
        );
    }

    pub(super) fn ask_again(&mut self, origin: Origin, text: String) {
        self.progress.purpose = if origin == Origin::Continue {
            Purpose::Continue
        } else {
            Purpose::Repair
        };
        let message = self.own_message(origin, text);
        self.commit(message);
    }

    async fn recover_from_overflow(&mut self, failure: Failure) -> Flow {
        self.discard_draft(ResetReason::Retry);
        if Box::pin(self.compact_for_overflow()).await {
            return Continue(());
        }
        if !self.has_fallback() {
            return Break(Conclusion::of_provider(failure, false));
        }
        self.route.fall_back(failure, &self.emitter);
        Continue(())
    }

    fn discard_draft(&mut self, reason: ResetReason) {
        if self.take_draft().has_output() {
            self.emitter.reset(reason);
        }
    }
}
