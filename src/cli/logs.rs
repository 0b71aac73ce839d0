//! Logs on stderr, for people or for a collector.

use std::io::{IsTerminal, stderr};

use tracing::{Level, Metadata};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::Outcome;
use crate::config::Environment;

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
    let safe_only = filter_fn(is_safe);
    match format {
        Format::Text => {
            let colour = stderr().is_terminal() && environment.var("NO_COLOR").is_none();
            let logs = logs.with_target(false).with_ansi(colour).finish();
            logs.with(safe_only).try_init()?;
        }
        Format::Json => {
            let logs = logs.json().flatten_event(true).finish();
            logs.with(safe_only).try_init()?;
        }
    }
    Ok(())
}

/// Libraries log whole messages at their detailed levels, so those stay off whatever `TURNPIKE_LOG` says.
fn is_safe(metadata: &Metadata<'_>) -> bool {
    match metadata.target().split("::").next() {
        Some("turnpike") => true,
        // Even its errors quote what a server sent. Turnpike logs a failed call or connection itself.
        Some("rmcp") => false,
        _ => matches!(*metadata.level(), Level::WARN | Level::ERROR),
    }
}
