//! A provider that streams in every dialect, and an HTTP tool.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use futures_util::{Stream, StreamExt, stream};
use memchr::memmem;
use serde_json::json;
use tokio::time::sleep;

use crate::dialects::{self, Script};
use crate::scenario::{CUT_OFF, REFUSED, Scenario, TOOL_LOOP};
use crate::tls::{Certificate, TlsListener};
use crate::{BenchResult, net};

/// The one model that the mock lists.
pub const MODEL: &str = "gpt-4o-mini";
const TOOL_LOOP_CALLS: usize = 2;

/// What every subject relays. It serves on loopback, with TLS and without, until the run ends.
pub struct Mock {
    pub address: SocketAddr,
    pub tls_address: SocketAddr,
    /// A free address, for the part of the run that starts a store.
    pub store_address: SocketAddr,
    pub certificate: Certificate,
}

/// The replies are encoded once, as the mock shares the machine's cores with the subject.
struct Replies {
    scripts: [Script; 6],
    tool_call: Bytes,
}

impl Mock {
    pub fn start() -> BenchResult<Self> {
        let routes = routes()?;
        let certificate = Certificate::new()?;

        let listener = net::listen()?;
        let address = listener.local_addr()?;
        let listener = listener.tap_io(|socket| {
            socket.set_nodelay(true).ok();
        });
        tokio::spawn(axum::serve(listener, routes.clone()).into_future());

        let listener = net::listen()?;
        let tls_address = listener.local_addr()?;
        let listener = TlsListener::new(listener, &certificate)?;
        tokio::spawn(axum::serve(listener, routes).into_future());

        Ok(Self {
            address,
            tls_address,
            store_address: net::free_address()?,
            certificate,
        })
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }
}

fn routes() -> BenchResult<Router> {
    let replies = Replies {
        scripts: dialects::scripts()?,
        tool_call: dialects::tool_call(),
    };
    let models = json!({"object": "list", "data": [{"id": MODEL, "object": "model"}]}).to_string();
    let routes = Router::new()
        .route("/tool", post(async |_: Bytes| "It was shipped on Monday."))
        .fallback(get(async || models).post(reply))
        .layer(DefaultBodyLimit::disable())
        .with_state(Arc::new(replies));
    Ok(routes)
}

async fn reply(State(replies): State<Arc<Replies>>, uri: Uri, request: Bytes) -> Response {
    let is_for_path = |script: &&Script| uri.path().contains(script.path_part);
    let Some(script) = replies.scripts.iter().find(is_for_path) else {
        return StatusCode::NOT_FOUND.into_response();
    };

    let scenario = Scenario::of_request(&request);
    let words = words(script.word.clone(), scenario);
    let chunks = match scenario {
        REFUSED => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        TOOL_LOOP if count_tool_results(&request) < TOOL_LOOP_CALLS => {
            stream::iter([replies.tool_call.clone()]).boxed()
        }
        CUT_OFF => words.boxed(),
        _ => {
            let start = stream::iter([script.start.clone()]);
            let end = stream::iter([script.end.clone()]);
            start.chain(words).chain(end).boxed()
        }
    };
    let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
    ([("content-type", "text/event-stream")], body).into_response()
}

fn words(word: Bytes, scenario: Scenario) -> impl Stream<Item = Bytes> {
    stream::iter(0..scenario.chunks).then(move |index| {
        let word = word.clone();
        async move {
            if index > 0 && !scenario.gap.is_zero() {
                sleep(scenario.gap).await;
            }
            word
        }
    })
}

fn count_tool_results(request: &[u8]) -> usize {
    memmem::find_iter(request, b"tool_call_id").count()
}
