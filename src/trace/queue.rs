//! The bounded queue in front of a sink, and the task that empties it.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prost::Message;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::{Metrics, SinkError, TraceSink, content};
use crate::proto::trace::TraceRecord;

pub(super) const QUEUE_BYTES: usize = 64 * 1024 * 1024;
/// What a record takes in memory beyond its encoded length.
const RECORD_OVERHEAD: usize = 4096;
const BATCH_RECORDS: usize = 256;
/// The pause after a batch that was not full, so that a busy server writes seldom and an idle one at once.
const GATHER: Duration = Duration::from_millis(50);

pub(super) struct Queue {
    sender: mpsc::UnboundedSender<Item>,
    /// Bounds the channel by bytes, as records with content differ in size ten thousand times over.
    room: Arc<Semaphore>,
    dropped: Counter,
}

enum Item {
    Record(Box<TraceRecord>, OwnedSemaphorePermit),
    Flush(oneshot::Sender<()>),
}

impl Queue {
    /// The task ends when the queue is dropped and empty.
    pub fn start(sink: impl TraceSink, metrics: &Metrics) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let dropped = metrics.dropped_traces(sink.name());
        tokio::spawn(drain(receiver, sink, dropped.clone()));
        Self {
            sender,
            room: Arc::new(Semaphore::new(QUEUE_BYTES)),
            dropped,
        }
    }

    pub fn push(&self, record: TraceRecord) {
        let size = u32::try_from(record.encoded_len() + RECORD_OVERHEAD).unwrap_or(u32::MAX);
        let room = self.room.clone().try_acquire_many_owned(size);
        if !room.is_ok_and(|room| {
            self.sender
                .send(Item::Record(Box::new(record), room))
                .is_ok()
        }) {
            self.dropped.inc();
        }
    }

    pub fn flush(&self) -> oneshot::Receiver<()> {
        let (done, flushed) = oneshot::channel();
        _ = self.sender.send(Item::Flush(done));
        flushed
    }
}

async fn drain(
    mut receiver: mpsc::UnboundedReceiver<Item>,
    mut sink: impl TraceSink,
    dropped: Counter,
) {
    let (mut items, mut failing) = (Vec::new(), false);
    while let count @ 1.. = receiver.recv_many(&mut items, BATCH_RECORDS).await {
        let (mut records, mut room, mut flushes) = (Vec::new(), Vec::new(), Vec::new());
        for item in items.drain(..) {
            match item {
                Item::Record(record, permit) => {
                    records.push(*record);
                    room.push(permit);
                }
                Item::Flush(done) => flushes.push(done),
            }
        }
        if !records.is_empty() {
            let outcome = write(&mut sink, records).await;
            if let Err(error) = &outcome {
                dropped.inc_by(room.len() as u64);
                // Once for each outage: a full disk must not fill the log too.
                if !failing {
                    tracing::warn!(
                        sink = sink.name(),
                        error = &**error as &dyn std::error::Error,
                        "traces are being dropped"
                    );
                }
            }
            failing = outcome.is_err();
        }
        drop(room);
        flushes.into_iter().for_each(|done| _ = done.send(()));
        if count < BATCH_RECORDS {
            tokio::time::sleep(GATHER).await;
        }
    }
}

async fn write(sink: &mut impl TraceSink, mut records: Vec<TraceRecord>) -> Result<(), SinkError> {
    if records.iter().any(content::is_present) {
        let redacting =
            tokio::task::spawn_blocking(move || records.into_iter().map(content::redact).collect());
        records = redacting.await?;
    }
    sink.write(records).await
}
