//! The stream that a front door is given for a turn.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio_stream::Stream;

use crate::proto::TurnEvent;
use crate::service::admission::AdmissionPermit;

/// A turn's events, up to its `done`. The request keeps its room for as long as this lives.
pub struct TurnEvents {
    events: Pin<Box<dyn Stream<Item = TurnEvent> + Send>>,
    _permit: Arc<AdmissionPermit>,
}

impl TurnEvents {
    pub(super) fn new(
        events: impl Stream<Item = TurnEvent> + Send + 'static,
        permit: Arc<AdmissionPermit>,
    ) -> Self {
        Self {
            events: Box::pin(events),
            _permit: permit,
        }
    }
}

impl Stream for TurnEvents {
    type Item = TurnEvent;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<TurnEvent>> {
        self.events.as_mut().poll_next(context)
    }
}
