//! What every request passes before its body is decoded.

use http::{Request, Response};
use hyper::body::Incoming;
use tonic::Status;
use tonic::body::Body;
use tower::ServiceExt;

use super::body::receive_first_message;
use super::mounted::MountedServices;
use super::routes::{self, Route};
use crate::failure::Failure;
use crate::server::credentials::{self, PeerStatus};
use crate::service::{Operation, Service};

/// Answers one request. It reaches a tonic service only if its path has a route, and it has passed
/// that route's rule.
pub async fn handle(
    mounted: &MountedServices,
    service: &Service,
    peer: &PeerStatus,
    request: Request<Incoming>,
) -> Response<Body> {
    let (router, request) = match routes::find(request.uri().path()) {
        Some(Route::Keyed(operation)) => match admit(service, peer, operation, request).await {
            Ok(request) => (mounted.api(), request),
            Err(failure) => return Status::from(failure).into_http(),
        },
        Some(Route::Public(public)) => {
            note_optional_key(service, peer, &request);
            (mounted.public(public), request.map(Body::new))
        }
        None => return refuse_unknown(service, peer, &request).into_http(),
    };

    let Ok(response) = router.oneshot(request).await;
    response
}

/// Has the service authorize and admit a request, and leaves the proof on it for its adapter.
async fn admit(
    service: &Service,
    peer: &PeerStatus,
    operation: Operation,
    request: Request<Incoming>,
) -> Result<Request<Body>, Failure> {
    let (mut head, body) = request.into_parts();
    let authorized = service.authorize(credentials::from_headers(&head.headers), operation)?;
    peer.mark_authenticated();

    let admitted = service.admit(authorized)?;
    let receiving = receive_first_message(body, &admitted);
    let body = admitted.receive(receiving).await?;

    head.extensions.insert(admitted);
    Ok(Request::from_parts(head, body))
}

/// A request that needs no key may still show one, which keeps its connection open.
fn note_optional_key(service: &Service, peer: &PeerStatus, request: &Request<Incoming>) {
    let credentials = credentials::from_headers(request.headers());
    if service.authenticate(credentials).is_ok() {
        peer.mark_authenticated();
    }
}

/// Chooses the status for a path that has no route.
fn refuse_unknown(service: &Service, peer: &PeerStatus, request: &Request<Incoming>) -> Status {
    if let Some(scope) = routes::scope_for_unknown(request.uri().path()) {
        let allowed = service
            .authenticate(credentials::from_headers(request.headers()))
            .and_then(|principal| principal.require_any_scope(&[scope]));
        if let Err(failure) = allowed {
            return Status::from(failure);
        }
    }

    note_optional_key(service, peer, request);
    Status::unimplemented("")
}
