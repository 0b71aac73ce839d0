use std::fs;
use std::path::Path;

use jiff::civil::date;

use super::*;
use crate::proto::config::{Metrics as MetricsConfig, Otlp, Traces};
use crate::proto::trace::ToolSource;
use crate::proto::{self as pb, part::Kind};

pub(crate) fn sample() -> TraceRecord {
    let record = serde_json::json!({
        "turnId": "turn-1", "profile": "support", "model": "lab/big", "subject": "ada",
        "startTime": "2026-03-01T10:00:00Z", "duration": "2s", "stop": {"kind": "STOP_KIND_COMPLETED"},
        "usage": {"inputTokens": 100, "outputTokens": 20}, "cost": {"totalUsd": "0.25"},
        "providerCalls": [
            {"provider": "lab", "model": "lab/big", "duration": "0.100s",
             "error": {"reason": "ERROR_REASON_RATE_LIMIT", "providerCode": "slow_down", "detail": "you said hi"}},
            {"provider": "lab", "model": "lab/big", "offset": "0.500s", "duration": "1s", "firstToken": "0.250s",
             "usage": {"inputTokens": 100, "outputTokens": 20}, "cost": {"totalUsd": "0.25"}},
        ],
        "toolCalls": [{"name": "refund", "source": "TOOL_SOURCE_HTTP", "outcome": "TOOL_OUTCOME_OK",
                       "offset": "1.500s", "duration": "0.500s"}],
        "guards": [{"guard": "GUARD_REDACT", "verdict": "VERDICT_CHANGED"}],
    });
    crate::json::from_str(&record.to_string()).unwrap()
}

fn tracer(config: Config) -> Tracer {
    let metrics = Some(MetricsConfig {
        listen: "127.0.0.1:0".into(),
    });
    Tracer::new(
        &Config { metrics, ..config },
        &Environment::default(),
        &mut Faults::default(),
    )
}

fn jsonl(dir: &Path, max_file_bytes: Option<u32>) -> jsonl::Jsonl {
    let traces = Traces {
        dir: dir.display().to_string(),
        max_file_bytes,
        ..Default::default()
    };
    jsonl::Jsonl::new(&traces, &Environment::default(), &mut Faults::default()).unwrap()
}

fn names(dir: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    names.sort();
    names
        .into_iter()
        .map(|name| name.into_string().unwrap())
        .collect()
}

#[track_caller]
fn assert_metric(tracer: &Tracer, line: &str) {
    let text = tracer.metrics().render();
    assert!(
        text.lines().any(|found| found == line),
        "no `{line}` in\n{text}"
    );
}

#[test]
fn files_rotate_by_size_and_by_day_and_lose_no_record() {
    let dir = tempfile::tempdir().unwrap();
    let line = crate::json::to_string(&sample()).unwrap().len() as u32 + 1;
    jsonl(dir.path(), Some(2 * line))
        .append(&vec![sample(); 3], date(2026, 3, 1))
        .unwrap();
    jsonl(dir.path(), Some(2 * line))
        .append(&vec![sample(); 2], date(2026, 3, 1))
        .unwrap();
    jsonl(dir.path(), Some(1))
        .append(&[sample()], date(2026, 3, 2))
        .unwrap();

    let lines = |file: &files::TraceFile| {
        fs::read_to_string(dir.path().join(file.to_string()))
            .unwrap()
            .lines()
            .count()
    };
    let found: Vec<_> = files::list(dir.path())
        .unwrap()
        .iter()
        .map(|file| format!("{file} {}", lines(file)))
        .collect();
    let expected = [
        "03-01.jsonl 2",
        "03-01.2.jsonl 2",
        "03-01.3.jsonl 1",
        "03-02.jsonl 1",
    ];
    assert_eq!(found, expected.map(|file| format!("turns-2026-{file}")));
}

#[test]
fn only_its_own_files_of_more_than_fourteen_days_ago_are_pruned() {
    let dir = tempfile::tempdir().unwrap();
    let kept = [
        "notes.txt",
        "turns-2020-01-01.02.jsonl",
        "turns-2020-01-01.jsonl.gz",
        "turns-20200101.jsonl",
    ];
    for name in kept.iter().chain(&[
        "turns-2026-02-28.jsonl",
        "turns-2026-02-28.2.jsonl",
        "turns-2026-03-01.jsonl",
    ]) {
        fs::write(dir.path().join(name), "").unwrap();
    }
    jsonl(dir.path(), None)
        .append(&[sample()], date(2026, 3, 15))
        .unwrap();
    assert_eq!(
        names(dir.path()),
        [
            &kept[..],
            &["turns-2026-03-01.jsonl", "turns-2026-03-15.jsonl"]
        ]
        .concat()
    );
}

#[test]
fn a_torn_line_does_not_spoil_the_next_record() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("turns-2026-03-01.jsonl");
    fs::write(&file, r#"{"turnId":"to"#).unwrap();
    jsonl(dir.path(), None)
        .append(&[sample()], date(2026, 3, 1))
        .unwrap();
    let text = fs::read_to_string(file).unwrap();
    assert_eq!(
        crate::json::from_str(text.lines().nth(1).unwrap()),
        Ok(sample())
    );
}

