//! Files as people save and label them, and as tools send them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0";
const ZIP: &[u8] = b"PK\x03\x04\x14\0\0\0\x08\0";

fn file(mime_type: &str, name: &str, bytes: &[u8]) -> Value {
    json!({"mime_type": mime_type, "name": name, "data": STANDARD.encode(bytes)})
}

fn attach(file: &Value) -> Value {
    merged(ask("Read it."), json!({"input": {"attachments": [file]}}))
}

async fn harness_that_takes(accept: &str) -> Harness {
    let inputs =
        json!({"attachments": [accept], "max_files": 1, "max_bytes": 99, "max_turn_bytes": 99});
    let harness = Harness::with_profile(json!({"inputs": inputs})).await;
    harness.provider.respond_with(|_| say("Read."));
    harness
}

/// A harness whose tool `look` answers with `reply`, and that tool's server.
async fn harness_with_tool(reply: Reply) -> (Harness, MockProvider) {
    let server = MockProvider::start().await;
    server.respond_with(move |_| reply.clone());
    let tools = json!([{"name": "look", "http": {"url": server.url}}]);
    let harness =
        Harness::with_config(json!({"tools": {"allow": ["*"]}}), json!({"tools": tools})).await;
    harness.provider.script([call("look", "{}"), say("Seen.")]);
    (harness, server)
}

