//! Benchmarks. `docs/performance.md` has their method and their figures.
#![allow(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "its output is its job"
)]

mod compare;
mod costs;
mod dialects;
mod guards;
mod load;
mod measure;
mod mock;
mod peers;
mod report;
mod scale;
mod soak;
mod subject;
mod tls;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use mock::Mock;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Parser)]
enum Command {
    /// Measure servers against one mock provider
    Serve(Plan),
    /// Measure the input guards' speed and alarms on some files, their catches, and partial JSON
    Guards { files: Vec<PathBuf> },
}

#[derive(clap::Args)]
struct Plan {
    /// What to measure
    #[arg(default_values = ["peers", "costs", "scale", "soak"])]
    parts: Vec<Part>,
    /// The folder of the peers' virtual environments
    #[arg(long)]
    environments: PathBuf,
    /// The median of this many rounds is reported
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Among the peers, only the subjects whose names start with one of these
    #[arg(long)]
    only: Vec<String>,
    /// How long the soak lasts
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..))]
    minutes: u64,
    /// The folder of the page and the chart to update
    #[arg(long)]
    write: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Turnpike beside nginx, SMG, TensorZero and LiteLLM
    Peers,
    /// What TLS, traces, tools, the store and each dialect add
    Costs,
    /// Ten times the usual sizes, 10,000 streams, and heavy neighbours
    Scale,
    /// A long run with errors, cancels and stalled readers
    Soak,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let plan = match Command::parse() {
        Command::Guards { files } => return guards::run(&files),
        Command::Serve(plan) => plan,
    };
    rlimit::increase_nofile_limit(u64::MAX)?;
    let mock = Mock::start().await?;
    for part in &plan.parts {
        let (heading, text) = match part {
            Part::Peers => ("Beside the peers", compare::run(&mock, &plan).await?),
            Part::Costs => (
                "What each feature costs",
                costs::run(&mock, plan.rounds).await?,
            ),
            Part::Scale => ("At scale", scale::run(&mock, plan.rounds).await?),
            Part::Soak => (
                "Soak",
                soak::run(&mock, Duration::from_mins(plan.minutes)).await?,
            ),
        };
        println!("{text}");
        plan.write
            .as_deref()
            .map_or(Ok(()), |folder| report::publish(folder, heading, &text))?;
    }
    Ok(())
}
