//! A provider that streams in every dialect, and a tool. The request's text says which workload it is.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use futures_util::{StreamExt, stream};
use memchr::memmem;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};

use crate::Outcome;
use crate::dialects::{self, Script};
use crate::subject::free_address;
use crate::tls::Certificate;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    pub name: &'static str,
    pub chunks: usize,
    pub gap: Duration,
}

pub const TOGETHER: Pace = Pace {
    name: "together",
    chunks: 16,
    gap: Duration::ZERO,
};
pub const PACED: Pace = Pace {
    name: "paced",
    chunks: 200,
    gap: Duration::from_millis(10),
};
pub const HELD: Pace = Pace {
    name: "held",
    chunks: 600,
    gap: Duration::from_secs(1),
};
pub const MANY: Pace = Pace {
    name: "many",
    chunks: 2_000,
    ..TOGETHER
};
pub const FLOOD: Pace = Pace {
    name: "flood",
    chunks: 20_000,
    ..TOGETHER
};
/// Two tool calls, one after the other, and then the answer.
pub const LOOP: Pace = Pace {
    name: "loop",
    ..TOGETHER
};
pub const REFUSED: Pace = Pace {
    name: "refused",
    ..TOGETHER
};
pub const CUT: Pace = Pace {
    name: "cut",
    ..TOGETHER
};

pub struct Mock {
    pub address: String,
    pub tls_address: String,
    /// Free for a store.
    pub store_address: String,
    pub certificate: Certificate,
}

impl Mock {
    pub async fn start() -> Outcome<Self> {
        let (scripts, call) = (Arc::new(dialects::scripts()?), dialects::tool_call());
        let models = json!({"object": "list", "data": [{"id": "gpt-4o-mini", "object": "model"}]})
            .to_string();
        let replies = async move |uri: Uri, body: Bytes| match scripts
            .iter()
            .find(|it| uri.path().contains(it.sign))
        {
            Some(script) => reply(script.clone(), call, &body),
            None => StatusCode::NOT_FOUND.into_response(),
        };
        let routes = axum::Router::new()
            .route("/tool", post(async |_: Bytes| "It was shipped on Monday."))
            .fallback(get(async || models).post(replies))
            .layer(DefaultBodyLimit::disable());
        let (certificate, [plain, secure]) = (Certificate::new()?, [listen()?, listen()?]);
        let (address, tls_address) = (
            plain.local_addr()?.to_string(),
            secure.local_addr()?.to_string(),
        );
        certificate.serve(secure, routes.clone())?;
        tokio::spawn(
            axum::serve(
                plain.tap_io(|socket| drop(socket.set_nodelay(true))),
                routes,
            )
            .into_future(),
        );
        Ok(Self {
            address,
            tls_address,
            store_address: free_address()?,
            certificate,
        })
    }

    pub fn root(&self) -> String {
        format!("http://{}/v1", self.address)
    }
}

impl Pace {
    pub fn mark(self) -> String {
        format!("PACE-{}", self.name)
    }
}

fn listen() -> Outcome<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    Ok(socket.listen(4096)?)
}

fn reply(
    Script {
        start, word, end, ..
    }: Script,
    call: Bytes,
    request: &[u8],
) -> Response {
    let marked = memmem::rfind(request, b"PACE-").map_or(&[][..], |at| &request[at + 5..]);
    let paces = [PACED, HELD, MANY, FLOOD, LOOP, REFUSED, CUT];
    let pace = paces
        .into_iter()
        .find(|pace| marked.starts_with(pace.name.as_bytes()))
        .unwrap_or(TOGETHER);
    let words = stream::iter(0..pace.chunks).then(move |index| {
        let word = word.clone();
        async move {
            if index > 0 && !pace.gap.is_zero() {
                tokio::time::sleep(pace.gap).await;
            }
            word
        }
    });
    let chunks = match pace {
        REFUSED => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        LOOP if memmem::find_iter(request, b"tool_call_id").count() < 2 => {
            stream::iter([call]).boxed()
        }
        CUT => words.boxed(),
        _ => stream::iter([start])
            .chain(words)
            .chain(stream::iter([end]))
            .boxed(),
    };
    (
        [("content-type", "text/event-stream")],
        Body::from_stream(chunks.map(Ok::<_, Infallible>)),
    )
        .into_response()
}
