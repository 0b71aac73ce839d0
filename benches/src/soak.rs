//! A long run in which three turns of ten go wrong. It fails unless all that they took is given back.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::time::{interval, sleep};
use tonic::transport::Endpoint;
use turnpike_client::proto::turn_event::Event;
use turnpike_client::proto::turn_service_client::TurnServiceClient;
use turnpike_client::proto::{Stop, StopKind};

use crate::load::Client;
use crate::mock::{CUT, FLOOD, LOOP, Mock, PACED, Pace, REFUSED, TOGETHER};
use crate::report::{head, row};
use crate::subject::{Subject, free_address};
use crate::{Outcome, costs};

const TURNS_A_SECOND: u32 = 25;
const SAMPLES: u32 = 5;
const STALL: Duration = Duration::from_secs(1);
/// Idle connections to a provider are closed within this.
const SETTLING: Duration = Duration::from_secs(200);
const GAUGES: [&str; 3] = ["tasks", "admitted_turns", "admitted_bytes"];

struct Soak {
    subject: Subject,
    address: String,
    metrics: String,
}

pub async fn run(mock: &Mock, length: Duration) -> Outcome<String> {
    let (mut address, metrics) = (String::new(), free_address()?);
    let subject = Subject::turnpike(mock, |config| {
        address.extend(config["listen"].as_str());
        costs::add_tool(config, mock);
        config["metrics"] = json!({"listen": metrics});
        config["traces"] = json!({"dir": "traces"});
        config["limits"] = json!({"reader_stall": format!("{}s", STALL.as_secs())});
        config["profiles"][0]["guardrails"] =
            json!({"quota": {"in_flight": 200, "usd_per_day": "1000000"}});
    });
    let soak = Soak {
        subject: subject.await?,
        address,
        metrics,
    };
    let mut table = head([
        "Memory, MiB",
        "Sockets",
        "Tasks",
        "Admitted turns",
        "Admitted bytes",
    ]);
    let before = soak.sample("Before", &mut table).await?;

    let (turns, mut ticks) = (
        length.as_secs() * u64::from(TURNS_A_SECOND),
        interval(Duration::from_secs(1) / TURNS_A_SECOND),
    );
    let ticks = stream::poll_fn(|context| ticks.poll_tick(context).map(Some));
    let load = stream::iter(0..turns)
        .zip(ticks)
        .map(|(index, _)| soak.turn(index))
        .buffer_unordered(200);
    let samples = async {
        for sample in 1..=SAMPLES {
            sleep(length / SAMPLES).await;
            soak.sample(
                &format!("After {} s", (length / SAMPLES * sample).as_secs()),
                &mut table,
            )
            .await?;
        }
        Ok(())
    };
    tokio::try_join!(load.try_collect::<()>(), samples)?;

    // One connection to the provider is open at the start, and may be closed by now.
    let (ended, is_back) = (Instant::now(), |now: [usize; 4]| {
        now.iter().zip(before).all(|(now, then)| *now <= then)
    });
    while !is_back(soak.sample("", &mut String::new()).await?) && ended.elapsed() < SETTLING {
        sleep(Duration::from_secs(5)).await;
    }
    if !is_back(
        soak.sample(
            &format!("Idle for {} s", ended.elapsed().as_secs()),
            &mut table,
        )
        .await?,
    ) {
        return Err(format!("something was not given back:\n{table}").into());
    }
    Ok(format!(
        "{turns} turns, each of which ended as it should.\n\n{table}"
    ))
}

impl Soak {
    async fn turn(&self, index: u64) -> Outcome {
        let client = &self.subject.client;
        let expect = |stop: Stop, kind: StopKind, native: &str| {
            let is_right = stop.kind() == kind && stop.native.starts_with(native);
            if is_right {
                Ok(())
            } else {
                Err(format!("turn {index} ended {stop:?}").into())
            }
        };
        match index % 20 {
            0 => expect(
                self.read_late(REFUSED, Duration::ZERO).await?,
                StopKind::ProviderError,
                "",
            ),
            10 => expect(
                self.read_late(CUT, Duration::ZERO).await?,
                StopKind::StreamIncomplete,
                "",
            ),
            1 | 11 => client.open(&client.turn(PACED, 0)).await.map(drop),
            2 | 12 => expect(
                self.read_late(FLOOD, STALL * 10).await?,
                StopKind::Cancelled,
                "reader_stalled",
            ),
            3 => client.run(&client.turn(TOGETHER, 200)).await.map(drop),
            4 | 14 => client.run(&client.turn(PACED, 0)).await.map(drop),
            5 | 15 => client.run(&client.turn(LOOP, 0)).await.map(drop),
            _ => client.run(&client.turn(TOGETHER, 10)).await.map(drop),
        }
    }

    /// On a connection of its own, whose window is small enough to fill.
    async fn read_late(&self, pace: Pace, delay: Duration) -> Outcome<Stop> {
        let endpoint = Endpoint::from_shared(format!("http://{}", self.address))?
            .initial_stream_window_size(4096);
        let request = self.subject.client.turn(pace, 0).grpc;
        let mut events = TurnServiceClient::connect(endpoint)
            .await?
            .run_turn(request)
            .await?
            .into_inner();
        sleep(delay).await;
        loop {
            if let Some(Event::Done(done)) =
                events.message().await?.ok_or("a turn had no `done`")?.event
            {
                return Ok(done.stop.unwrap_or_default());
            }
        }
    }

    /// Adds a row, and gives its counts.
    async fn sample(&self, name: &str, table: &mut String) -> Outcome<[usize; 4]> {
        let (process, scrape) = (
            &self.subject.process,
            format!("http://{}/metrics", self.metrics),
        );
        let (mib, sockets) = (process.resident_kib()? as usize / 1024, process.sockets()?);
        let page = Client::plain_http()?
            .get(scrape)
            .send()
            .await?
            .text()
            .await?;
        let [tasks, turns, bytes] = GAUGES.map(|gauge| {
            let value = page
                .lines()
                .find_map(|line| line.strip_prefix(&format!("turnpike_{gauge} ")));
            value
                .and_then(|value| value.parse().ok())
                .ok_or(format!("there is no gauge of {gauge}"))
        });
        let counts = [sockets, tasks?, turns?, bytes?];
        *table += &row(name, [mib].into_iter().chain(counts));
        Ok(counts)
    }
}
