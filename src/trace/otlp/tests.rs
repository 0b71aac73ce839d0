//! Tests of the spans that a record becomes.

use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue};
use opentelemetry_proto::tonic::trace::v1::Span;

use super::propagation::{ToolTraceContext, TurnTraceContext};
use super::{spans, split_into_exports};
use crate::proto as pb;
use crate::proto::trace::TraceRecord;
use crate::trace::tests::sample_record;

const TRACE_ID: &str = "0af7651916cd43dd8448eb211c80319c";
const CALLER_SPAN_ID: &str = "b7ad6b7169203331";

fn spans_under(traceparent: &str) -> Vec<Span> {
    spans::from_record(&TraceRecord {
        traceparent: traceparent.into(),
        ..sample_record()
    })
}

/// Returns the spans of the turn, its failed call, its answered call and its tool call.
fn sampled_spans() -> [Span; 4] {
    let spans = spans_under(&format!("00-{TRACE_ID}-{CALLER_SPAN_ID}-01"));
    spans.try_into().unwrap()
}

fn attribute(span: &Span, key: &str) -> Option<Value> {
    let found = span.attributes.iter().find(|entry| entry.key == key)?;
    found.value.clone()?.value
}

#[test]
fn a_turn_and_each_of_its_calls_has_a_span() {
    let names = sampled_spans().map(|span| span.name);
    let expected = [
        "invoke_agent support",
        "chat big",
        "chat big",
        "execute_tool refund",
    ];
    assert_eq!(names, expected);
}

#[test]
fn a_turn_joins_the_callers_trace() {
    let [turn, _, _, tool] = sampled_spans();
    assert_eq!(hex::encode(turn.parent_span_id), CALLER_SPAN_ID);
    assert_eq!(hex::encode(tool.trace_id), TRACE_ID);
}

#[test]
fn a_call_is_a_child_of_the_turn_with_an_id_of_its_own() {
    let [turn, _, answered, tool] = sampled_spans();
    assert_eq!(tool.parent_span_id, turn.span_id);
    assert_ne!(tool.span_id, answered.span_id);
}

#[test]
fn a_call_starts_at_its_offset_in_the_turn() {
    let [turn, _, _, tool] = sampled_spans();
    let offset = tool.start_time_unix_nano - turn.start_time_unix_nano;
    assert_eq!(offset, 1_500_000_000);
}

#[test]
fn a_failed_call_has_a_status_and_an_error_type() {
    let [_, failed, _, _] = sampled_spans();
    let error_type = attribute(&failed, "error.type");
    assert_eq!(error_type, Some(Value::StringValue("rate_limit".into())));
    assert!(failed.status.is_some());
}

#[test]
fn an_answered_call_has_its_usage_and_no_status() {
    let [_, _, answered, _] = sampled_spans();
    let input_tokens = attribute(&answered, "gen_ai.usage.input_tokens");
    assert_eq!(input_tokens, Some(Value::IntValue(100)));
    assert_eq!(answered.status, None);
}

#[test]
fn a_call_and_its_turn_have_the_calls_sampling() {
    let mut record = sample_record();
    record.provider_calls[1].sampling = Some(pb::Sampling {
        max_output_tokens: Some(100),
        temperature: Some(0.0),
        top_p: Some(0.9),
        top_k: Some(40),
        seed: Some(7),
        frequency_penalty: Some(0.1),
        presence_penalty: Some(0.2),
        stop: vec!["END".into()],
    });
    let values = vec![AnyValue {
        value: Some(Value::StringValue("END".into())),
    }];
    let expected = [
        ("max_tokens", Value::IntValue(100)),
        ("temperature", Value::DoubleValue(0.0)),
        ("top_p", Value::DoubleValue(0.9)),
        ("top_k", Value::DoubleValue(40.0)),
        ("seed", Value::IntValue(7)),
        ("frequency_penalty", Value::DoubleValue(0.1)),
        ("presence_penalty", Value::DoubleValue(0.2)),
        ("stop_sequences", Value::ArrayValue(ArrayValue { values })),
    ];

    let [turn, unset, call, _] = spans::from_record(&record).try_into().unwrap();

    for (name, value) in expected {
        let key = format!("gen_ai.request.{name}");
        assert_eq!(attribute(&call, &key).as_ref(), Some(&value), "{key}");
        assert_eq!(attribute(&turn, &key), Some(value), "{key}");
        assert_eq!(attribute(&unset, &key), None, "{key}");
    }
}

