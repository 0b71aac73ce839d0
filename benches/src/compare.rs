//! Measures Turnpike beside its peers, and holds it to its targets.

use std::fs;
use std::path::Path;

use crate::chart::{self, Bar, Panel};
use crate::client::Client;
use crate::measure::{
    LARGE_CONCURRENCY, Measured, SHORT_CONCURRENCY, cpu_per_turn, first_token, hold_streams,
    medians,
};
use crate::mock::{MODEL, Mock};
use crate::peers::Peer;
use crate::report::{header, rounded, row};
use crate::scenario::{PACED, SHORT};
use crate::turn::{LONG_HISTORY, Size};
use crate::{BenchResult, Plan};

const PACED_STREAMS: usize = 200;
const HELD_STREAMS: usize = 2_000;

/// A figure, and the most that Turnpike's should be as a fraction of SMG's.
struct Column {
    title: &'static str,
    target: f64,
    target_with_guards_off: Option<f64>,
}

const COLUMNS: [Column; 7] = [
    Column {
        title: "CPU per short turn, µs",
        target: 0.5,
        target_with_guards_off: Some(0.35),
    },
    Column {
        title: "CPU per chunk, µs",
        target: 0.85,
        target_with_guards_off: Some(0.75),
    },
    Column {
        title: "CPU per 400 KB turn, µs",
        target: 0.5,
        target_with_guards_off: Some(0.2),
    },
    Column {
        title: "Added first token, ms",
        target: 0.8,
        target_with_guards_off: Some(0.6),
    },
    Column {
        title: "Idle memory, MiB",
        target: 0.5,
        target_with_guards_off: None,
    },
    Column {
        title: "Memory per stream, KiB",
        target: 1.0,
        target_with_guards_off: None,
    },
    Column {
        title: "Start-up, ms",
        target: 0.33,
        target_with_guards_off: None,
    },
];

/// A value for each of the columns, in their order.
type Figures = [f64; COLUMNS.len()];
type PeerResult = Measured<Peer, { COLUMNS.len() }>;

pub async fn run(mock: &Mock, plan: &Plan) -> BenchResult<String> {
    let mut peers = Peer::ALL.to_vec();
    if !plan.only.is_empty() {
        peers.retain(|peer| plan.only.iter().any(|start| peer.name().starts_with(start)));
    }
    let rounds = plan.rounds;
    let results = medians(&peers, rounds, async |peer| {
        measure(peer, mock, &plan.environments).await
    })
    .await?;

    if let Some(folder) = &plan.write {
        let svg = chart::svg(&panels(&results));
        fs::write(folder.join("performance.svg"), svg)?;
    }
    Ok(format!(
        "The median of {rounds} rounds.\n\n{}",
        table(&results)
    ))
}

async fn measure(peer: Peer, mock: &Mock, environments: &Path) -> BenchResult<Figures> {
    // LiteLLM cannot keep up with more than a fifth of the streams.
    let divisor = if peer == Peer::LiteLlm { 5 } else { 1 };

    let subject = peer.start(mock, environments).await?;
    let client = &subject.client;
    let start_up_ms = subject.start_up_ms();
    let idle_mib = subject.process.resident_mib()?;
    let direct = Client::http(mock.base_url() + "/chat/completions", MODEL)?;

    let short_cpu = cpu_per_turn(&subject, &client.turn(SHORT), SHORT_CONCURRENCY).await?;

    let relayed_ms = first_token(client).await?.median_ms;
    let direct_ms = first_token(&direct).await?.median_ms;

    let paced_cpu = cpu_per_turn(&subject, &client.turn(PACED), PACED_STREAMS / divisor).await?;

    let long_turn = client.sized_turn(SHORT, Size::with_history(LONG_HISTORY));
    let long_cpu = cpu_per_turn(&subject, &long_turn, LARGE_CONCURRENCY).await?;

    // Streams are held in a new process, so that none lives in memory that other turns freed.
    drop(subject);
    let subject = peer.start(mock, environments).await?;
    let held = hold_streams(&subject, HELD_STREAMS / divisor).await?;

    Ok([
        short_cpu,
        paced_cpu / PACED.chunks as f64,
        long_cpu,
        relayed_ms - direct_ms,
        idle_mib,
        held.kib_per_stream,
        start_up_ms,
    ])
}

fn table(results: &[PeerResult]) -> String {
    let mut table = header(COLUMNS.map(|column| column.title));
    for result in results {
        table += &row(result.case.name(), result.figures.map(rounded));
    }

    for peer in [Peer::Turnpike, Peer::TurnpikeGuardsOff] {
        let Some(ratios) = ratios(results, peer, Peer::Smg) else {
            continue;
        };
        let targets = COLUMNS.map(|column| match peer {
            Peer::TurnpikeGuardsOff => column.target_with_guards_off,
            _ => Some(column.target),
        });
        let cells = ratios
            .into_iter()
            .zip(targets)
            .map(|(ratio, target)| judge(ratio, target));
        table += &row(&format!("{} ÷ SMG", peer.name()), cells);
    }
    if let Some(ratios) = ratios(results, Peer::Turnpike, Peer::Nginx) {
        table += &row(
            "Turnpike ÷ nginx",
            ratios.map(|ratio| format!("{ratio:.1}")),
        );
    }
    table
}

/// One subject's figures over another's, if both were measured.
fn ratios(results: &[PeerResult], peer: Peer, baseline: Peer) -> Option<Figures> {
    let peer = results.iter().find(|result| result.case == peer)?;
    let baseline = results.iter().find(|result| result.case == baseline)?;
    Some(std::array::from_fn(|column| {
        peer.figures[column] / baseline.figures[column]
    }))
}

fn judge(ratio: f64, target: Option<f64>) -> String {
    match target {
        Some(target) if ratio > target => format!("{ratio:.2} (**misses** {target})"),
        Some(target) => format!("{ratio:.2} (meets {target})"),
        None => format!("{ratio:.2}"),
    }
}

/// The chart has Turnpike only with its default guards. LiteLLM is left to the table, as its bars
/// would flatten the rest.
fn panels(results: &[PeerResult]) -> Vec<Panel> {
    let mut panels = Vec::new();
    for (index, column) in COLUMNS.iter().enumerate() {
        let bars = results
            .iter()
            .filter(|result| !matches!(result.case, Peer::TurnpikeGuardsOff | Peer::LiteLlm))
            .map(|result| Bar {
                label: result.case.name(),
                value: result.figures[index],
                is_highlighted: result.case == Peer::Turnpike,
            });
        panels.push(Panel {
            title: column.title,
            bars: bars.collect(),
        });
    }
    panels
}
