//! Measures how time and memory grow, and what heavy neighbours do to a light turn.

use std::fmt::{self, Debug};

use crate::BenchResult;
use crate::client::Client;
use crate::measure::{
    LARGE_CONCURRENCY, Latency, WINDOW, cpu_per_turn, first_token, hold_streams, medians,
};
use crate::mock::Mock;
use crate::report::{header, rounded, row};
use crate::scenario::{LONG, SHORT, Scenario, VERY_LONG};
use crate::subject::TurnpikeSetup;
use crate::turn::{LONG_HISTORY, Size};

const STREAMS: usize = 10_000;
/// Each dimension is measured at a usual size, and at ten times that.
const DIMENSIONS: [Dimension; 8] = [
    Dimension::Messages(LONG_HISTORY),
    Dimension::Messages(LONG_HISTORY * 10),
    Dimension::Chunks(LONG),
    Dimension::Chunks(VERY_LONG),
    Dimension::Tools(50),
    Dimension::Tools(500),
    Dimension::Profiles(100),
    Dimension::Profiles(1000),
];

/// The one thing that is large in a row of the table, and how large it is.
#[derive(Clone, Copy)]
enum Dimension {
    Messages(usize),
    Chunks(Scenario),
    Tools(usize),
    Profiles(usize),
}

pub async fn run(mock: &Mock, rounds: u8) -> BenchResult<String> {
    let growth = growth_table(mock, rounds).await?;
    let neighbours = neighbours_table(mock, rounds).await?;
    let streams = describe_open_streams(mock).await?;
    Ok(format!(
        "The median of {rounds} rounds.\n\n{growth}\n{neighbours}\n{streams}\n"
    ))
}

async fn growth_table(mock: &Mock, rounds: u8) -> BenchResult<String> {
    let results = medians(&DIMENSIONS, rounds, async |dimension| {
        measure_growth(mock, dimension).await
    })
    .await?;

    let mut table = header(["CPU per turn, µs", "Peak memory, MiB", "Start-up, ms"]);
    for result in results {
        let name = format!("{} {}", result.case.count(), result.case.unit());
        table += &row(&name, result.figures.map(rounded));
    }
    Ok(table)
}

async fn measure_growth(mock: &Mock, dimension: Dimension) -> BenchResult<[f64; 3]> {
    let mut setup = TurnpikeSetup::new(mock)?;
    let mut scenario = SHORT;
    let mut size = Size::default();
    match dimension {
        Dimension::Messages(count) => size.messages = count,
        Dimension::Chunks(long_answer) => scenario = long_answer,
        Dimension::Tools(count) => size.tools = count,
        Dimension::Profiles(count) => copy_profile(&mut setup, count),
    }

    let subject = setup.start().await?;
    let turn = subject.client.sized_turn(scenario, size);
    let cpu = cpu_per_turn(&subject, &turn, LARGE_CONCURRENCY).await?;
    let peak_mib = subject.process.peak_resident_mib()?;
    Ok([cpu, peak_mib, subject.start_up_ms()])
}

/// Gives the config `count` profiles. The one that turns use is the last.
fn copy_profile(setup: &mut TurnpikeSetup<'_>, count: usize) {
    let original = setup.profile().clone();
    let mut profiles = Vec::new();
    for index in 1..count {
        let mut copy = original.clone();
        copy["id"] = format!("p{index}").into();
        profiles.push(copy);
    }
    profiles.push(original);
    setup.config["profiles"] = profiles.into();
}

async fn neighbours_table(mock: &Mock, rounds: u8) -> BenchResult<String> {
    let results = medians(&[0, 1, 8], rounds, async |heavy_turns| {
        let latency = latency_beside(mock, heavy_turns).await?;
        Ok([latency.median_ms, latency.p99_ms])
    })
    .await?;

    let mut table = header(["A short turn's first token, ms", "Its 99th percentile, ms"]);
    for result in results {
        let name = format!("Beside {} turns of 400 KB", result.case);
        table += &row(&name, result.figures.map(rounded));
    }
    Ok(table)
}

async fn latency_beside(mock: &Mock, heavy_turns: usize) -> BenchResult<Latency> {
    let setup = TurnpikeSetup::new(mock)?;
    let address = setup.address;
    let subject = setup.start().await?;
    if heavy_turns == 0 {
        return first_token(&subject.client).await;
    }

    // The heavy turns come from another host, and so on another connection.
    let neighbour = Client::grpc(address, None)?;
    let heavy_turn = neighbour.sized_turn(SHORT, Size::with_history(LONG_HISTORY));
    let heavy_load = neighbour.sustain(&heavy_turn, heavy_turns, WINDOW);
    let (latency, _) = tokio::try_join!(first_token(&subject.client), heavy_load)?;
    Ok(latency)
}

async fn describe_open_streams(mock: &Mock) -> BenchResult<String> {
    let subject = TurnpikeSetup::new(mock)?.start().await?;
    let cost = hold_streams(&subject, STREAMS).await?;
    let total_mib = subject.process.resident_mib()?;
    Ok(format!(
        "{STREAMS} open streams, each with a chunk a second, take {total_mib:.0} MiB in all \
         ({:.0} KiB each) and {:.2} of a core.",
        cost.kib_per_stream, cost.cores
    ))
}

impl Dimension {
    fn count(self) -> usize {
        match self {
            Self::Messages(count) | Self::Tools(count) | Self::Profiles(count) => count,
            Self::Chunks(scenario) => scenario.chunks,
        }
    }

    fn unit(self) -> &'static str {
        match self {
            Self::Messages(_) => "messages",
            Self::Chunks(_) => "chunks",
            Self::Tools(_) => "tools",
            Self::Profiles(_) => "profiles",
        }
    }
}

/// The log of a run names a dimension by its unit and its count.
impl Debug for Dimension {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.unit(), self.count()).fmt(formatter)
    }
}
