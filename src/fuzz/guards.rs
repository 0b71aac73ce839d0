//! What must hold of the guards and of partial JSON, for any text.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::guard::pseudonym::{HiddenCounts, Lookalikes, Restorer, Source, TextFormat, Vault};
use crate::guard::{
    BlockReason, Canary, Detector, Egress, Findings, InputGuard, REDACTED_KINDS, Scanner, fence,
};
use crate::schema::PartialJson;

const KEY: [u8; 32] = [7; 32];
const ONE_PIECE: usize = usize::MAX;

/// The input's first line is a pattern to mask, and the rest is the text.
pub fn guards(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (pattern, text) = input.split_once('\n').unwrap_or(("", &input));

    assert_scrubbing_twice_changes_nothing(text);
    assert_restoring_undoes_hiding(text);
    assert_text_cannot_close_its_fence(text);
    assert_a_partial_answer_is_json(text);
    assert_scanning_ignores_how_text_is_split(pattern, text);
}

fn assert_scrubbing_twice_changes_nothing(text: &str) {
    let guard = InputGuard::new(true, &REDACTED_KINDS);
    let findings = &mut Findings::default();

    let clean = guard.scrub(text, findings);
    assert_eq!(guard.scrub(&clean, findings), clean);

    if serde_json::from_str::<Value>(text).is_ok() {
        let clean = guard.scrub_json(text, findings);
        serde_json::from_str::<Value>(&clean).unwrap();
        assert_eq!(guard.scrub_json(&clean, findings), clean);
    }
}

/// The hidden text is restored one character at a time, as it may be in a stream.
fn assert_restoring_undoes_hiding(text: &str) {
    let mut vault = Vault::new(&KEY);
    let detector = Detector::for_pseudonyms(&REDACTED_KINDS);
    vault
        .learn(&detector, text, TextFormat::Text, Lookalikes::Hide)
        .unwrap();
    let hidden = vault
        .hide(
            text,
            TextFormat::Text,
            Lookalikes::Hide,
            &Source::User,
            &mut HiddenCounts::new(),
        )
        .unwrap();
    let hidden = hidden.as_deref().unwrap_or(text);

    let mut restorer = Restorer::new(TextFormat::Text, usize::MAX);
    let mut restored = String::new();
    for character in hidden.chars() {
        restored += &restorer.push(&character.to_string(), &vault).unwrap();
    }
    restored += &restorer.finish(&vault).unwrap();
    assert_eq!(restored, text);
}

fn assert_text_cannot_close_its_fence(text: &str) {
    let fenced = fence(text).to_ascii_lowercase();
    assert_eq!(fenced.matches("</user_input").count(), 1);
}

fn assert_a_partial_answer_is_json(text: &str) {
    if let Some(partial) = PartialJson::default().snapshot(text) {
        serde_json::from_str::<IgnoredAny>(&partial).unwrap();
    }
}

fn assert_scanning_ignores_how_text_is_split(pattern: &str, text: &str) {
    let canary = Arc::new(Canary::new(KEY));
    let egress = Egress::compile(&["zzz".into()], &[pattern.into()], &[], &[]);
    let egress = egress.ok().map(Arc::new);
    let scanner = || Scanner::new(Some(&canary), egress.as_ref());

    assert_eq!(scan(scanner(), text, ONE_PIECE), scan(scanner(), text, 1));
    assert_eq!(
        scan(scanner().for_json(), text, ONE_PIECE),
        scan(scanner().for_json(), text, 1)
    );
}

/// The text that the scanner releases when it is given `piece_chars` characters at a time.
fn scan(mut scanner: Scanner, text: &str, piece_chars: usize) -> Result<String, BlockReason> {
    let characters: Vec<char> = text.chars().collect();
    let mut released = String::new();
    for piece in characters.chunks(piece_chars) {
        released += &scanner.push(piece.iter().collect())?;
    }
    released += &scanner.finish()?;
    Ok(released)
}
