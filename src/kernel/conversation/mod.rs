//! The transcript as a turn writes to it: texts are guarded on their way in, and the host is told
//! of every message, so that its history stays the same as the model's.

#[cfg(test)]
mod tests;
mod user_input;

pub use user_input::{guard_user_message, turnpike_message};

use super::context::TurnContext;
use super::history::{Transcript, text_message};
use super::request::check_unanswered;
use super::scrubber::Scrubber;
use super::secrets::too_many_secrets;
use crate::failure::Failure;
use crate::proto::{self as pb, Origin, Role};
use user_input::injection_refusal;

/// A transcript in which every untrusted text has passed the input guards.
pub struct Conversation {
    transcript: Transcript,
    /// The index of the last of the request's messages in which an injection was found.
    last_injection: Option<usize>,
}

/// Why an earlier answer is put back into history.
#[derive(Clone, Copy)]
pub enum EarlierAnswer {
    /// It was cut off, and the model is to continue it.
    Incomplete,
    /// The host rejected it, and the model is to repair it.
    Rejected,
}

impl Conversation {
    /// Guards a request's history. `field` is its path in the request, for error messages.
    pub fn open(
        context: &TurnContext,
        mut transcript: Transcript,
        field: &str,
    ) -> Result<Self, Failure> {
        let mut scrubber = Scrubber::new(context);
        let last_injection = scrubber.scrub_history(transcript.messages_mut());
        scrubber.report();

        context
            .secrets
            .open_history(transcript.messages_mut(), &context.events)
            .map_err(|full| too_many_secrets(field, full))?;
        Ok(Self {
            transcript,
            last_injection,
        })
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    pub fn messages(&self) -> &[pb::Message] {
        self.transcript.messages()
    }

    /// Adds a guarded message to the model's prompt and to the host's history alike.
    pub fn commit(&mut self, context: &TurnContext, mut message: pb::Message) {
        if message.role() != Role::Assistant {
            self.seal(context, &mut message);
        }
        if let Some(added) = self.transcript.push(message) {
            context.events.message(added);
        }
    }

    /// Commits a request of Turnpike's own, such as to continue or to repair the last answer.
    pub fn commit_prompt(&mut self, context: &TurnContext, origin: Origin, text: String) {
        let message = turnpike_message(context, origin, text);
        self.commit(context, message);
    }

    /// Replaces the first `count` messages. The caller tells the host, with a `compacted` event.
    pub fn replace_start(&mut self, count: usize, replacement: Vec<pb::Message>) {
        self.transcript.replace_start(count, replacement);
    }

    /// Holds the user's messages that history ends on to the rules for new input.
    pub fn check_unanswered(&self, context: &TurnContext) -> Result<(), Failure> {
        let profile = &context.spec.profile;
        if profile.guards.input.reject_injection && self.ends_with_injection() {
            return Err(injection_refusal());
        }
        check_unanswered(profile, &self.transcript)
    }

    /// Makes history end with an earlier answer, once, and returns all of it as the user saw it.
    ///
    /// The host's `given` text may be in history already or not. It may be the whole answer or only
    /// its last piece, and may have real values, as `done` does, or pseudonyms, as a message does.
    pub fn restate_answer(
        &mut self,
        context: &TurnContext,
        mut given: String,
        kind: EarlierAnswer,
    ) -> Result<String, Failure> {
        let secrets = &context.secrets;
        let form = context.spec.answer.form();
        let in_history = secrets.restore_answer(self.transcript.last_answer(), form);
        let from_host = secrets.restore_answer(given.clone(), form);
        if in_history.ends_with(&from_host) {
            return Ok(in_history);
        }
        if !in_history.is_empty() && from_host.ends_with(&in_history) {
            return Ok(from_host);
        }

        secrets
            .hide_answer(&mut given, form)
            .map_err(|full| too_many_secrets("input", full))?;
        let mut message = text_message(context.ids(), Role::Assistant, given);
        match kind {
            EarlierAnswer::Incomplete => message.incomplete = true,
            EarlierAnswer::Rejected => message.set_origin(Origin::Repair),
        }
        self.commit(context, message);
        Ok(secrets.restore_answer(self.transcript.last_answer(), form))
    }

    /// An answer has no place for a seal. So when Turnpike asks the model to continue or repair
    /// one, that request carries the answer's values too.
    fn seal(&self, context: &TurnContext, message: &mut pb::Message) {
        let is_turnpikes = message.origin() != Origin::Unspecified;
        let answer = match self.transcript.messages().last() {
            Some(answer) if is_turnpikes => std::slice::from_ref(answer),
            _ => &[],
        };
        context.secrets.seal(message, answer);
    }

    fn ends_with_injection(&self) -> bool {
        let mut unanswered = self.transcript.unanswered();
        unanswered.any(|(index, _)| self.last_injection == Some(index))
    }
}
