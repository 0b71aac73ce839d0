//! Fills each silence in a turn's events with a heartbeat, since HTTP/2 pings do not reset a
//! proxy's idle timer.

use std::time::Duration;

use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tokio_stream::adapters::{Map, TimeoutRepeating};
use tokio_stream::{Elapsed, Stream, StreamExt};
use tonic::Status;

use crate::proto::turn_event::Event;
use crate::proto::{Heartbeat, TurnEvent};
use crate::service::TurnEvents;

/// The response of a streaming RPC. Its type is spelled out so that it needs no second box.
pub type EventStream<S = TurnEvents> = Map<TimeoutRepeating<S>, FillSilence>;

type FillSilence = fn(Result<TurnEvent, Elapsed>) -> Result<TurnEvent, Status>;

pub fn with_heartbeats<S>(events: S, period: Duration) -> EventStream<S>
where
    S: Stream<Item = TurnEvent>,
{
    let mut silence = interval_at(Instant::now() + period, period);
    // A reader that was slow gets one heartbeat, and not all that it missed.
    silence.set_missed_tick_behavior(MissedTickBehavior::Delay);
    events.timeout_repeating(silence).map(event_or_heartbeat)
}

fn event_or_heartbeat(event: Result<TurnEvent, Elapsed>) -> Result<TurnEvent, Status> {
    Ok(event.unwrap_or_else(|_| heartbeat()))
}

/// A heartbeat is no part of the turn, and so has no `seq`.
fn heartbeat() -> TurnEvent {
    TurnEvent {
        seq: 0,
        event: Some(Event::Heartbeat(Heartbeat {})),
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use tokio::sync::mpsc;
    use tokio::time::sleep;
    use tokio_stream::wrappers::UnboundedReceiverStream;

    use super::*;

    const PERIOD: Duration = Duration::from_secs(10);

    #[tokio::test(start_paused = true)]
    async fn a_heartbeat_comes_one_period_after_the_last_event() {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut stream = pin!(with_heartbeats(
            UnboundedReceiverStream::new(receiver),
            PERIOD
        ));
        sleep(PERIOD / 2).await;
        sender.send(TurnEvent::default()).unwrap();
        stream.next().await;

        let last_event_at = Instant::now();
        assert_eq!(stream.next().await.unwrap().unwrap(), heartbeat());
        assert_eq!(last_event_at.elapsed(), PERIOD);
    }

    #[tokio::test(start_paused = true)]
    async fn missed_heartbeats_are_not_made_up_for() {
        let mut stream = pin!(with_heartbeats(tokio_stream::pending(), PERIOD));
        sleep(5 * PERIOD).await;
        stream.next().await;

        let first_heartbeat_at = Instant::now();
        stream.next().await;
        assert_eq!(first_heartbeat_at.elapsed(), PERIOD);
    }
}
