//! How time and memory grow, and what heavy neighbours do to a light turn.

use serde_json::{Value, json};

use crate::Outcome;
use crate::load::Client;
use crate::measure::{SPELL, cpu_per_turn, first_token_ms, hold, medians};
use crate::mock::{FLOOD, MANY, Mock, TOGETHER};
use crate::report::{head, rounded, row};
use crate::subject::Subject;

const STREAMS: usize = 10_000;
const SIZES: [(&str, usize); 4] = [
    ("messages", 200),
    ("chunks", MANY.chunks),
    ("tools", 50),
    ("profiles", 100),
];

pub async fn run(mock: &Mock, rounds: u8) -> Outcome<String> {
    let sizes: Vec<_> = SIZES
        .into_iter()
        .flat_map(|(what, usual)| [(what, usual), (what, usual * 10)])
        .collect();
    let growth = medians(&sizes, rounds, async |(what, count)| {
        sized(mock, what, count).await
    })
    .await?;
    let mut text = format!("The median of {rounds} rounds.\n\n");
    text += &head(["CPU per turn, µs", "Peak memory, MiB", "Start-up, ms"]);
    text.extend(
        growth
            .iter()
            .map(|((what, count), figures)| row(&format!("{count} {what}"), figures.map(rounded))),
    );

    let crowds = medians(&[0, 1, 8], rounds, async |heavy| among(mock, heavy).await).await?;
    text += &format!(
        "\n{}",
        head(["A short turn's first token, ms", "Its 99th percentile, ms"])
    );
    text.extend(crowds.iter().map(|(heavy, waits)| {
        row(
            &format!("Beside {heavy} turns of 400 KB"),
            waits.map(rounded),
        )
    }));

    let subject = Subject::turnpike(mock, |_| {}).await?;
    let [kib, cores] = hold(&subject, STREAMS).await?;
    let mib = subject.process.resident_kib()? / 1024.0;
    Ok(format!(
        "{text}\n{STREAMS} open streams, each with a chunk a second, take {mib:.0} MiB in all ({kib:.0} KiB each) \
         and {cores:.2} of a core.\n"
    ))
}

async fn sized(mock: &Mock, what: &str, count: usize) -> Outcome<[f64; 3]> {
    let of = |wanted: &str| if what == wanted { count } else { 0 };
    let subject = Subject::turnpike(mock, |config| {
        let first = config["profiles"][0].clone();
        let copy = |index: usize| {
            let mut profile = first.clone();
            profile["id"] = json!(format!("p{index}"));
            profile
        };
        config["profiles"] = (1..of("profiles"))
            .map(copy)
            .chain([first.clone()])
            .collect::<Value>();
    });
    let subject = subject.await?;
    let pace = [MANY, FLOOD]
        .into_iter()
        .find(|pace| pace.chunks == of("chunks"))
        .unwrap_or(TOGETHER);
    let turn = subject
        .client
        .turn_with_tools(pace, of("messages"), of("tools"));
    let cpu = cpu_per_turn(&subject, &turn, 8).await?;
    Ok([
        cpu,
        subject.process.peak_kib()? / 1024.0,
        subject.start_up.as_secs_f64() * 1000.0,
    ])
}

/// The heavy turns come from another host, and so on another connection.
async fn among(mock: &Mock, heavy: usize) -> Outcome<[f64; 2]> {
    let mut address = String::new();
    let subject =
        Subject::turnpike(mock, |config| address.extend(config["listen"].as_str())).await?;
    if heavy == 0 {
        return first_token_ms(&subject.client).await;
    }
    let other = Client::grpc(&address, None)?;
    let long = other.turn(TOGETHER, 200);
    Ok(tokio::try_join!(
        first_token_ms(&subject.client),
        other.sustain(&long, heavy, SPELL)
    )?
    .0)
}
