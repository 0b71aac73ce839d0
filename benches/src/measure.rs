//! The measurements that every part is made of.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::Outcome;
use crate::load::{Client, Turn};
use crate::mock::{HELD, TOGETHER};
use crate::subject::Subject;

pub const SPELL: Duration = Duration::from_secs(2);

pub async fn cpu_per_turn(subject: &Subject, turn: &Turn, at_once: usize) -> Outcome<f64> {
    if turn.pace.gap.is_zero() {
        subject.client.sustain(turn, at_once, SPELL / 8).await?;
    }
    let before = subject.process.cpu_micros()?;
    let turns = subject.client.sustain(turn, at_once, SPELL).await?.len();
    Ok((subject.process.cpu_micros()? - before) / turns as f64)
}

/// The median and the 99th percentile, one turn at a time.
pub async fn first_token_ms(client: &Client) -> Outcome<[f64; 2]> {
    let mut waits = client
        .sustain(&client.turn(TOGETHER, 0), 1, SPELL / 2)
        .await?;
    waits.sort();
    Ok([50, 99].map(|percent| waits[waits.len() * percent / 100].as_secs_f64() * 1000.0))
}

/// Holds streams open. Gives the KiB that each takes, and the share of a core that they take together.
pub async fn hold(subject: &Subject, streams: usize) -> Outcome<[f64; 2]> {
    let (before, turn) = (
        subject.process.resident_kib()?,
        subject.client.turn(HELD, 0),
    );
    let open = stream::iter(0..streams)
        .map(|_| subject.client.open(&turn))
        .buffer_unordered(50);
    let readers: Vec<_> = open
        .map_ok(|(_, rest)| tokio::spawn(rest.try_for_each(async |_| Ok(()))))
        .try_collect()
        .await?;
    let cpu = subject.process.cpu_micros()?;
    tokio::time::sleep(SPELL).await;
    let kib = (subject.process.resident_kib()? - before) / streams as f64;
    let cores = (subject.process.cpu_micros()? - cpu) / SPELL.as_micros() as f64;
    let has_ended = readers.iter().any(|reader| reader.is_finished());
    readers.iter().for_each(|reader| reader.abort());
    if has_ended {
        Err("a held stream ended".into())
    } else {
        Ok([kib, cores])
    }
}

/// Each case's median figures. Cases take turns, so that a slow minute of the machine falls on all of them.
pub async fn medians<Case: Copy + std::fmt::Debug, const N: usize>(
    cases: &[Case],
    rounds: u8,
    measure: impl AsyncFn(Case) -> Outcome<[f64; N]>,
) -> Outcome<Vec<(Case, [f64; N])>> {
    let mut results = vec![Vec::new(); cases.len()];
    for _ in 0..rounds {
        for (case, figures) in cases.iter().zip(&mut results) {
            // Closing the last case's thousands of sockets would count toward this one's start-up.
            tokio::time::sleep(SPELL).await;
            let round = measure(*case)
                .await
                .map_err(|error| format!("{case:?}: {error}"))?;
            eprintln!("{case:?}: {round:.3?}");
            figures.push(round);
        }
    }
    let median = |mut rounds: Vec<[f64; N]>| {
        std::array::from_fn(|column| {
            rounds.sort_by(|left, right| left[column].total_cmp(&right[column]));
            rounds[rounds.len() / 2][column]
        })
    };
    Ok(cases
        .iter()
        .copied()
        .zip(results.into_iter().map(median))
        .collect())
}
