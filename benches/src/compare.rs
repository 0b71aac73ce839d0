//! Turnpike beside its peers: the four workloads, the table and the chart.

use crate::load::Client;
use crate::measure::{cpu_per_turn, first_token_ms, hold, medians};
use crate::mock::{Mock, PACED, TOGETHER};
use crate::report::{head, rounded, row};
use crate::{Outcome, Plan, peers};

const COLUMNS: [&str; 7] = [
    "CPU per short turn, µs",
    "CPU per chunk, µs",
    "CPU per 400 KB turn, µs",
    "Added first token, ms",
    "Idle memory, MiB",
    "Memory per stream, KiB",
    "Start-up, ms",
];
const TARGETS: [(&str, [Option<f64>; 7]); 2] = [
    (
        "Turnpike",
        [
            Some(0.5),
            Some(0.85),
            Some(0.5),
            Some(0.8),
            Some(0.5),
            Some(1.0),
            Some(0.33),
        ],
    ),
    (
        "Turnpike, guards off",
        [
            Some(0.35),
            Some(0.75),
            Some(0.2),
            Some(0.6),
            None,
            None,
            None,
        ],
    ),
];

type Figures = [f64; COLUMNS.len()];

pub async fn run(mock: &Mock, plan: &Plan) -> Outcome<String> {
    let is_wanted =
        |name: &&str| plan.only.is_empty() || plan.only.iter().any(|start| name.starts_with(start));
    let names: Vec<_> = peers::NAMES.into_iter().filter(is_wanted).collect();
    let results = medians(&names, plan.rounds, async |name| {
        workloads(name, mock, plan).await
    })
    .await?;
    if let Some(folder) = &plan.write {
        std::fs::write(folder.join("performance.svg"), chart(&results))?;
    }
    Ok(format!(
        "The median of {} rounds.\n\n{}",
        plan.rounds,
        table(&results)
    ))
}

async fn workloads(name: &str, mock: &Mock, plan: &Plan) -> Outcome<Figures> {
    let subject = peers::start(name, mock, &plan.environments).await?;
    let (client, idle) = (&subject.client, subject.process.resident_kib()? / 1024.0);
    let direct = Client::http(mock.root() + "/chat/completions", "gpt-4o-mini")?;
    let short = cpu_per_turn(&subject, &client.turn(TOGETHER, 0), 32).await?;
    let added = first_token_ms(client).await?[0] - first_token_ms(&direct).await?[0];
    // LiteLLM cannot keep up with more.
    let share = if name == "LiteLLM" { 5 } else { 1 };
    let paced =
        cpu_per_turn(&subject, &client.turn(PACED, 0), 200 / share).await? / PACED.chunks as f64;
    let long = cpu_per_turn(&subject, &client.turn(TOGETHER, 200), 8).await?;
    let start_up = subject.start_up.as_secs_f64() * 1000.0;
    drop(subject);
    // In a new process, so that no stream lives in memory that an earlier workload freed.
    let [held, _] = hold(
        &peers::start(name, mock, &plan.environments).await?,
        2_000 / share,
    )
    .await?;
    Ok([short, paced, long, added, idle, held, start_up])
}

fn table(results: &[(&str, Figures)]) -> String {
    let of = |wanted: &str| {
        results
            .iter()
            .find(|(name, _)| *name == wanted)
            .map(|(_, figures)| figures)
    };
    let mut table = head(COLUMNS);
    table.extend(
        results
            .iter()
            .map(|(name, figures)| row(name, figures.map(rounded))),
    );
    for (name, targets) in TARGETS {
        let Some((ours, theirs)) = of(name).zip(of("SMG")) else {
            continue;
        };
        let cell = |column: usize| match (ours[column] / theirs[column], targets[column]) {
            (ratio, Some(target)) if ratio > target => format!("{ratio:.2} (**misses** {target})"),
            (ratio, Some(target)) => format!("{ratio:.2} (meets {target})"),
            (ratio, None) => format!("{ratio:.2}"),
        };
        table += &row(&format!("{name} ÷ SMG"), (0..COLUMNS.len()).map(cell));
    }
    if let Some((ours, floor)) = of("Turnpike").zip(of("nginx")) {
        table += &row(
            "Turnpike ÷ nginx",
            ours.iter()
                .zip(floor)
                .map(|(ours, floor)| format!("{:.1}", ours / floor)),
        );
    }
    table
}

/// LiteLLM is left to the table, as its bars would flatten the rest.
fn chart(results: &[(&str, Figures)]) -> String {
    let shown: Vec<_> = results
        .iter()
        .filter(|(name, _)| !name.contains(',') && *name != "LiteLLM")
        .collect();
    let mut svg = r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 250" font-family="sans-serif" font-size="12"><rect width="900" height="250" fill="#fff"/>"##.to_owned();
    for (column, title) in COLUMNS.iter().enumerate().take(6) {
        let (left, top) = (10 + column % 3 * 300, 20 + column / 3 * 120);
        let most = shown
            .iter()
            .map(|(_, figures)| figures[column])
            .fold(f64::MIN_POSITIVE, f64::max);
        svg += &format!("\n<text x=\"{left}\" y=\"{top}\" font-weight=\"bold\">{title}</text>");
        for (index, (name, figures)) in shown.iter().enumerate() {
            let (y, width, colour) = (
                top + 22 + index * 20,
                (figures[column] / most * 150.0).max(1.0) as usize,
                if *name == "Turnpike" {
                    "#0b6bcb"
                } else {
                    "#a7b0ba"
                },
            );
            svg += &format!(
                r#"<text x="{left}" y="{y}">{name}</text><rect x="{}" y="{}" width="{width}" height="14" fill="{colour}"/>"#,
                left + 80,
                y - 11
            );
            svg += &format!(
                r#"<text x="{}" y="{y}">{}</text>"#,
                left + 85 + width,
                rounded(figures[column])
            );
        }
    }
    svg + "\n</svg>\n"
}
