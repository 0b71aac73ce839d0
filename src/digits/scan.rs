//! Finds and replaces the numbers in a JSON text, without parsing the rest.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;

use memchr::memchr2;
use serde::de::IgnoredAny;

/// The numbers of valid JSON, as they are written.
pub fn numbers(json: &str) -> impl Iterator<Item = &str> {
    spans(json).map(|span| &json[span])
}

/// Puts what `replace` gives in the place of each number. A malformed number is left as it is, so
/// text that is not JSON does not become JSON.
pub fn replace_numbers<R: AsRef<str>>(
    json: &str,
    mut replace: impl FnMut(&str) -> Option<R>,
) -> Cow<'_, str> {
    let mut replaced = String::new();
    let mut copied = 0;
    for span in spans(json) {
        let number = &json[span.clone()];
        if serde_json::from_str::<IgnoredAny>(number).is_ok()
            && let Some(replacement) = replace(number)
        {
            replaced.push_str(&json[copied..span.start]);
            replaced.push_str(replacement.as_ref());
            copied = span.end;
        }
    }

    if copied == 0 {
        return Cow::Borrowed(json);
    }
    replaced.push_str(&json[copied..]);
    Cow::Owned(replaced)
}

fn spans(json: &str) -> impl Iterator<Item = Range<usize>> {
    let json = json.as_bytes();
    iter::successors(next_span(json, 0), |last| next_span(json, last.end))
}

fn next_span(json: &[u8], mut position: usize) -> Option<Range<usize>> {
    loop {
        match json.get(position)? {
            b'-' | b'0'..=b'9' => return Some(position..number_end(json, position)),
            b'"' => position = string_end(json, position)?,
            _ => position += 1,
        }
    }
}

/// The position after the number that begins at `start`.
pub fn number_end(json: &[u8], start: usize) -> usize {
    let is_in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E');
    start + json[start..].iter().take_while(is_in_number).count()
}

/// The position after the closing quote, if there is one.
pub fn string_end(json: &[u8], opening_quote: usize) -> Option<usize> {
    let mut position = opening_quote + 1;
    loop {
        position += memchr2(b'"', b'\\', json.get(position..)?)?;
        if json[position] == b'"' {
            return Some(position + 1);
        }
        // The character after a backslash closes nothing.
        position += 2;
    }
}
