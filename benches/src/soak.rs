//! A long run in which three turns of ten go wrong. It fails unless the server gives back all that
//! they took.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::time::{interval, sleep};
use tonic::transport::Endpoint;
use turnpike_client::proto::turn_event::Event;
use turnpike_client::proto::turn_service_client::TurnServiceClient;
use turnpike_client::proto::{Stop, StopKind};

use crate::BenchResult;
use crate::client::plain_http_client;
use crate::mock::Mock;
use crate::report::{header, row};
use crate::scenario::{CUT_OFF, PACED, REFUSED, SHORT, Scenario, TOOL_LOOP, VERY_LONG};
use crate::subject::{Subject, TurnpikeSetup};
use crate::turn::{LONG_HISTORY, Size};

const TURNS_PER_SECOND: u32 = 25;
const MAX_IN_FLIGHT: usize = 200;
const SAMPLES: u32 = 5;
/// The server cancels a turn whose reader has stalled for this long.
const STALL_LIMIT: Duration = Duration::from_secs(1);
/// Idle connections to a provider are closed within this time.
const IDLE_TIMEOUT: Duration = Duration::from_secs(200);
const IDLE_POLL_INTERVAL: Duration = Duration::from_secs(5);
/// A stream's window of this size fills as soon as its reader stalls.
const SMALL_WINDOW_BYTES: u32 = 4096;
const COLUMNS: [&str; 5] = [
    "Memory, MiB",
    "Sockets",
    "Tasks",
    "Admitted turns",
    "Admitted bytes",
];

/// The server under the soak, with traces, metrics and quotas on.
struct Soak {
    subject: Subject,
    address: SocketAddr,
    metrics_address: SocketAddr,
}

/// What the server holds at one moment.
struct Sample {
    memory_mib: usize,
    sockets: usize,
    tasks: usize,
    admitted_turns: usize,
    admitted_bytes: usize,
}

pub async fn run(mock: &Mock, duration: Duration) -> BenchResult<String> {
    let soak = Soak::start(mock).await?;
    let before = soak.sample().await?;
    let mut table = header(COLUMNS) + &before.row("Before");

    let turns = duration.as_secs() * u64::from(TURNS_PER_SECOND);
    let ((), rows) = tokio::try_join!(soak.run_turns(turns), soak.sample_rows(duration))?;
    table += &rows;

    let ended = Instant::now();
    while !soak.sample().await?.is_back_to(&before) && ended.elapsed() < IDLE_TIMEOUT {
        sleep(IDLE_POLL_INTERVAL).await;
    }
    let idle_seconds = ended.elapsed().as_secs();
    let after = soak.sample().await?;
    table += &after.row(&format!("Idle for {idle_seconds} s"));

    if !after.is_back_to(&before) {
        return Err(format!("something was not given back:\n{table}").into());
    }
    Ok(format!(
        "{turns} turns, each of which ended as it should.\n\n{table}"
    ))
}

impl Soak {
    async fn start(mock: &Mock) -> BenchResult<Self> {
        let mut setup = TurnpikeSetup::new(mock)?;
        setup.add_tool();
        let metrics_address = setup.add_metrics()?;
        setup.add_traces();
        setup.config["limits"] = json!({"reader_stall": format!("{}s", STALL_LIMIT.as_secs())});
        setup.profile()["guardrails"] =
            json!({"quota": {"in_flight": MAX_IN_FLIGHT, "usd_per_day": "1000000"}});

        let address = setup.address;
        Ok(Self {
            subject: setup.start().await?,
            address,
            metrics_address,
        })
    }

    /// Starts turns at a steady rate, and waits for them all.
    async fn run_turns(&self, count: u64) -> BenchResult {
        let mut timer = interval(Duration::from_secs(1) / TURNS_PER_SECOND);
        let ticks = stream::poll_fn(|context| timer.poll_tick(context).map(Some));
        stream::iter(0..count)
            .zip(ticks)
            .map(|(index, _)| self.run_turn(index))
            .buffer_unordered(MAX_IN_FLIGHT)
            .try_collect()
            .await
    }

