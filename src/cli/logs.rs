//! Logs on stderr, for people or for a collector.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

use super::Outcome;
use crate::environment::Environment;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// A line for each event
    Text,
    /// A JSON object for each event
    Json,
}

/// Only a server reports its ordinary work; any other command's output would be lost in it.
pub fn start(format: Format, serving: bool) -> Outcome {
    let environment = Environment::of_process();
    let default = if serving {
        "warn,turnpike=info"
    } else {
        "error"
    };
    let filter = EnvFilter::try_new(environment.var("TURNPIKE_LOG").unwrap_or(default))
        .map_err(|error| format!("TURNPIKE_LOG: {error}"))?;
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .log_internal_errors(false);
    match format {
        Format::Text => {
            let colour = stderr().is_terminal() && environment.var("NO_COLOR").is_none();
            logs.with_target(false).with_ansi(colour).try_init()
        }
        Format::Json => logs.json().flatten_event(true).try_init(),
    }
}
