//! The trace record, as a real turn fills it.

use crate::guards::CARD;
use crate::inputs::file;
use crate::support::*;

fn column(rows: &Value, pointer: &str) -> Value {
    list(rows)
        .iter()
        .map(|row| row.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

#[tokio::test]
async fn a_record_names_its_caller_and_holds_each_call_notice_and_file() {
    let compaction = json!({"max_tokens": 2, "profile": "summarize"});
    let inputs = json!({"attachments": ["application/pdf"], "max_files": 1, "max_bytes": 9, "max_turn_bytes": 9});
    let config = json!({
        "profiles": [{"id": "summarize", "model": {"allow": ["lab/small"]}}],
        "auth": {"keys": [api_key("web", json!({}))]},
        "traces": {"content": true},
    });
    let harness = Harness::with_config(
        json!({"model": {"config": {"lab/m": {"compaction": compaction}}}, "inputs": inputs}),
        config,
    )
    .await;
    harness.provider.script([
        say("They spoke."),
        Reply::Raw(503, &[], String::new()),
        say("Paid."),
    ]);
    let history = json!([{"role": "ROLE_USER", "content": "Hello there"}, {"role": "ROLE_ASSISTANT", "content": "Hello"}]);
    let attachment = merged(
        file("application/pdf", 3),
        json!({"id": "upload-7", "name": "bill.pdf"}),
    );
    let names =
        json!({"conversationId": "c", "requestId": "r", "subject": "ann", "metadata": {"a": "b"}});
    let request = merged(
        ask(&format!("My card is {CARD}.")),
        json!({"input": {"history": history, "attachments": [attachment]}}),
    );
    let answer = harness
        .with_key("web")
        .turn(&merged(request, names.clone()))
        .await;

    let (record, started) = (harness.last_trace(1).await, &answer.of_kind("started")[0]);
    let of_turn = json!({"keyName": "web", "turnId": started["turnId"], "profile": "p", "profileRevision": started["revision"], "notices": answer.of_kind("notice")});
    assert_eq!(merged(record.clone(), merged(names, of_turn)), record);
    assert_eq!(
        (answer.notice_kinds(), &started["profile"]),
        (vec!["PSEUDONYMIZED".into(), "RETRY".into()], &json!("p"))
    );
    assert_eq!(
        column(&record["guards"], "/verdict"),
        json!(
            ["PASSED", "CHANGED", "SKIPPED", "SKIPPED", "SKIPPED"]
                .map(|it| format!("VERDICT_{it}"))
        )
    );

    let calls = &record["providerCalls"];
    assert_eq!(
        column(calls, "/model"),
        json!(["lab/small", "lab/m", "lab/m"])
    );
    assert_eq!(
        column(calls, "/purpose"),
        json!(["PURPOSE_COMPACTION", "PURPOSE_STEP", "PURPOSE_STEP"])
    );
    assert_eq!(column(calls, "/stop/native"), json!(["stop", null, "stop"]));
    assert_eq!(
        column(calls, "/error/providerStatus"),
        json!([null, 503, null])
    );
    for call in list(calls) {
        assert!(call["offset"].is_string() && call["duration"].is_string());
        assert_eq!(call["firstToken"].is_string(), call["error"].is_null());
    }

    let sha256 = hex::encode(ring::digest::digest(&ring::digest::SHA256, &[1; 3]));
    assert_eq!(
        column(&record["content"], "/parts/0/media/id"),
        json!([sha256, null])
    );
    assert_eq!(
        answer.of_kind("message")[0]["parts"][0]["media"]["id"],
        "upload-7"
    );
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("bill.pdf")
    );
}

#[tokio::test]
async fn a_record_tells_where_each_tool_comes_from_and_what_came_of_its_call() {
    let tools = json!([{"name": "echo", "http": {"url": "URL/tools/echo"}}, {"name": "broken", "http": {"url": "URL/tools/broken"}}, {"name": "clock"}]);
    let harness =
        Harness::with_config(json!({"tools": {"allow": ["*"]}}), json!({"tools": tools})).await;
    let names = ["echo", "broken", "clock", "unknown"];
    harness.provider.script([Reply::Stream(
        names
            .map(|name| Piece::Call(name.into(), "{}".into()))
            .to_vec(),
        Ending::Stop,
    )]);
    harness.turn(&ask("Go.")).await;
    let mut runs = list(&harness.last_trace(1).await["toolCalls"]).to_vec();
    runs.sort_by_key(|run| run["callId"].to_string());
    let runs = json!(runs);
    assert_eq!(column(&runs, "/name"), json!(names));
    assert_eq!(
        column(&runs, "/source"),
        json!([
            "TOOL_SOURCE_HTTP",
            "TOOL_SOURCE_HTTP",
            "TOOL_SOURCE_HOST",
            null
        ])
    );
    assert_eq!(
        column(&runs, "/outcome"),
        json!(["OK", "ERROR", "PAUSED", "REFUSED"].map(|it| format!("TOOL_OUTCOME_{it}")))
    );
}

#[tokio::test]
async fn a_record_tells_a_denial_from_a_run_and_from_its_replay() {
    let tools = json!([{"name": "echo", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}}]);
    let harness =
        Harness::with_config(json!({"tools": {"allow": ["*"]}}), json!({"tools": tools})).await;
    let (mut history, mut turns) = (Vec::new(), 0);
    for decisions in [
        &[("DENY", "DENIED")][..],
        &[("APPROVE", "OK"), ("APPROVE", "REPLAYED")],
    ] {
        harness.provider.script([call("echo", "{}")]);
        let pause = harness.chat(ask("Go."), &mut history).await;
        turns += 1;
        harness.last_trace(turns).await;
        for (decision, outcome) in decisions {
            harness
                .turn(&pause.resume_request(&history, decision))
                .await;
            turns += 1;
            assert_eq!(
                harness.last_trace(turns).await["toolCalls"][0]["outcome"],
                format!("TOOL_OUTCOME_{outcome}")
            );
        }
    }
}
