//! A turn's events as a response, with a heartbeat in each silence. HTTP/2 pings do not reset a proxy's idle timer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use tokio::time::{Instant, Sleep};
use tonic::Status;

use super::admission::Ticket;
use crate::proto::turn_event::Event;
use crate::proto::{Heartbeat, TurnEvent};

pub struct Events {
    events: BoxStream<'static, TurnEvent>,
    every: Duration,
    last_sent: Instant,
    /// It is moved when it fires, and not for each event.
    timer: Pin<Box<Sleep>>,
    _ticket: Arc<Ticket>,
}

impl Events {
    pub fn new(
        events: impl Stream<Item = TurnEvent> + Send + 'static,
        every: Duration,
        ticket: Arc<Ticket>,
    ) -> Self {
        Self {
            events: events.boxed(),
            every,
            last_sent: Instant::now(),
            timer: Box::pin(tokio::time::sleep(every)),
            _ticket: ticket,
        }
    }
}

impl Stream for Events {
    type Item = Result<TurnEvent, Status>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let event = loop {
            if let Poll::Ready(event) = self.events.poll_next_unpin(context) {
                break event;
            }
            ready!(self.timer.as_mut().poll(context));
            let due = self.last_sent + self.every;
            if due <= Instant::now() {
                break Some(TurnEvent {
                    seq: 0,
                    event: Some(Event::Heartbeat(Heartbeat {})),
                });
            }
            self.timer.as_mut().reset(due);
        };
        self.last_sent = Instant::now();
        Poll::Ready(event.map(Ok))
    }
}
