//! Writes to the terminal. Models, tools and servers choose much of this text, so none of it may act as a control.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use super::Outcome;
use crate::proto as pb;

/// A line of the command's result, on stdout.
pub fn print(line: impl Display) -> Outcome {
    Ok(stream(&format!("{line}\n"))?)
}

/// More of the command's result, at once and with no line end.
pub fn stream(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(plain(text).as_bytes())?;
    stdout.flush()
}

/// A line for the person watching, on stderr.
pub fn note(line: impl Display) {
    aside(&format!("{line}\n"));
}

/// More text on stderr, with no line end. The job does not fail because nobody reads it.
pub fn aside(text: &str) {
    let _ = io::stderr().write_all(plain(text).as_bytes());
}

/// A message as one line of ProtoJSON.
pub fn print_json<M: prost::Message + prost::Name>(message: &M) -> Outcome {
    print(crate::json::to_string(message)?)
}

/// Rows under a header, in aligned columns.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Outcome {
    let cells = |row: [String; N]| row.map(|cell| plain(&cell).replace(['\n', '\t'], " "));
    let rows: Vec<_> = std::iter::once(header.map(str::to_owned))
        .chain(rows)
        .map(cells)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    rows.iter().try_for_each(|row| {
        let line: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect();
        print(line.trim_end())
    })
}

/// Shows control characters as `\u001b`, which also leaves JSON meaning what it did.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let shown = |c| {
        if is_control(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            String::from(c)
        }
    };
    text.chars().filter(|&c| c != '\r').map(shown).collect()
}

/// An error's sentence, with the provider's own words if the caller may see them.
pub fn explain(error: &pb::Error) -> String {
    if error.detail.is_empty() {
        error.message.clone()
    } else {
        format!("{} ({})", error.message, error.detail)
    }
}

/// An enum value's word, for a sentence.
pub fn words(word: String) -> String {
    word.replace('_', " ")
}

/// Bidirectional overrides count, as they can make a tool's arguments read as something else.
fn is_control(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
