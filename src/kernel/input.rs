//! What is new in a request: the user's message, or the request to continue or repair an answer.

use std::sync::Arc;

use super::history::{self, Scrubber, assistant_message, text_part, user_message};
use super::prompts;
use super::resolve::{check_unanswered, invalid, user_messages};
use super::run::Run;
use crate::failure::Failure;
use crate::guard::redact;
use crate::proto::{self as pb, ErrorReason, NoticeKind, Origin, Role};

impl Run {
    /// Checks it, and commits it to history.
    pub(super) fn take_input(&mut self) -> Result<(), Failure> {
        self.plan.require_schema()?;
        let profile = Arc::clone(&self.plan.profile);
        let scrubber = Scrubber::new(&profile.guards.input, &self.offer.configured);
        let messages = user_messages(&mut self.plan, scrubber, &self.emitter)?;
        let (continue_from, repair) = (
            self.plan.request.continue_from.take(),
            self.plan.input.repair.take(),
        );
        if self.plan.request.resume.is_some() {
            if continue_from.is_some() || repair.is_some() {
                return Err(invalid(
                    "resume",
                    "is not allowed beside `continue_from` or `input.repair`",
                ));
            }
            self.plan.continues_pause = messages.is_empty();
            self.progress.queued_input = messages;
            return Ok(());
        }
        if continue_from.is_some() && (!messages.is_empty() || repair.is_some()) {
            return Err(invalid(
                "continue_from",
                "is not allowed beside new input or `input.repair`",
            ));
        }
        self.emitter.notice(
            NoticeKind::CallInterrupted,
            self.transcript
                .last_calls()
                .iter()
                .filter(|(_, answered)| !answered)
                .count(),
            "",
        );
        let awaits_answer = self
            .transcript
            .messages()
            .last()
            .is_some_and(|last| matches!(last.role(), Role::User | Role::Tool));
        if messages.is_empty()
            && continue_from.is_none()
            && repair.is_none()
            && !awaits_answer
            && self.transcript.last_calls().is_empty()
        {
            return Err(invalid(
                "input.text",
                "there is nothing to answer: give text, a file, or history that ends on a user or tool message",
            ));
        }
        if messages.is_empty() {
            check_unanswered(&profile, &self.transcript)?;
        }
        messages
            .into_iter()
            .for_each(|message| self.commit(message));
        continue_from.map_or(Ok(()), |from| self.continue_from(from))?;
        repair.map_or(Ok(()), |repair| self.repair(repair))
    }

    /// Commits the input that came with a resume, once the paused calls have their results.
    pub(super) fn commit_queued_input(&mut self) {
        for message in std::mem::take(&mut self.progress.queued_input) {
            self.commit(message);
        }
    }

    fn continue_from(&mut self, from: pb::ContinueFrom) -> Result<(), Failure> {
        if !self
            .plan
            .profile
            .outputs
            .allow_continue
            .contains(&from.stop.unwrap_or_default().kind())
        {
            return Err(invalid(
                "continue_from.stop",
                "its kind is not in the profile's `allow_continue`",
            ));
        }
        self.progress.continues_text =
            self.restate_answer(from.partial_text, |message| pb::Message {
                incomplete: true,
                ..message
            })?;
        self.progress.continued = true;
        // A turn that failed before any output is simply run again.
        if !self.progress.continues_text.is_empty() || !from.partial_artifact.is_empty() {
            self.ask_to_continue(&from.partial_artifact);
        } else if self
            .transcript
            .messages()
            .last()
            .is_none_or(|last| last.role() == Role::System)
        {
            return Err(invalid(
                "continue_from.partial_text",
                "there is nothing to continue",
            ));
        }
        Ok(())
    }

    fn repair(&mut self, repair: pb::Repair) -> Result<(), Failure> {
        if repair.errors.is_empty() {
            return Err(invalid("input.repair.errors", "name at least one error"));
        }
        if self
            .restate_answer(repair.previous_output, |message| pb::Message {
                origin: Origin::Repair.into(),
                ..message
            })?
            .is_empty()
        {
            return Err(invalid(
                "input.repair.previous_output",
                "is required unless history ends with the answer",
            ));
        }
        let guidance = if repair.guidance.is_empty() {
            &self.plan.profile.outputs.repair_guidance
        } else {
            &repair.guidance
        };
        self.ask_again(Origin::Repair, prompts::repair(&repair.errors, guidance));
        Ok(())
    }

    /// Makes history end with the earlier answer, once, and gives all of it as the user had it.
    /// The host may give only its last piece, and may take that from `done` or from a message.
    fn restate_answer(
        &mut self,
        mut given: String,
        mark: impl FnOnce(pb::Message) -> pb::Message,
    ) -> Result<String, Failure> {
        let known = self.restored(self.transcript.last_answer());
        let restored = self.restored(given.clone());
        if known.ends_with(&restored) {
            return Ok(known);
        }
        if !known.is_empty() && restored.ends_with(&known) {
            return Ok(restored);
        }
        self.plan
            .secrets
            .hide_answer(&mut given, self.plan.answer_form())
            .map_err(|full| Failure::at(ErrorReason::LimitExceeded, "input", full))?;
        self.commit(mark(assistant_message(vec![text_part(&given)])));
        Ok(self.restored(self.transcript.last_answer()))
    }

    fn restored(&self, answer: String) -> String {
        let form = self.plan.answer_form();
        self.plan.secrets.restore_answer(answer, form)
    }

    /// A message that Turnpike writes in the user's role. It can quote untrusted text, so it is guarded as that is.
    pub(super) fn own_message(&self, origin: Origin, text: String) -> pb::Message {
        let mut message = user_message(origin, text);
        let mut scrubber = Scrubber::new(&self.plan.profile.guards.input, &self.offer.configured);
        scrubber.message(&mut message, &[]);
        scrubber.report(&self.emitter);
        let secrets = &self.plan.secrets;
        if secrets.hide_message(&mut message, &self.emitter).is_err() {
            // With no room to hide its secrets, it goes without them.
            let text = secrets.mask(&redact(&history::text(&message)));
            message = user_message(origin, text);
        }
        message
    }
}
