//! The bounded queue in front of a sink, and the task that empties it.
//!
//! Tokio's bounded channels count items, but records with content differ in size ten thousand times
//! over. So the channel is unbounded, and a semaphore bounds the bytes in it.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prost::Message;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::content;
use super::sink::{SinkError, TraceSink};
use crate::proto::trace::TraceRecord;

pub(super) const MAX_QUEUED_BYTES: usize = 64 * 1024 * 1024;
/// What a record takes in memory beyond its encoded length.
const RECORD_OVERHEAD_BYTES: usize = 4096;
const MAX_BATCH_ITEMS: usize = 256;
/// The pause after a batch that was not full. It makes a busy server write seldom, while an idle
/// one writes at once.
const BATCH_DELAY: Duration = Duration::from_millis(50);

/// Carries records to one sink, in order. Pushing never waits.
pub(super) struct Queue {
    sender: mpsc::UnboundedSender<Item>,
    /// Has a permit for each byte that the queue can still take.
    free_bytes: Arc<Semaphore>,
    dropped: Counter,
}

enum Item {
    /// The record is boxed to keep the channel's slots small. The permit covers its bytes.
    Record(Box<TraceRecord>, OwnedSemaphorePermit),
    /// Asks for a signal when all earlier records are dealt with.
    Flush(oneshot::Sender<()>),
}

impl Queue {
    /// Starts the sink's task, which ends when the queue is dropped and empty. `dropped` counts the
    /// records that are lost.
    pub fn start(sink: impl TraceSink, dropped: Counter) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let writer = Writer {
            sink,
            dropped: dropped.clone(),
            is_failing: false,
        };
        tokio::spawn(writer.run(receiver));

        Self {
            sender,
            free_bytes: Arc::new(Semaphore::new(MAX_QUEUED_BYTES)),
            dropped,
        }
    }

    /// Queues the record, or counts it as dropped if the queue is full.
    pub fn push(&self, record: TraceRecord) {
        let bytes = record.encoded_len() + RECORD_OVERHEAD_BYTES;
        let permits = u32::try_from(bytes).unwrap_or(u32::MAX);
        let Ok(permit) = Arc::clone(&self.free_bytes).try_acquire_many_owned(permits) else {
            self.dropped.inc();
            return;
        };

        let sent = self.sender.send(Item::Record(Box::new(record), permit));
        if sent.is_err() {
            self.dropped.inc();
        }
    }

    /// The result resolves when the records pushed so far are dealt with, or the task is gone.
    pub fn flush(&self) -> oneshot::Receiver<()> {
        let (done, flushed) = oneshot::channel();
        _ = self.sender.send(Item::Flush(done));
        flushed
    }
}

/// The task that takes batches off a queue and writes them to its sink.
struct Writer<Sink> {
    sink: Sink,
    dropped: Counter,
    /// Whether the last write failed.
    is_failing: bool,
}

impl<Sink: TraceSink> Writer<Sink> {
    async fn run(mut self, mut receiver: mpsc::UnboundedReceiver<Item>) {
        let mut items = Vec::new();
        loop {
            let count = receiver.recv_many(&mut items, MAX_BATCH_ITEMS).await;
            if count == 0 {
                return;
            }

            self.drain(&mut items).await;
            if count < MAX_BATCH_ITEMS {
                tokio::time::sleep(BATCH_DELAY).await;
            }
        }
    }

    async fn drain(&mut self, items: &mut Vec<Item>) {
        let mut records = Vec::new();
        let mut permits = Vec::new();
        let mut flushes = Vec::new();
        for item in items.drain(..) {
            match item {
                Item::Record(record, permit) => {
                    records.push(*record);
                    permits.push(permit);
                }
                Item::Flush(done) => flushes.push(done),
            }
        }

        if !records.is_empty() {
            self.write_or_drop(records).await;
        }
        // The records count against the queue's bound until the sink is done with them.
        drop(permits);

        for done in flushes {
            _ = done.send(());
        }
    }

    async fn write_or_drop(&mut self, records: Vec<TraceRecord>) {
        let count = records.len() as u64;
        let Err(error) = self.redact_and_write(records).await else {
            self.is_failing = false;
            return;
        };

        self.dropped.inc_by(count);
        // An outage is logged once, because a full disk must not fill the log too.
        if !self.is_failing {
            tracing::warn!(
                sink = self.sink.name(),
                error = &*error as &dyn Error,
                "traces are being dropped"
            );
        }
        self.is_failing = true;
    }

    async fn redact_and_write(&mut self, mut records: Vec<TraceRecord>) -> Result<(), SinkError> {
        if records.iter().any(content::is_present) {
            let redact_all = move || records.into_iter().map(content::redact).collect();
            records = tokio::task::spawn_blocking(redact_all).await?;
        }
        self.sink.write(records).await
    }
}
