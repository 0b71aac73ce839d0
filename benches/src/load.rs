//! The same turn over gRPC or over HTTP. Every reply is checked.

use std::time::{Duration, Instant};

use axum::body::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tonic::transport::{Certificate, Channel, ClientTlsConfig};
use turnpike_client::proto::turn_service_client::TurnServiceClient;
use turnpike_client::proto::{self as pb, turn_event::Event};

use crate::Outcome;
use crate::dialects::WORD;
use crate::mock::Pace;

const PROSE: &str = include_str!("../../LICENSE");
/// A fixed sample of Rust, so that the workload does not change with the source.
const CODE: &str = include_str!("../code.txt");

pub enum Client {
    Grpc(Channel),
    Http {
        client: reqwest::Client,
        url: String,
        model: &'static str,
    },
}

pub struct Turn {
    pub pace: Pace,
    pub grpc: pb::RunTurnRequest,
    http: Bytes,
}

impl Client {
    /// With an `authority`, over TLS.
    pub fn grpc(address: &str, authority: Option<&str>) -> Outcome<Self> {
        let endpoint = match authority.map(Certificate::from_pem) {
            None => Channel::from_shared(format!("http://{address}"))?,
            Some(authority) => Channel::from_shared(format!("https://{address}"))?
                .tls_config(ClientTlsConfig::new().ca_certificate(authority))?,
        };
        Ok(Self::Grpc(endpoint.connect_lazy()))
    }

    pub fn http(url: String, model: &'static str) -> Outcome<Self> {
        Ok(Self::Http {
            client: Self::plain_http()?,
            url,
            model,
        })
    }

    /// It reads no certificates, which would count toward a server's start-up.
    pub fn plain_http() -> Outcome<reqwest::Client> {
        Ok(reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()?)
    }

    /// A question of 1 KB, after `messages` of 2 KB each. With history come ten tools.
    pub fn turn(&self, pace: Pace, messages: usize) -> Turn {
        self.turn_with_tools(pace, messages, messages.min(10))
    }

    pub fn turn_with_tools(&self, pace: Pace, messages: usize, tools: usize) -> Turn {
        let text = format!("{} {}", pace.mark(), &PROSE[2000..3000]);
        let content = |index: usize| -> String {
            let source = if index % 4 < 2 { PROSE } else { CODE };
            source
                .chars()
                .cycle()
                .skip(index * 37 % 5000)
                .take(2000)
                .collect()
        };
        let history: Vec<_> = (0..messages)
            .map(|index| (index % 2 == 0, content(index)))
            .collect();
        let parameters = json!({"type": "object", "properties": {"query": {"type": "string"}, "limit": {"type": "integer"}}, "required": ["query"]});
        let tools: Vec<_> = (0..tools)
            .map(|index| (format!("tool_{index}"), &PROSE[3000..3200]))
            .collect();

        let message = |(is_user, text): &(bool, String)| pb::Message {
            role: if *is_user {
                pb::Role::User
            } else {
                pb::Role::Assistant
            }
            .into(),
            content: text.clone(),
            ..Default::default()
        };
        let declare = |(name, about): &(String, &str)| pb::ToolDeclaration {
            name: name.clone(),
            description: (*about).to_owned(),
            parameters_json: parameters.to_string(),
            ..Default::default()
        };
        let input = Some(pb::TurnInput {
            text: text.clone(),
            history: history.iter().map(message).collect(),
            ..Default::default()
        });
        let grpc = pb::RunTurnRequest {
            profile: "p".to_owned(),
            input,
            dynamic_tools: tools.iter().map(declare).collect(),
            ..Default::default()
        };

        let said = history.into_iter().chain([(true, text)]).map(
            |(is_user, text)| json!({"role": if is_user { "user" } else { "assistant" }, "content": text}),
        );
        let model = if let Self::Http { model, .. } = self {
            model
        } else {
            ""
        };
        let mut http = json!({"model": model, "messages": said.collect::<Vec<_>>(), "stream": true, "stream_options": {"include_usage": true}});
        if !tools.is_empty() {
            http["tools"] = tools.iter().map(|(name, about)| json!({"type": "function", "function": {"name": name, "description": about, "parameters": parameters}})).collect();
        }
        Turn {
            pace,
            grpc,
            http: http.to_string().into(),
        }
    }

    /// Waits for the first word. The rest of the stream gives how many words each piece has.
    pub async fn open(&self, turn: &Turn) -> Outcome<(usize, BoxStream<'static, Outcome<usize>>)> {
        let mut words = match self {
            Self::Grpc(channel) => {
                let events = TurnServiceClient::new(channel.clone())
                    .run_turn(turn.grpc.clone())
                    .await?
                    .into_inner();
                let words = events.map(|event| match event?.event {
                    Some(Event::Text(delta)) => Ok(delta.text.matches(' ').count()),
                    Some(Event::Error(error)) => Err(format!("{error:?}").into()),
                    _ => Ok(0),
                });
                words.boxed()
            }
            Self::Http { client, url, .. } => {
                let request = client
                    .post(url)
                    .bearer_auth("sk-bench")
                    .header("content-type", "application/json")
                    .body(turn.http.clone());
                let chunks = stream::try_unfold(
                    request.send().await?.error_for_status()?,
                    async |mut reply| Outcome::Ok(reply.chunk().await?.map(|chunk| (chunk, reply))),
                );
                let mut tail = Vec::new();
                let count = move |chunk: Bytes| {
                    tail.extend_from_slice(&chunk);
                    let words = memchr::memmem::find_iter(&tail, WORD).count();
                    tail.drain(..tail.len().saturating_sub(WORD.len() - 1));
                    words
                };
                chunks.map_ok(count).boxed()
            }
        };
        loop {
            if let first @ 1.. = words.try_next().await?.ok_or("a reply had no text")? {
                return Ok((first, words));
            }
        }
    }

    /// Gives the time to the first word.
    pub async fn run(&self, turn: &Turn) -> Outcome<Duration> {
        let started = Instant::now();
        let ((first, rest), waited) = (self.open(turn).await?, started.elapsed());
        let words = rest
            .try_fold(first, async |sum, more| Ok(sum + more))
            .await?;
        if words == turn.pace.chunks {
            Ok(waited)
        } else {
            Err(format!("a reply had {words} words of {}", turn.pace.chunks).into())
        }
    }

    /// Keeps `at_once` turns going for `time`, and gives each one's time to its first word.
    pub async fn sustain(
        &self,
        turn: &Turn,
        at_once: usize,
        time: Duration,
    ) -> Outcome<Vec<Duration>> {
        let until = Instant::now() + time;
        let turns =
            stream::iter((0..).take_while(|index| *index < at_once || Instant::now() < until));
        turns
            .map(|_| self.run(turn))
            .buffer_unordered(at_once)
            .try_collect()
            .await
    }
}
