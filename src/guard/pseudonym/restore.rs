//! Turns pseudonyms back into their values.

use std::collections::BTreeSet;

use serde_json::Number;

use super::form::TextFormat;
use super::name::{ID_DIGITS, lookalikes};
use super::secret::Secret;
use super::vault::Vault;
use crate::guard::json::{self, Scalar};

/// Whom a text is restored for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipient {
    /// The user gets the user's own values. A tool's values stay hidden.
    User,
    /// A tool gets every value, so whoever restores must have checked that this tool may.
    Tool,
}

/// How a JSON string that is one pseudonym comes back, if its value is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberForm {
    /// It comes back as a number if it was hidden as one.
    AsHidden,
    String,
    Number,
}

/// The text has something that is meant as a pseudonym, and is none of this vault's.
#[derive(Debug, PartialEq, Eq)]
pub struct UnknownPseudonym;

/// The restored text would be longer than its limit.
#[derive(Debug, PartialEq, Eq)]
pub struct RestoredTooLong;

impl Vault {
    /// The secrets that the text's pseudonyms stand for, each with the name that the text has for
    /// it.
    pub fn mentioned(&self, text: &str) -> impl Iterator<Item = (String, &Secret)> {
        lookalikes(text).filter_map(move |span| {
            let name = &text[span];
            let secret = self.get(name)?;
            Some((name.to_owned(), secret))
        })
    }

    /// The secrets that the JSON's pseudonyms stand for, if every one of them is whole and known.
    /// Each secret is listed once.
    pub fn needed_by(&self, json: &str) -> Result<Vec<&Secret>, UnknownPseudonym> {
        let text = json::flatten(json);
        let mut secrets = Vec::new();
        let mut other_text = Vec::new();
        let mut previous_end = 0;
        for span in lookalikes(&text) {
            other_text.push(&text[previous_end..span.start]);
            previous_end = span.end;
            secrets.push(self.get(&text[span]).ok_or(UnknownPseudonym)?);
        }
        other_text.push(&text[previous_end..]);

        // An id on its own is a pseudonym whose start was mangled.
        let ids = self.ids();
        if other_text.iter().any(|piece| has_bare_id(piece, &ids)) {
            return Err(UnknownPseudonym);
        }

        secrets.sort_by_key(|secret| &secret.name);
        secrets.dedup_by_key(|secret| &secret.name);
        Ok(secrets)
    }

    /// How many pseudonyms in the text the user would not get a value for.
    pub fn count_unrestored(&self, text: &str) -> usize {
        lookalikes(text)
            .filter(|span| self.get_for(Recipient::User, &text[span.clone()]).is_none())
            .count()
    }

    /// Restores the values that `reader` may have. Nothing else in the text changes, and it need
    /// not be whole.
    ///
    /// With [`TextFormat::Json`] the values are escaped, since the pseudonyms are taken to stand
    /// inside strings.
    pub fn restore(
        &self,
        text: &str,
        form: TextFormat,
        reader: Recipient,
        max_bytes: usize,
    ) -> Result<String, RestoredTooLong> {
        self.restore_prefix(text, text.len(), form, reader, max_bytes)
    }

    /// Restores the text up to `end`. What follows only shows where the last pseudonym ends.
    pub(super) fn restore_prefix(
        &self,
        text: &str,
        end: usize,
        form: TextFormat,
        reader: Recipient,
        max_bytes: usize,
    ) -> Result<String, RestoredTooLong> {
        let mut restored = String::with_capacity(end);
        let mut copied = 0;
        for span in lookalikes(text).take_while(|span| span.end <= end) {
            let Some(secret) = self.get_for(reader, &text[span.clone()]) else {
                continue;
            };

            restored.push_str(&text[copied..span.start]);
            match form {
                TextFormat::Text => restored.push_str(&secret.value),
                TextFormat::Json => json::push_escaped(&mut restored, &secret.value),
            }
            copied = span.end;
            // A short text can name a long value many times, so the check cannot wait for the end.
            if restored.len() > max_bytes {
                return Err(RestoredTooLong);
            }
        }

        restored.push_str(&text[copied..end]);
        if restored.len() > max_bytes {
            return Err(RestoredTooLong);
        }
        Ok(restored)
    }

    /// Restores a call's arguments, which are valid JSON. Only the strings that have a pseudonym
    /// are written anew, and only they count toward `max_bytes`.
    pub fn restore_arguments(
        &self,
        json: &str,
        reader: Recipient,
        digits: NumberForm,
        max_bytes: usize,
    ) -> Result<String, RestoredTooLong> {
        let mut remaining_bytes = max_bytes;
        let restored = json::try_rewrite(json, |scalar| {
            let replacement = self.restore_scalar(scalar, reader, digits, remaining_bytes)?;
            if let Some(json) = &replacement {
                remaining_bytes = remaining_bytes
                    .checked_sub(json.len())
                    .ok_or(RestoredTooLong)?;
            }
            Ok(replacement)
        })?;
        Ok(restored.unwrap_or_else(|| json.to_owned()))
    }

    /// The JSON that takes the scalar's place, if it has anything to restore.
    fn restore_scalar(
        &self,
        scalar: &Scalar<'_>,
        reader: Recipient,
        digits: NumberForm,
        max_bytes: usize,
    ) -> Result<Option<String>, RestoredTooLong> {
        let text = scalar.text.as_ref();
        if lookalikes(text).next().is_none() {
            return Ok(None);
        }

        if let Some(secret) = self.get_for(reader, text)
            && !scalar.is_key
            && digits.restores_as_number(secret)
        {
            return Ok(Some(secret.value.clone()));
        }

        let unquoted = self.without_quotes_around_numbers(text, reader);
        let restored = self.restore(&unquoted, TextFormat::Text, reader, max_bytes)?;
        Ok(Some(json::quote(&restored)))
    }

    /// A JSON number was given quotes along with its pseudonym. In a copy of that JSON, such as a
    /// file to write, it loses them again.
    fn without_quotes_around_numbers(&self, text: &str, reader: Recipient) -> String {
        let mut unquoted = String::with_capacity(text.len());
        let mut copied = 0;
        for span in lookalikes(text) {
            let name = &text[span.clone()];
            let is_number = self
                .get_for(reader, name)
                .is_some_and(|secret| secret.is_number);
            if is_number
                && text[span.end..].starts_with('"')
                && let Some(before_quote) = text[copied..span.start].strip_suffix('"')
            {
                unquoted.push_str(before_quote);
                unquoted.push_str(name);
                copied = span.end + 1;
            }
        }
        unquoted.push_str(&text[copied..]);
        unquoted
    }

    /// The secret behind `name`, if `reader` may have its value.
    fn get_for(&self, reader: Recipient, name: &str) -> Option<&Secret> {
        let secret = self.get(name)?;
        let may_read = reader == Recipient::Tool || secret.is_from_user;
        may_read.then_some(secret)
    }
}

impl NumberForm {
    fn restores_as_number(self, secret: &Secret) -> bool {
        match self {
            Self::AsHidden => secret.is_number,
            Self::String => false,
            Self::Number => secret.value.parse::<Number>().is_ok(),
        }
    }
}

/// Whether one of `ids` is a word of the text, in any case.
fn has_bare_id(text: &str, ids: &BTreeSet<&str>) -> bool {
    text.split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| word.len() == ID_DIGITS)
        .any(|word| ids.contains(word.to_ascii_lowercase().as_str()))
}
