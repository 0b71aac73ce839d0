//! The trait for a destination of trace records, and a sink that keeps them in memory.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::proto::trace::TraceRecord;

/// Why a sink lost a batch.
pub type SinkError = Box<dyn std::error::Error + Send + Sync>;

/// A destination for trace records. It runs in a task of its own, so it may be slow or fail.
pub trait TraceSink: Send + 'static {
    /// Names the sink in logs and in `turnpike_traces_dropped_total`.
    fn name(&self) -> &'static str;

    /// Keeps a batch, oldest first. After an error the batch is counted as dropped, and is not
    /// offered again.
    fn write(
        &mut self,
        records: Vec<TraceRecord>,
    ) -> impl Future<Output = Result<(), SinkError>> + Send;
}

/// Keeps the newest records in memory. Clones share them.
#[derive(Clone, Debug)]
pub struct MemorySink {
    records: Arc<Mutex<VecDeque<TraceRecord>>>,
    capacity: usize,
}

impl MemorySink {
    /// Makes a sink that forgets all but the last `capacity` records.
    pub fn new(capacity: usize) -> Self {
        Self {
            records: Arc::default(),
            capacity,
        }
    }

    /// Returns the records that it holds, oldest first.
    pub fn records(&self) -> Vec<TraceRecord> {
        self.records.lock().iter().cloned().collect()
    }
}

impl TraceSink for MemorySink {
    fn name(&self) -> &'static str {
        "memory"
    }

    async fn write(&mut self, batch: Vec<TraceRecord>) -> Result<(), SinkError> {
        let mut records = self.records.lock();
        records.extend(batch);
        let excess = records.len().saturating_sub(self.capacity);
        records.drain(..excess);
        Ok(())
    }
}