#[tokio::test]
async fn an_unwritable_folder_and_a_failing_collector_cost_only_their_own_records() {
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new()).into_future());
    let tracer = tracer(Config {
        traces: Some(Traces {
            dir: not_a_folder.path().display().to_string(),
            ..Default::default()
        }),
        otlp: Some(Otlp {
            url,
            ..Default::default()
        }),
        ..Default::default()
    });
    let memory = MemorySink::new(2);
    tracer.add_sink(memory.clone());
    (1..=3).for_each(|turn| {
        tracer.record(TraceRecord {
            turn_id: turn.to_string(),
            ..sample()
        })
    });
    tracer.flush().await;

    assert_eq!(
        memory
            .records()
            .into_iter()
            .map(|record| record.turn_id)
            .collect::<Vec<_>>(),
        ["2", "3"]
    );
    assert_metric(&tracer, r#"turnpike_traces_dropped_total{sink="jsonl"} 3"#);
    assert_metric(&tracer, r#"turnpike_traces_dropped_total{sink="otlp"} 3"#);
    assert_metric(&tracer, r#"turnpike_traces_dropped_total{sink="memory"} 0"#);
}

#[tokio::test(start_paused = true)]
async fn a_stuck_sink_holds_bounded_memory_and_does_not_hold_up_a_flush() {
    struct Stuck;
    impl TraceSink for Stuck {
        fn name(&self) -> &'static str {
            "stuck"
        }
        async fn write(&mut self, _: Vec<TraceRecord>) -> Result<(), SinkError> {
            std::future::pending().await
        }
    }
    let tracer = tracer(Config::default());
    tracer.add_sink(Stuck);
    (0..10).for_each(|_| {
        tracer.record(TraceRecord {
            subject: "x".repeat(queue::QUEUE_BYTES / 4),
            ..sample()
        })
    });
    tracer.flush().await;
    assert_metric(&tracer, r#"turnpike_traces_dropped_total{sink="stuck"} 7"#);
}

#[tokio::test]
async fn content_is_absent_by_default_and_redacted_when_on() {
    let part = |kind| pb::Part {
        kind: Some(kind),
        provider_state: "sealed".into(),
    };
    let media = pb::Media {
        data: "abc".into(),
        ..Default::default()
    };
    let parts = vec![
        part(Kind::Text("my card is 4111 1111 1111 1111".into())),
        part(Kind::Media(media)),
    ];
    let record = TraceRecord {
        content: vec![pb::Message {
            parts,
            ..Default::default()
        }],
        ..sample()
    };

    for content in [false, true] {
        let tracer = tracer(Config {
            traces: Some(Traces {
                content,
                ..Default::default()
            }),
            ..Default::default()
        });
        let memory = MemorySink::new(1);
        tracer.add_sink(memory.clone());
        tracer.record(record.clone());
        tracer.flush().await;
        let json = crate::json::to_string(&memory.records()[0]).unwrap();
        for with_content in [
            "my card is",
            "you said hi",
            "ba7816bf8f01cfea414140de5dae2223",
        ] {
            assert_eq!(json.contains(with_content), content, "{json}");
        }
        assert!(
            !json.contains("4111") && !json.contains("providerState") && !json.contains("\"data\""),
            "{json}"
        );
        assert!(
            json.contains("\"version\":1") && json.contains("slow_down"),
            "{json}"
        );
    }
}

#[tokio::test]
async fn metrics_are_counted_from_records() {
    let tracer = tracer(Config::default());
    let _open = tracer.metrics().open_stream();
    drop(tracer.metrics().open_stream());
    tracer.record(sample());
    tracer.record(sample());
    for line in [
        r#"turnpike_turns_total{profile="support",stop="completed"} 2"#,
        r#"turnpike_provider_calls_total{provider="lab",model="lab/big"} 4"#,
        r#"turnpike_provider_errors_total{provider="lab",model="lab/big",reason="rate_limit"} 2"#,
        r#"turnpike_tokens_total{model="lab/big",kind="input"} 200"#,
        r#"turnpike_cost_usd_total{profile="support",model="lab/big"} 0.5"#,
        r#"turnpike_time_to_first_token_seconds_sum{model="lab/big"} 0.5"#,
        r#"turnpike_tool_calls_total{tool="refund",outcome="ok"} 2"#,
        r#"turnpike_guard_verdicts_total{guard="redact",verdict="changed"} 2"#,
        "turnpike_open_streams 1",
    ] {
        assert_metric(&tracer, line);
    }
}

#[tokio::test]
async fn no_label_takes_unbounded_values_or_breaks_the_page() {
    let tracer = tracer(Config::default());
    for index in 0..labels::DISTINCT_NAMES + 7 {
        let mut record = TraceRecord {
            profile: format!("p\"\n{index}"),
            ..sample()
        };
        record.tool_calls[0].name = format!("tool{index}");
        record.tool_calls[0].set_source(ToolSource::Dynamic);
        tracer.record(record);
    }
    assert_metric(
        &tracer,
        r#"turnpike_turns_total{profile="p__0",stop="completed"} 1"#,
    );
    assert_metric(
        &tracer,
        r#"turnpike_turns_total{profile="(other)",stop="completed"} 7"#,
    );
    assert_metric(
        &tracer,
        r#"turnpike_tool_calls_total{tool="(dynamic)",outcome="ok"} 507"#,
    );
}
