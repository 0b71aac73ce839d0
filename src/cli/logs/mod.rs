//! Logs on stderr, for people or for a collector. Logging never waits for stderr's reader.

mod line;
mod queue;
mod rate;

use std::io::{self, IsTerminal, Write, stderr};
use std::panic::PanicHookInfo;
use std::sync::Arc;
use std::thread;

use tracing::{Level, Metadata};
use tracing_appender::non_blocking::WorkerGuard;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

pub use self::line::Format;
use self::queue::Queue;
use self::rate::RateLimit;
use super::CommandResult;
use crate::config::Environment;

/// Only a server reports its ordinary work.
pub const SERVER_FILTER: &str = "warn,turnpike=info";
/// Any other command logs only errors, as its output would be lost among more.
pub const QUIET_FILTER: &str = "error";

/// The process's log. Dropping it writes out what is still queued.
pub struct Logger {
    queue: Queue,
    rate_limit: RateLimit,
    _writer_thread: WorkerGuard,
}

/// Takes each formatted event, which comes in one write.
struct LineWriter {
    queue: Queue,
    format: Format,
}

/// Installs the process's logger. `TURNPIKE_LOG` overrides the default filter.
pub fn start(format: Format, default_filter: &str) -> CommandResult<Logger> {
    let environment = Environment::of_process();
    let directives = environment.var("TURNPIKE_LOG").unwrap_or(default_filter);
    let filter =
        EnvFilter::try_new(directives).map_err(|error| format!("TURNPIKE_LOG: {error}"))?;

    let (queue, writer_thread) = Queue::start(stderr(), report_loss);
    let writer = LineWriter {
        queue: queue.clone(),
        format,
    };
    let rate_limit = RateLimit::default();

    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(Arc::new(writer))
        .log_internal_errors(false);
    let safe_only = filter_fn(is_safe);
    match format {
        Format::Text => {
            let colour = stderr().is_terminal() && environment.var("NO_COLOR").is_none();
            let logs = logs.with_target(false).with_ansi(colour).finish();
            logs.with(safe_only).with(rate_limit.clone()).try_init()?;
        }
        Format::Json => {
            let logs = logs.json().flatten_event(true).finish();
            logs.with(safe_only).with(rate_limit.clone()).try_init()?;
        }
    }

    start_periods(rate_limit.clone())?;
    Ok(Logger {
        queue,
        rate_limit,
        _writer_thread: writer_thread,
    })
}

/// Sends panics to the log. The default hook waits for stderr, and prints any message.
pub fn log_panics() {
    std::panic::set_hook(Box::new(log_panic));
}

impl Logger {
    /// Writes text as it is, after the lines that are queued.
    pub fn write(&self, text: &str) {
        self.queue.push(text.as_bytes());
    }
}

impl Drop for Logger {
    fn drop(&mut self) {
        self.rate_limit.end_period();
        self.queue.flush();
    }
}

impl Write for &LineWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.queue.push(&self.format.shorten(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn start_periods(rate_limit: RateLimit) -> io::Result<()> {
    let end_each_period = move || {
        loop {
            thread::sleep(rate::PERIOD);
            rate_limit.end_period();
        }
    };
    thread::Builder::new()
        .name("log-rate".to_owned())
        .spawn(end_each_period)?;
    Ok(())
}

fn report_loss(lines: u64) {
    tracing::error!(lines, "log lines were lost, as stderr was not read in time");
}

/// Only a literal message is logged, because one that was formatted can quote a user's text.
fn log_panic(panic: &PanicHookInfo<'_>) {
    let cause = panic.payload().downcast_ref::<&str>().copied();
    let location = panic.location().map(ToString::to_string);
    tracing::error!(cause, location, "a thread panicked");
}

/// Libraries log whole messages at their detailed levels, so those stay off whatever
/// `TURNPIKE_LOG` says.
fn is_safe(metadata: &Metadata<'_>) -> bool {
    let crate_name = metadata.target().split("::").next();
    match crate_name {
        Some("turnpike") => true,
        // The store's client warns of every attempt to reconnect. Turnpike logs an outage once.
        Some("redis") => false,
        // The clouds' libraries quote replies to requests for credentials. Turnpike logs a failed
        // login itself.
        Some(name) if is_cloud_library(name) => false,
        _ => matches!(*metadata.level(), Level::WARN | Level::ERROR),
    }
}

fn is_cloud_library(crate_name: &str) -> bool {
    let prefixes = ["aws_", "azure_", "google_cloud_", "typespec"];
    prefixes.iter().any(|prefix| crate_name.starts_with(prefix))
}
