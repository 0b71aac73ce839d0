//! Tests that a failing or stuck sink harms nothing else.

use std::future;

use tokio::net::TcpListener;

use super::{assert_metric, sample_record, tracer};
use crate::proto::config::{Config, Otlp, Traces};
use crate::proto::trace::TraceRecord;
use crate::trace::queue::MAX_QUEUED_BYTES;
use crate::trace::{MemorySink, SinkError, TraceSink};

/// A sink whose first write never ends.
struct StuckSink;

impl TraceSink for StuckSink {
    fn name(&self) -> &'static str {
        "stuck"
    }

    async fn write(&mut self, _: Vec<TraceRecord>) -> Result<(), SinkError> {
        future::pending().await
    }
}

/// Starts a collector that answers every request with 404, and returns its URL.
async fn start_failing_collector() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new()).into_future());
    url
}

#[tokio::test]
async fn an_unwritable_folder_and_a_failing_collector_cost_only_their_own_records() {
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let tracer = tracer(Config {
        traces: Some(Traces {
            dir: not_a_folder.path().display().to_string(),
            ..Default::default()
        }),
        otlp: Some(Otlp {
            url: start_failing_collector().await,
            ..Default::default()
        }),
        ..Default::default()
    });
    let memory = MemorySink::new(2);
    tracer.add_sink(memory.clone());

    for turn_id in ["1", "2", "3"] {
        tracer.record(TraceRecord {
            turn_id: turn_id.into(),
            ..sample_record()
        });
    }
    tracer.flush().await;

    let records = memory.records();
    let turn_ids: Vec<_> = records.iter().map(|record| &record.turn_id).collect();
    assert_eq!(turn_ids, ["2", "3"]);
    assert_metric(&tracer, r#"turnpike_traces_dropped_total{sink="jsonl"} 3"#);
    assert_metric(&tracer, r#"turnpike_traces_dropped_total{sink="otlp"} 3"#);
    assert_metric(&tracer, r#"turnpike_traces_dropped_total{sink="memory"} 0"#);
}

#[tokio::test(start_paused = true)]
async fn a_stuck_sink_holds_bounded_memory_and_does_not_hold_up_a_flush() {
    let tracer = tracer(Config::default());
    tracer.add_sink(StuckSink);

    // Each record is a little over a quarter of the queue, so three fit.
    for _ in 0..10 {
        tracer.record(TraceRecord {
            subject: "x".repeat(MAX_QUEUED_BYTES / 4),
            ..sample_record()
        });
    }
    tracer.flush().await;

    assert_metric(&tracer, r#"turnpike_traces_dropped_total{sink="stuck"} 7"#);
}
