//! Trace records, the sinks that keep them, and the metrics that are counted from them.
//!
//! The kernel hands each turn's record to the [`Tracer`], which counts it in the [`Metrics`] and
//! puts it on one queue for each [`TraceSink`].

mod content;
pub mod files;
mod flush;
mod jsonl;
mod metrics;
mod otlp;
mod queue;
mod record;
mod sink;
#[cfg(test)]
mod tests;
mod tracer;

pub use metrics::{Metrics, UnsignedGauge};
pub use otlp::TurnTraceContext;
pub use record::duration_or_zero;
pub use sink::{MemorySink, SinkError, TraceSink};
pub use tracer::Tracer;
