//! The strings of a JSON text, found without changing the rest of it.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;

/// With their quotes.
pub fn string_literals(json: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (json.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = at + memchr::memchr(b'"', &bytes[at..])?;
        at = start + 1;
        loop {
            at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
            if bytes[at - 1] == b'"' {
                return Some(start..at);
            }
            at += 1;
        }
    })
}

/// Read as bytes, since half of a surrogate pair is valid JSON but no text, and must not hide what is beside it.
pub fn decode(literal: &str) -> Cow<'_, str> {
    #[derive(Deserialize)]
    struct Raw<'a>(#[serde(borrow)] Cow<'a, [u8]>);

    match serde_json::from_str(literal) {
        Ok(Raw(Cow::Borrowed(bytes))) => String::from_utf8_lossy(bytes),
        Ok(Raw(Cow::Owned(bytes))) => String::from_utf8_lossy(&bytes).into_owned().into(),
        Err(_) => literal.into(),
    }
}