#[test]
fn an_unsampled_trace_has_no_spans() {
    assert_eq!(
        spans_under(&format!("00-{TRACE_ID}-{CALLER_SPAN_ID}-00")),
        []
    );
}

#[test]
fn a_bad_traceparent_starts_a_new_trace() {
    let without_flags = format!("00-{TRACE_ID}-{CALLER_SPAN_ID}");
    let zero_trace_id = format!("00-{}-{CALLER_SPAN_ID}-01", "0".repeat(32));
    for traceparent in ["", "junk", &without_flags, &zero_trace_id] {
        let turn = &spans_under(traceparent)[0];
        assert_eq!(turn.trace_id.len(), 16, "{traceparent}");
        assert!(turn.parent_span_id.is_empty(), "{traceparent}");
    }
}

#[test]
fn a_large_batch_is_split_into_exports_that_a_collector_takes() {
    let message = pb::Message {
        content: "x".repeat(900_000),
        ..Default::default()
    };
    let record = TraceRecord {
        content: vec![message],
        ..sample_record()
    };

    let exports = split_into_exports(&vec![record; 5]);

    let span_counts: Vec<_> = exports.iter().map(Vec::len).collect();
    assert_eq!(span_counts, [8, 8, 4]);
}

fn turn_context(traceparent: Option<&str>, exports_spans: bool) -> TurnTraceContext<'_> {
    TurnTraceContext {
        turn_id: "turn-1",
        traceparent,
        tracestate: Some("vendor=1"),
        exports_spans,
    }
}

#[test]
fn a_tool_is_told_the_ids_of_its_calls_span() {
    let sampled = format!("00-{TRACE_ID}-{CALLER_SPAN_ID}-01");
    for traceparent in [Some(sampled.as_str()), Some("malformed"), None] {
        let told = turn_context(traceparent, true).for_tool_call("key-1");
        let mut record = TraceRecord {
            turn_id: "turn-1".into(),
            traceparent: traceparent.unwrap_or_default().into(),
            ..sample_record()
        };
        record.tool_calls[0].span_id = told.span_id;

        let span = spans::from_record(&record).pop().unwrap();

        let trace_id = hex::encode(span.trace_id);
        let span_id = hex::encode(span.span_id);
        let mut expected = vec![("traceparent", format!("00-{trace_id}-{span_id}-01"))];
        if traceparent == Some(&sampled) {
            expected.push(("tracestate", "vendor=1".into()));
        }
        assert_eq!(told.headers, expected);
    }
}

#[test]
fn a_call_that_has_no_span_passes_on_the_callers_context() {
    let sampled = format!("00-{TRACE_ID}-{CALLER_SPAN_ID}-01");
    let unsampled = format!("00-{TRACE_ID}-{CALLER_SPAN_ID}-00");
    for context in [
        turn_context(Some(&sampled), false),
        turn_context(Some(&unsampled), true),
    ] {
        let expected = ToolTraceContext {
            headers: vec![
                ("traceparent", context.traceparent.unwrap().into()),
                ("tracestate", "vendor=1".into()),
            ],
            span_id: String::new(),
        };
        assert_eq!(context.for_tool_call("key-1"), expected);
    }
}

#[test]
fn with_no_exporter_and_no_valid_traceparent_a_tool_is_told_nothing() {
    for traceparent in [Some("malformed"), None] {
        let told = turn_context(traceparent, false).for_tool_call("key-1");
        assert_eq!(told, ToolTraceContext::default());
    }
}
