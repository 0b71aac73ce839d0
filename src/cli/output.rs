//! Writes to the terminal. Models, tools and servers choose much of this text, so every function
//! here escapes the characters that would act as controls.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use prost::{Message, Name};

use super::CommandResult;
use crate::json;
use crate::proto as pb;

/// Writes a line of the command's result, on stdout.
pub fn print(line: impl Display) -> CommandResult {
    write_stdout(&format!("{line}\n"))?;
    Ok(())
}

/// Writes a line for the person watching, on stderr.
pub fn note(line: impl Display) {
    write_stderr(&format!("{line}\n"));
}

/// Writes more of the command's result, at once and with no line end.
pub fn write_stdout(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(escape_controls(text).as_bytes())?;
    stdout.flush()
}

/// Writes more text on stderr, with no line end. A command does not fail because nobody reads it.
pub fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(escape_controls(text).as_bytes());
}

/// Prints a message as one line of ProtoJSON.
pub fn print_json<M: Message + Name>(message: &M) -> CommandResult {
    print(json::to_string(message)?)
}

/// Prints a line of ProtoJSON for each message.
pub fn print_json_lines<'a, M: Message + Name + 'a>(
    messages: impl IntoIterator<Item = &'a M>,
) -> CommandResult {
    for message in messages {
        print_json(message)?;
    }
    Ok(())
}

/// Prints rows under a header, in aligned columns.
pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> CommandResult {
    let mut lines = vec![header.map(single_line)];
    for row in rows {
        lines.push(row.map(|cell| single_line(&cell)));
    }

    let mut widths = [0; N];
    for cells in &lines {
        for (width, cell) in widths.iter_mut().zip(cells) {
            *width = cell.chars().count().max(*width);
        }
    }

    for cells in &lines {
        let padded = cells.iter().zip(widths);
        let line: String = padded
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect();
        print(line.trim_end())?;
    }
    Ok(())
}

/// Shows control characters as `\u001b`, which also leaves JSON meaning what it did. A carriage
/// return is dropped.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    // Nearly every delta of an answer has none, and is not copied.
    if !text.contains(is_control) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\r' => {}
            _ if is_control(character) => escaped += &format!("\\u{:04x}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    Cow::Owned(escaped)
}

/// An error's sentence, with the provider's own words if the caller may see them.
pub fn explain(error: &pb::Error) -> String {
    if error.detail.is_empty() {
        error.message.clone()
    } else {
        format!("{} ({})", error.message, error.detail)
    }
}

/// An enum value's word as it reads in a sentence: `max_steps` is `max steps`.
pub fn spaced(word: &str) -> String {
    word.replace('_', " ")
}

fn single_line(cell: &str) -> String {
    escape_controls(cell).replace(['\n', '\t'], " ")
}

/// Bidirectional overrides count, as they can make a tool's arguments read as something else.
fn is_control(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}
