//! Starting turns.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt};
use tracing::Instrument;

use super::conclusion::Conclusion;
use super::host::Host;
use super::interrupt::{Cause, alongside};
use super::run::Run;
use super::{Caller, Kernel, Turn};
use crate::failure::Failure;
use crate::proto::{self as pb, ErrorReason, host_message};

impl Kernel {
    /// Starts a turn, which pauses when it needs the host. Dropping the [`Turn`] cancels it.
    pub async fn run_turn(
        &self,
        request: pb::RunTurnRequest,
        caller: Caller,
    ) -> Result<Turn, Failure> {
        let (run, turn) = Run::start(self, request, &caller, Arc::new(Host::absent())).await?;
        self.spawn(run, async {})?;
        Ok(turn)
    }

    /// Starts a turn whose `host_request` events are answered by `messages`, which are those after `start`.
    pub async fn run_hosted_turn(
        &self,
        start: pb::Start,
        messages: impl Stream<Item = pb::HostMessage> + Send + 'static,
        caller: Caller,
    ) -> Result<Turn, Failure> {
        self.run_remote_hosted_turn(start, messages.map(Ok), caller)
            .await
    }

    /// As [`Self::run_hosted_turn`], for a host whose connection can break. An error ends the turn with that cause.
    pub(crate) async fn run_remote_hosted_turn(
        &self,
        start: pb::Start,
        messages: impl Stream<Item = Result<pb::HostMessage, Cause>> + Send + 'static,
        caller: Caller,
    ) -> Result<Turn, Failure> {
        let host = Arc::new(Host::with_hooks(&start.hooks)?);
        let (run, turn) = Run::start(
            self,
            start.request.unwrap_or_default(),
            &caller,
            Arc::clone(&host),
        )
        .await?;
        let interrupt = run.interrupt.clone();
        self.spawn(run, async move {
            let mut messages = std::pin::pin!(messages);
            while let Some(message) = messages.next().await {
                let message = match message {
                    Ok(message) => message,
                    Err(cause) => {
                        interrupt.raise(cause);
                        continue;
                    }
                };
                match message.kind {
                    Some(host_message::Kind::Reply(reply)) => host.deliver(reply),
                    Some(host_message::Kind::Cancel(_)) => interrupt.raise(Cause::Cancelled),
                    Some(host_message::Kind::Start(_)) => interrupt.raise(Cause::BadHostMessage),
                    // A kind from a later release, which a host may send during a rollout.
                    None => {}
                }
            }
            host.hang_up();
        })?;
        Ok(turn)
    }

    /// Stops a turn of this replica, whoever owns it.
    pub(crate) fn interrupt_turn(&self, id: &str, cause: Cause) {
        self.0.lasting.running.interrupt(id, cause);
    }

    /// Runs work that needs a turn's machinery but answers once, such as one tool call. It is traced as a turn.
    pub(super) async fn run_aside<T: Send + 'static>(
        &self,
        mut run: Box<Run>,
        turn: Turn,
        work: impl FnOnce(&mut Run) -> BoxFuture<'_, Result<(T, Conclusion), Failure>> + Send + 'static,
    ) -> Result<T, Failure> {
        let (id, owner, interrupt) = (
            run.plan.turn_id.clone(),
            run.plan.owner.clone(),
            run.interrupt.clone(),
        );
        let permit = run.plan.admission_permit.clone();
        let tracer = self.tracer().clone();
        let task = self
            .0
            .lasting
            .running
            .spawn(id, owner, interrupt, permit, async move {
                let (answer, conclusion) = match work(&mut run).await {
                    Ok((answer, conclusion)) => (Ok(answer), conclusion),
                    Err(failure) => (
                        Err(failure.clone()),
                        Conclusion::of_provider(failure, false),
                    ),
                };
                tracer.record(run.conclude(conclusion).await);
                answer
            })?;
        let answer = alongside(task, turn.for_each(|_| async {})).await;
        answer.map_err(|_| Failure::new(ErrorReason::Internal, "The request failed."))?
    }

    /// Runs the turn as its own task, so that it settles and leaves its trace even if its reader goes away.
    fn spawn(
        &self,
        run: Box<Run>,
        listener: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Failure> {
        let (id, owner, interrupt) = (
            run.plan.turn_id.clone(),
            run.plan.owner.clone(),
            run.interrupt.clone(),
        );
        let span = tracing::info_span!("turn", id, profile = run.plan.profile.id());
        let permit = run.plan.admission_permit.clone();
        let tracer = self.tracer().clone();
        let task = async move {
            let _open = tracer.metrics().open_stream();
            tracer.record(alongside(run.finish(), listener).await);
        };
        self.0
            .lasting
            .running
            .spawn(id, owner, interrupt, permit, task.instrument(span))
            .map(drop)
    }
}
