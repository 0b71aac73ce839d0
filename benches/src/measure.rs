//! The measurements that every part is made of.

use std::fmt::Debug;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::BenchResult;
use crate::client::{Client, OpenReply};
use crate::scenario::{HELD, SHORT};
use crate::subject::Subject;
use crate::turn::Turn;

/// How long one measurement lasts.
pub const WINDOW: Duration = Duration::from_secs(2);
/// How many short turns run at once.
pub const SHORT_CONCURRENCY: usize = 32;
/// How many large turns run at once.
pub const LARGE_CONCURRENCY: usize = 8;
/// How many held streams may be waiting for their first word.
const OPENING_CONCURRENCY: usize = 50;

/// The time to a short turn's first token.
pub struct Latency {
    pub median_ms: f64,
    pub p99_ms: f64,
}

/// What open streams take.
pub struct StreamCost {
    pub kib_per_stream: f64,
    /// The share of a core that they take together.
    pub cores: f64,
}

/// A case, and the median of each of its figures.
pub struct Measured<Case, const N: usize> {
    pub case: Case,
    pub figures: [f64; N],
}

/// The subject's CPU time for each turn, in microseconds.
pub async fn cpu_per_turn(subject: &Subject, turn: &Turn, concurrency: usize) -> BenchResult<f64> {
    // A paced turn gets no warm-up, as one alone lasts the whole window.
    if turn.scenario.gap.is_zero() {
        subject
            .client
            .sustain(turn, concurrency, WINDOW / 8)
            .await?;
    }
    let before = subject.process.cpu_micros()?;
    let turns = subject
        .client
        .sustain(turn, concurrency, WINDOW)
        .await?
        .len();
    let after = subject.process.cpu_micros()?;
    Ok((after - before) / turns as f64)
}

/// Times short turns, one at a time.
pub async fn first_token(client: &Client) -> BenchResult<Latency> {
    let mut times = client.sustain(&client.turn(SHORT), 1, WINDOW / 2).await?;
    times.sort();
    let percentile_ms = |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1000.0;
    Ok(Latency {
        median_ms: percentile_ms(50),
        p99_ms: percentile_ms(99),
    })
}

/// Opens this many streams, and holds them open for one window.
pub async fn hold_streams(subject: &Subject, streams: usize) -> BenchResult<StreamCost> {
    let kib_before = subject.process.resident_kib()?;
    let turn = subject.client.turn(HELD);
    let mut opening = stream::iter(0..streams)
        .map(|_| subject.client.open(&turn))
        .buffer_unordered(OPENING_CONCURRENCY);
    let mut readers = Vec::new();
    while let Some(reply) = opening.try_next().await? {
        readers.push(tokio::spawn(read_to_end(reply)));
    }

    let cpu_before = subject.process.cpu_micros()?;
    sleep(WINDOW).await;
    let kib = subject.process.resident_kib()? - kib_before;
    let cpu = subject.process.cpu_micros()? - cpu_before;

    let any_ended = readers.iter().any(JoinHandle::is_finished);
    for reader in readers {
        reader.abort();
    }
    if any_ended {
        return Err("a held stream ended".into());
    }
    Ok(StreamCost {
        kib_per_stream: kib / streams as f64,
        cores: cpu / WINDOW.as_micros() as f64,
    })
}

async fn read_to_end(mut reply: OpenReply) {
    while let Some(Ok(_)) = reply.rest.next().await {}
}

/// Measures each case in each round. The cases alternate, so that a slow minute of the machine
/// falls on all of them.
pub async fn medians<Case: Copy + Debug, const N: usize>(
    cases: &[Case],
    rounds: u8,
    measure: impl AsyncFn(Case) -> BenchResult<[f64; N]>,
) -> BenchResult<Vec<Measured<Case, N>>> {
    let mut rounds_by_case = vec![Vec::new(); cases.len()];
    for _ in 0..rounds {
        for (&case, case_rounds) in cases.iter().zip(&mut rounds_by_case) {
            // Closing the last case's thousands of sockets would count toward this one's start-up.
            sleep(WINDOW).await;
            let figures = measure(case)
                .await
                .map_err(|error| format!("{case:?}: {error}"))?;
            eprintln!("{case:?}: {figures:.3?}");
            case_rounds.push(figures);
        }
    }

    let mut results = Vec::new();
    for (&case, case_rounds) in cases.iter().zip(rounds_by_case) {
        let figures = std::array::from_fn(|column| median(&case_rounds, column));
        results.push(Measured { case, figures });
    }
    Ok(results)
}

fn median<const N: usize>(rounds: &[[f64; N]], column: usize) -> f64 {
    let mut values: Vec<_> = rounds.iter().map(|figures| figures[column]).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
