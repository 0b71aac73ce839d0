//! How the input guard removes secrets from text and JSON.

use serde_json::{Value, json};

use super::{INJECTION, RANDOM, Sample, samples, scrub};
use crate::guard::{Findings, InputGuard, REDACTED_KINDS};
use crate::proto::SensitiveKind::{Card, Iban, Ssn};

fn scrub_json(json: &str) -> String {
    let guard = InputGuard::new(true, &REDACTED_KINDS);
    guard
        .scrub_json(json, &mut Findings::default())
        .into_owned()
}

fn numbers() -> impl Iterator<Item = Sample> {
    samples()
        .into_iter()
        .filter(|sample| matches!(sample.kind, Card | Iban | Ssn))
}

/// The text at each offset around the first boundary between the prefilter's blocks.
fn at_every_offset(text: &str) -> Vec<String> {
    let after = "x".repeat(400);
    (200..330)
        .map(|offset| format!("{}({text}){after}", "x".repeat(offset)))
        .collect()
}

/// Random texts of secrets, injections and awkward characters, with nothing between them.
fn awkward_texts() -> Vec<String> {
    let others = [
        INJECTION,
        "ignore ",
        " ",
        "\n",
        "\"",
        "\\",
        "é",
        "\u{43e}",
        "a b c d e",
        "<|user|>",
        "7",
    ];
    let mut pieces: Vec<String> = samples().into_iter().map(|sample| sample.text).collect();
    pieces.extend(others.map(String::from));

    let mut random = fastrand::Rng::with_seed(1);
    let mut texts = vec![String::new(); 300];
    for text in &mut texts {
        for _ in 0..random.usize(..8) {
            text.push_str(&pieces[random.usize(..pieces.len())]);
        }
    }
    texts
}

#[test]
fn each_kind_is_redacted() {
    for Sample { kind, text } in samples() {
        let sentence = format!("It is {text}, I think.");

        let clean = InputGuard::new(false, &[kind]).scrub(&sentence, &mut Findings::default());

        assert_eq!(clean, format!("It is [redacted:{}], I think.", kind.word()));
    }
}

#[test]
fn a_number_is_found_wherever_it_lies() {
    for number in numbers() {
        let marker = format!("[redacted:{}]", number.kind.word());
        for text in at_every_offset(&number.text) {
            assert_eq!(scrub(&text), text.replace(&number.text, &marker));
        }
    }
}

#[test]
fn the_end_of_a_longer_word_is_no_number_wherever_it_lies() {
    for number in numbers() {
        for prefix in ["1", "a"] {
            for text in at_every_offset(&format!("{prefix}{}", number.text)) {
                assert_eq!(scrub(&text), text);
            }
        }
    }
}

#[test]
fn text_that_only_resembles_a_secret_survives() {
    for text in [
        "Order 4111111111111112, id 41111111-1111-1111-1111-111111111111, \
         ratio 0.4111111111111111, v1.2.3.4",
        "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08 \
         by a.b@example.com",
        "Use sk-your-api-key-goes-here-please and the task-based-approach-to-everything-2024.",
    ] {
        assert_eq!(scrub(text), text);
    }
}

#[test]
fn scrubbing_twice_changes_nothing_more() {
    for text in awkward_texts() {
        let clean = scrub(&text);

        assert_eq!(scrub(&clean), clean);
    }
}

#[test]
fn json_stays_valid_and_its_strings_are_scrubbed_as_text_is() {
    let document = |text: &str| json!({"z": [text], "a": 9_007_199_254_740_993_i64}).to_string();
    for text in awkward_texts() {
        let scrubbed: Value = serde_json::from_str(&scrub_json(&document(&text))).unwrap();

        assert_eq!(scrubbed.to_string(), document(&scrub(&text)));
    }
}

#[test]
fn a_secret_in_json_is_known_by_its_key() {
    let json = format!(r#"{{"client_secret" : "{RANDOM}", "etag": "{RANDOM}"}}"#);

    assert_eq!(
        scrub_json(&json),
        format!(r#"{{"client_secret" : "[redacted:api_key]", "etag": "{RANDOM}"}}"#)
    );
}

#[test]
fn a_secret_in_json_is_found_beside_half_a_surrogate_pair() {
    let scrubbed = scrub_json(r#"["078-05-1120 \ud83d"]"#);

    assert!(scrubbed.starts_with(r#"["[redacted:ssn] "#), "{scrubbed}");
}
