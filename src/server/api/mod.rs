//! The three services. Each handler checks the caller's profiles and hands over to the kernel.

mod catalog;
mod page;
mod profile;
mod turn;

use std::time::Duration;

use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status};

use super::gate::Pass;
use crate::failure::Failure;
use crate::kernel::Kernel;

#[derive(Clone)]
pub struct Api {
    pub kernel: Kernel,
    pub heartbeat: Duration,
    pub writers: TaskTracker,
}

type Reply<T> = Result<Response<T>, Status>;

/// Runs a handler on a request that has passed the gate, and keeps an admin's details from anyone else.
async fn answer<T, R>(
    request: Request<T>,
    handler: impl AsyncFnOnce(T, Pass) -> Result<R, Failure>,
) -> Reply<R> {
    let (_, mut extensions, message) = request.into_parts();
    let pass: Pass = extensions
        .remove()
        .ok_or_else(|| Status::internal("the request did not pass the gate"))?;
    let outcome = Kernel::sharing(pass.ticket.clone(), handler(message, pass.clone())).await;
    outcome
        .map(Response::new)
        .map_err(|failure| pass.grant.shown(failure).into())
}
