//! Sends turns to a subject, over gRPC or over HTTP, and checks every reply.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use memchr::memmem;
use tonic::transport::{Certificate, Channel, ClientTlsConfig};
use turnpike_client::proto::turn_service_client::TurnServiceClient;
use turnpike_client::proto::{TurnEvent, turn_event::Event};

use crate::BenchResult;
use crate::dialects::WORD;
use crate::scenario::Scenario;
use crate::turn::{Size, Turn};

/// The bearer token of every HTTP request, and the key that subjects give the mock.
pub const API_KEY: &str = "sk-bench";

/// How many words each piece of a reply has.
type WordCounts = BoxStream<'static, BenchResult<usize>>;

/// A host. Turnpike is called over gRPC, and the peers in OpenAI's chat protocol.
pub enum Client {
    Grpc(Channel),
    Http {
        client: reqwest::Client,
        url: String,
        model: &'static str,
    },
}

/// A reply whose first words have come. Dropping it abandons the turn.
pub struct OpenReply {
    pub first_words: usize,
    pub rest: WordCounts,
}

impl Client {
    /// With the PEM of a certificate authority, the client uses TLS.
    pub fn grpc(address: SocketAddr, authority: Option<&str>) -> BenchResult<Self> {
        let endpoint = match authority {
            None => Channel::from_shared(format!("http://{address}"))?,
            Some(pem) => {
                let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem));
                Channel::from_shared(format!("https://{address}"))?.tls_config(tls)?
            }
        };
        Ok(Self::Grpc(endpoint.connect_lazy()))
    }

    pub fn http(url: String, model: &'static str) -> BenchResult<Self> {
        let client = plain_http_client()?;
        Ok(Self::Http { client, url, model })
    }

    /// Builds a turn that has only its question.
    pub fn turn(&self, scenario: Scenario) -> Turn {
        self.sized_turn(scenario, Size::default())
    }

    pub fn sized_turn(&self, scenario: Scenario, size: Size) -> Turn {
        let http_model = match self {
            Self::Grpc(_) => "",
            Self::Http { model, .. } => model,
        };
        Turn::new(scenario, size, http_model)
    }

    /// Starts a turn, and waits for its first word.
    pub async fn open(&self, turn: &Turn) -> BenchResult<OpenReply> {
        let mut rest = match self {
            Self::Grpc(channel) => send_grpc(channel, turn).await?,
            Self::Http { client, url, .. } => send_http(client, url, turn).await?,
        };
        while let Some(first_words) = rest.try_next().await? {
            if first_words > 0 {
                return Ok(OpenReply { first_words, rest });
            }
        }
        Err("a reply had no text".into())
    }

    /// Runs a turn to its end, and returns the time to its first word. A reply that lacks any of
    /// its words is an error.
    pub async fn run(&self, turn: &Turn) -> BenchResult<Duration> {
        let started = Instant::now();
        let mut reply = self.open(turn).await?;
        let first_word_time = started.elapsed();

        let mut words = reply.first_words;
        while let Some(more) = reply.rest.try_next().await? {
            words += more;
        }
        let expected = turn.scenario.chunks;
        if words != expected {
            return Err(format!("a reply had {words} words of {expected}").into());
        }
        Ok(first_word_time)
    }

    /// Keeps `concurrency` turns going for `duration`, and returns each one's time to its first
    /// word. At least `concurrency` turns are run.
    pub async fn sustain(
        &self,
        turn: &Turn,
        concurrency: usize,
        duration: Duration,
    ) -> BenchResult<Vec<Duration>> {
        let deadline = Instant::now() + duration;
        let starts = (0..).take_while(|&index| index < concurrency || Instant::now() < deadline);
        stream::iter(starts)
            .map(|_| self.run(turn))
            .buffer_unordered(concurrency)
            .try_collect()
            .await
    }
}

/// This client reads no certificates, as that would count toward a server's start-up.
pub fn plain_http_client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
}

async fn send_grpc(channel: &Channel, turn: &Turn) -> BenchResult<WordCounts> {
    let mut client = TurnServiceClient::new(channel.clone());
    let events = client.run_turn(turn.grpc.clone()).await?.into_inner();
    Ok(events.map(|event| words_in_event(event?)).boxed())
}

fn words_in_event(event: TurnEvent) -> BenchResult<usize> {
    match event.event {
        Some(Event::Text(delta)) => Ok(delta.text.matches(' ').count()),
        Some(Event::Error(error)) => Err(format!("{error:?}").into()),
        _ => Ok(0),
    }
}

async fn send_http(client: &reqwest::Client, url: &str, turn: &Turn) -> BenchResult<WordCounts> {
    let request = client
        .post(url)
        .bearer_auth(API_KEY)
        .header("content-type", "application/json")
        .body(turn.http.clone());
    let response = request.send().await?.error_for_status()?;

    let reader = HttpWords {
        response,
        tail: Vec::new(),
    };
    let counts = stream::try_unfold(reader, async |mut reader| {
        let count = reader.count_next_chunk().await?;
        Ok(count.map(|count| (count, reader)))
    });
    Ok(counts.boxed())
}

/// Counts the words in a body without parsing it, as the load shares its cores with the subject.
struct HttpWords {
    response: reqwest::Response,
    /// The end of the last chunk, which is too short to be a word but may be the start of one.
    tail: Vec<u8>,
}

impl HttpWords {
    async fn count_next_chunk(&mut self) -> BenchResult<Option<usize>> {
        let Some(chunk) = self.response.chunk().await? else {
            return Ok(None);
        };
        self.tail.extend_from_slice(&chunk);
        let words = memmem::find_iter(&self.tail, WORD).count();
        let counted = self.tail.len().saturating_sub(WORD.len() - 1);
        self.tail.drain(..counted);
        Ok(Some(words))
    }
}
