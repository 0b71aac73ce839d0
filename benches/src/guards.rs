//! The input guards' speed, false alarms and catches, and the growth of partial JSON.

use std::path::PathBuf;
use std::time::Instant;

use turnpike::internal::{DEFAULT_KINDS, Findings, InputGuard, Partials};

use crate::Outcome;

const ATTACKS: &str = include_str!("../injections.txt");

pub fn run(files: &[PathBuf]) -> Outcome {
    let guard = InputGuard::new(true, &DEFAULT_KINDS);
    let alarms = |text: &str| {
        let mut findings = Findings::default();
        guard.scrub(text, &mut findings);
        findings.injections + findings.redactions.values().sum::<usize>()
    };
    let texts: Vec<_> = files
        .iter()
        .filter_map(|file| Some((file, std::fs::read_to_string(file).ok()?)))
        .collect();
    let megabytes = texts.iter().map(|(_, text)| text.len()).sum::<usize>() as f64 / 1e6;
    let alarmed = texts
        .iter()
        .map(|(file, text)| (file, alarms(text)))
        .filter(|(_, count)| *count > 0);
    let total: usize = alarmed
        .map(|(file, count)| (println!("{count} in {}", file.display()), count).1)
        .sum();
    let started = Instant::now();
    texts
        .iter()
        .for_each(|(_, text)| _ = std::hint::black_box(alarms(text)));
    println!(
        "{total} alarms in {megabytes:.1} MB, at {:.0} MB/s",
        megabytes / started.elapsed().as_secs_f64()
    );

    let (caught, missed): (Vec<_>, Vec<_>) =
        ATTACKS.lines().skip(1).partition(|line| alarms(line) > 0);
    println!(
        "caught {} of {} attacks; missed:\n{}",
        caught.len(),
        caught.len() + missed.len(),
        missed.join("\n")
    );

    for deltas in [10_000, 100_000] {
        let (mut text, mut partials, started) =
            (String::from("["), Partials::default(), Instant::now());
        for _ in 0..deltas {
            text.push_str("\"word\",");
            std::hint::black_box(partials.next(&text));
        }
        println!("partial JSON over {deltas} deltas: {:?}", started.elapsed());
    }
    Ok(())
}
