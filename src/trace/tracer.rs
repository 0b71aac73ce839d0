//! The entry point for trace records.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::RwLock;
use tokio::time::{Instant, timeout_at};

use super::content;
use super::flush::FlushSignal;
use super::jsonl::JsonlSink;
use super::metrics::{Metrics, MetricsListener};
use super::otlp::OtlpSink;
use super::queue::Queue;
use super::record::FORMAT_VERSION;
use super::sink::TraceSink;
use crate::config::Environment;
use crate::failure::{Failure, Faults};
use crate::proto::config::Config;
use crate::proto::trace::TraceRecord;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// Takes each turn's record to the metrics and the sinks. Clones share both.
///
/// Every sink has its own queue and task, so none can hold up a turn or another sink.
#[derive(Clone)]
pub struct Tracer(Arc<Shared>);

struct Shared {
    queues: RwLock<Vec<Queue>>,
    flush: FlushSignal,
    wants_content: bool,
    exports_spans: bool,
    metrics: Arc<Metrics>,
    metrics_address: Option<SocketAddr>,
}

impl Tracer {
    /// Starts the sinks that `config` names, which needs a Tokio runtime. They touch no file and no
    /// network until there is a record.
    pub(crate) fn new(config: &Config, environment: &Environment, faults: &mut Faults) -> Self {
        let tracer = Self(Arc::new(Shared {
            queues: RwLock::default(),
            flush: FlushSignal::default(),
            wants_content: config.traces.as_ref().is_some_and(|traces| traces.content),
            exports_spans: config.otlp.is_some(),
            metrics: Arc::new(Metrics::new()),
            metrics_address: metrics_address(config, faults),
        }));

        if let Some(traces) = &config.traces
            && let Some(sink) = JsonlSink::new(traces, environment, faults)
        {
            tracer.add_sink(sink);
        }
        let flush = tracer.0.flush.clone();
        if let Some(otlp) = &config.otlp
            && let Some(sink) = OtlpSink::new(otlp, environment, tracer.metrics(), flush, faults)
        {
            tracer.add_sink(sink);
        }
        tracer
    }

    /// Sends later records to `sink` too. This needs a Tokio runtime.
    pub fn add_sink(&self, sink: impl TraceSink) {
        let dropped = self.0.metrics.dropped_traces(sink.name());
        let queue = Queue::start(sink, dropped);
        self.0.queues.write().push(queue);
    }

    /// Whether records keep the conversation's messages and the details of errors.
    pub fn wants_content(&self) -> bool {
        self.0.wants_content
    }

    /// Whether records go to a collector as spans.
    pub(crate) fn exports_spans(&self) -> bool {
        self.0.exports_spans
    }

    /// Sets the record's version, and queues it for every sink. Content is redacted before any sink
    /// sees it.
    ///
    /// This never waits: a sink that is too far behind loses the record, and the loss is counted.
    pub fn record(&self, mut record: TraceRecord) {
        if self.0.metrics_address.is_some() {
            self.0.metrics.observe(&record);
        }

        record.version = FORMAT_VERSION;
        if !self.0.wants_content {
            content::remove(&mut record);
        }

        // The last queue takes the record itself, so that a single sink costs no copy.
        let queues = self.0.queues.read();
        if let Some((last, others)) = queues.split_last() {
            for queue in others {
                queue.push(record.clone());
            }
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
        let listener = MetricsListener::start(address, Arc::clone(&self.0.metrics)).await?;
        Ok(Some(listener))
    }

    /// Waits until the sinks have dealt with every record so far, or for [`FLUSH_TIMEOUT`].
    pub async fn flush(&self) {
        let ends_at = Instant::now() + FLUSH_TIMEOUT;
        self.0.flush.begin(ends_at);

        let flushes: Vec<_> = self.0.queues.read().iter().map(Queue::flush).collect();
        let flushed = timeout_at(ends_at, join_all(flushes)).await;
        if flushed.is_err() {
            tracing::warn!("a trace sink did not finish in time");
        }
    }
}

fn metrics_address(config: &Config, faults: &mut Faults) -> Option<SocketAddr> {
    let listen = &config.metrics.as_ref()?.listen;
    let address = listen
        .parse()
        .map_err(|_| "must be an IP address and a port");
    faults.check("metrics.listen", address)
}