#[tokio::test]
async fn a_text_file_reads_the_same_however_it_was_saved_and_in_later_turns_too() {
    let utf_16: Vec<u8> = "\u{feff}Köln,5"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let saved: [(&str, &[u8]); 5] = [
        ("text/csv", "Köln,5".as_bytes()),
        ("text/csv", "\u{feff}Köln,5".as_bytes()),
        ("application/vnd.ms-excel", "Köln,5".as_bytes()),
        ("application/octet-stream", &utf_16),
        ("text/csv; charset=windows-1252", b"K\xf6ln,5"),
    ];
    let harness = harness_that_takes("text/csv").await;
    for (label, bytes) in saved {
        let attachment = file(label, "stock.csv", bytes);
        let mut history = Vec::new();
        harness.chat(attach(&attachment), &mut history).await;
        let first = harness.provider.last_body()["messages"][0].clone();
        assert!(
            first.to_string().contains(r#"(text/csv):\nKöln,5"#),
            "{label}: {first}"
        );

        history[0]["parts"][0]["media"]["data"] = attachment["data"].clone();
        harness.chat(ask("And?"), &mut history).await;
        assert_eq!(
            harness.provider.last_body()["messages"][0],
            first,
            "{label}"
        );
    }
}

#[tokio::test]
async fn text_that_does_not_decode_is_refused_by_name() {
    let harness = harness_that_takes("*/*").await;
    for bytes in [&b"K\xf6ln"[..], b"K\0o\0l\0n\0"] {
        let refusal = harness
            .refusal(&attach(&file("text/csv", "stock.csv", bytes)))
            .await;
        assert_eq!(refusal.paths, ["input.attachments[0]"]);
        assert!(
            refusal
                .message
                .contains(r#""stock.csv" is not valid UTF-8"#)
        );
    }
}

#[tokio::test]
async fn a_file_is_sent_and_accepted_as_what_its_bytes_are() {
    let harness = harness_that_takes("image/*").await;
    harness
        .turn(&attach(&file("image/png", "door.png", JPEG)))
        .await;
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("data:image/jpeg")
    );

    for (bytes, real_type) in [(ZIP, "application/zip"), (b"Hello.", "text/plain")] {
        let refusal = harness
            .refusal(&attach(&file("image/png", "door.png", bytes)))
            .await;
        assert!(refusal.message.contains(real_type), "{}", refusal.message);
    }
}

#[tokio::test]
async fn a_profile_can_name_a_kind_of_text_that_bytes_do_not_show() {
    let harness = harness_that_takes("application/x-tex").await;
    harness
        .turn(&attach(&file("application/x-tex", "", b"a^2")))
        .await;
    assert!(harness.provider.last_body().to_string().contains("a^2"));
}

#[tokio::test]
async fn a_tools_body_is_decoded_or_left_out_and_never_garbled() {
    let cases: [(&str, &[u8], &str); 5] = [
        ("text/plain; charset=ISO-8859-1", b"K\xf6ln", "Köln"),
        ("application/json", b"\xef\xbb\xbf{\"a\":1}", r#"{"a":1}"#),
        ("application/octet-stream", "Köln".as_bytes(), "Köln"),
        (
            "text/plain",
            ZIP,
            "[Left out: a file of type application/zip.]",
        ),
        (
            "text/plain",
            b"K\xf6ln",
            "Error: The tool answered HTTP 200 OK. Its body is not valid UTF-8 text, and was left out.",
        ),
    ];
    for (label, bytes, told) in cases {
        let (harness, _server) = harness_with_tool(Reply::Bytes(label, bytes.to_vec())).await;
        harness.turn(&ask("Look.")).await;
        assert_eq!(harness.provider.last_body()["messages"][2]["content"], told);
    }
}

#[tokio::test]
async fn a_body_that_is_cut_in_the_middle_of_a_character_keeps_its_start() {
    let (harness, _server) = harness_with_tool(Reply::Endless("€".repeat(10_001))).await;
    let answer = harness.turn(&ask("Look.")).await;
    let result = answer.tool_results()[0]["text"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(result.starts_with("€€€") && result.contains("was cut at the limit"));
}

#[tokio::test]
async fn a_tools_picture_is_a_file_whatever_its_label_and_invoke_tool_gets_any_file() {
    let (harness, _server) = harness_with_tool(Reply::Bytes("text/plain", JPEG.to_vec())).await;
    let answer = harness.turn(&ask("Look.")).await;
    assert_eq!(
        answer.tool_results()[0]["media"][0]["mimeType"],
        "image/jpeg"
    );

    let (harness, _server) = harness_with_tool(Reply::Bytes("text/plain", ZIP.to_vec())).await;
    let response = rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "look"}).unwrap();
    assert_eq!(response["result"]["media"][0]["data"], STANDARD.encode(ZIP));
}

async fn compacting_harness() -> Harness {
    let compaction = json!({"max_tokens": 2, "previous_exchanges": 0, "profile": "summarize"});
    let profile = json!({"model": {"config": {"lab/m": {"compaction": compaction}}}});
    let compactor = json!({"id": "summarize", "model": {"allow": ["lab/small"]}});
    Harness::with_config(profile, json!({"profiles": [compactor]})).await
}

fn history_with(files: &[Value]) -> Vec<Value> {
    let parts: Vec<_> = files.iter().map(|file| json!({"media": file})).collect();
    vec![
        json!({"role": "ROLE_USER", "parts": parts}),
        json!({"role": "ROLE_ASSISTANT", "content": "I have read them."}),
    ]
}

#[tokio::test]
async fn the_compactor_reads_text_files_and_the_summary_names_the_others() {
    let harness = compacting_harness().await;
    harness
        .provider
        .script([say("A summary."), say("47 days.")]);
    let mut history = history_with(&[
        file(
            "text/plain",
            "contract.txt",
            b"The notice period is 47 days.",
        ),
        file("image/jpeg", "door.jpg", JPEG),
    ]);
    let answer = harness.chat(ask("How long?"), &mut history).await;

    let to_compactor = harness.provider.requests()[0].body.to_string();
    assert!(to_compactor.contains("The notice period is 47 days."));
    let summary = history[0]["parts"][0]["text"].as_str().unwrap();
    assert!(summary.contains("door.jpg") && !summary.contains("contract.txt"));
    assert_eq!(
        answer.of_kind("notice"),
        [json!({"kind": "NOTICE_KIND_FILE_DROPPED", "count": 1})]
    );
}

/// Compacts a file of this many words and some short exchanges, with a compactor that takes 6,000 bytes.
/// Gives the turn and all that the compactor took.
async fn compact_long_file(words: usize) -> (TurnEvents, String) {
    let harness = compacting_harness().await;
    harness.provider.respond_with(|body| {
        if body.to_string().len() > 6_000 {
            let error = json!({"error": {"code": "context_length_exceeded"}});
            return Reply::Raw(400, &[], error.to_string());
        }
        say("A summary.")
    });
    let text = format!("FIRST {} LAST", "term ".repeat(words));
    let mut history = history_with(&[file("text/plain", "contract.txt", text.as_bytes())]);
    for role in ["ROLE_USER", "ROLE_ASSISTANT"].repeat(8) {
        history.push(json!({"role": role, "content": "Go on."}));
    }
    let answer = harness.chat(ask("How long?"), &mut history).await;

    let requests = harness.provider.requests();
    let taken = requests
        .iter()
        .map(|request| request.body.to_string())
        .filter(|body| body.len() <= 6_000);
    (answer, taken.collect())
}

#[tokio::test]
async fn a_file_that_is_too_long_for_the_compactor_is_read_in_pieces() {
    let (answer, taken) = compact_long_file(3_000).await;

    assert_eq!(answer.of_kind("compacted").len(), 1);
    assert!(answer.notice_kinds().is_empty());
    assert!(taken.contains("FIRST") && taken.contains("LAST"));
}

#[tokio::test]
async fn a_file_that_would_take_too_many_pieces_is_named_and_dropped() {
    let (answer, taken) = compact_long_file(100_000).await;

    assert_eq!(answer.notice_kinds(), ["FILE_DROPPED"]);
    assert!(
        answer.of_kind("compacted")[0]
            .to_string()
            .contains("contract.txt")
    );
    assert!(!taken.contains("FIRST"));
}

#[tokio::test]
async fn a_stored_file_that_was_taken_as_binary_still_opens() {
    let harness = harness_that_takes("*/*").await;
    let stored = file("application/vnd.ms-excel", "stock.csv", b"K\xf6ln");
    let request =
        json!({"profile": "p", "input": {"text": "And?", "history": history_with(&[stored])}});
    // The dialect has its own say on the type, so only the check of history is at stake here.
    let faults = harness
        .start_turn(&request)
        .await
        .err()
        .map(|refusal| refusal.paths);
    assert_eq!(faults.unwrap_or_default(), Vec::<String>::new());
}
