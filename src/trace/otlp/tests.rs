use opentelemetry_proto::tonic::common::v1::any_value::Value;

use super::*;
use crate::trace::tests::sample;

const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331";

fn attribute(span: &Span, key: &str) -> Option<Value> {
    span.attributes
        .iter()
        .find(|attribute| attribute.key == key)?
        .value
        .clone()?
        .value
}

#[test]
fn a_turn_joins_the_callers_trace_with_a_child_for_each_call() {
    let spans = spans::of_turn(&TraceRecord {
        traceparent: format!("{PARENT}-01"),
        ..sample()
    });
    let names: Vec<_> = spans.iter().map(|span| span.name.as_str()).collect();
    assert_eq!(
        names,
        [
            "invoke_agent support",
            "chat big",
            "chat big",
            "execute_tool refund"
        ]
    );
    let [turn, failed, answered, tool] = &spans[..] else {
        unreachable!()
    };

    assert_eq!(
        format!(
            "00-{}-{}",
            hex::encode(&tool.trace_id),
            hex::encode(&turn.parent_span_id)
        ),
        PARENT
    );
    assert!(tool.parent_span_id == turn.span_id && tool.span_id != answered.span_id);
    assert_eq!(
        tool.start_time_unix_nano - turn.start_time_unix_nano,
        1_500_000_000
    );
    assert_eq!(
        attribute(failed, "error.type"),
        Some(Value::StringValue("rate_limit".into()))
    );
    assert_eq!(
        attribute(answered, "gen_ai.usage.input_tokens"),
        Some(Value::IntValue(100))
    );
    assert_eq!(
        (failed.status.is_some(), answered.status.is_some()),
        (true, false)
    );
}

#[test]
fn an_unsampled_trace_has_no_spans_and_a_bad_parent_starts_a_new_one() {
    assert_eq!(
        spans::of_turn(&TraceRecord {
            traceparent: format!("{PARENT}-00"),
            ..sample()
        }),
        []
    );
    for bad in [
        "",
        "junk",
        PARENT,
        "00-00000000000000000000000000000000-b7ad6b7169203331-01",
    ] {
        let turn = spans::of_turn(&TraceRecord {
            traceparent: bad.into(),
            ..sample()
        })
        .remove(0);
        assert_eq!(
            (turn.trace_id.len(), turn.parent_span_id.len()),
            (16, 0),
            "{bad}"
        );
    }
}

#[test]
fn a_large_batch_is_split_into_exports_that_a_collector_takes() {
    let message = crate::proto::Message {
        content: "x".repeat(900_000),
        ..Default::default()
    };
    let exports = exports(&vec![
        TraceRecord {
            content: vec![message],
            ..sample()
        };
        5
    ]);
    assert_eq!(exports.iter().map(Vec::len).collect::<Vec<_>>(), [8, 8, 4]);
}
