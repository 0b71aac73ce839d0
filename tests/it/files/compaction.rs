//! What compaction does with the files in a history.

use super::{JPEG, file, history_with};
use crate::support::*;

/// The size of the largest request that the compactor's model takes in `compact_long_file`.
const MAX_REQUEST_BYTES: usize = 6_000;

/// Starts a server that compacts the whole history before every turn.
async fn harness() -> Harness {
    let compaction = json!({"max_tokens": 2, "previous_exchanges": 0, "profile": "summarize"});
    let profile = json!({"model": {"config": {"lab/m": {"compaction": compaction}}}});
    let compactor = json!({"id": "summarize", "model": {"allow": ["lab/small"]}});
    Harness::with_config(profile, json!({"profiles": [compactor]})).await
}

#[tokio::test]
async fn the_compactor_reads_text_files_and_the_summary_names_the_others() {
    let harness = harness().await;
    harness
        .provider
        .script([say("A summary."), say("47 days.")]);
    let contract = "The notice period is 47 days.";
    let mut history = history_with(&[
        file("text/plain", "contract.txt", contract.as_bytes()),
        file("image/jpeg", "door.jpg", JPEG),
    ]);
    let answer = harness.chat(ask("How long?"), &mut history).await;

    assert_contains(harness.provider.requests()[0].body.to_string(), contract);
    let summary = history[0]["parts"][0]["text"].as_str().unwrap();
    assert_contains(summary, "door.jpg");
    assert_lacks(summary, "contract.txt");
    let notice = json!({"kind": "NOTICE_KIND_FILE_DROPPED", "count": 1});
    assert_eq!(answer.of_kind("notice"), [notice]);
}

/// Runs a turn after some short exchanges and a file of `words` words between `FIRST` and `LAST`.
async fn compact_long_file(harness: &Harness, words: usize) -> TurnEvents {
    harness.provider.respond_with(|body| {
        if body.to_string().len() > MAX_REQUEST_BYTES {
            Reply::status(400, json!({"error": {"code": "context_length_exceeded"}}))
        } else {
            say("A summary.")
        }
    });
    let text = format!("FIRST {} LAST", "term ".repeat(words));
    let mut history = history_with(&[file("text/plain", "contract.txt", text.as_bytes())]);
    for role in ["ROLE_USER", "ROLE_ASSISTANT"].repeat(8) {
        history.push(json!({"role": role, "content": "Go on."}));
    }
    harness.chat(ask("How long?"), &mut history).await
}

/// Joins the requests that were short enough for the model.
fn accepted_requests(harness: &Harness) -> String {
    let requests = harness.provider.requests();
    requests
        .iter()
        .map(|request| request.body.to_string())
        .filter(|body| body.len() <= MAX_REQUEST_BYTES)
        .collect()
}

#[tokio::test]
async fn a_file_that_is_too_long_for_the_compactor_is_read_in_pieces() {
    let harness = harness().await;
    let answer = compact_long_file(&harness, 3_000).await;

    assert_eq!(answer.of_kind("compacted").len(), 1);
    assert!(answer.notice_kinds().is_empty());
    let accepted = accepted_requests(&harness);
    assert_contains(&accepted, "FIRST");
    assert_contains(&accepted, "LAST");
}

#[tokio::test]
async fn a_file_that_would_take_too_many_pieces_is_named_and_dropped() {
    let harness = harness().await;
    let answer = compact_long_file(&harness, 100_000).await;

    assert_eq!(answer.notice_kinds(), ["FILE_DROPPED"]);
    assert_contains(answer.of_kind("compacted")[0].to_string(), "contract.txt");
    assert_lacks(accepted_requests(&harness), "FIRST");
}
