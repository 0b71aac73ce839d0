//! A pinned source, and getting exactly its bytes.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::{Outcome, read_yaml, sha256};

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub id: String,
    pub registry: String,
    pub package: String,
    pub version: String,
    pub date: String,
    pub archive: String,
    pub archive_sha256: String,
    pub file: String,
    pub file_sha256: String,
    pub copyright: String,
    #[serde(default)]
    pub literals: BTreeMap<String, (usize, usize)>,
}

pub fn read(root: &Path) -> Outcome<Vec<Pin>> {
    read_yaml(&root.join("pins.yaml"))
}

impl Pin {
    pub fn name(&self) -> String {
        format!("{}:{}@{}", self.registry, self.package, self.version)
    }

    /// The data file. Nothing is installed, so no script of the package runs.
    pub fn fetch(&self, folder: &Path) -> Outcome<Vec<u8>> {
        std::fs::create_dir_all(folder)?;
        let run = |program: &str, arguments: &[&str]| -> Outcome<Vec<u8>> {
            let output = Command::new(program)
                .args(arguments)
                .current_dir(folder)
                .output()
                .map_err(|error| format!("{program}: {error}"))?;
            if output.status.success() {
                Ok(output.stdout)
            } else {
                Err(String::from_utf8_lossy(&output.stderr).into())
            }
        };
        let (
            is_npm,
            Self {
                package,
                version,
                archive,
                file,
                ..
            },
        ) = (self.registry == "npm", self);
        match (folder.join(archive).exists(), is_npm) {
            (true, _) => Vec::new(),
            (_, true) => run(
                "npm",
                &["pack", "--ignore-scripts", &format!("{package}@{version}")],
            )?,
            (_, false) => run(
                "pip",
                &[
                    "download",
                    "--no-deps",
                    "--only-binary",
                    ":all:",
                    "--platform",
                    "manylinux_2_28_x86_64",
                    &format!("{package}=={version}"),
                ],
            )?,
        };
        verify(
            archive,
            &std::fs::read(folder.join(archive))?,
            &self.archive_sha256,
        )?;
        let data = if is_npm {
            run("tar", &["-xzOf", archive, file])
        } else {
            run("unzip", &["-p", archive, file])
        }?;
        verify(file, &data, &self.file_sha256).map(|()| data)
    }
}

fn verify(name: &str, bytes: &[u8], pinned: &str) -> Outcome {
    let found = sha256(bytes);
    if found == pinned {
        Ok(())
    } else {
        Err(format!("the pin has moved: {name} has the SHA-256 {found}, not {pinned}").into())
    }
}
