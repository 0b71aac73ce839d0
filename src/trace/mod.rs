//! Trace records, the sinks that keep them, and the metrics that are counted from them.

mod content;
pub mod files;
mod jsonl;
mod labels;
mod metrics;
mod otlp;
mod queue;
mod scrape;
mod sink;

use std::net::SocketAddr;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use futures_util::future::join_all;

pub use metrics::{Level, Metrics};
pub use scrape::MetricsListener;
pub use sink::{MemorySink, SinkError, TraceSink};

use self::queue::Queue;
use crate::config::Environment;
use crate::failure::{Failure, Faults};
use crate::proto::config::Config;
use crate::proto::trace::TraceRecord;

/// Of the [`TraceRecord`] format.
pub const VERSION: i32 = 1;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// Takes each turn's record. Every sink has its own queue and task, so none can hold up a turn or another sink.
#[derive(Clone)]
pub struct Tracer(Arc<Shared>);

struct Shared {
    queues: RwLock<Vec<Queue>>,
    content: bool,
    metrics: Arc<Metrics>,
    metrics_address: Option<SocketAddr>,
}

impl Tracer {
    /// Needs a Tokio runtime. It touches no file and no network until there is a record.
    pub(crate) fn new(config: &Config, environment: &Environment, faults: &mut Faults) -> Self {
        let metrics_address = config.metrics.as_ref().and_then(|metrics| {
            let address = metrics
                .listen
                .parse()
                .map_err(|_| "must be an IP address and a port");
            faults.check("metrics.listen", address)
        });
        let tracer = Self(Arc::new(Shared {
            queues: RwLock::default(),
            content: config.traces.as_ref().is_some_and(|traces| traces.content),
            metrics: Arc::new(Metrics::new()),
            metrics_address,
        }));
        if let Some(sink) = config
            .traces
            .as_ref()
            .and_then(|traces| jsonl::Jsonl::new(traces, environment, faults))
        {
            tracer.add_sink(sink);
        }
        if let Some(sink) = config
            .otlp
            .as_ref()
            .and_then(|otlp| otlp::Otlp::new(otlp, environment, faults))
        {
            tracer.add_sink(sink);
        }
        tracer
    }

    /// Sends later records to `sink` too. Needs a Tokio runtime.
    pub fn add_sink(&self, sink: impl TraceSink) {
        let queue = Queue::start(sink, &self.0.metrics);
        self.0
            .queues
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .push(queue);
    }

    pub fn wants_content(&self) -> bool {
        self.0.content
    }

    /// Never waits: a sink that is too far behind loses the record, and the loss is counted.
    /// The version is set here, and content is redacted before any sink sees it.
    pub fn record(&self, mut record: TraceRecord) {
        if self.0.metrics_address.is_some() {
            self.0.metrics.observe(&record);
        }
        record.version = VERSION;
        if !self.0.content {
            content::remove(&mut record);
        }
        if let Some((last, others)) = self.queues().split_last() {
            others.iter().for_each(|queue| queue.push(record.clone()));
            last.push(record);
        }
    }

    pub fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    /// Serves `/metrics` for as long as the result is held, if the config asks for it.
    pub async fn serve_metrics(&self) -> Result<Option<MetricsListener>, Failure> {
        let Some(address) = self.0.metrics_address else {
            return Ok(None);
        };
        MetricsListener::start(address, self.0.metrics.clone())
            .await
            .map(Some)
    }

    /// Waits until the sinks have dealt with every record so far, or for 5 seconds.
    pub async fn flush(&self) {
        let flushed: Vec<_> = self.queues().iter().map(Queue::flush).collect();
        if tokio::time::timeout(FLUSH_TIMEOUT, join_all(flushed))
            .await
            .is_err()
        {
            tracing::warn!("a trace sink did not finish in time");
        }
    }

    fn queues(&self) -> RwLockReadGuard<'_, Vec<Queue>> {
        self.0.queues.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One of a record's times. An unset one is zero.
pub fn elapsed(duration: Option<prost_types::Duration>) -> Duration {
    duration
        .and_then(|duration| duration.try_into().ok())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests;
