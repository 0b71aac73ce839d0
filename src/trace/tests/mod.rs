//! Tests of tracing, and what they share.

mod content;
mod jsonl;
mod metrics;
mod sinks;

use serde_json::json;

use super::Tracer;
use crate::config::Environment;
use crate::failure::Faults;
use crate::json;
use crate::proto::config::{self, Config};
use crate::proto::trace::TraceRecord;

/// Returns a turn with a failed provider call, an answered one and a tool call.
pub(super) fn sample_record() -> TraceRecord {
    let failed_call = json!({
        "provider": "lab",
        "model": "lab/big",
        "duration": "0.100s",
        "error": {
            "reason": "ERROR_REASON_RATE_LIMIT",
            "providerCode": "slow_down",
            "detail": "you said hi",
        },
    });
    let answered_call = json!({
        "provider": "lab",
        "model": "lab/big",
        "offset": "0.500s",
        "duration": "1s",
        "firstToken": "0.250s",
        "usage": {"inputTokens": 100, "outputTokens": 20},
        "cost": {"totalUsd": "0.25"},
    });
    let tool_call = json!({
        "name": "refund",
        "source": "TOOL_SOURCE_HTTP",
        "outcome": "TOOL_OUTCOME_OK",
        "offset": "1.500s",
        "duration": "0.500s",
    });
    let record = json!({
        "turnId": "turn-1",
        "profile": "support",
        "model": "lab/big",
        "subject": "ada",
        "startTime": "2026-03-01T10:00:00Z",
        "duration": "2s",
        "stop": {"kind": "STOP_KIND_COMPLETED"},
        "usage": {"inputTokens": 100, "outputTokens": 20},
        "cost": {"totalUsd": "0.25"},
        "providerCalls": [failed_call, answered_call],
        "toolCalls": [tool_call],
        "guards": [{"guard": "GUARD_REDACT", "verdict": "VERDICT_CHANGED"}],
    });
    json::from_str(&record.to_string()).unwrap()
}

/// Makes a tracer from `config`, with metrics turned on.
fn tracer(mut config: Config) -> Tracer {
    config.metrics = Some(config::Metrics {
        listen: "127.0.0.1:0".into(),
    });
    Tracer::new(&config, &Environment::default(), &mut Faults::default())
}

#[track_caller]
fn assert_metric(tracer: &Tracer, expected: &str) {
    let page = tracer.metrics().render();
    let is_listed = page.lines().any(|line| line == expected);
    assert!(is_listed, "no `{expected}` in\n{page}");
}
