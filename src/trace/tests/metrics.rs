//! Tests of the metrics page.

use super::{assert_metric, sample_record, tracer};
use crate::proto::config::Config;
use crate::proto::trace::{ToolSource, TraceRecord};
use crate::trace::metrics::labels::MAX_DISTINCT_VALUES;

#[tokio::test]
async fn metrics_are_counted_from_records() {
    let tracer = tracer(Config::default());
    tracer.record(sample_record());
    tracer.record(sample_record());

    let expected = [
        r#"turnpike_turns_total{profile="support",stop="completed"} 2"#,
        r#"turnpike_provider_calls_total{provider="lab",model="lab/big"} 4"#,
        r#"turnpike_provider_errors_total{provider="lab",model="lab/big",reason="rate_limit"} 2"#,
        r#"turnpike_tokens_total{model="lab/big",kind="input"} 200"#,
        r#"turnpike_cost_usd_total{profile="support",model="lab/big"} 0.5"#,
        r#"turnpike_time_to_first_token_seconds_sum{model="lab/big"} 0.5"#,
        r#"turnpike_tool_calls_total{tool="refund",outcome="ok"} 2"#,
        r#"turnpike_guard_verdicts_total{guard="redact",verdict="changed"} 2"#,
    ];
    for line in expected {
        assert_metric(&tracer, line);
    }
}

#[tokio::test]
async fn a_stream_is_open_until_it_is_dropped() {
    let tracer = tracer(Config::default());
    let _open = tracer.metrics().open_stream();
    let closed = tracer.metrics().open_stream();
    drop(closed);

    assert_metric(&tracer, "turnpike_open_streams 1");
}

#[tokio::test]
async fn a_name_cannot_break_the_page() {
    let tracer = tracer(Config::default());
    tracer.record(TraceRecord {
        profile: "p\"\n0".into(),
        ..sample_record()
    });

    let expected = r#"turnpike_turns_total{profile="p__0",stop="completed"} 1"#;
    assert_metric(&tracer, expected);
}

#[tokio::test]
async fn names_past_the_limit_share_one_label_value() {
    let tracer = tracer(Config::default());
    for index in 0..MAX_DISTINCT_VALUES + 7 {
        tracer.record(TraceRecord {
            profile: format!("p{index}"),
            ..sample_record()
        });
    }

    let expected = r#"turnpike_turns_total{profile="(other)",stop="completed"} 7"#;
    assert_metric(&tracer, expected);
}

#[tokio::test]
async fn tools_that_requests_declare_share_one_label_value() {
    let tracer = tracer(Config::default());
    for index in 0..MAX_DISTINCT_VALUES + 7 {
        let mut record = sample_record();
        record.tool_calls[0].name = format!("tool{index}");
        record.tool_calls[0].set_source(ToolSource::Dynamic);
        tracer.record(record);
    }

    let expected = r#"turnpike_tool_calls_total{tool="(dynamic)",outcome="ok"} 507"#;
    assert_metric(&tracer, expected);
}
