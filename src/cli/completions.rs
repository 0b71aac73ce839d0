//! `turnpike completions`

use std::io::Write;

use clap::CommandFactory;

use super::{Cli, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Outcome {
    // The generator panics if it cannot write, so it is not given stdout.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "turnpike", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
