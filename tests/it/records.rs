//! The trace record, as a real turn fills it.

use ring::digest::{SHA256, digest};

use crate::guards::CARD;
use crate::inputs::file;
use crate::support::*;
use crate::tools::call_each;

/// A turn that hid a card, carried a file, compacted its history and retried its model.
struct BusyTurn {
    events: TurnEvents,
    record: Value,
    /// The body of its last request to the provider.
    sent: Value,
}

async fn busy_turn() -> BusyTurn {
    let profile = json!({
        "model": {"config": {"lab/m": {"compaction": {"max_tokens": 2, "profile": "summarize"}}}},
        "inputs": {
            "attachments": ["application/pdf"],
            "max_files": 1,
            "max_bytes": 9,
            "max_turn_bytes": 9,
        },
    });
    let config = json!({
        "profiles": [{"id": "summarize", "model": {"allow": ["lab/small"]}}],
        "auth": {"keys": [api_key("web", json!({}))]},
        "traces": {"content": true},
    });
    let harness = Harness::with_config(profile, config).await;
    let replies = [say("They spoke."), Reply::status(503, ""), say("Paid.")];
    harness.provider.script(replies);

    let labels = json!({"id": "upload-7", "name": "bill.pdf"});
    let request = json!({
        "profile": "p",
        "conversation_id": "c",
        "request_id": "r",
        "subject": "ann",
        "metadata": {"a": "b"},
        "input": {
            "text": format!("My card is {CARD}."),
            "history": [
                {"role": "ROLE_USER", "content": "Hello there"},
                {"role": "ROLE_ASSISTANT", "content": "Hello"},
            ],
            "attachments": [merged(file("application/pdf", 3), labels)],
        },
    });
    let events = harness.with_key("web").turn(&request).await;
    BusyTurn {
        events,
        record: harness.last_trace(1).await,
        sent: harness.provider.last_body(),
    }
}

#[tokio::test]
async fn a_record_names_its_caller_its_turn_and_its_profile() {
    let BusyTurn { events, record, .. } = busy_turn().await;

    assert_eq!(record["keyName"], "web");
    assert_eq!(record["conversationId"], "c");
    assert_eq!(record["requestId"], "r");
    assert_eq!(record["subject"], "ann");
    assert_eq!(record["metadata"], json!({"a": "b"}));
    assert_eq!(record["profile"], "p");

    let started = &events.of_kind("started")[0];
    assert_eq!(started["profile"], "p");
    assert_eq!(record.get("turnId"), Some(&started["turnId"]));
    assert_eq!(record.get("profileRevision"), Some(&started["revision"]));
}

#[tokio::test]
async fn a_record_holds_each_notice_and_each_guards_verdict() {
    let BusyTurn { events, record, .. } = busy_turn().await;

    assert_eq!(events.notice_kinds(), ["PSEUDONYMIZED", "RETRY"]);
    assert_eq!(list(&record["notices"]), events.of_kind("notice"));
    assert_eq!(
        field_of_each(list(&record["guards"]), "/verdict"),
        [
            "VERDICT_PASSED",
            "VERDICT_CHANGED",
            "VERDICT_SKIPPED",
            "VERDICT_SKIPPED",
            "VERDICT_SKIPPED",
        ]
    );
}

#[tokio::test]
async fn a_record_holds_each_call_to_a_provider() {
    let record = busy_turn().await.record;

    let calls = list(&record["providerCalls"]);
    assert_eq!(
        field_of_each(calls, "/model"),
        ["lab/small", "lab/m", "lab/m"]
    );
    assert_eq!(
        field_of_each(calls, "/purpose"),
        ["PURPOSE_COMPACTION", "PURPOSE_STEP", "PURPOSE_STEP"]
    );
    assert_eq!(
        json!(field_of_each(calls, "/stop/native")),
        json!(["stop", null, "stop"])
    );
    assert_eq!(
        json!(field_of_each(calls, "/error/providerStatus")),
        json!([null, 503, null])
    );
    for call in calls {
        assert!(call["offset"].is_string(), "{call}");
        assert!(call["duration"].is_string(), "{call}");
        let succeeded = call["error"].is_null();
        assert_eq!(call["firstToken"].is_string(), succeeded, "{call}");
    }
}

