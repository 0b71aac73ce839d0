//! The text of a reply in its two forms: as the model wrote it, for history, and with the user's own values in
//! place of their pseudonyms, for the host. The output guards read both.

use std::sync::Arc;

use super::lane::Lane;
use super::too_long;
use crate::guard::Scanner;
use crate::guard::pseudonym::{Form, Restorer, TooLong, unfinished_name};
use crate::kernel::decide::Outcome;
use crate::kernel::secrets::Secrets;
use crate::limits::ANSWER_BYTES;

pub struct Answer {
    secrets: Arc<Secrets>,
    written: Lane,
    /// `None` when there is nothing to restore, and so the two forms are one.
    restoration: Option<Box<Restoration>>,
}

struct Restoration {
    restorer: Restorer,
    lane: Lane,
}

impl Answer {
    pub fn new(secrets: &Arc<Secrets>, scanner: Scanner) -> Self {
        Self {
            secrets: Arc::clone(secrets),
            written: Lane::new(scanner),
            restoration: None,
        }
    }

    /// Before any text: starts the second form, if the user has given a secret.
    pub fn restore(&mut self, form: Form, scanner: Scanner) {
        if self.written.received() == 0 && self.secrets.has_user_values() {
            self.restoration = Some(Box::new(Restoration {
                restorer: Restorer::new(form, ANSWER_BYTES),
                lane: Lane::new(scanner),
            }));
        }
    }

    pub fn go_on_from(&mut self, earlier: &str) {
        self.written.go_on_from(earlier);
        if let Some(restoration) = &mut self.restoration {
            restoration.lane.go_on_from(earlier);
        }
    }

    pub fn written(&self) -> &Lane {
        &self.written
    }

    pub fn shown(&self) -> &Lane {
        match &self.restoration {
            Some(restoration) => &restoration.lane,
            None => &self.written,
        }
    }

    /// How many pseudonyms the host is shown with no value in their place.
    pub fn unrestored(&self) -> usize {
        if !self.secrets.is_on() {
            return 0;
        }
        self.secrets
            .vault()
            .count_unrestored(self.written.released())
    }

    /// Gives what the host can be shown now.
    pub fn push(&mut self, text: String) -> Result<String, Outcome> {
        if self.written.received() + text.len() > ANSWER_BYTES {
            return Err(too_long());
        }
        let Some(restoration) = &mut self.restoration else {
            return Ok(self.written.push(text)?);
        };
        let restored = restoration.restorer.push(&text, &self.secrets.vault());
        let restored = restored.map_err(|TooLong| too_long())?;
        self.written.push(text)?;
        Ok(restoration.lane.push(restored)?)
    }

    /// Gives the rest of what the host can be shown. The text `is_whole`, or else it broke off.
    pub fn end(&mut self, is_whole: bool) -> Result<String, Outcome> {
        let settle = if is_whole {
            Scanner::finish
        } else {
            Scanner::cut_off
        };
        let written_tail = self.written.end(settle)?;
        let Some(restoration) = &mut self.restoration else {
            return Ok(written_tail);
        };
        let restored = if is_whole {
            restoration.restorer.finish(&self.secrets.vault())
        } else {
            if let Some(start) = unfinished_name(self.written.released()) {
                self.written.truncate(start);
            }
            restoration.restorer.cut_off(&self.secrets.vault())
        };
        let restored = restored.map_err(|TooLong| too_long())?;
        let mut tail = restoration.lane.push(restored)?;
        tail.push_str(&restoration.lane.end(settle)?);
        Ok(tail)
    }
}
