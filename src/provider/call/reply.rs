//! Reads a provider's streaming reply, only as fast as its events are taken.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::Instant;

use super::frames::{Framer, StreamState};
use super::timer::SilenceTimer;
use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::network::BodyStream;
use crate::provider::{Credential, Ending, ModelEvent};

/// The frame with which OpenAI's chat streams end.
const END_MARKER: &[u8] = b"[DONE]";

/// A whole reply may be this many times the size of the largest frame.
const REPLY_SIZE_FACTOR: usize = 4;

/// Chunks that come this close together are gathered, so that their events reach the host in one
/// write.
const BURST_GAP: Duration = Duration::from_millis(2);
const MAX_BURST_EVENTS: usize = 32;

/// Turns a response's body into events, within the limits on its size and on its silences.
pub struct HttpReply {
    body: BodyStream,
    framer: Framer,
    decoder: Box<dyn Decoder>,
    /// It is masked in any error that the stream reports.
    credential: Credential,
    timer: SilenceTimer,
    /// The events that are decoded and not yet taken.
    events: VecDeque<ModelEvent>,
    bytes_left: usize,
}

/// What one read of the body gave.
enum Read {
    Chunk(Bytes),
    End,
    /// The connection broke, or was silent for too long.
    Broken(Failure),
}

impl HttpReply {
    pub fn new(
        body: BodyStream,
        framer: Framer,
        decoder: Box<dyn Decoder>,
        credential: Credential,
        timer: SilenceTimer,
    ) -> Self {
        let max_frame_bytes = framer.max_frame_bytes();
        Self {
            body,
            framer,
            decoder,
            credential,
            timer,
            events: VecDeque::new(),
            bytes_left: max_frame_bytes.saturating_mul(REPLY_SIZE_FACTOR),
        }
    }

    /// Adds an event that does not come from the body.
    pub fn queue(&mut self, event: ModelEvent) {
        self.events.push_back(event);
    }

    pub async fn next(&mut self) -> ModelEvent {
        loop {
            if let Some(event) = self.events.pop_front() {
                return event;
            }
            self.refill().await;
        }
    }

    /// Waits for one chunk and decodes it. In a burst, it also decodes those that have arrived.
    async fn refill(&mut self) {
        // The conversions to a `Vec` and back keep the queue's allocation.
        let mut events = Vec::from(std::mem::take(&mut self.events));

        let started = Instant::now();
        let read = self.read(started).await;
        let is_burst = self.timer.has_seen_output() && started.elapsed() < BURST_GAP;

        let mut ending = self.decode(read, &mut events);
        while is_burst
            && ending.is_none()
            && events.len() < MAX_BURST_EVENTS
            && let Some(read) = self.read_if_arrived().await
        {
            ending = self.decode(read, &mut events);
        }

        if let Some(ending) = ending {
            events.push(ModelEvent::End(ending));
        }
        self.events = events.into();
    }

    async fn read(&mut self, started: Instant) -> Read {
        tokio::select! {
            biased;
            item = self.body.next() => Read::from(item),
            failure = self.timer.expired(started) => Read::Broken(failure),
        }
    }

    /// Takes a chunk that the connection has already received. The connection hands over one
    /// chunk each time that its task runs, so this yields once before it gives up.
    async fn read_if_arrived(&mut self) -> Option<Read> {
        let mut has_yielded = false;
        poll_fn(|context| match self.body.poll_next_unpin(context) {
            Poll::Ready(item) => Poll::Ready(Some(Read::from(item))),
            Poll::Pending if has_yielded => Poll::Ready(None),
            Poll::Pending => {
                has_yielded = true;
                context.waker().wake_by_ref();
                Poll::Pending
            }
        })
        .await
    }

    /// Appends the events of one read, and returns the reply's ending once there is one.
    fn decode(&mut self, read: Read, events: &mut Vec<ModelEvent>) -> Option<Ending> {
        let decoded = match read {
            Read::Chunk(chunk) => self.decode_chunk(&chunk, events),
            Read::End => self.finish(events).map(Some),
            Read::Broken(cause) => self.finish_broken(cause, events).map(Some),
        };

        if !self.timer.has_seen_output()
            && (events.iter().any(is_output) || self.decoder.holds_output())
        {
            self.timer.note_output();
        }

        match decoded {
            Ok(ending) => ending,
            Err(failure) => Some(Ending::Failed(self.credential.mask(failure))),
        }
    }

    fn decode_chunk(
        &mut self,
        chunk: &[u8],
        events: &mut Vec<ModelEvent>,
    ) -> Result<Option<Ending>, Failure> {
        if chunk.len() > self.bytes_left {
            let detail = format!("the reply is over {REPLY_SIZE_FACTOR} times `frame_bytes`");
            return Err(Failure::provider(ErrorReason::LimitExceeded, detail));
        }
        self.bytes_left -= chunk.len();

        let mut on_frame = |frame: Frame<'_>| {
            if frame.data == END_MARKER {
                self.timer.note_end_marker();
            }
            self.decoder.frame(frame, events)
        };
        match self.framer.push(chunk, &mut on_frame)? {
            StreamState::Intact => Ok(None),
            StreamState::Corrupt => {
                let detail = "a frame of the stream is corrupt";
                let failure = Failure::provider(ErrorReason::BadResponse, detail);
                Ok(Some(Ending::CutOff(failure)))
            }
        }
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Result<Ending, Failure> {
        let mut on_frame = |frame: Frame<'_>| self.decoder.frame(frame, events);
        self.framer.finish(&mut on_frame)?;
        Ok(self.decoder.finish(events))
    }

    /// A reply that was whole before its connection broke ends as it would have.
    fn finish_broken(
        &mut self,
        cause: Failure,
        events: &mut Vec<ModelEvent>,
    ) -> Result<Ending, Failure> {
        match self.finish(events)? {
            Ending::CutOff(_) => Ok(Ending::CutOff(cause)),
            ending => Ok(ending),
        }
    }
}

impl From<Option<Result<Bytes, Failure>>> for Read {
    fn from(item: Option<Result<Bytes, Failure>>) -> Self {
        match item {
            Some(Ok(chunk)) => Self::Chunk(chunk),
            Some(Err(failure)) => Self::Broken(failure),
            None => Self::End,
        }
    }
}

/// Providers send usage and ids before the model has written anything.
fn is_output(event: &ModelEvent) -> bool {
    !matches!(event, ModelEvent::Usage(_) | ModelEvent::InteractionId(_))
}
