//! A scripted provider that speaks every dialect and checks the requests that it gets. It serves HTTP tools too.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Uri};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::wire::{self, Piece};

#[derive(Clone, Debug)]
pub enum Reply {
    /// The pieces, then the ending: `stop`, `length` or `filter`; `cut` to close early; `hang` to stay open.
    Stream(Vec<Piece>, &'static str),
    Raw(u16, &'static [(&'static str, &'static str)], String),
    /// A body with its content type.
    Bytes(&'static str, Vec<u8>),
    /// Sends this for ever.
    Endless(String),
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub body: Value,
}

#[derive(Clone)]
pub struct Provider {
    pub url: String,
    script: Arc<Mutex<Script>>,
    /// `/tools/slow` and the reply `gated` each wait for a permit.
    pub gate: Arc<Semaphore>,
    /// Each open reply holds a clone.
    open: Arc<()>,
}

type Responder = Box<dyn FnMut(&Value) -> Reply + Send>;

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    otherwise: Option<Responder>,
    seen: Vec<Seen>,
}

pub fn say(text: &str) -> Reply {
    Reply::Stream(vec![Piece::Text(text.into())], "stop")
}

/// Says the text one character at a time.
pub fn spell_out(text: &str) -> Reply {
    let pieces = text.chars().map(|sign| Piece::Text(sign.into()));
    Reply::Stream(pieces.collect(), "stop")
}

pub fn call(name: &str, arguments: &str) -> Reply {
    Reply::Stream(
        vec![Piece::Thought, Piece::Call(name.into(), arguments.into())],
        "stop",
    )
}

impl Provider {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let provider = Self {
            url,
            script: Arc::default(),
            gate: Arc::new(Semaphore::new(0)),
            open: Arc::default(),
        };
        let routes = axum::Router::new()
            .fallback(respond)
            .layer(DefaultBodyLimit::disable());
        let state = (
            provider.script.clone(),
            provider.gate.clone(),
            Arc::downgrade(&provider.open),
        );
        tokio::spawn(axum::serve(listener, routes.with_state(state)).into_future());
        provider
    }

    /// Forgets what it has seen.
    pub fn play(&self, replies: impl IntoIterator<Item = Reply>) {
        *self.script.lock().unwrap() = Script {
            replies: replies.into_iter().collect(),
            ..Script::default()
        };
    }

    pub fn always(&self, responder: impl FnMut(&Value) -> Reply + Send + 'static) {
        *self.script.lock().unwrap() = Script {
            otherwise: Some(Box::new(responder)),
            ..Script::default()
        };
    }

    pub fn requests(&self) -> Vec<Seen> {
        self.script
            .lock()
            .unwrap()
            .seen
            .iter()
            .filter(|seen| !seen.path.starts_with("/tools/"))
            .cloned()
            .collect()
    }

    pub fn tool_runs(&self) -> Vec<Seen> {
        self.script
            .lock()
            .unwrap()
            .seen
            .iter()
            .filter(|seen| seen.path.starts_with("/tools/"))
            .cloned()
            .collect()
    }

    pub fn last(&self) -> Value {
        self.requests().pop().unwrap().body
    }

    pub fn open_replies(&self) -> usize {
        Arc::strong_count(&self.open) - 1
    }
}

type Shared = (Arc<Mutex<Script>>, Arc<Semaphore>, std::sync::Weak<()>);

async fn respond(
    State((script, gate, open)): State<Shared>,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    let (path, body) = (
        uri.to_string(),
        serde_json::from_slice::<Value>(&bytes).unwrap_or_default(),
    );
    script.lock().unwrap().seen.push(Seen {
        path: path.clone(),
        headers,
        bytes: bytes.clone(),
        body: body.clone(),
    });
    let reply = match path.strip_prefix("/tools/") {
        Some("huge") => Reply::Endless("x".repeat(64 * 1024)),
        Some("broken") => Reply::Raw(500, &[], "it broke".into()),
        Some(name) => {
            if name == "slow" {
                gate.acquire().await.unwrap().forget();
            }
            Reply::Raw(
                200,
                &[("content-type", "application/json")],
                String::from_utf8_lossy(&bytes).into(),
            )
        }
        None => {
            let mut script = script.lock().unwrap();
            let scripted = script
                .replies
                .pop_front()
                .or_else(|| Some(script.otherwise.as_mut()?(&body)));
            let broken_rule = matches!(scripted, Some(Reply::Stream(..)))
                .then(|| super::rules::check(wire::dialect_of(&path), &body).err())
                .flatten();
            broken_rule
                .map(|rule| Reply::Raw(400, &[], rule))
                .or(scripted)
                .unwrap_or(Reply::Raw(400, &[], "the script is over".into()))
        }
    };
    let (held, mut response) = (open.upgrade(), Response::builder());
    let chunks = match reply {
        Reply::Raw(status, headers, text) => {
            response = headers
                .iter()
                .fold(response.status(status), |response, (name, value)| {
                    response.header(*name, *value)
                });
            stream::iter([Bytes::from(text)]).boxed()
        }
        Reply::Bytes(content_type, bytes) => {
            response = response.header("content-type", content_type);
            stream::iter([Bytes::from(bytes)]).boxed()
        }
        Reply::Endless(text) => stream::repeat(Bytes::from(text)).boxed(),
        Reply::Stream(pieces, ending) => {
            let (start, end) = wire::encode(wire::dialect_of(&path), &pieces, ending);
            let end = stream::once(async move {
                match ending {
                    "hang" => std::future::pending().await,
                    "gated" => gate.acquire().await.unwrap().forget(),
                    _ => {}
                }
                if ending == "cut" { Bytes::new() } else { end }
            });
            stream::iter([start]).chain(end).boxed()
        }
    };
    response
        .body(Body::from_stream(
            chunks.map(move |chunk| Ok::<_, Infallible>((chunk, &held).0)),
        ))
        .unwrap()
}
