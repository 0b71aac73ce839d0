//! `turnpike completions`: prints a shell's completion script.

use std::io::{self, Write};

use super::CommandResult;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> CommandResult {
    // The generator panics if it cannot write, so it is not given stdout.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "turnpike", &mut script);
    io::stdout().write_all(&script)?;
    Ok(())
}