#[tokio::test]
async fn a_record_names_a_file_by_its_hash_while_the_turn_keeps_the_callers_labels() {
    let turn = busy_turn().await;

    let sha256 = hex::encode(digest(&SHA256, &[1; 3]));
    assert_eq!(
        json!(field_of_each(
            list(&turn.record["content"]),
            "/parts/0/media/id"
        )),
        json!([sha256, null])
    );
    let question = &turn.events.of_kind("message")[0];
    assert_eq!(question["parts"][0]["media"]["id"], "upload-7");
    assert_contains(turn.sent.to_string(), "bill.pdf");
}

async fn with_tools(tools: Value) -> Harness {
    Harness::with_config(json!({"tools": {"allow": ["*"]}}), json!({"tools": tools})).await
}

#[tokio::test]
async fn a_record_tells_where_each_tool_comes_from_and_what_came_of_its_call() {
    let tools = json!([
        {"name": "echo", "http": {"url": "URL/tools/echo"}},
        {"name": "broken", "http": {"url": "URL/tools/broken"}},
        {"name": "clock"},
    ]);
    let harness = with_tools(tools).await;
    let names = ["echo", "broken", "clock", "unknown"];
    harness.provider.script([call_each(names)]);

    harness.turn(&ask("Go.")).await;

    let mut calls = list(&harness.last_trace(1).await["toolCalls"]).to_vec();
    calls.sort_by_key(|call| call["callId"].to_string());
    assert_eq!(field_of_each(&calls, "/name"), names);
    assert_eq!(
        json!(field_of_each(&calls, "/source")),
        json!([
            "TOOL_SOURCE_HTTP",
            "TOOL_SOURCE_HTTP",
            "TOOL_SOURCE_HOST",
            null,
        ])
    );
    assert_eq!(
        field_of_each(&calls, "/outcome"),
        [
            "TOOL_OUTCOME_OK",
            "TOOL_OUTCOME_ERROR",
            "TOOL_OUTCOME_PAUSED",
            "TOOL_OUTCOME_REFUSED",
        ]
    );
}

/// Pauses a turn for approval, waits for its record, and builds its resume.
async fn pause_and_decide(harness: &Harness, history: &mut Vec<Value>, decision: &str) -> Value {
    let earlier_records = harness.traces.records().len();
    harness.provider.script([call("echo", "{}")]);
    let pause = harness.chat(ask("Go."), history).await;
    harness.last_trace(earlier_records + 1).await;
    pause.resume_request(history, decision)
}

/// Runs a turn, and returns the outcome of the first tool call in its record.
async fn recorded_outcome(harness: &Harness, request: &Value) -> Value {
    let earlier_records = harness.traces.records().len();
    harness.turn(request).await;
    let record = harness.last_trace(earlier_records + 1).await;
    record["toolCalls"][0]["outcome"].clone()
}

#[tokio::test]
async fn a_record_tells_a_denial_from_a_run_and_from_its_replay() {
    let tools = json!([
        {"name": "echo", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}},
    ]);
    let harness = with_tools(tools).await;
    let mut history = Vec::new();

    let denial = pause_and_decide(&harness, &mut history, "DENY").await;
    let denied = recorded_outcome(&harness, &denial).await;
    assert_eq!(denied, "TOOL_OUTCOME_DENIED");

    let approval = pause_and_decide(&harness, &mut history, "APPROVE").await;
    let approved = recorded_outcome(&harness, &approval).await;
    assert_eq!(approved, "TOOL_OUTCOME_OK");

    let repeated = recorded_outcome(&harness, &approval).await;
    assert_eq!(repeated, "TOOL_OUTCOME_REPLAYED");
}
