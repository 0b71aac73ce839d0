//! The text of a reply in its two forms. History keeps it as the model wrote it, with pseudonyms.
//! The host is shown it with the user's own values in their place.

use super::blocked::answer_too_long;
use super::guarded_text::{GuardedText, StreamEnd};
use crate::guard::pseudonym::{RestoredTooLong, Restorer, unfinished_pseudonym_start};
use crate::kernel::context::TurnContext;
use crate::kernel::outcome::Outcome;
use crate::kernel::request::TurnSpec;
use crate::kernel::secrets::Secrets;
use crate::limits::MAX_ANSWER_BYTES;

/// Both forms of a reply's text. The output guards read each of them.
pub(super) struct ReplyText {
    written: GuardedText,
    /// `None` when there is nothing to restore, and so the two forms are the same.
    restored: Option<Box<RestoredText>>,
}

struct RestoredText {
    restorer: Restorer,
    text: GuardedText,
}

impl ReplyText {
    pub fn new(spec: &TurnSpec) -> Self {
        Self {
            written: GuardedText::new(spec, spec.answer.form()),
            restored: None,
        }
    }

    /// Starts the second form, if the user has given a secret and no text has come yet.
    pub fn start_restoring(&mut self, context: &TurnContext) {
        if self.written.received_bytes() > 0 || !context.secrets.has_user_values() {
            return;
        }
        let form = context.spec.answer.form();
        self.restored = Some(Box::new(RestoredText {
            restorer: Restorer::new(form, MAX_ANSWER_BYTES),
            text: GuardedText::new(&context.spec, form),
        }));
    }

    pub fn continue_from(&mut self, earlier: &str) {
        self.written.continue_from(earlier);
        if let Some(restored) = &mut self.restored {
            restored.text.continue_from(earlier);
        }
    }

    /// The form that history keeps.
    pub fn written(&self) -> &GuardedText {
        &self.written
    }

    /// The form that the host is shown.
    pub fn shown(&self) -> &GuardedText {
        match &self.restored {
            Some(restored) => &restored.text,
            None => &self.written,
        }
    }

    /// How many pseudonyms the host is shown with no value in their place.
    pub fn unrestored_count(&self, secrets: &Secrets) -> usize {
        if !secrets.is_on() {
            return 0;
        }
        secrets.vault().count_unrestored(self.written.released())
    }

    /// Takes more text, and returns what the host can be shown now.
    pub fn push(&mut self, text: String, secrets: &Secrets) -> Result<String, Outcome> {
        if self.written.received_bytes() + text.len() > MAX_ANSWER_BYTES {
            return Err(answer_too_long());
        }
        let Some(restored) = &mut self.restored else {
            return Ok(self.written.push(text)?);
        };

        let with_values = restored.restorer.push(&text, &secrets.vault());
        let with_values = with_values.map_err(|RestoredTooLong| answer_too_long())?;
        self.written.push(text)?;
        Ok(restored.text.push(with_values)?)
    }

    /// Returns the rest of what the host can be shown.
    pub fn end(&mut self, end: StreamEnd, secrets: &Secrets) -> Result<String, Outcome> {
        let written_tail = self.written.end(end)?;
        let Some(restored) = &mut self.restored else {
            return Ok(written_tail);
        };

        let with_values = match end {
            StreamEnd::Complete => restored.restorer.finish(&secrets.vault()),
            StreamEnd::CutOff => {
                // The host is not shown half a pseudonym, so history does not keep it either.
                if let Some(start) = unfinished_pseudonym_start(self.written.released()) {
                    self.written.truncate(start);
                }
                restored.restorer.cut_off(&secrets.vault())
            }
        };
        let with_values = with_values.map_err(|RestoredTooLong| answer_too_long())?;
        let mut tail = restored.text.push(with_values)?;
        tail.push_str(&restored.text.end(end)?);
        Ok(tail)
    }
}
