//! Reads a provider's streaming reply, only as fast as its events are taken.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;
use tokio::time::{Instant, Sleep};

use super::frames::Framer;
use super::unreachable;
use crate::failure::Failure;
use crate::limits::Limits;
use crate::proto::ErrorReason;
use crate::provider::dialect::{Decoder, Frame, Framing};
use crate::provider::{Credential, Ending, ModelEvent};

/// Reading on to the end lets the connection be used again, but a server that holds it open is not waited for.
const AFTER_END_MARKER: Duration = Duration::from_secs(1);
const FRAMES_PER_REPLY: usize = 4;

/// Chunks that come this close together are gathered, so that their events reach the host in one write.
const BURST_GAP: Duration = Duration::from_millis(2);
const BURST_EVENTS: usize = 32;

/// `None` at the end of the body.
type Chunk = Result<Option<Bytes>, Failure>;

pub struct HttpReply {
    body: reqwest::Body,
    framer: Framer,
    decoder: Box<dyn Decoder>,
    credential: Credential,
    pub(super) events: VecDeque<ModelEvent>,
    bytes_left: usize,
    /// `None` once there has been output.
    first_output_by: Option<Instant>,
    idle_timeout: Duration,
    /// Never later than the real deadline. It is moved when it fires, and not for each chunk.
    timer: Pin<Box<Sleep>>,
}

impl HttpReply {
    pub fn new(
        response: reqwest::Response,
        framing: Framing,
        decoder: Box<dyn Decoder>,
        credential: Credential,
        first_output_by: Instant,
        limits: &Limits,
    ) -> Self {
        Self {
            body: response.into(),
            framer: Framer::new(framing, limits.frame_bytes),
            decoder,
            credential,
            events: VecDeque::new(),
            bytes_left: limits.frame_bytes.saturating_mul(FRAMES_PER_REPLY),
            first_output_by: Some(first_output_by),
            idle_timeout: limits.idle_timeout,
            timer: Box::pin(tokio::time::sleep_until(
                first_output_by.min(Instant::now() + limits.idle_timeout),
            )),
        }
    }

    pub async fn next(&mut self) -> ModelEvent {
        loop {
            if let Some(event) = self.events.pop_front() {
                return event;
            }
            let (asked, mut events) = (Instant::now(), Vec::from(std::mem::take(&mut self.events)));
            let chunk = self.read(asked).await;
            let is_burst = self.first_output_by.is_none() && asked.elapsed() < BURST_GAP;
            let mut ending = self.take(chunk, &mut events);
            while is_burst
                && ending.is_none()
                && events.len() < BURST_EVENTS
                && let Some(chunk) = self.arrived().await
            {
                ending = self.take(chunk, &mut events);
            }
            events.extend(ending.map(ModelEvent::End));
            self.events = events.into();
        }
    }

    fn take(&mut self, chunk: Chunk, events: &mut Vec<ModelEvent>) -> Option<Ending> {
        let ending = self
            .decode(chunk, events)
            .unwrap_or_else(|failure| Some(Ending::Failed(self.credential.mask(failure))));
        let is_output = |event: &ModelEvent| {
            !matches!(event, ModelEvent::Usage(_) | ModelEvent::InteractionId(_))
        };
        if self.first_output_by.is_some()
            && (events.iter().any(is_output) || self.decoder.holds_output())
        {
            self.first_output_by = None;
        }
        ending
    }

    /// A chunk that the connection has read already. It hands over one each time that its task runs.
    async fn arrived(&mut self) -> Option<Chunk> {
        let mut has_yielded = false;
        poll_fn(
            |context| match Pin::new(&mut self.body).poll_frame(context) {
                Poll::Ready(frame) => Poll::Ready(Some(data(frame))),
                Poll::Pending if std::mem::replace(&mut has_yielded, true) => Poll::Ready(None),
                Poll::Pending => {
                    context.waker().wake_by_ref();
                    Poll::Pending
                }
            },
        )
        .await
    }

    async fn read(&mut self, now: Instant) -> Chunk {
        let deadline = self.first_output_by.unwrap_or(now + self.idle_timeout);
        if deadline < self.timer.deadline() && self.idle_timeout == AFTER_END_MARKER {
            self.timer.as_mut().reset(deadline);
        }
        loop {
            tokio::select! {
                biased;
                frame = self.body.frame() => return data(frame),
                () = &mut self.timer => {}
            }
            let now = Instant::now();
            if now >= deadline {
                let limit = if self.first_output_by.is_some() {
                    "first_token_timeout"
                } else {
                    "idle_timeout"
                };
                return Err(Failure::provider(
                    ErrorReason::Timeout,
                    format!("the stream was silent past `{limit}`"),
                ));
            }
            self.timer
                .as_mut()
                .reset(deadline.min(now + self.idle_timeout));
        }
    }

    /// Gives the ending once there is one.
    fn decode(
        &mut self,
        chunk: Chunk,
        events: &mut Vec<ModelEvent>,
    ) -> Result<Option<Ending>, Failure> {
        let mut on_frame = |frame: Frame<'_>| {
            if frame.data == b"[DONE]" {
                (self.first_output_by, self.idle_timeout) = (None, AFTER_END_MARKER);
            }
            self.decoder.frame(frame, events)
        };
        if let Ok(Some(chunk)) = &chunk {
            let too_large = || {
                Failure::provider(
                    ErrorReason::LimitExceeded,
                    format!("the reply is over {FRAMES_PER_REPLY} times `frame_bytes`"),
                )
            };
            self.bytes_left = self
                .bytes_left
                .checked_sub(chunk.len())
                .ok_or_else(too_large)?;
            return match self.framer.push(chunk, &mut on_frame) {
                Ok(true) => Ok(None),
                Ok(false) => Ok(Some(Ending::CutOff(Failure::provider(
                    ErrorReason::BadResponse,
                    "a frame of the stream is corrupt",
                )))),
                Err(failure) => Err(failure),
            };
        }
        self.framer.finish(&mut on_frame)?;
        Ok(Some(match (self.decoder.finish(events), chunk) {
            (Ending::CutOff(_), Err(cause)) => Ending::CutOff(cause),
            (ending, _) => ending,
        }))
    }
}

fn data(frame: Option<reqwest::Result<http_body::Frame<Bytes>>>) -> Chunk {
    Ok(frame
        .transpose()
        .map_err(unreachable)?
        .map(|frame| frame.into_data().unwrap_or_default()))
}
