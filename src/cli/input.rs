//! Reads the files that a command's options name.

use std::path::Path;
use std::{fs, io};

use super::CommandResult;

/// The whole file. An error names its path.
pub fn read(path: &Path) -> CommandResult<Vec<u8>> {
    let bytes = fs::read(path).map_err(|error| cannot_read(path, &error))?;
    Ok(bytes)
}

/// The message for a file or a folder that could not be read.
pub fn cannot_read(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", path.display())
}
