//! Reads any proto message from YAML or JSON, led by its descriptor.
//!
//! The field's type decides what a scalar means, so `off`, `007` and `0.10` stay as written in a text field.

mod json;
mod message;
pub(crate) mod names;
mod places;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

use std::path::Path;

use prost::{Message, Name};

use crate::failure::Failure;
use crate::proto::ErrorReason;
use message::Reader;
pub(crate) use places::Places;

/// The failure's message has a line for each fault, with its place.
pub fn parse<M: Message + Name + Default>(text: &str) -> Result<M, Failure> {
    Ok(parse_located(text, None)?.0)
}

/// As [`parse`], with `file` named in each fault, and the places of the fields for faults found later.
pub(crate) fn parse_located<M: Message + Name + Default>(
    text: &str,
    file: Option<&Path>,
) -> Result<(M, Places), Failure> {
    let mut reader = Reader {
        places: Places::in_file(file),
        problems: Vec::new(),
    };
    let root = tree::parse(text, &mut reader.problems);
    let message = reader.document(crate::json::descriptor::<M>()?, root.as_deref());
    if !reader.problems.is_empty() {
        // It looks like a space, and comes with text that is copied from a web page.
        let lines: Vec<_> = text.lines().collect();
        for problem in &mut reader.problems {
            if lines
                .iter()
                .skip(problem.place.line.saturating_sub(2))
                .take(2)
                .any(|line| line.contains('\u{a0}'))
            {
                problem.message += " (there is a no-break space here; type a plain one)";
            }
        }
        return Err(invalid(reader.places.describe(reader.problems)));
    }
    let message = message
        .transcode_to()
        .map_err(|error| invalid(error.to_string()))?;
    Ok((message, reader.places))
}

/// The text of a file that a person saved.
pub(crate) fn read_file(path: &Path) -> Result<String, Failure> {
    let name = path.display();
    let bytes =
        std::fs::read(path).map_err(|error| invalid(format!("cannot read {name}: {error}")))?;
    if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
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

fn invalid(message: String) -> Failure {
    Failure::new(ErrorReason::InvalidConfig, message)
}
