//! Reads any proto message from YAML or JSON, led by its descriptor.
//!
//! The field's type decides what a scalar means, so `off`, `007` and `0.10` stay as written in a
//! text field. That, and a line and column for every fault at once, is why this is built on a
//! parser's events and not on serde.
//!
//! `tree` turns the events into nodes, and `message` walks the nodes beside the descriptors.

mod json;
mod message;
pub(crate) mod names;
mod places;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

use std::fs;
use std::path::Path;

use prost::{Message, Name};

use crate::failure::Failure;
use crate::json::descriptor;
use crate::proto::ErrorReason;
use message::Reader;
pub(crate) use places::Places;
use places::Problem;

const NO_BREAK_SPACE: char = '\u{a0}';
const UTF16_BYTE_ORDER_MARKS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];

/// Reads a message. A failure's message has a line for each fault, with its place.
pub fn parse<M: Message + Name + Default>(text: &str) -> Result<M, Failure> {
    let (message, _) = parse_located(text, None)?;
    Ok(message)
}

/// As [`parse`], with `file` named in each fault. It also returns the places of the fields, for
/// faults that are found later.
pub(crate) fn parse_located<M: Message + Name + Default>(
    text: &str,
    file: Option<&Path>,
) -> Result<(M, Places), Failure> {
    let mut reader = Reader {
        places: Places::in_file(file),
        problems: Vec::new(),
    };
    let root = tree::parse(text, &mut reader.problems);
    let dynamic = reader.read_document(descriptor::<M>()?, root.as_deref());

    let Reader {
        places,
        mut problems,
    } = reader;
    if !problems.is_empty() {
        point_out_no_break_spaces(text, &mut problems);
        return Err(invalid(places.describe(problems)));
    }

    let message = dynamic
        .transcode_to()
        .map_err(|error| invalid(error.to_string()))?;
    Ok((message, places))
}

/// Reads the text of a file that a person saved, and says what to do if it is not UTF-8.
pub(crate) fn read_file(path: &Path) -> Result<String, Failure> {
    let name = path.display();
    let bytes = fs::read(path).map_err(|error| invalid(format!("cannot read {name}: {error}")))?;

    if UTF16_BYTE_ORDER_MARKS
        .iter()
        .any(|mark| bytes.starts_with(mark))
    {
        return Err(invalid(format!(
            "{name}: the file is UTF-16; save it as UTF-8"
        )));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        invalid(format!(
            "{name}:{line}: the text is not UTF-8; save the file as UTF-8"
        ))
    })
}

/// Adds a hint to each problem that has a no-break space on its line or the one before. Such a
/// space looks like a plain one, and comes with text that is copied from a web page.
fn point_out_no_break_spaces(text: &str, problems: &mut [Problem]) {
    let lines: Vec<&str> = text.lines().collect();
    for problem in problems {
        let previous_line_index = problem.place.line.saturating_sub(2);
        let mut nearby = lines.iter().skip(previous_line_index).take(2);
        if nearby.any(|line| line.contains(NO_BREAK_SPACE)) {
            problem.message += " (there is a no-break space here; type a plain one)";
        }
    }
}

fn invalid(message: String) -> Failure {
    Failure::new(ErrorReason::InvalidConfig, message)
}
