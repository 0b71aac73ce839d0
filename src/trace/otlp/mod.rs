//! The sink that sends turns to an OpenTelemetry collector.
//!
//! Spans are built from finished records, so this needs only OTLP's messages and not the SDK.

mod attributes;
mod collector;
mod messages;
mod spans;
#[cfg(test)]
mod tests;
mod traceparent;

use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;

use super::sink::{SinkError, TraceSink};
use crate::config::Environment;
use crate::failure::Faults;
use crate::proto::config::Otlp;
use crate::proto::trace::TraceRecord;
use attributes::Attributes;
use collector::Collector;

const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
/// This is half of what a collector takes by default.
const MAX_EXPORT_BYTES: usize = 2 * 1024 * 1024;

/// Exports each record as a tree of spans.
pub(super) struct OtlpSink {
    collector: Collector,
    resource: Resource,
}

impl OtlpSink {
    /// Returns `None` if it added to `faults`.
    pub fn new(config: &Otlp, environment: &Environment, faults: &mut Faults) -> Option<Self> {
        Some(Self {
            collector: Collector::new(config, environment, faults)?,
            resource: resource(config),
        })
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
            let request = self.request(spans);
            tokio::time::timeout(EXPORT_TIMEOUT, self.collector.export(request)).await??;
        }
        Ok(())
    }
}

/// Describes this process to the collector.
fn resource(config: &Otlp) -> Resource {
    let service_name = if config.service_name.is_empty() {
        "turnpike"
    } else {
        &config.service_name
    };

    let mut attributes = Attributes::default();
    attributes.add_text("service.name", service_name);
    attributes.add_text("service.version", env!("CARGO_PKG_VERSION"));
    Resource {
        attributes: attributes.into_vec(),
        ..Default::default()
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
