//! Sends a turn's events, and keeps its trace in step with them.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use super::stream::{self, EventSender, Turn};
use super::trace::TraceBuilder;
use crate::kernel::history::without_file_bytes;
use crate::kernel::interrupt::{Cause, Interrupt};
use crate::limits::{MAX_MEDIA_PIECE_BYTES, MAX_PROGRESS_EVENTS};
use crate::proto::trace::TraceRecord;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, NoticeKind, ResetReason};

/// The one way out for a turn's events. They reach the reader in the order of the calls, and
/// nothing can follow `done`, since [`Self::finish`] consumes the emitter.
pub struct Emitter {
    pub trace: TraceBuilder,
    sender: EventSender,
    progress_events: AtomicU32,
}

impl Emitter {
    pub fn open(turn_id: &str, trace: TraceBuilder, interrupt: &Interrupt) -> (Self, Turn) {
        let (sender, turn) = stream::channel(turn_id, interrupt);
        let emitter = Self {
            trace,
            sender,
            progress_events: AtomicU32::new(0),
        };
        (emitter, turn)
    }

    pub fn emit(&self, event: Event) {
        self.trace.observe(&event);
        self.sender.send(event);
    }

    /// Reports that something happened `count` times. A count of zero sends nothing.
    pub fn notice(&self, kind: NoticeKind, count: usize, detail: impl Into<String>) {
        if count == 0 {
            return;
        }
        self.emit(Event::Notice(pb::Notice {
            kind: kind.into(),
            count: count.try_into().unwrap_or(i32::MAX),
            detail: detail.into(),
        }));
    }

    /// Reports a call's progress, unless the turn has sent as many reports as it may.
    pub fn progress(&self, progress: pb::ToolProgress) {
        if self.progress_events() < MAX_PROGRESS_EVENTS {
            self.progress_events.fetch_add(1, Ordering::Relaxed);
            self.emit(Event::ToolProgress(progress));
        }
    }

    /// How many reports of progress the turn has sent.
    pub fn progress_events(&self) -> u32 {
        self.progress_events.load(Ordering::Relaxed)
    }

    /// Tells the host to drop the part of the answer that it has been shown.
    pub fn reset(&self, reason: ResetReason) {
        self.emit(Event::Reset(pb::Reset {
            reason: reason.into(),
        }));
    }

    /// Tells the host to add a message to its history.
    pub fn message(&self, message: &pb::Message) {
        self.trace.add_message(message);
        self.emit(Event::Message(without_file_bytes(message)));
    }

    /// Waits until the reader has caught up. Fails if it takes no event for `stall_timeout`.
    pub async fn wait_for_reader(&self, stall_timeout: Duration) -> Result<(), Cause> {
        self.sender.wait_for_reader(stall_timeout).await
    }

    /// Sends `done`, after an `error` event if the turn failed, and returns the trace record.
    pub fn finish(self, done: pb::Done) -> TraceRecord {
        if let Some(error) = &done.error {
            self.emit(Event::Error(error.clone()));
        }
        self.emit(Event::Done(done));
        self.trace.finish()
    }
}

/// Cuts a file into events that a default gRPC stub accepts. The pieces share the file's memory.
pub fn media_events(file: &pb::Media) -> impl Iterator<Item = Event> {
    let size = file.data.len();
    (0..size).step_by(MAX_MEDIA_PIECE_BYTES).map(move |start| {
        let end = size.min(start + MAX_MEDIA_PIECE_BYTES);
        Event::Media(pb::MediaPiece {
            id: file.id.clone(),
            mime_type: file.mime_type.clone(),
            data: file.data.slice(start..end),
            last: end == size,
        })
    })
}
