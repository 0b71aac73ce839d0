//! Turns that outlive their connection. Their events go to a sealed log in the store, which any replica can read.

mod log;
mod reader;
mod writer;

use futures_util::stream::BoxStream;
use tokio_util::task::TaskTracker;

use super::gate::Pass;
use crate::failure::Failure;
use crate::kernel::{Caller, Kernel};
use crate::proto::{self as pb, ErrorReason};
use crate::store::{RequestClaim, RequestId, TurnOwner};
use log::Log;

type Events = BoxStream<'static, pb::TurnEvent>;

pub async fn start(
    kernel: &Kernel,
    request: pb::RunTurnRequest,
    pass: &Pass,
    writers: &TaskTracker,
) -> Result<Events, Failure> {
    let (caller, subject) = (&pass.grant.caller, request.subject.clone());
    let id = (!request.request_id.is_empty()).then(|| {
        let owner = TurnOwner {
            key_name: &caller.key_name,
            subject: &subject,
        };
        kernel.store().request_id(owner, &request.request_id)
    });
    if let Some(id) = &id
        && let RequestClaim::AlreadyStarted { turn_id } = id.claim(kernel.limits().lease).await?
    {
        return attach(
            kernel,
            &pb::AttachTurnRequest {
                turn_id,
                subject,
                after_seq: 0,
            },
            caller,
        )
        .await;
    }
    // The request's id is answered for even if its caller leaves meanwhile.
    let (kernel, pass, tracker) = (kernel.clone(), pass.clone(), writers.clone());
    let starting = writers.spawn(async move {
        let started = begin(&kernel, request, id.clone(), pass, &tracker).await;
        if let Some(id) = id.filter(|_| started.is_err()) {
            id.release().await;
        }
        started
    });
    starting
        .await
        .map_err(|_| Failure::new(ErrorReason::Internal, "The turn could not be started."))?
}

pub async fn attach(
    kernel: &Kernel,
    request: &pb::AttachTurnRequest,
    caller: &Caller,
) -> Result<Events, Failure> {
    let log = Log::new(kernel, caller, &request.subject, &request.turn_id);
    let beyond = || {
        Failure::at(
            ErrorReason::InvalidRequest,
            "after_seq",
            "is not the `seq` of an event of this turn",
        )
    };
    let after = usize::try_from(request.after_seq).map_err(|_| beyond())?;
    if log.read(0, 1).await?.is_empty() {
        return Err(Failure::at(
            ErrorReason::NotFound,
            "turn_id",
            "there is no such detachable turn",
        ));
    }
    let last_seen = log
        .read(after.saturating_sub(1), 1)
        .await?
        .pop()
        .ok_or_else(beyond)?;
    Ok(reader::follow(log, after, log::is_done(&last_seen), None))
}

async fn begin(
    kernel: &Kernel,
    request: pb::RunTurnRequest,
    id: Option<RequestId>,
    pass: Pass,
    writers: &TaskTracker,
) -> Result<Events, Failure> {
    // Nothing is spent on a turn whose events cannot be kept.
    kernel.store().ping().await?;
    let (caller, subject) = (pass.grant.caller.clone(), request.subject.clone());
    let turn = kernel
        .run_turn(
            pb::RunTurnRequest {
                detachable: false,
                ..request
            },
            caller.clone(),
        )
        .await?;
    let log = Log::new(kernel, &caller, &subject, turn.id());
    let (writer, written) = writer::Writer::open(log.clone(), id, turn).await?;
    writers.spawn(async move {
        writer.run().await;
        drop(pass.ticket);
    });
    Ok(reader::follow(log, 0, false, Some(written)))
}
