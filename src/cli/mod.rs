//! The command line: a file per subcommand.

mod catalog;
mod check;
mod completions;
mod default_profile;
mod health;
mod keygen;
mod logs;
mod output;
mod profiles;
mod remote;
mod run;
mod serve;
mod source;
mod target;
mod traces;

use std::error::Error;
use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Failure;
use remote::Remote;
use source::Source;

/// A command's error is only ever shown, so any kind will do.
type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// Runs whole LLM agent turns behind a gRPC API.
#[derive(Parser)]
#[command(name = "turnpike", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How logs are written to stderr. TURNPIKE_LOG sets the level of Turnpike's own, such as `debug`
    #[arg(
        long,
        global = true,
        env = "TURNPIKE_LOG_FORMAT",
        default_value = "text",
        value_name = "FORMAT",
        display_order = 99
    )]
    log_format: logs::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the gRPC API
    Serve(serve::Args),
    /// Run one turn and stream the answer, or chat
    Run(run::Args),
    /// Validate the config that --config names, or else the built-in one, and show what each profile resolves to and which keys are missing
    Check(check::Args),
    /// Search the models, see who says what of them, and compare their costs
    Catalog(catalog::Args),
    /// List, show, register and delete a running server's profiles
    Profiles(profiles::Args),
    /// List, show and sum the turns in trace files
    Traces(traces::Args),
    /// Make an API key, and the hash of it for the config
    Keygen(keygen::Args),
    /// Ask a server whether it is serving
    Health(health::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// Runs the command that this process was started with. The status is 0 only when its job was done.
pub fn main() -> ExitCode {
    let Err(error) = start(Cli::parse()) else {
        return ExitCode::SUCCESS;
    };
    // A reader such as `head` that has seen enough needs no message.
    if error
        .downcast_ref::<io::Error>()
        .is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe)
    {
        describe(&*error)
            .lines()
            .for_each(|line| output::note(format_args!("error: {line}")));
    }
    ExitCode::FAILURE
}

fn start(cli: Cli) -> Outcome {
    logs::start(cli.log_format, matches!(cli.command, Command::Serve(_)))?;
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(dispatch(cli.command));
    // A read of stdin cannot be interrupted, so blocking tasks are not waited for.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Serve(args) => serve::run(args).await,
        Command::Run(args) => run::run(args).await,
        Command::Check(args) => check::run(args).await,
        Command::Profiles(args) => profiles::run(args).await,
        Command::Catalog(args) => catalog::run(args).await,
        Command::Traces(args) => traces::run(args),
        Command::Keygen(args) => keygen::run(&args),
        Command::Health(args) => health::run(args).await,
        Command::Completions(args) => completions::run(&args),
    }
}

fn describe(error: &(dyn Error + 'static)) -> String {
    if let Some(status) = error.downcast_ref::<tonic::Status>() {
        remote::describe(status)
    } else if let Some(failure) = error.downcast_ref::<Failure>() {
        output::explain(failure)
    } else {
        error.to_string()
    }
}
