//! Copies a turn's events to its log.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use prost::Message;
use tokio::sync::watch;
use tokio::time::Instant;

use super::log::Log;
use crate::failure::Failure;
use crate::kernel::{Cause, Turn};
use crate::limits::QUEUED_BYTES;
use crate::proto::TurnEvent;
use crate::store::{Party, RequestId, TurnLog};

const RETRY_EVERY: Duration = Duration::from_millis(200);

pub struct Writer {
    log: Log,
    request_id: Option<RequestId>,
    turn: Turn,
    /// The log's length, for the reader on this replica.
    written: watch::Sender<usize>,
    bytes: usize,
}

impl Writer {
    /// Writes `started`, so that the turn can be found as soon as its id is known.
    pub async fn open(
        log: Log,
        request_id: Option<RequestId>,
        mut turn: Turn,
    ) -> Result<(Self, watch::Receiver<usize>), Failure> {
        let started: Vec<_> = turn.next().await.into_iter().collect();
        tokio::try_join!(
            log.show_presence(Party::Writer),
            log.show_presence(Party::Reader),
            log.append(0, &started)
        )?;
        let (written, receiver) = watch::channel(started.len());
        Ok((
            Self {
                log,
                request_id,
                turn,
                written,
                bytes: 0,
            },
            receiver,
        ))
    }

    pub async fn run(mut self) {
        if let Err(failure) = self.copy().await {
            tracing::warn!(
                turn = self.turn.id(),
                detail = failure.detail,
                "a detachable turn lost its store"
            );
        }
    }

    async fn copy(&mut self) -> Result<(), Failure> {
        let lease = self
            .log
            .lease(Party::Writer)
            .min(self.log.lease(Party::Reader));
        let mut rounds = tokio::time::interval(lease.min(TurnLog::TTL) / 3);
        loop {
            tokio::select! {
                _ = rounds.tick() => self.keep_up().await,
                event = self.turn.next() => match event {
                    Some(event) => self.write(event).await?,
                    None => return self.patiently(|| self.renew()).await,
                }
            }
        }
    }

    async fn keep_up(&self) {
        let (.., has_reader) = tokio::join!(
            self.log.show_presence(Party::Writer),
            self.renew(),
            self.log.is_present(Party::Reader)
        );
        if has_reader == Ok(false) {
            self.log
                .kernel
                .interrupt_turn(self.turn.id(), Cause::Unread);
        }
    }

    /// The log comes second, so that the request's id never outlives it.
    async fn renew(&self) -> Result<(), Failure> {
        if let Some(id) = &self.request_id {
            id.assign(self.turn.id()).await?;
        }
        let length = *self.written.borrow();
        self.log.append(length, &[]).await
    }

    /// With whatever else is ready.
    async fn write(&mut self, first: TurnEvent) -> Result<(), Failure> {
        let (mut bytes, mut events) = (first.encoded_len(), vec![first]);
        while bytes < QUEUED_BYTES
            && let Some(Some(event)) = self.turn.next().now_or_never()
        {
            bytes += event.encoded_len();
            events.push(event);
        }
        self.bytes += bytes;
        if self.bytes > self.log.limits().detached_log_bytes {
            self.log
                .kernel
                .interrupt_turn(self.turn.id(), Cause::LogFull);
        }
        let length = *self.written.borrow();
        self.patiently(|| self.log.append(length, &events)).await?;
        self.written.send_replace(length + events.len());
        Ok(())
    }

    /// A store that is away is waited for as long as readers would wait for this writer.
    async fn patiently<F: Future<Output = Result<(), Failure>>>(
        &self,
        operation: impl Fn() -> F,
    ) -> Result<(), Failure> {
        let give_up_at = Instant::now() + self.log.lease(Party::Writer);
        loop {
            match operation().await {
                Err(_) if Instant::now() < give_up_at => tokio::time::sleep(RETRY_EVERY).await,
                outcome => return outcome,
            }
        }
    }
}
