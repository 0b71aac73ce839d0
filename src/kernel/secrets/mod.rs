//! The secrets of a turn's conversation, such as card numbers and API keys.
//!
//! A pseudonym takes each one's place as texts come in, so the transcript, the provider and the
//! `message` events never have the value. The values travel sealed, inside the messages. They are
//! put back only for the user, who is shown their own, and for a tool, in its arguments.

mod author;
mod seal;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

pub use author::Author;

use super::events::Emitter;
use super::history::texts::{self, Text};
use super::request::TurnSpec;
use crate::failure::Failure;
use crate::guard::Detector;
use crate::guard::pseudonym::{HiddenCounts, Recipient, Source, TextFormat, Vault, VaultFull};
use crate::json::is_json;
use crate::keyring::{KeyPurpose, Keyring};
use crate::limits::MAX_ANSWER_BYTES;
use crate::proto::{self as pb, ErrorReason, NoticeKind, Role, SensitiveKind};
use crate::schema::PseudonymPair;
use crate::tool::Tools;
use author::{AuthoredText, authored_texts};
use seal::Sealer;

/// Each stand-in is tried against every pattern of a request's schemas, so their number is bounded.
const MAX_PSEUDONYM_PAIRS: usize = 64;

/// Hides and restores the secrets of one turn. It is built anew for each request, from the seals in
/// that request's history, and the same value always gets the same pseudonym in a conversation.
pub struct Secrets {
    detector: Detector,
    /// Behind a lock, because a step's tools give their results side by side.
    vault: Mutex<Vault>,
    sealer: Sealer,
    /// Whether history has sealed values. If so it has pseudonyms, whatever the profile now says.
    has_seals: AtomicBool,
    configured_tools: Arc<Tools>,
}

impl Secrets {
    pub fn new(spec: &TurnSpec, keyring: &Keyring, configured_tools: Arc<Tools>) -> Self {
        let scope = [
            spec.owner.key_name.as_bytes(),
            spec.owner.subject.as_bytes(),
            spec.conversation_id.as_bytes(),
        ];
        let key = keyring.derive(KeyPurpose::Pseudonym, &scope);
        Self {
            detector: spec.profile.guards.input.pseudonym_detector.clone(),
            vault: Mutex::new(Vault::new(&key)),
            sealer: Sealer::new(keyring, &spec.owner),
            has_seals: AtomicBool::new(false),
            configured_tools,
        }
    }

    /// Whether text that looks like a pseudonym is taken for one.
    pub fn is_on(&self) -> bool {
        !self.detector.is_off() || self.has_seals.load(Ordering::Relaxed)
    }

