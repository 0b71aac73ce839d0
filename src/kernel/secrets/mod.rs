//! The secrets of a turn's conversation. Pseudonyms take their place as texts come in, so the transcript, the
//! provider and the `message` events never have them. The values travel sealed, inside the messages.

mod author;
mod seal;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use author::Author;

use super::Owner;
use super::emitter::Emitter;
use super::history::texts::{self, Text};
use crate::failure::Failure;
use crate::guard::Detector;
use crate::guard::pseudonym::{Form, Full, Hidden, Reader, Source, Vault};
use crate::json::is_json;
use crate::keyring::{KeyPurpose, Keyring};
use crate::limits::ANSWER_BYTES;
use crate::proto::{self as pb, ErrorReason, NoticeKind, Role, SensitiveKind};
use crate::schema::StandIn;
use crate::tool::Tools;
use seal::Sealer;

/// Each is tried against every pattern of a request's schemas.
const STAND_INS: usize = 64;

/// What a turn hides and restores with. It is built anew for each request, from the seals in its history.
pub struct Secrets {
    detector: Detector,
    /// Behind a lock, because a step's tools give their results side by side.
    vault: Mutex<Vault>,
    sealer: Sealer,
    /// History has pseudonyms, whatever the profile now says.
    has_seals: AtomicBool,
}

impl Secrets {
    pub fn new(detector: &Detector, keyring: &Keyring, owner: &Owner, conversation: &str) -> Self {
        let scope = [owner.key_name.as_str(), &owner.subject, conversation];
        let key = keyring.derive(KeyPurpose::Pseudonym, &scope.map(str::as_bytes));
        Self {
            detector: detector.clone(),
            vault: Mutex::new(Vault::new(&key)),
            sealer: Sealer::new(keyring, owner),
            has_seals: AtomicBool::new(false),
        }
    }

    /// Whether text that looks like a pseudonym is taken for one.
    pub fn is_on(&self) -> bool {
        !self.detector.is_off() || self.has_seals.load(Ordering::Relaxed)
    }

    pub fn vault(&self) -> MutexGuard<'_, Vault> {
        self.vault.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the sealed values out of a request's history, and hides those that the host gave in the clear.
    /// The model's messages stay as they are, since a resume token vouches for their calls.
    pub fn open_history(
        &self,
        messages: &mut [pb::Message],
        tools: &Tools,
        emitter: &Emitter,
    ) -> Result<(), Failure> {
        let too_many = |full| Failure::at(ErrorReason::LimitExceeded, "input.history", full);
        self.open_seals(messages, emitter).map_err(too_many)?;
        if !self.is_on() {
            return Ok(());
        }
        let hidden = self
            .hide(author::of_history(messages, tools))
            .map_err(too_many)?;
        report(hidden, emitter);
        Ok(())
    }

    /// Hides the secrets in a new message of the user's, or in one that Turnpike writes in the user's role.
    pub fn hide_message(&self, message: &mut pb::Message, emitter: &Emitter) -> Result<(), Full> {
        let messages = std::slice::from_mut(message);
        let hidden = self.hide(author::of_history(messages, &Tools::new()))?;
        report(hidden, emitter);
        Ok(())
    }

    pub fn hide_result(
        &self,
        result: &mut pb::ToolResult,
        author: &Author,
        emitter: &Emitter,
    ) -> Result<(), Full> {
        let texts = texts::of_result(result).into_iter();
        let hidden = self.hide(texts.map(|text| (text, author.clone())).collect())?;
        report(hidden, emitter);
        Ok(())
    }

    /// Hides the secrets in an earlier answer that the host gives back, in which the user's values were restored.
    pub fn hide_answer(&self, answer: &mut String, form: Form) -> Result<(), Full> {
        let text = if form == Form::Json && is_json(answer) {
            Text::Json(answer)
        } else {
            Text::Plain(answer)
        };
        self.hide(vec![(text, Author::relay())]).map(drop)
    }

