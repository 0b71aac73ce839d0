//! Measures what each feature adds to a short turn.

use std::fmt::{self, Debug};

use serde_json::json;

use crate::measure::{SHORT_CONCURRENCY, WINDOW, cpu_per_turn, medians};
use crate::mock::Mock;
use crate::process::Process;
use crate::report::{header, rounded, row};
use crate::scenario::{SHORT, TOOL_LOOP};
use crate::subject::TurnpikeSetup;
use crate::{BenchResult, dialects};

const COLUMNS: [&str; 3] = [
    "CPU per turn, µs",
    "÷ the first row",
    "Valkey's CPU per turn, µs",
];

/// The one thing that a row of the table changes.
#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Dialect(&'static str),
    Tls,
    Traces,
    Metrics,
    Tools,
    Quotas,
    Detachable,
}

pub async fn run(mock: &Mock, rounds: u8) -> BenchResult<String> {
    let dialects = dialects::scripts()?.map(|script| Feature::Dialect(script.dialect));
    let mut features = dialects.to_vec();
    features.extend([
        Feature::Tls,
        Feature::Traces,
        Feature::Metrics,
        Feature::Tools,
        Feature::Quotas,
        Feature::Detachable,
    ]);

    let valkey = start_valkey(mock)?;
    let results = medians(&features, rounds, async |feature| {
        measure(feature, mock, &valkey).await
    })
    .await?;

    let [baseline_cpu, _] = results[0].figures;
    let mut table = header(COLUMNS);
    for result in results {
        let [cpu, valkey_cpu] = result.figures;
        let ratio = format!("{:.2}", cpu / baseline_cpu);
        let valkey_cpu = if result.case.uses_store() {
            rounded(valkey_cpu)
        } else {
            String::new()
        };
        table += &row(result.case.name(), [rounded(cpu), ratio, valkey_cpu]);
    }
    Ok(format!("The median of {rounds} rounds.\n\n{table}"))
}

fn start_valkey(mock: &Mock) -> BenchResult<Process> {
    let port = mock.store_address.port();
    // The last space gives `--save` an empty value, which turns snapshots off.
    let arguments = format!("--bind 127.0.0.1 --port {port} --save ");
    Process::start("valkey-server", &arguments, &[], &[])
}

/// Returns Turnpike's CPU time for a turn, and Valkey's.
async fn measure(feature: Feature, mock: &Mock, valkey: &Process) -> BenchResult<[f64; 2]> {
    let mut setup = TurnpikeSetup::new(mock)?;
    feature.configure(&mut setup)?;
    let subject = setup.start().await?;

    let scenario = if feature == Feature::Tools {
        TOOL_LOOP
    } else {
        SHORT
    };
    let mut turn = subject.client.turn(scenario);
    turn.grpc.detachable = feature == Feature::Detachable;
    let cpu = cpu_per_turn(&subject, &turn, SHORT_CONCURRENCY).await?;
    if !feature.uses_store() {
        return Ok([cpu, 0.0]);
    }

    let before = valkey.cpu_micros()?;
    let turns = subject
        .client
        .sustain(&turn, SHORT_CONCURRENCY, WINDOW)
        .await?
        .len();
    let after = valkey.cpu_micros()?;
    Ok([cpu, (after - before) / turns as f64])
}

impl Feature {
    fn name(self) -> &'static str {
        match self {
            Self::Dialect(dialect) => dialect,
            Self::Tls => "TLS from the host and to the provider",
            Self::Traces => "Trace files",
            Self::Metrics => "Metrics",
            Self::Tools => "Three steps, with two calls of an HTTP tool",
            Self::Quotas => "All three quotas, in Valkey",
            Self::Detachable => "A detachable turn, in Valkey",
        }
    }

    fn uses_store(self) -> bool {
        matches!(self, Self::Quotas | Self::Detachable)
    }

    fn configure(self, setup: &mut TurnpikeSetup<'_>) -> BenchResult {
        match self {
            Self::Dialect(dialect) => setup.provider()["dialect"] = dialect.into(),
            Self::Tls => setup.add_tls(),
            Self::Traces => setup.add_traces(),
            Self::Metrics => {
                setup.add_metrics()?;
            }
            Self::Tools => setup.add_tool(),
            Self::Quotas => {
                setup.add_store();
                let quota =
                    json!({"per_day": 1_000_000_000, "in_flight": 1000, "usd_per_day": "1000000"});
                setup.profile()["guardrails"] = json!({"quota": quota});
            }
            Self::Detachable => setup.add_store(),
        }
        Ok(())
    }
}

/// The log of a run names a feature as the table does.
impl Debug for Feature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(formatter)
    }
}
