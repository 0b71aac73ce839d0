//! Learns the secrets in a text, and puts pseudonyms in their place.
//!
//! These are two steps, because a value that was recognized once is hidden everywhere: a tool may repeat a card
//! without the word that gave it away.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use super::name::{candidates, end_of_word, lookalikes};
use super::vault::{Full, Source, Vault};
use crate::guard::{Detector, json};
use crate::proto::SensitiveKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    /// Valid JSON. Its strings are read decoded, and it stays valid.
    Json,
}

/// What becomes of text that looks like a pseudonym.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookalikes {
    /// It stays, since the text may have been hidden before or may quote an answer.
    Keep,
    /// It gets a pseudonym of its own. So a file that holds one is written back as it was, and no tool can forge one.
    Hide,
}

/// How many values of each kind were hidden.
pub type Hidden = BTreeMap<SensitiveKind, usize>;

/// A place to hide, and the kind of what stands there.
type Span = (Range<usize>, SensitiveKind);

impl Vault {
    /// Adds the secrets that `detector` finds in the text.
    pub fn learn(
        &mut self,
        detector: &Detector,
        text: &str,
        form: Form,
        lookalikes: Lookalikes,
    ) -> Result<(), Full> {
        if detector.is_off() {
            return Ok(());
        }
        let text = match form {
            Form::Text => text.into(),
            Form::Json => json::flatten(text),
        };
        let readable = self.without_pseudonyms(&text, lookalikes);
        for (span, kind) in detector.find(&readable) {
            self.values.add(&text[span], kind)?;
        }
        Ok(())
    }

    /// Hides each known value in the text, and notes that `source` has it. `None` if there is none.
    pub fn hide(
        &mut self,
        text: &str,
        form: Form,
        lookalikes: Lookalikes,
        source: &Source,
        hidden: &mut Hidden,
    ) -> Result<Option<String>, Full> {
        if self.is_empty() && lookalikes == Lookalikes::Keep {
            return Ok(None);
        }
        let mut hiding = Hiding {
            vault: self,
            lookalikes,
            source,
            hidden,
        };
        match form {
            Form::Text => hiding.text(text),
            Form::Json => json::rewrite(text, |scalar| {
                let replacement = if scalar.is_number {
                    hiding.number(&scalar.text)?
                } else {
                    hiding.text(&scalar.text)?
                };
                Ok(replacement.map(|text| json::quote(&text)))
            }),
        }
    }

    /// Whether a known value stands in the name of a member. Messages about a schema quote names, but never values.
    pub fn has_value_in_key(&mut self, json: &str) -> bool {
        if self.is_empty() {
            return false;
        }
        json::scalars(json)
            .filter(|scalar| scalar.is_key)
            .any(|key| self.values.find(&key.text) != Ok(Vec::new()))
    }

    /// The text with the pseudonyms that are to stay blanked out, so that none is taken for part of a secret.
    fn without_pseudonyms<'a>(&self, text: &'a str, treatment: Lookalikes) -> Cow<'a, str> {
        let mut blanked = Cow::Borrowed(text);
        if treatment == Lookalikes::Hide || self.is_empty() {
            return blanked;
        }
        for span in lookalikes(text).filter(|span| self.get(&text[span.clone()]).is_some()) {
            let blank = "*".repeat(span.len());
            blanked.to_mut().replace_range(span, &blank);
        }
        blanked
    }
}

/// The hiding of one text.
struct Hiding<'a> {
    vault: &'a mut Vault,
    lookalikes: Lookalikes,
    source: &'a Source,
    hidden: &'a mut Hidden,
}

impl Hiding<'_> {
    fn text(&mut self, text: &str) -> Result<Option<String>, Full> {
        let spans = self.spans(text)?;
        if spans.is_empty() {
            return Ok(None);
        }
        let mut shown = String::with_capacity(text.len());
        let mut copied = 0;
        for (span, kind) in spans {
            shown.push_str(&text[copied..span.start]);
            copied = span.end;
            shown.push_str(&self.pseudonym(&text[span], kind, false)?);
        }
        Ok(Some(shown + &text[copied..]))
    }

    /// A number is hidden whole, since no part of one can be a name.
    fn number(&mut self, number: &str) -> Result<Option<String>, Full> {
        let Some((_, kind)) = self.spans(number)?.pop() else {
            return Ok(None);
        };
        self.pseudonym(number, kind, true).map(Some)
    }

    fn pseudonym(
        &mut self,
        value: &str,
        kind: SensitiveKind,
        is_number: bool,
    ) -> Result<String, Full> {
        let secret = self.vault.entry(value, kind, is_number)?;
        secret.add_source(self.source);
        *self.hidden.entry(secret.kind).or_default() += 1;
        Ok(secret.name.clone())
    }

    /// In order, and apart from each other.
    fn spans(&mut self, text: &str) -> Result<Vec<Span>, Full> {
        let readable = self.vault.without_pseudonyms(text, self.lookalikes);
        let mut found = self.vault.values.find(&readable)?;
        if self.lookalikes == Lookalikes::Hide {
            // Even `tpk_card_word`, since it would look like a pseudonym once its last word was hidden.
            found.extend(candidates(text).map(|span| (span, SensitiveKind::Unspecified)));
        }
        found.sort_by_key(|(span, _)| span.start);

        // Letters right after a pseudonym would read as part of it, so a span runs on to the end of its word.
        let mut spans: Vec<Span> = Vec::new();
        for (span, kind) in found {
            match spans.last_mut() {
                Some((last, _)) if span.end <= last.end => {}
                Some((last, _)) if span.start < last.end => {
                    last.end = end_of_word(&readable, span.end)
                }
                _ => spans.push((span.start..end_of_word(&readable, span.end), kind)),
            }
        }
        Ok(spans)
    }
}