    /// Of each twenty turns, two fail at the provider, two are abandoned and two stall.
    async fn run_turn(&self, index: u64) -> BenchResult {
        match index % 20 {
            0 => {
                let stop = self.read_after(Duration::ZERO, REFUSED).await?;
                check_stop(index, &stop, StopKind::ProviderError, "")
            }
            10 => {
                let stop = self.read_after(Duration::ZERO, CUT_OFF).await?;
                check_stop(index, &stop, StopKind::StreamIncomplete, "")
            }
            2 | 12 => {
                let stop = self.read_after(STALL_LIMIT * 10, VERY_LONG).await?;
                check_stop(index, &stop, StopKind::Cancelled, "reader_stalled")
            }
            1 | 11 => self.abandon(PACED).await,
            3 => self.complete(SHORT, Size::with_history(LONG_HISTORY)).await,
            4 | 14 => self.complete(PACED, Size::default()).await,
            5 | 15 => self.complete(TOOL_LOOP, Size::default()).await,
            _ => self.complete(SHORT, Size::with_history(10)).await,
        }
    }

    async fn complete(&self, scenario: Scenario, size: Size) -> BenchResult {
        let client = &self.subject.client;
        client.run(&client.sized_turn(scenario, size)).await?;
        Ok(())
    }

    /// Drops a turn's stream after its first word.
    async fn abandon(&self, scenario: Scenario) -> BenchResult {
        let client = &self.subject.client;
        client.open(&client.turn(scenario)).await?;
        Ok(())
    }

    /// Starts a turn on a connection of its own, reads nothing for `delay`, and then reads to the
    /// turn's stop.
    async fn read_after(&self, delay: Duration, scenario: Scenario) -> BenchResult<Stop> {
        let endpoint = Endpoint::from_shared(format!("http://{}", self.address))?
            .initial_stream_window_size(SMALL_WINDOW_BYTES);
        let request = self.subject.client.turn(scenario).grpc;
        let mut client = TurnServiceClient::connect(endpoint).await?;
        let mut events = client.run_turn(request).await?.into_inner();

        sleep(delay).await;
        while let Some(event) = events.message().await? {
            if let Some(Event::Done(done)) = event.event {
                return Ok(done.stop.unwrap_or_default());
            }
        }
        Err("a turn had no `done`".into())
    }

    /// Takes samples at even steps through `duration`, and returns their rows.
    async fn sample_rows(&self, duration: Duration) -> BenchResult<String> {
        let step = duration / SAMPLES;
        let mut rows = String::new();
        for number in 1..=SAMPLES {
            sleep(step).await;
            let seconds = (step * number).as_secs();
            rows += &self.sample().await?.row(&format!("After {seconds} s"));
        }
        Ok(rows)
    }

    async fn sample(&self) -> BenchResult<Sample> {
        // The sockets are counted before the request for the metrics adds one.
        let memory_mib = self.subject.process.resident_mib()? as usize;
        let sockets = self.subject.process.open_sockets()?;

        let url = format!("http://{}/metrics", self.metrics_address);
        let metrics = plain_http_client()?.get(url).send().await?.text().await?;
        Ok(Sample {
            memory_mib,
            sockets,
            tasks: read_gauge(&metrics, "tasks")?,
            admitted_turns: read_gauge(&metrics, "admitted_turns")?,
            admitted_bytes: read_gauge(&metrics, "admitted_bytes")?,
        })
    }
}

impl Sample {
    /// A count may be lower than before: a connection to the provider is open at the start, and
    /// may have been closed since. Memory is shown but not judged.
    fn is_back_to(&self, before: &Self) -> bool {
        self.sockets <= before.sockets
            && self.tasks <= before.tasks
            && self.admitted_turns <= before.admitted_turns
            && self.admitted_bytes <= before.admitted_bytes
    }

    fn row(&self, name: &str) -> String {
        let cells = [
            self.memory_mib,
            self.sockets,
            self.tasks,
            self.admitted_turns,
            self.admitted_bytes,
        ];
        row(name, cells)
    }
}

fn check_stop(index: u64, stop: &Stop, kind: StopKind, native_prefix: &str) -> BenchResult {
    if stop.kind() != kind || !stop.native.starts_with(native_prefix) {
        return Err(format!("turn {index} ended {stop:?}").into());
    }
    Ok(())
}

fn read_gauge(metrics: &str, name: &str) -> BenchResult<usize> {
    let prefix = format!("turnpike_{name} ");
    let value = metrics.lines().find_map(|line| line.strip_prefix(&prefix));
    let value = value.and_then(|value| value.parse().ok());
    value.ok_or_else(|| format!("there is no gauge of {name}").into())
}
