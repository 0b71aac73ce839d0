//! What every request passes before its body is decoded: its key, its scope, its size, and the room for it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Incoming;
use tonic::body::Body;
use tower::ServiceExt;

use super::admission::Ticket;
use super::auth::Grant;
use super::live::Live;
use super::{Server, reflection};
use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::proto::config::Scope;

/// A flag for compression, then the message's length.
const PREFIX_BYTES: usize = 5;
/// Such a request is always let in, so that a full server can still be told to cancel.
const SMALL_BYTES: usize = 4096;
const ANY_SCOPE: [Scope; 3] = [Scope::Run, Scope::Catalog, Scope::Admin];

/// What the gate leaves on a request for its handler.
#[derive(Clone)]
pub struct Pass {
    pub grant: Grant,
    pub ticket: Arc<Ticket>,
}

/// `has_passed` is the connection's: whether any of its requests has shown a key, or needed none as auth is off.
pub async fn handle(
    server: Server,
    request: Request<Incoming>,
    has_passed: Arc<AtomicBool>,
) -> Response<Body> {
    let live = server.0.live.load_full();
    let routes = if request.uri().path().starts_with(reflection::PATH) {
        reflection::routes()
    } else {
        live.routes.clone()
    };
    let request = match request
        .uri()
        .path()
        .strip_prefix("/turnpike.v1.")
        .map(demands)
    {
        Some((scopes, is_turn)) => match live.keys.authenticate(request.headers(), scopes) {
            Ok(grant) => {
                has_passed.store(true, Relaxed);
                admit(&server, &live, request, grant, is_turn).await
            }
            Err(failure) => Err(failure),
        },
        // Health and reflection, which need no key.
        None => {
            has_passed.fetch_or(
                live.keys
                    .authenticate(request.headers(), &ANY_SCOPE)
                    .is_ok(),
                Relaxed,
            );
            Ok(request.map(Body::new))
        }
    };
    match request {
        Ok(request) => routes
            .oneshot(request)
            .await
            .unwrap_or_else(|never| match never {}),
        Err(failure) => tonic::Status::from(failure).into_http(),
    }
}

/// The scopes of which a caller needs one, and whether the RPC counts as a turn. An RPC that is not named needs `admin`.
fn demands(rpc: &str) -> (&'static [Scope], bool) {
    match rpc.split_once('/').unwrap_or_default() {
        (
            "TurnService",
            "RunTurn" | "RunHostedTurn" | "AttachTurn" | "InvokeTool" | "CompactHistory"
            | "CountTokens",
        ) => (&[Scope::Run], true),
        ("TurnService", "CancelTurn") => (&[Scope::Run], false),
        ("ProfileService", "ListProfiles" | "GetProfile" | "ListTools") => {
            (&[Scope::Run, Scope::Admin], false)
        }
        ("CatalogService", _) => (&[Scope::Catalog], false),
        _ => (&[Scope::Admin], false),
    }
}

async fn admit(
    server: &Server,
    live: &Live,
    request: Request<Incoming>,
    grant: Grant,
    is_turn: bool,
) -> Result<Request<Body>, Failure> {
    let ((mut head, mut body), limits) = (request.into_parts(), live.kernel.limits());
    let mut ticket = server.0.admission.enter(is_turn, limits)?;
    let mut received = Vec::new();
    let first_message = async {
        receive(&mut body, &mut received, PREFIX_BYTES).await;
        let length = received
            .iter()
            .flatten()
            .take(PREFIX_BYTES)
            .skip(1)
            .fold(0, |length, byte| length << 8 | usize::from(*byte));
        if length > limits.request_bytes {
            return Err(Failure::new(
                ErrorReason::LimitExceeded,
                format!(
                    "The request has {length} bytes, and the limit is {}.",
                    limits.request_bytes
                ),
            ));
        }
        if length > SMALL_BYTES {
            ticket.hold(length, limits)?;
        }
        receive(&mut body, &mut received, PREFIX_BYTES + length).await;
        Ok(())
    };
    let patience = if head.uri.path().ends_with("RunHostedTurn") {
        limits.hook_timeout
    } else {
        limits.request_timeout
    };
    let late = |_| {
        Failure::new(
            ErrorReason::Timeout,
            format!("The request did not arrive within {patience:?}."),
        )
    };
    tokio::time::timeout(patience, first_message)
        .await
        .map_err(late)??;
    head.extensions.insert(Pass {
        grant,
        ticket: Arc::new(ticket),
    });
    let whole = stream::iter(received.into_iter().map(|chunk| Ok(Frame::data(chunk))))
        .chain(BodyStream::new(body));
    Ok(Request::from_parts(head, Body::new(StreamBody::new(whole))))
}

/// A body that ends or breaks early is left for the decoder to report.
async fn receive(body: &mut Incoming, received: &mut Vec<Bytes>, bytes: usize) {
    let mut missing = bytes.saturating_sub(received.iter().map(Bytes::len).sum());
    while missing > 0
        && let Some(Ok(Ok(chunk))) = body.frame().await.map(|frame| frame.map(Frame::into_data))
    {
        missing = missing.saturating_sub(chunk.len());
        received.push(chunk);
    }
}
