//! The sink that sends turns to an OpenTelemetry collector.
//!
//! Spans are built from finished records, so this needs only OTLP's messages and not the SDK.

mod attributes;
mod backoff;
mod collector;
mod export_error;
mod ids;
mod messages;
mod propagation;
mod rejections;
mod resource;
mod spans;
#[cfg(test)]
mod tests;
mod traceparent;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;

use super::flush::FlushSignal;
use super::metrics::Metrics;
use super::sink::{SinkError, TraceSink};
use crate::config::Environment;
use crate::failure::Faults;
use crate::proto::config::Otlp;
use crate::proto::trace::TraceRecord;
use backoff::{Backoff, Decision};
use collector::Collector;
pub use propagation::TurnTraceContext;
use rejections::Rejections;

/// This is half of what a collector takes by default.
const MAX_EXPORT_BYTES: usize = 2 * 1024 * 1024;

/// Exports each record as a tree of spans.
pub(super) struct OtlpSink {
    collector: Collector,
    resource: Resource,
    rejections: Rejections,
    flush: FlushSignal,
}

impl OtlpSink {
    /// Returns `None` if it added to `faults`.
    pub fn new(
        config: &Otlp,
        environment: &Environment,
        metrics: &Metrics,
        flush: FlushSignal,
        faults: &mut Faults,
    ) -> Option<Self> {
        Some(Self {
            collector: Collector::new(config, environment, faults)?,
            resource: resource::describe(config, environment),
            rejections: Rejections::new(metrics.rejected_spans()),
            flush,
        })
    }

    /// Sends the spans until the collector takes them, or there is no point in trying again.
    async fn export(&mut self, spans: Vec<Span>) -> Result<(), SinkError> {
        let request = self.request(spans);
        let mut backoff = Backoff::new(self.flush.clone());
        loop {
            let error = match self.collector.export(&request).await {
                Ok(partial) => {
                    self.rejections.report(&partial);
                    return Ok(());
                }
                Err(error) => error,
            };

            tracing::debug!(error = %error.cause, "an export of spans failed");
            if backoff.wait(error.retry).await == Decision::GiveUp {
                return Err(error.cause);
            }
        }
    }

    fn request(&self, spans: Vec<Span>) -> ExportTraceServiceRequest {
        let scope = InstrumentationScope {
            name: "turnpike".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            ..Default::default()
        };
        let scope_spans = ScopeSpans {
            scope: Some(scope),
            spans,
            ..Default::default()
        };
        let resource_spans = ResourceSpans {
            resource: Some(self.resource.clone()),
            scope_spans: vec![scope_spans],
            ..Default::default()
        };
        ExportTraceServiceRequest {
            resource_spans: vec![resource_spans],
        }
    }
}

impl TraceSink for OtlpSink {
    fn name(&self) -> &'static str {
        "otlp"
    }

    async fn write(&mut self, records: Vec<TraceRecord>) -> Result<(), SinkError> {
        let exports = tokio::task::spawn_blocking(move || split_into_exports(&records)).await?;
        for spans in exports {
            self.export(spans).await?;
        }
        Ok(())
    }
}

/// Groups the records' spans, so that no group of more than one passes [`MAX_EXPORT_BYTES`].
fn split_into_exports(records: &[TraceRecord]) -> Vec<Vec<Span>> {
    let mut exports: Vec<Vec<Span>> = Vec::new();
    let mut last_export_bytes = 0;
    for span in records.iter().flat_map(spans::from_record) {
        let span_bytes = span.encoded_len();
        if let Some(last_export) = exports.last_mut()
            && last_export_bytes + span_bytes <= MAX_EXPORT_BYTES
        {
            last_export.push(span);
            last_export_bytes += span_bytes;
        } else {
            exports.push(vec![span]);
            last_export_bytes = span_bytes;
        }
    }
    exports
}
