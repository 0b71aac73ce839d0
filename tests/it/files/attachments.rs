//! Files that a user attaches.

use super::{JPEG, ZIP, file, history_with};
use crate::support::*;

fn ask_about(file: &Value) -> Value {
    merged(ask("Read it."), json!({"input": {"attachments": [file]}}))
}

async fn harness_that_accepts(mime_type: &str) -> Harness {
    let inputs = json!({
        "attachments": [mime_type],
        "max_files": 1,
        "max_bytes": 99,
        "max_turn_bytes": 99,
    });
    let harness = Harness::with_profile(json!({"inputs": inputs})).await;
    harness.provider.respond_with(|_| say("Read."));
    harness
}

#[tokio::test]
async fn a_text_file_reads_the_same_however_it_was_saved_and_in_later_turns_too() {
    let utf_16: Vec<u8> = "\u{feff}Köln,5"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let attachments = [
        file("text/csv", "stock.csv", "Köln,5".as_bytes()),
        file("text/csv", "stock.csv", "\u{feff}Köln,5".as_bytes()),
        file("application/vnd.ms-excel", "stock.csv", "Köln,5".as_bytes()),
        file("application/octet-stream", "stock.csv", &utf_16),
        file("text/csv; charset=windows-1252", "stock.csv", b"K\xf6ln,5"),
    ];
    let harness = harness_that_accepts("text/csv").await;

    for attachment in attachments {
        let mut history = Vec::new();
        harness.chat(ask_about(&attachment), &mut history).await;
        let first = harness.provider.last_body()["messages"][0].clone();
        assert_contains(first.to_string(), r"(text/csv):\nKöln,5");

        // The host puts the file's own bytes back into its history.
        history[0]["parts"][0]["media"]["data"] = attachment["data"].clone();
        harness.chat(ask("And?"), &mut history).await;
        let later = &harness.provider.last_body()["messages"][0];
        assert_eq!(later, &first, "{attachment}");
    }
}

#[tokio::test]
async fn text_that_does_not_decode_is_refused_by_name() {
    let latin_1 = file("text/csv", "stock.csv", b"K\xf6ln");
    let unmarked_utf_16 = file("text/csv", "stock.csv", b"K\0o\0l\0n\0");
    let harness = harness_that_accepts("*/*").await;

    for attachment in [latin_1, unmarked_utf_16] {
        let refusal = harness.refusal(&ask_about(&attachment)).await;
        assert_eq!(refusal.paths, ["input.attachments[0]"]);
        assert_contains(refusal.message, r#""stock.csv" is not valid UTF-8"#);
    }
}

#[tokio::test]
async fn a_mislabelled_file_is_sent_as_what_its_bytes_are() {
    let harness = harness_that_accepts("image/*").await;
    let jpeg = file("image/png", "door.png", JPEG);

    harness.turn(&ask_about(&jpeg)).await;
    assert_contains(harness.provider.last_body().to_string(), "data:image/jpeg");
}

#[tokio::test]
async fn a_mislabelled_file_is_refused_as_what_its_bytes_are() {
    let harness = harness_that_accepts("image/*").await;

    let archive = file("image/png", "door.png", ZIP);
    let refusal = harness.refusal(&ask_about(&archive)).await;
    assert_contains(refusal.message, "application/zip");

    let text = file("image/png", "door.png", b"Hello.");
    let refusal = harness.refusal(&ask_about(&text)).await;
    assert_contains(refusal.message, "text/plain");
}

#[tokio::test]
async fn a_profile_can_name_a_kind_of_text_that_bytes_do_not_show() {
    let harness = harness_that_accepts("application/x-tex").await;
    let tex = file("application/x-tex", "", b"a^2");

    harness.turn(&ask_about(&tex)).await;
    assert_contains(harness.provider.last_body().to_string(), "a^2");
}

#[tokio::test]
async fn a_stored_file_that_was_taken_as_binary_still_opens() {
    let harness = harness_that_accepts("*/*").await;
    let stored = file("application/vnd.ms-excel", "stock.csv", b"K\xf6ln");
    let history = history_with(&[stored]);
    let request = merged(ask("And?"), json!({"input": {"history": history}}));

    // The dialect may refuse this type. Only the check of history, which blames a path, must pass.
    if let Err(refusal) = harness.start_turn(&request).await {
        assert!(refusal.paths.is_empty(), "{refusal:?}");
    }
}
