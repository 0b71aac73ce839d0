//! The strings and numbers of a JSON text, read and replaced without changing the rest of it.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;

/// A string or a number.
pub struct Scalar<'a> {
    /// Where it is written, with its quotes.
    span: Range<usize>,
    /// A string with its escapes decoded, or a number as it is written.
    pub text: Cow<'a, str>,
    pub is_number: bool,
    /// It is the name of an object's member.
    pub is_key: bool,
    /// The name of the member whose value it is, as that is written.
    pub key: Option<&'a str>,
}

pub fn scalars(json: &str) -> impl Iterator<Item = Scalar<'_>> {
    let mut previous = 0..0;
    std::iter::from_fn(move || {
        let span = next_span(json.as_bytes(), previous.end)?;
        let before = std::mem::replace(&mut previous, span.clone());
        let is_value = json[before.end..span.start].trim() == ":";
        let written = &json[span.clone()];
        let is_number = !written.starts_with('"');
        Some(Scalar {
            text: if is_number {
                written.into()
            } else {
                decode(written)
            },
            is_number,
            is_key: json[span.end..].trim_start().starts_with(':'),
            key: is_value.then(|| &json[before]),
            span,
        })
    })
}

/// Puts the JSON that `replace` gives in the place of a scalar. `None` if it replaced nothing.
pub fn rewrite<E>(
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
    Ok((copied > 0).then(|| rewritten + &json[copied..]))
}

/// The text with its strings decoded in place. It is no longer JSON, but patterns can read it.
pub fn flatten(json: &str) -> Cow<'_, str> {
    if !json.contains('\\') {
        return json.into();
    }
    let Ok(flat) = rewrite(json, |scalar| {
        let decoded = (!scalar.is_number).then(|| format!("\"{}\"", scalar.text));
        Ok::<_, std::convert::Infallible>(decoded)
    });
    flat.map_or(json.into(), Cow::Owned)
}

/// The text as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn next_span(json: &[u8], from: usize) -> Option<Range<usize>> {
    let opens = |byte: &u8| matches!(byte, b'"' | b'-' | b'0'..=b'9');
    let start = from + json[from..].iter().position(opens)?;
    if json[start] != b'"' {
        let is_in_number = |byte: &&u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
        let length = json[start..].iter().take_while(is_in_number).count();
        return Some(start..start + length);
    }
    let mut at = start + 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)? + 1;
        if json[at - 1] == b'"' {
            return Some(start..at);
        }
        // The character after a backslash closes nothing.
        at += 1;
    }
}

/// Read as bytes, since half of a surrogate pair is valid JSON but no text, and must not hide what is beside it.
fn decode(literal: &str) -> Cow<'_, str> {
    #[derive(Deserialize)]
    struct Raw<'a>(#[serde(borrow)] Cow<'a, [u8]>);

    match serde_json::from_str(literal) {
        Ok(Raw(Cow::Borrowed(bytes))) => String::from_utf8_lossy(bytes),
        Ok(Raw(Cow::Owned(bytes))) => String::from_utf8_lossy(&bytes).into_owned().into(),
        Err(_) => literal.into(),
    }
}
