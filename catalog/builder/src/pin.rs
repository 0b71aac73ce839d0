//! The pinned sources in `pins.yaml`, and how to get exactly their bytes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::Result;
use crate::files::{read_yaml, sha256_hex};

/// One data file in one version of a package, fixed by its hash and its archive's.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The source's name in the catalog.
    pub id: String,
    /// Either `npm` or `pypi`.
    pub registry: String,
    pub package: String,
    pub version: String,
    /// The day on which the source was read.
    pub date: String,
    pub archive: String,
    pub archive_sha256: String,
    /// The data file's path in the archive.
    pub file: String,
    pub file_sha256: String,
    pub copyright: String,
    /// The JavaScript literals in the data file, by name.
    #[serde(default)]
    pub literals: BTreeMap<String, ByteRange>,
}

/// A part of a data file, which is written `[offset, length]`.
#[derive(Clone, Copy, Deserialize)]
#[serde(from = "(usize, usize)")]
pub struct ByteRange {
    pub offset: usize,
    pub length: usize,
}

impl From<(usize, usize)> for ByteRange {
    fn from((offset, length): (usize, usize)) -> Self {
        Self { offset, length }
    }
}

pub fn read_all(catalog_dir: &Path) -> Result<Vec<Pin>> {
    read_yaml(&catalog_dir.join("pins.yaml"))
}

impl Pin {
    /// Names the package as `registry:package@version`.
    pub fn package_name(&self) -> String {
        format!("{}:{}@{}", self.registry, self.package, self.version)
    }

    /// Returns the path of the source's facts, from the catalog's folder.
    pub fn facts_path(&self) -> String {
        format!("facts/{}.jsonl", self.id)
    }

    /// Returns the data file, after downloading its archive to `folder` unless it is there. Nothing
    /// is installed, so no script of the package runs.
    pub fn fetch(&self, folder: &Path) -> Result<Vec<u8>> {
        fs::create_dir_all(folder)?;
        let archive_path = folder.join(&self.archive);
        if !archive_path.exists() {
            self.download(folder)?;
        }
        verify_hash(
            &self.archive,
            &fs::read(archive_path)?,
            &self.archive_sha256,
        )?;

        let data = self.unpack(folder)?;
        verify_hash(&self.file, &data, &self.file_sha256)?;
        Ok(data)
    }

    fn download(&self, folder: &Path) -> Result {
        if self.is_npm() {
            let spec = format!("{}@{}", self.package, self.version);
            run("npm", &["pack", "--ignore-scripts", &spec], folder)?;
        } else {
            let spec = format!("{}=={}", self.package, self.version);
            let arguments = [
                "download",
                "--no-deps",
                "--only-binary",
                ":all:",
                "--platform",
                "manylinux_2_28_x86_64",
                &spec,
            ];
            run("pip", &arguments, folder)?;
        }
        Ok(())
    }

    fn unpack(&self, folder: &Path) -> Result<Vec<u8>> {
        if self.is_npm() {
            run("tar", &["-xzOf", &self.archive, &self.file], folder)
        } else {
            run("unzip", &["-p", &self.archive, &self.file], folder)
        }
    }

    fn is_npm(&self) -> bool {
        self.registry == "npm"
    }
}

/// Runs a program in `folder`, and returns its standard output.
fn run(program: &str, arguments: &[&str], folder: &Path) -> Result<Vec<u8>> {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .output()
        .map_err(|error| format!("{program}: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(output.stdout)
}

fn verify_hash(name: &str, bytes: &[u8], pinned: &str) -> Result {
    let found = sha256_hex(bytes);
    if found != pinned {
        let message = format!("the pin has moved: {name} has the SHA-256 {found}, not {pinned}");
        return Err(message.into());
    }
    Ok(())
}