    /// The messages as a provider may see them. A value can be recognized later than it first appeared, and the
    /// model's own messages have not been hidden yet.
    pub fn conceal<'a>(
        &self,
        messages: &'a [pb::Message],
        tools: &Tools,
    ) -> Result<Cow<'a, [pb::Message]>, Failure> {
        if self.vault().is_empty() {
            return Ok(messages.into());
        }
        let mut concealed = messages.to_vec();
        let mut texts = author::of_history(&mut concealed, tools);
        for (_, author) in &mut texts {
            *author = Author::known_values_of(author.source.clone());
        }
        self.hide(texts)
            .map_err(|full| Failure::at(ErrorReason::LimitExceeded, "input.history", full))?;
        Ok(concealed.into())
    }

    /// The text without the known values, for an error or a log.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        let author = Author::known_values_of(Source::Relay);
        match self.hide(vec![(Text::Plain(&mut masked), author)]) {
            Ok(_) => masked,
            Err(Full) => String::new(),
        }
    }

    /// An earlier answer as the user was given it.
    pub fn restore_answer(&self, answer: String, form: Form) -> String {
        self.vault()
            .restore(&answer, form, Reader::User, 2 * ANSWER_BYTES)
            .unwrap_or(answer)
    }

    /// One secret of each kind and length, which is enough to see what a schema must make room for.
    pub fn stand_ins(&self) -> Vec<StandIn> {
        let vault = self.vault();
        let mut shapes = BTreeSet::new();
        vault
            .secrets()
            .iter()
            .filter(|secret| secret.kind != SensitiveKind::Unspecified)
            .filter(|secret| shapes.insert((secret.kind, secret.value.len())))
            .take(STAND_INS)
            .map(|secret| StandIn {
                value: secret.value.clone(),
                pseudonym: secret.name.clone(),
            })
            .collect()
    }

    pub fn has_user_values(&self) -> bool {
        let vault = self.vault();
        vault.secrets().iter().any(|secret| secret.is_from_user)
    }

    /// All the texts are learned before any is hidden, so that their order does not matter.
    fn hide(&self, mut texts: Vec<(Text<'_>, Author)>) -> Result<Hidden, Full> {
        let mut hidden = Hidden::new();
        if !self.is_on() {
            return Ok(hidden);
        }
        self.vault().all_or_nothing(|vault| {
            for (text, author) in texts.iter().filter(|(_, author)| author.is_searched) {
                vault.learn(&self.detector, text.get(), text.form(), author.lookalikes)?;
            }
            for (text, author) in texts.iter_mut().filter(|(_, author)| author.is_rewritten) {
                let lookalikes = author.lookalikes;
                let source = &author.source;
                let shown = vault.hide(text.get(), text.form(), lookalikes, source, &mut hidden)?;
                if let Some(shown) = shown {
                    text.set(shown);
                }
            }
            Ok(())
        })?;
        Ok(hidden)
    }

    fn open_seals(&self, messages: &[pb::Message], emitter: &Emitter) -> Result<(), Full> {
        let seals = messages
            .iter()
            .filter(|message| matches!(message.role(), Role::User | Role::Tool))
            .flat_map(|message| &message.parts)
            .map(|part| &part.provider_state)
            .filter(|state| !state.is_empty());
        let mut unopened = 0;
        for sealed in seals {
            self.has_seals.store(true, Ordering::Relaxed);
            let Some(secrets) = self.sealer.open(sealed) else {
                unopened += 1;
                continue;
            };
            let mut vault = self.vault();
            for secret in secrets {
                vault.recall(secret)?;
            }
        }
        emitter.notice(NoticeKind::StateDropped, unopened, "hidden values");
        Ok(())
    }
}

fn report(mut hidden: Hidden, emitter: &Emitter) {
    // That is text which only looked like a pseudonym.
    hidden.remove(&SensitiveKind::Unspecified);
    for (kind, count) in hidden {
        emitter.notice(NoticeKind::Pseudonymized, count, kind.word());
    }
}
