//! Follows a turn's log to its `done`.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::Instant;

use super::Events;
use super::log::{Log, is_done};
use crate::failure::Failure;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, StopKind, TurnEvent};
use crate::store::Party;

const POLL: Duration = Duration::from_millis(100);
/// Few, as each can have 3 MiB.
const BATCH: usize = 16;

struct Reader {
    log: Log,
    position: usize,
    /// Wakes this reader at once, when the writer is on the same replica.
    written: Option<watch::Receiver<usize>>,
    last_contact: Instant,
    last_shown: Option<Instant>,
}

pub fn follow(
    log: Log,
    after: usize,
    has_seen_done: bool,
    written: Option<watch::Receiver<usize>>,
) -> Events {
    let reader = Reader {
        log,
        position: after,
        written,
        last_contact: Instant::now(),
        last_shown: None,
    };
    let batches = stream::unfold(Some(reader).filter(|_| !has_seen_done), async |reader| {
        let mut reader = reader?;
        let events = reader
            .next()
            .await
            .unwrap_or_else(|failure| vec![incomplete(&reader, failure)]);
        let reader = Some(reader).filter(|_| !events.last().is_some_and(is_done));
        Some((stream::iter(events), reader))
    });
    batches.flatten().boxed()
}

impl Reader {
    async fn next(&mut self) -> Result<Vec<TurnEvent>, Failure> {
        loop {
            match self.look().await {
                Ok(events) if !events.is_empty() => return Ok(events),
                Ok(_) => self.last_contact = Instant::now(),
                Err(failure) if failure.reason() != ErrorReason::StoreUnavailable => {
                    return Err(failure);
                }
                Err(failure) if self.last_contact.elapsed() > self.log.lease(Party::Writer) => {
                    return Err(failure);
                }
                Err(_) => self.written = None,
            }
            let patience = self
                .log
                .lease(Party::Reader)
                .min(self.log.lease(Party::Writer))
                / 3;
            match &mut self.written {
                Some(written) => {
                    if let Ok(Err(_)) = tokio::time::timeout(patience, written.changed()).await {
                        self.written = None;
                    }
                }
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    async fn look(&mut self) -> Result<Vec<TurnEvent>, Failure> {
        if self
            .last_shown
            .is_none_or(|shown| shown.elapsed() > self.log.lease(Party::Reader) / 4)
        {
            self.log.show_presence(Party::Reader).await?;
            self.last_shown = Some(Instant::now());
        }
        // Asked first, so that a writer which finishes in between is not taken for dead.
        let is_alive = match &self.written {
            Some(written) if *written.borrow() <= self.position => return Ok(Vec::new()),
            Some(_) => false,
            None => self.log.is_present(Party::Writer).await?,
        };
        let events = self.log.read(self.position, BATCH).await?;
        if events.is_empty() && !is_alive {
            return Err(Failure::new(
                ErrorReason::Unavailable,
                "The replica that ran this turn, or its log, is gone.",
            ));
        }
        self.position += events.len();
        self.last_contact = Instant::now();
        Ok(events)
    }
}

fn incomplete(reader: &Reader, failure: Failure) -> TurnEvent {
    let stop = pb::Stop {
        kind: StopKind::StreamIncomplete.into(),
        native: "lost".to_owned(),
    };
    let done = pb::Done {
        stop: Some(stop),
        turn_id: reader.log.turn_id.clone(),
        error: Some(failure.with_detail("").into()),
        ..Default::default()
    };
    TurnEvent {
        seq: (reader.position + 1).try_into().unwrap_or(i32::MAX),
        event: Some(Event::Done(done)),
    }
}
