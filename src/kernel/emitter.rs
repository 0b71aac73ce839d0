//! The stream of a turn's events: their order, their numbers, and the reader's back-pressure.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::Stream;
use tokio::sync::{Notify, mpsc};

use super::interrupt::{Cause, Interrupt};
use super::journal::Journal;
use crate::limits::{MEDIA_PIECE_BYTES, QUEUED_BYTES};
use crate::proto::trace::TraceRecord;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, NoticeKind};

/// The events of a running turn, from `started` to `done`. Dropping it cancels the turn.
#[derive(Debug)]
pub struct Turn {
    id: String,
    events: mpsc::UnboundedReceiver<Queued>,
    backlog: Arc<Backlog>,
    seq: i32,
    interrupt: Interrupt,
}

/// The writing end. Emitting never waits, so no event is lost to a cancellation half way. The queue is
/// bounded all the same, because whoever reads from a provider first waits for [`Self::ready`].
pub struct Emitter {
    pub journal: Journal,
    events: mpsc::UnboundedSender<Queued>,
    backlog: Arc<Backlog>,
}

/// An event and what it counts for. Boxed, as the channel allocates room for 32 at a time.
type Queued = (Box<Event>, usize);

#[derive(Debug, Default)]
struct Backlog {
    bytes: AtomicUsize,
    shrank: Notify,
}

impl Turn {
    /// The id in the `started` event.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Stops the turn. Its events still end with `done`.
    pub fn cancel(&self) {
        self.interrupt.raise(Cause::Cancelled);
    }
}

impl Stream for Turn {
    type Item = pb::TurnEvent;

    fn poll_next(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<pb::TurnEvent>> {
        let Some((event, bytes)) = ready!(self.events.poll_recv(context)) else {
            return Poll::Ready(None);
        };
        if self.backlog.bytes.fetch_sub(bytes, Ordering::Relaxed) > QUEUED_BYTES {
            self.backlog.shrank.notify_one();
        }
        self.seq += 1;
        Poll::Ready(Some(pb::TurnEvent {
            seq: self.seq,
            event: Some(*event),
        }))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.interrupt.raise(Cause::Disconnected);
    }
}

impl Emitter {
    pub fn open(id: &str, journal: Journal, interrupt: &Interrupt) -> (Self, Turn) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let backlog = Arc::<Backlog>::default();
        let emitter = Self {
            journal,
            events: sender,
            backlog: Arc::clone(&backlog),
        };
        (
            emitter,
            Turn {
                id: id.to_owned(),
                events: receiver,
                backlog,
                seq: 0,
                interrupt: interrupt.clone(),
            },
        )
    }

    pub fn emit(&self, event: Event) {
        self.journal.observe(&event);
        let bytes = event.encoded_len() + size_of::<Event>();
        self.backlog.bytes.fetch_add(bytes, Ordering::Relaxed);
        // A reader that is gone has already interrupted the turn.
        self.events.send((Box::new(event), bytes)).ok();
    }

    pub fn notice(&self, kind: NoticeKind, count: usize, detail: impl Into<String>) {
        if count > 0 {
            let count = count.try_into().unwrap_or(i32::MAX);
            self.emit(Event::Notice(pb::Notice {
                kind: kind.into(),
                count,
                detail: detail.into(),
            }));
        }
    }

    pub fn reset(&self, reason: pb::ResetReason) {
        self.emit(Event::Reset(pb::Reset {
            reason: reason.into(),
        }));
    }

    /// Waits until the reader has caught up. Fails if it takes no event for `stall`.
    pub async fn ready(&self, stall: Duration) -> Result<(), Cause> {
        while self.backlog.bytes.load(Ordering::Relaxed) > QUEUED_BYTES {
            tokio::time::timeout(stall, self.backlog.shrank.notified())
                .await
                .map_err(|_| Cause::Stalled)?;
        }
        Ok(())
    }

    /// Sends `done`, which nothing can follow.
    pub fn finish(self, done: pb::Done) -> TraceRecord {
        if let Some(error) = &done.error {
            self.emit(Event::Error(error.clone()));
        }
        self.emit(Event::Done(done));
        self.journal.close()
    }
}

/// A file as events that each fit a default stub. The pieces share the file's memory.
pub fn media_events(media: &pb::Media) -> impl Iterator<Item = Event> {
    let size = media.data.len();
    (0..size).step_by(MEDIA_PIECE_BYTES).map(move |start| {
        let end = size.min(start + MEDIA_PIECE_BYTES);
        let (id, mime_type) = (media.id.clone(), media.mime_type.clone());
        Event::Media(pb::MediaPiece {
            id,
            mime_type,
            data: media.data.slice(start..end),
            last: end == size,
        })
    })
}
