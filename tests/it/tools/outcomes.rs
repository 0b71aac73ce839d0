//! What the events and the trace say of each call.

use super::{call_each, http_tool, with_tools};
use crate::support::*;

/// What a trace says of one call.
#[derive(Debug, PartialEq)]
struct Traced<'a> {
    source: Option<&'a str>,
    outcome: &'a str,
    has_duration: bool,
}

impl<'a> Traced<'a> {
    fn from_record(record: &'a Value) -> Self {
        Self {
            source: record["source"].as_str(),
            outcome: record["outcome"].as_str().unwrap(),
            has_duration: record.get("duration").is_some(),
        }
    }
}

/// A tool, and what comes of a call to it with no arguments.
struct Call {
    tool: &'static str,
    statuses: &'static [&'static str],
    traced: Traced<'static>,
}

const CALLS: [Call; 7] = [
    Call {
        tool: "echo",
        statuses: &["TOOL_STATUS_STARTED", "TOOL_STATUS_OK"],
        traced: Traced {
            source: Some("TOOL_SOURCE_HTTP"),
            outcome: "TOOL_OUTCOME_OK",
            has_duration: true,
        },
    },
    Call {
        tool: "broken",
        statuses: &["TOOL_STATUS_STARTED", "TOOL_STATUS_ERROR"],
        traced: Traced {
            source: Some("TOOL_SOURCE_HTTP"),
            outcome: "TOOL_OUTCOME_ERROR",
            has_duration: true,
        },
    },
    Call {
        tool: "nope",
        statuses: &["TOOL_STATUS_ERROR"],
        traced: Traced {
            source: None,
            outcome: "TOOL_OUTCOME_REFUSED",
            has_duration: false,
        },
    },
    Call {
        tool: "asks",
        statuses: &["TOOL_STATUS_PAUSE"],
        traced: Traced {
            source: Some("TOOL_SOURCE_HTTP"),
            outcome: "TOOL_OUTCOME_PAUSED",
            has_duration: false,
        },
    },
    Call {
        tool: "clock",
        statuses: &["TOOL_STATUS_PAUSE"],
        traced: Traced {
            source: Some("TOOL_SOURCE_HOST"),
            outcome: "TOOL_OUTCOME_PAUSED",
            has_duration: false,
        },
    },
    Call {
        tool: "given",
        statuses: &["TOOL_STATUS_PAUSE"],
        traced: Traced {
            source: Some("TOOL_SOURCE_DYNAMIC"),
            outcome: "TOOL_OUTCOME_PAUSED",
            has_duration: false,
        },
    },
    Call {
        tool: "ask_user",
        statuses: &["TOOL_STATUS_ERROR"],
        traced: Traced {
            source: Some("TOOL_SOURCE_TURNPIKE"),
            outcome: "TOOL_OUTCOME_REFUSED",
            has_duration: false,
        },
    },
];

/// Runs a turn whose one step makes all of [`CALLS`].
async fn make_every_call() -> (Harness, TurnEvents) {
    let tools = json!([
        http_tool("echo", json!({})),
        http_tool("broken", json!({})),
        http_tool("asks", json!({"permission_tier": "always_confirm"})),
        {"name": "clock"},
    ]);
    let harness = with_tools(tools, 2).await;
    let reply = call_each(CALLS.map(|call| call.tool));
    harness.provider.script([reply]);

    let request = merged(ask("Go."), json!({"dynamic_tools": [{"name": "given"}]}));
    let events = harness.turn(&request).await;
    (harness, events)
}

fn find_call(entries: &[Value], index: usize) -> Option<&Value> {
    let call_id = format!("call_{index}");
    entries.iter().find(|entry| entry["callId"] == call_id)
}

#[tokio::test]
async fn tool_events_say_what_came_of_each_call() {
    let (_harness, events) = make_every_call().await;

    let results = events.tool_results();
    for (index, call) in CALLS.iter().enumerate() {
        let mut tool_events = events.of_kind("tool");
        tool_events.retain(|event| event["call"]["name"] == call.tool);

        let statuses = field_of_each(&tool_events, "/status");
        assert_eq!(statuses, call.statuses, "{}", call.tool);
        let last_event = tool_events.last().unwrap();
        assert_eq!(last_event.get("result"), find_call(&results, index));
    }
}

#[tokio::test]
async fn the_trace_says_what_came_of_each_call() {
    let (harness, _events) = make_every_call().await;

    let trace = harness.last_trace(1).await;
    for (index, call) in CALLS.iter().enumerate() {
        let record = find_call(list(&trace["toolCalls"]), index).unwrap();
        assert_eq!(record["name"], call.tool);
        assert_eq!(Traced::from_record(record), call.traced, "{}", call.tool);
    }
}

#[tokio::test]
async fn the_trace_of_a_resume_says_what_came_of_its_decision() {
    struct Resume {
        decision: &'static str,
        outcome: &'static str,
        has_duration: bool,
    }
    let resumes = [
        Resume {
            decision: "DENY",
            outcome: "TOOL_OUTCOME_DENIED",
            has_duration: false,
        },
        Resume {
            decision: "APPROVE",
            outcome: "TOOL_OUTCOME_OK",
            has_duration: true,
        },
        Resume {
            decision: "APPROVE",
            outcome: "TOOL_OUTCOME_REPLAYED",
            has_duration: false,
        },
    ];
    let (harness, pause) = make_every_call().await;
    harness.last_trace(1).await;
    let mut history = Vec::new();
    pause.apply_to(&mut history);
    // The first pending call needs approval, and the others need results.
    for pending in &list(&pause.done()["pending"])[1..] {
        history.push(tool_message(&pending["call"], "noon"));
    }

    for (resume, turn_count) in resumes.iter().zip(2..) {
        let request = pause.resume_request(&history, resume.decision);
        harness.turn(&request).await;

        let trace = harness.last_trace(turn_count).await;
        let expected = Traced {
            source: Some("TOOL_SOURCE_HTTP"),
            outcome: resume.outcome,
            has_duration: resume.has_duration,
        };
        assert_eq!(Traced::from_record(&trace["toolCalls"][0]), expected);
    }
}
