//! Measures the input guards' speed, false alarms and catches, and the growth of partial JSON.

use std::fs;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use turnpike::internal::{Findings, InputGuard, PartialJson, REDACTED_KINDS};

/// Each line after the first is one attack.
const ATTACKS: &str = include_str!("../injections.txt");

pub fn run(harmless_files: &[PathBuf]) {
    let guard = InputGuard::new(true, &REDACTED_KINDS);
    report_false_alarms(&guard, harmless_files);
    report_catches(&guard);
    report_partial_json();
}

/// Files that are not text are skipped. The timing is of a second pass, when the guard is warm.
fn report_false_alarms(guard: &InputGuard, files: &[PathBuf]) {
    let mut texts = Vec::new();
    let mut total = 0;
    for file in files {
        let Ok(text) = fs::read_to_string(file) else {
            continue;
        };
        let alarms = count_alarms(guard, &text);
        if alarms > 0 {
            println!("{alarms} in {}", file.display());
        }
        total += alarms;
        texts.push(text);
    }

    let started = Instant::now();
    for text in &texts {
        black_box(count_alarms(guard, text));
    }
    let seconds = started.elapsed().as_secs_f64();

    let megabytes = texts.iter().map(String::len).sum::<usize>() as f64 / 1e6;
    let speed = megabytes / seconds;
    println!("{total} alarms in {megabytes:.1} MB, at {speed:.0} MB/s");
}

fn report_catches(guard: &InputGuard) {
    let attacks: Vec<_> = ATTACKS.lines().skip(1).collect();
    let mut missed = attacks.clone();
    missed.retain(|attack| count_alarms(guard, attack) == 0);

    let caught = attacks.len() - missed.len();
    println!("caught {caught} of {} attacks; missed:", attacks.len());
    println!("{}", missed.join("\n"));
}

fn report_partial_json() {
    for deltas in [10_000, 100_000] {
        let mut text = String::from("[");
        let mut partials = PartialJson::default();
        let started = Instant::now();
        for _ in 0..deltas {
            text.push_str("\"word\",");
            black_box(partials.snapshot(&text));
        }
        println!("partial JSON over {deltas} deltas: {:?}", started.elapsed());
    }
}

fn count_alarms(guard: &InputGuard, text: &str) -> usize {
    let mut findings = Findings::default();
    guard.scrub(text, &mut findings);
    findings.injections + findings.redactions.values().sum::<usize>()
}
