//! Builds the catalog. `docs/catalog.md` describes the pipeline and its rules.

mod build;
mod citations;
mod fact;
mod pin;
mod sync;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
enum Command {
    /// Download the pinned sources, check their hashes, and write their facts to `facts/`
    Sync {
        /// Where archives are kept. One that is there already is not downloaded again
        folder: PathBuf,
    },
    /// Write `data/`, NOTICE and the census from the facts, the allowlist and the overlay. Needs no network
    Build,
    /// List the citations that no longer answer. Needs curl and the network
    Citations,
}

fn main() -> ExitCode {
    let Err(error) = run(Command::parse(), root()) else {
        return ExitCode::SUCCESS;
    };
    writeln!(stderr(), "error: {error}").ok();
    ExitCode::FAILURE
}

fn run(command: Command, root: &Path) -> Outcome {
    let files = match command {
        Command::Sync { folder } => sync::run(&pin::read(root)?, &folder)?,
        Command::Build => build::run(&build::Inputs::read(root)?)?,
        Command::Citations => {
            return citations::sweep(&fs::read_to_string(root.join("data/providers.jsonl"))?);
        }
    };
    Ok(files
        .into_iter()
        .try_for_each(|(path, text)| fs::write(root.join(path), text))?)
}

/// The catalog's folder.
fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn read_yaml<T: serde::de::DeserializeOwned>(path: &Path) -> Outcome<T> {
    Ok(serde_saphyr::from_str(&fs::read_to_string(path)?)
        .map_err(|error| format!("{}: {error}", path.display()))?)
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}
