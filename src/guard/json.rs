//! Reads and replaces the strings and numbers of a JSON text.
//!
//! Parsing the text and writing it again would change its spacing, escapes and digits, so this
//! scans it in place.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Range;

use serde::Deserialize;

use crate::digits::{number_end, string_end};

/// A string or a number.
pub struct Scalar<'a> {
    /// Where it is written, with its quotes.
    span: Range<usize>,
    /// A string with its escapes decoded, or a number as it is written.
    pub text: Cow<'a, str>,
    pub is_number: bool,
    /// Whether it is the name of an object's member.
    pub is_key: bool,
    /// The name of the member whose value it is, as that is written.
    pub key: Option<&'a str>,
}

/// The strings and numbers of a JSON text, in order.
pub fn scalars(json: &str) -> impl Iterator<Item = Scalar<'_>> {
    Scalars {
        json,
        previous: 0..0,
    }
}

struct Scalars<'a> {
    json: &'a str,
    /// The span of the last scalar, which may be the key of the next.
    previous: Range<usize>,
}

impl<'a> Iterator for Scalars<'a> {
    type Item = Scalar<'a>;

    fn next(&mut self) -> Option<Scalar<'a>> {
        let json = self.json;
        let span = next_span(json.as_bytes(), self.previous.end)?;

        let written = &json[span.clone()];
        let is_number = !written.starts_with('"');
        let text = if is_number {
            Cow::Borrowed(written)
        } else {
            decode(written)
        };

        let is_key = json[span.end..].trim_start().starts_with(':');
        let follows_key = json[self.previous.end..span.start].trim() == ":";
        let key = if follows_key {
            Some(&json[self.previous.clone()])
        } else {
            None
        };

        self.previous = span.clone();
        Some(Scalar {
            span,
            text,
            is_number,
            is_key,
            key,
        })
    }
}

/// Puts the JSON that `replace` gives in the place of each scalar. Returns `None` if it replaced
/// nothing.
pub fn try_rewrite<E>(
    json: &str,
    mut replace: impl FnMut(&Scalar<'_>) -> Result<Option<String>, E>,
) -> Result<Option<String>, E> {
    let mut rewritten = String::new();
    let mut copied = 0;
    for scalar in scalars(json) {
        if let Some(replacement) = replace(&scalar)? {
            rewritten.push_str(&json[copied..scalar.span.start]);
            rewritten.push_str(&replacement);
            copied = scalar.span.end;
        }
    }

    if copied == 0 {
        return Ok(None);
    }
    rewritten.push_str(&json[copied..]);
    Ok(Some(rewritten))
}

/// As [`try_rewrite`], for a `replace` that cannot fail. The text is borrowed if nothing changed.
pub fn rewrite(json: &str, mut replace: impl FnMut(&Scalar<'_>) -> Option<String>) -> Cow<'_, str> {
    let Ok(rewritten) = try_rewrite::<Infallible>(json, |scalar| Ok(replace(scalar)));
    match rewritten {
        Some(rewritten) => Cow::Owned(rewritten),
        None => Cow::Borrowed(json),
    }
}

/// The text with its strings decoded in place. The result is not JSON, but patterns can read it.
pub fn flatten(json: &str) -> Cow<'_, str> {
    if !json.contains('\\') {
        return Cow::Borrowed(json);
    }

    rewrite(json, |scalar| {
        if scalar.is_number {
            None
        } else {
            Some(format!("\"{}\"", scalar.text))
        }
    })
}

/// The text as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Appends the text as it stands inside a JSON string.
pub fn push_escaped(json: &mut String, text: &str) {
    let quoted = quote(text);
    json.push_str(&quoted[1..quoted.len() - 1]);
}

/// The span of the first scalar at or after `from`.
fn next_span(json: &[u8], from: usize) -> Option<Range<usize>> {
    let starts_scalar = |byte: &u8| matches!(byte, b'"' | b'-' | b'0'..=b'9');
    let start = from + json[from..].iter().position(starts_scalar)?;

    let end = if json[start] == b'"' {
        string_end(json, start)?
    } else {
        number_end(json, start)
    };
    Some(start..end)
}

/// Decodes a string literal. It is read as bytes, since half of a surrogate pair is valid JSON but
/// no text, and must not hide what is beside it.
fn decode(literal: &str) -> Cow<'_, str> {
    #[derive(Deserialize)]
    struct Bytes<'a>(#[serde(borrow)] Cow<'a, [u8]>);

    match serde_json::from_str(literal) {
        Ok(Bytes(Cow::Borrowed(bytes))) => String::from_utf8_lossy(bytes),
        Ok(Bytes(Cow::Owned(bytes))) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
        Err(_) => Cow::Borrowed(literal),
    }
}
