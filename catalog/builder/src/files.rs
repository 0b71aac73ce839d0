//! Reads, hashes and writes the catalog's files.

use std::fs;
use std::path::Path;

use ring::digest::{SHA256, digest};
use serde::de::DeserializeOwned;

use crate::Result;

/// A file that a command has made. None is written until all are made, so a run that fails changes
/// nothing.
#[derive(Debug)]
pub struct OutputFile {
    /// Its path from the catalog's folder.
    pub path: String,
    pub text: String,
}

impl OutputFile {
    pub fn new(path: impl Into<String>, text: String) -> Self {
        let path = path.into();
        Self { path, text }
    }
}

pub fn write_all(files: &[OutputFile], catalog_dir: &Path) -> Result {
    for file in files {
        fs::write(catalog_dir.join(&file.path), &file.text)?;
    }
    Ok(())
}

pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = fs::read_to_string(path)?;
    serde_saphyr::from_str(&text).map_err(|error| format!("{}: {error}", path.display()).into())
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}
