//! Turns pseudonyms back into their values.

use std::ops::Range;

use super::hide::Form;
use super::name::{ID_DIGITS, lookalikes};
use super::vault::{Secret, Vault};
use crate::guard::json::{self, Scalar};

/// Whom a text is restored for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// Gets the user's own values. A tool's stay hidden.
    User,
    /// Gets every value, so whoever restores must have checked that this tool may.
    Tool,
}

/// How a JSON string that is one pseudonym comes back, if its value is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Digits {
    /// As a number if it was hidden as one.
    Given,
    String,
    Number,
}

/// The text has something that is meant as a pseudonym, and is none of this vault's.
#[derive(Debug, PartialEq, Eq)]
pub struct Unknown;

/// The restored text would be longer than its limit.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLong;

impl Vault {
    /// The secrets that the text's pseudonyms stand for, each with the name that the text has for it.
    pub fn mentioned(&self, text: &str) -> impl Iterator<Item = (String, &Secret)> {
        lookalikes(text).filter_map(move |span| {
            let name = &text[span];
            Some((name.to_owned(), self.get(name)?))
        })
    }

    /// The secrets that the JSON's pseudonyms stand for, if every one of them is whole and known.
    pub fn needed_by(&self, json: &str) -> Result<Vec<&Secret>, Unknown> {
        let text = json::flatten(json);
        let mut secrets = Vec::new();
        let mut between = Vec::new();
        let mut checked = 0;
        for span in lookalikes(&text) {
            between.push(&text[checked..span.start]);
            checked = span.end;
            secrets.push(self.get(&text[span]).ok_or(Unknown)?);
        }
        between.push(&text[checked..]);
        secrets.sort_by_key(|secret| &secret.name);
        secrets.dedup_by_key(|secret| &secret.name);

        // An id on its own is a pseudonym whose start was mangled.
        let ids = self.ids();
        let has_bare_id = between
            .iter()
            .flat_map(|text| text.split(|sign: char| !sign.is_ascii_alphanumeric()))
            .filter(|word| word.len() == ID_DIGITS)
            .any(|word| ids.contains(word.to_ascii_lowercase().as_str()));
        if has_bare_id {
            return Err(Unknown);
        }
        Ok(secrets)
    }

    /// How many pseudonyms in the text the user would not get a value for.
    pub fn count_unrestored(&self, text: &str) -> usize {
        lookalikes(text)
            .filter(|span| self.readable(&text[span.clone()], Reader::User).is_none())
            .count()
    }

    /// With `Form::Json` the values are escaped, as the pseudonyms are taken to stand inside strings.
    /// Nothing else in the text changes, and it need not be whole.
    pub fn restore(
        &self,
        text: &str,
        form: Form,
        reader: Reader,
        limit: usize,
    ) -> Result<String, TooLong> {
        self.restore_start(text, text.len(), form, reader, limit)
    }

    /// Restores the text up to `end`. What follows only shows where the last pseudonym ends.
    pub(super) fn restore_start(
        &self,
        text: &str,
        end: usize,
        form: Form,
        reader: Reader,
        limit: usize,
    ) -> Result<String, TooLong> {
        let mut restored = String::with_capacity(end);
        let mut copied = 0;
        for Range { start, end } in lookalikes(text).take_while(|span| span.end <= end) {
            let Some(secret) = self.readable(&text[start..end], reader) else {
                continue;
            };
            restored.push_str(&text[copied..start]);
            copied = end;
            match form {
                Form::Text => restored.push_str(&secret.value),
                Form::Json => {
                    let quoted = json::quote(&secret.value);
                    restored.push_str(&quoted[1..quoted.len() - 1]);
                }
            }
            if restored.len() > limit {
                return Err(TooLong);
            }
        }
        restored.push_str(&text[copied..end]);
        if restored.len() > limit {
            return Err(TooLong);
        }
        Ok(restored)
    }

    /// Restores a call's arguments, which are valid JSON. Only the strings that have a pseudonym are written anew.
    pub fn restore_arguments(
        &self,
        json: &str,
        reader: Reader,
        digits: Digits,
        limit: usize,
    ) -> Result<String, TooLong> {
        let mut room = limit;
        let restored = json::rewrite(json, |scalar| {
            let replacement = self.restore_scalar(scalar, reader, digits, room)?;
            let used = replacement.as_ref().map_or(0, String::len);
            room = room.checked_sub(used).ok_or(TooLong)?;
            Ok(replacement)
        })?;
        Ok(restored.unwrap_or_else(|| json.to_owned()))
    }

    /// The JSON that takes the scalar's place, if it has anything to restore.
    fn restore_scalar(
        &self,
        scalar: &Scalar<'_>,
        reader: Reader,
        digits: Digits,
        limit: usize,
    ) -> Result<Option<String>, TooLong> {
        let text = scalar.text.as_ref();
        if lookalikes(text).next().is_none() {
            return Ok(None);
        }
        if let Some(secret) = self.readable(text, reader)
            && !scalar.is_key
            && digits.applies_to(secret)
        {
            return Ok(Some(secret.value.clone()));
        }
        let unquoted = self.without_quotes_around_numbers(text, reader);
        let restored = self.restore(&unquoted, Form::Text, reader, limit)?;
        Ok(Some(json::quote(&restored)))
    }

    /// A JSON number was given quotes along with its pseudonym. In a copy of that JSON, such as a file to write,
    /// it loses them again.
    fn without_quotes_around_numbers(&self, text: &str, reader: Reader) -> String {
        let mut unquoted = String::with_capacity(text.len());
        let mut copied = 0;
        for Range { start, end } in lookalikes(text) {
            let name = &text[start..end];
            let is_number = self.readable(name, reader).is_some_and(|it| it.is_number);
            if is_number
                && text[end..].starts_with('"')
                && let Some(before) = text[copied..start].strip_suffix('"')
            {
                unquoted.push_str(before);
                unquoted.push_str(name);
                copied = end + 1;
            }
        }
        unquoted + &text[copied..]
    }

    fn readable(&self, name: &str, reader: Reader) -> Option<&Secret> {
        self.get(name)
            .filter(|secret| reader == Reader::Tool || secret.is_from_user)
    }
}

impl Digits {
    fn applies_to(self, secret: &Secret) -> bool {
        match self {
            Self::Given => secret.is_number,
            Self::String => false,
            Self::Number => secret.value.parse::<serde_json::Number>().is_ok(),
        }
    }
}