    pub fn vault(&self) -> MutexGuard<'_, Vault> {
        self.vault.lock()
    }

    /// Reads the sealed values in a request's history, and hides those that the host gave in the
    /// clear. The model's messages stay as they are, since a resume token vouches for their calls.
    pub fn open_history(
        &self,
        messages: &mut [pb::Message],
        events: &Emitter,
    ) -> Result<(), VaultFull> {
        let unopened = self.open_seals(messages)?;
        events.notice(NoticeKind::StateDropped, unopened, "hidden values");
        if !self.is_on() {
            return Ok(());
        }
        let hidden = self.hide(authored_texts(messages, &self.configured_tools))?;
        report(hidden, events);
        Ok(())
    }

    /// Hides the secrets in a new message that has the user's role.
    pub fn hide_message(
        &self,
        message: &mut pb::Message,
        events: &Emitter,
    ) -> Result<(), VaultFull> {
        let messages = std::slice::from_mut(message);
        let hidden = self.hide(authored_texts(messages, &self.configured_tools))?;
        report(hidden, events);
        Ok(())
    }

    pub fn hide_result(
        &self,
        result: &mut pb::ToolResult,
        author: &Author,
        events: &Emitter,
    ) -> Result<(), VaultFull> {
        let texts = texts::in_result(result)
            .into_iter()
            .map(|text| author.wrote(text))
            .collect();
        let hidden = self.hide(texts)?;
        report(hidden, events);
        Ok(())
    }

    /// Hides the secrets in an earlier answer that the host gives back as the user saw it.
    pub fn hide_answer(&self, answer: &mut String, form: TextFormat) -> Result<(), VaultFull> {
        let text = if form == TextFormat::Json && is_json(answer) {
            Text::Json(answer)
        } else {
            Text::Plain(answer)
        };
        self.hide(vec![Author::turnpike().wrote(text)])?;
        Ok(())
    }

    /// The messages as a provider may see them. They need this second pass because a value can be
    /// recognized later than it first appeared, and because the model's messages are never changed.
    pub fn conceal<'a>(
        &self,
        messages: &'a [pb::Message],
    ) -> Result<Cow<'a, [pb::Message]>, Failure> {
        if self.vault().is_empty() {
            return Ok(Cow::Borrowed(messages));
        }
        let mut concealed = messages.to_vec();
        let mut texts = authored_texts(&mut concealed, &self.configured_tools);
        for text in &mut texts {
            text.author = Author::already_searched(text.author.source.clone());
        }
        self.hide(texts)
            .map_err(|full| too_many_secrets("input.history", full))?;
        Ok(Cow::Owned(concealed))
    }

    /// The text without the known values, for an error or a log.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        let author = Author::already_searched(Source::Relay);
        match self.hide(vec![author.wrote(Text::Plain(&mut masked))]) {
            Ok(_) => masked,
            Err(VaultFull) => String::new(),
        }
    }

    /// An earlier answer as the user saw it.
    pub fn restore_answer(&self, answer: String, form: TextFormat) -> String {
        self.vault()
            .restore(&answer, form, Recipient::User, 2 * MAX_ANSWER_BYTES)
            .unwrap_or(answer)
    }

    /// One secret of each kind and length, which is enough to see what a schema must make room for.
    pub fn pseudonym_pairs(&self) -> Vec<PseudonymPair> {
        let mut seen_shapes = BTreeSet::new();
        let mut pseudonym_pairs = Vec::new();
        for secret in self.vault().secrets() {
            if pseudonym_pairs.len() == MAX_PSEUDONYM_PAIRS {
                break;
            }
            if secret.kind == SensitiveKind::Unspecified {
                continue;
            }
            let is_new_shape = seen_shapes.insert((secret.kind, secret.value.len()));
            if is_new_shape {
                pseudonym_pairs.push(PseudonymPair {
                    value: secret.value.clone(),
                    pseudonym: secret.name.clone(),
                });
            }
        }
        pseudonym_pairs
    }

    /// Whether the user gave any of the secrets, and so an answer may have values to restore.
    pub fn has_user_values(&self) -> bool {
        let vault = self.vault();
        vault.secrets().iter().any(|secret| secret.is_from_user)
    }

    /// Seals into a message the values that it mentions, and those that `others` do.
    pub fn seal(&self, message: &mut pb::Message, others: &[pb::Message]) {
        let vault = self.vault();
        let carried = seal::mentioned(&vault, message, others);
        self.sealer.attach(message, carried);
    }

    /// A summary replaces the messages that carried values, so it carries them for the messages
    /// that are `kept`.
    pub fn seal_summary(&self, summary: &mut pb::Message, kept: &[pb::Message]) {
        let vault = self.vault();
        let mut carried = seal::mentioned(&vault, summary, kept);
        seal::add_unmentioned(&vault, &mut carried);
        self.sealer.attach(summary, carried);
    }

    /// Every text is searched before any is changed, so that their order does not matter.
    fn hide(&self, mut texts: Vec<AuthoredText<'_>>) -> Result<HiddenCounts, VaultFull> {
        let mut hidden = HiddenCounts::new();
        if !self.is_on() {
            return Ok(hidden);
        }
        self.vault().all_or_nothing(|vault| {
            for AuthoredText { text, author } in &texts {
                if author.is_searched {
                    vault.learn(&self.detector, text.get(), text.form(), author.lookalikes)?;
                }
            }
            for AuthoredText { text, author } in &mut texts {
                if !author.is_rewritten {
                    continue;
                }
                let replacement = vault.hide(
                    text.get(),
                    text.form(),
                    author.lookalikes,
                    &author.source,
                    &mut hidden,
                )?;
                if let Some(replacement) = replacement {
                    text.set(replacement);
                }
            }
            Ok(())
        })?;
        Ok(hidden)
    }

    /// Puts the sealed values into the vault, and returns how many seals would not open.
    fn open_seals(&self, messages: &[pb::Message]) -> Result<usize, VaultFull> {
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
        Ok(unopened)
    }
}

/// Refuses the field at `path` for having more secrets than a conversation can hide.
pub fn too_many_secrets(path: &str, full: VaultFull) -> Failure {
    Failure::at(ErrorReason::LimitExceeded, path, full)
}

fn report(hidden: HiddenCounts, events: &Emitter) {
    for (kind, count) in hidden {
        // A value with no kind is text that only looked like a pseudonym.
        if kind != SensitiveKind::Unspecified {
            events.notice(NoticeKind::Pseudonymized, count, kind.word());
        }
    }
}
