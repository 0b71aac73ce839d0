//! Learns the secrets in a text, and puts pseudonyms in their place.
//!
//! These are two steps, because a value that was recognized once is hidden everywhere: a tool may
//! repeat a card without the word that gave it away.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::capacity::VaultFull;
use super::form::TextFormat;
use super::name;
use super::secret::Source;
use super::vault::Vault;
use crate::guard::detect::{Detection, Detector};
use crate::guard::json::{self, Scalar};
use crate::proto::SensitiveKind;

/// What becomes of text that looks like a pseudonym.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookalikes {
    /// It stays, since the text may have been hidden before or may quote an answer.
    Keep,
    /// It gets a pseudonym of its own. So a file that holds one is written back as it was, and no
    /// tool can forge one.
    Hide,
}

/// How many values of each kind were hidden.
pub type HiddenCounts = BTreeMap<SensitiveKind, usize>;

impl Vault {
    /// Adds the values that `detector` finds in the text to those that [`Self::hide`] looks for.
    pub fn learn(
        &mut self,
        detector: &Detector,
        text: &str,
        form: TextFormat,
        lookalikes: Lookalikes,
    ) -> Result<(), VaultFull> {
        if detector.is_off() {
            return Ok(());
        }

        let text = match form {
            TextFormat::Text => Cow::Borrowed(text),
            TextFormat::Json => json::flatten(text),
        };
        let searchable = self.blank_kept_pseudonyms(&text, lookalikes);
        for Detection { span, kind } in detector.find(&searchable) {
            self.known_values.add(&text[span], kind)?;
        }
        Ok(())
    }

    /// Hides each known value in the text, counts it in `hidden`, and records that `source` has it.
    /// Returns `None` if there is nothing to hide.
    pub fn hide(
        &mut self,
        text: &str,
        form: TextFormat,
        lookalikes: Lookalikes,
        source: &Source,
        hidden: &mut HiddenCounts,
    ) -> Result<Option<String>, VaultFull> {
        if self.is_empty() && lookalikes == Lookalikes::Keep {
            return Ok(None);
        }

        let mut hider = Hider {
            vault: self,
            lookalikes,
            source,
            hidden,
        };
        match form {
            TextFormat::Text => hider.hide_text(text),
            TextFormat::Json => json::try_rewrite(text, |scalar| hider.hide_scalar(scalar)),
        }
    }

    /// Whether a known value stands in the name of a member. Messages about a schema quote names,
    /// but never values.
    pub fn has_value_in_key(&mut self, json: &str) -> bool {
        if self.is_empty() {
            return false;
        }

        for key in json::scalars(json).filter(|scalar| scalar.is_key) {
            match self.known_values.find(&key.text) {
                Ok(found) if found.is_empty() => {}
                // A key that cannot be searched is taken to hold a value.
                Ok(_) | Err(VaultFull) => return true,
            }
        }
        false
    }

    /// The text with the pseudonyms that are to stay blanked out, so that none is taken for part of
    /// a secret. Every byte stays in its place.
    fn blank_kept_pseudonyms<'a>(&self, text: &'a str, lookalikes: Lookalikes) -> Cow<'a, str> {
        let mut blanked = Cow::Borrowed(text);
        if lookalikes == Lookalikes::Hide || self.is_empty() {
            return blanked;
        }

        for span in name::lookalikes(text) {
            if self.get(&text[span.clone()]).is_some() {
                let blank = "*".repeat(span.len());
                blanked.to_mut().replace_range(span, &blank);
            }
        }
        blanked
    }
}

/// Hides the values in one text.
struct Hider<'a> {
    vault: &'a mut Vault,
    lookalikes: Lookalikes,
    source: &'a Source,
    hidden: &'a mut HiddenCounts,
}

impl Hider<'_> {
    /// The JSON that takes the scalar's place, if it has anything to hide.
    fn hide_scalar(&mut self, scalar: &Scalar<'_>) -> Result<Option<String>, VaultFull> {
        let replacement = if scalar.is_number {
            self.hide_number(&scalar.text)?
        } else {
            self.hide_text(&scalar.text)?
        };
        Ok(replacement.map(|text| json::quote(&text)))
    }

    fn hide_text(&mut self, text: &str) -> Result<Option<String>, VaultFull> {
        let detections = self.find(text)?;
        if detections.is_empty() {
            return Ok(None);
        }

        let mut replaced = String::with_capacity(text.len());
        let mut copied = 0;
        for Detection { span, kind } in detections {
            let is_number = false;
            replaced.push_str(&text[copied..span.start]);
            replaced.push_str(self.pseudonym(&text[span.clone()], kind, is_number)?);
            copied = span.end;
        }
        replaced.push_str(&text[copied..]);
        Ok(Some(replaced))
    }

    /// A number is hidden whole, since a pseudonym cannot be a part of one.
    fn hide_number(&mut self, number: &str) -> Result<Option<String>, VaultFull> {
        let Some(detection) = self.find(number)?.pop() else {
            return Ok(None);
        };

        let is_number = true;
        let pseudonym = self.pseudonym(number, detection.kind, is_number)?;
        Ok(Some(pseudonym.to_owned()))
    }

    /// Returns the value's pseudonym, and records that the value was hidden and who had it.
    fn pseudonym(
        &mut self,
        value: &str,
        kind: SensitiveKind,
        is_number: bool,
    ) -> Result<&str, VaultFull> {
        let secret = self.vault.get_or_insert(value, kind, is_number)?;
        secret.add_source(self.source);
        *self.hidden.entry(secret.kind).or_default() += 1;
        Ok(&secret.name)
    }

    /// The spans to hide. They are in order, and do not overlap.
    fn find(&mut self, text: &str) -> Result<Vec<Detection>, VaultFull> {
        let searchable = self.vault.blank_kept_pseudonyms(text, self.lookalikes);
        let mut detections = self.vault.known_values.find(&searchable)?;

        if self.lookalikes == Lookalikes::Hide {
            // Even `tpk_card_word` is hidden, since it would look like a pseudonym once its last
            // word was hidden.
            let kind = SensitiveKind::Unspecified;
            detections.extend(name::candidates(text).map(|span| Detection { span, kind }));
        }
        Ok(merge_into_words(&searchable, detections))
    }
}

/// Sorts the spans and merges those that overlap. Letters right after a pseudonym would read as
/// part of it, so each span runs on to the end of its word.
fn merge_into_words(text: &str, mut detections: Vec<Detection>) -> Vec<Detection> {
    detections.sort_by_key(|detection| detection.span.start);

    let mut merged: Vec<Detection> = Vec::new();
    for Detection { span, kind } in detections {
        match merged.last_mut() {
            Some(last) if span.end <= last.span.end => {}
            Some(last) if span.start < last.span.end => {
                last.span.end = name::end_of_word(text, span.end);
            }
            _ => merged.push(Detection {
                span: span.start..name::end_of_word(text, span.end),
                kind,
            }),
        }
    }
    merged
}
