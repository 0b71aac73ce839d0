//! Builds the catalog. `docs/catalog.md` describes the pipeline and its rules.

mod build;
mod citations;
mod fact;
mod files;
mod pin;
mod secrets;
mod sync;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::fs;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use build::Inputs;

/// Every error ends the run and is only printed, so none needs a type of its own.
type Result<T = (), E = Box<dyn Error>> = std::result::Result<T, E>;

#[derive(Parser)]
enum Command {
    /// Download the pinned sources, check their hashes, and write their facts to `facts/`
    Sync {
        /// Where archives are kept. One that is there already is not downloaded again
        folder: PathBuf,
    },
    /// Write `data/`, NOTICE and the census from the facts, the allowlist and the overlay. Needs no
    /// network
    Build,
    /// List the citations that no longer answer. Needs curl and the network
    Citations,
}

fn main() -> ExitCode {
    match run(Command::parse(), catalog_dir()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, catalog_dir: &Path) -> Result {
    match command {
        Command::Sync { folder } => {
            let pins = pin::read_all(catalog_dir)?;
            files::write_all(&sync::run(&pins, &folder)?, catalog_dir)
        }
        Command::Build => {
            let inputs = Inputs::read(catalog_dir)?;
            files::write_all(&build::run(&inputs)?, catalog_dir)
        }
        Command::Citations => {
            let providers = fs::read_to_string(catalog_dir.join("data/providers.jsonl"))?;
            citations::check(&providers)
        }
    }
}

/// Returns the repository's `catalog` folder.
fn catalog_dir() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}
