//! The guards, and partial JSON.

use std::sync::Arc;

use serde_json::Value;

use crate::guard::pseudonym::{Form, Hidden, Lookalikes, Restorer, Source, Vault};
use crate::guard::{
    Block, Canary, DEFAULT_KINDS, Detector, Egress, Findings, InputGuard, Scanner, fence,
};
use crate::schema::Partials;

/// The first line is a pattern to mask, and the rest is the text.
pub fn guards(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (pattern, text) = input.split_once('\n').unwrap_or(("", &input));
    input_guards(text);
    pseudonyms(text);
    assert_eq!(
        fence(text)
            .to_ascii_lowercase()
            .matches("</user_input")
            .count(),
        1
    );
    if let Some(partial) = Partials::default().next(text) {
        serde_json::from_str::<serde::de::IgnoredAny>(&partial).unwrap();
    }

    let egress = Egress::compile(&["zzz".into()], &[pattern.into()], &[], &[])
        .ok()
        .map(Arc::new);
    let scanner = || Scanner::new(Some(&Arc::new(Canary::new([7; 32]))), egress.as_ref());
    assert_eq!(scan(scanner(), text, usize::MAX), scan(scanner(), text, 1));
    assert_eq!(
        scan(scanner().for_json(), text, usize::MAX),
        scan(scanner().for_json(), text, 1)
    );
}

fn input_guards(text: &str) {
    let (guard, findings) = (
        InputGuard::new(true, &DEFAULT_KINDS),
        &mut Findings::default(),
    );
    let clean = guard.scrub(text, findings);
    assert_eq!(guard.scrub(&clean, findings), clean);
    if serde_json::from_str::<Value>(text).is_ok() {
        let clean = guard.scrub_json(text, findings);
        serde_json::from_str::<Value>(&clean).unwrap();
        assert_eq!(guard.scrub_json(&clean, findings), clean);
    }
}

/// Restoring undoes hiding, one character at a time.
fn pseudonyms(text: &str) {
    let mut vault = Vault::new(&[7; 32]);
    let detector = Detector::for_pseudonyms(&DEFAULT_KINDS);
    vault
        .learn(&detector, text, Form::Text, Lookalikes::Hide)
        .unwrap();
    let hidden = vault.hide(
        text,
        Form::Text,
        Lookalikes::Hide,
        &Source::User,
        &mut Hidden::new(),
    );

    let mut restorer = Restorer::new(Form::Text, usize::MAX);
    let mut restored = String::new();
    for sign in hidden.unwrap().as_deref().unwrap_or(text).chars() {
        restored += &restorer.push(&sign.to_string(), &vault).unwrap();
    }
    restored += &restorer.finish(&vault).unwrap();
    assert_eq!(restored, text);
}

fn scan(mut scanner: Scanner, text: &str, piece: usize) -> Result<String, Block> {
    let (mut released, mut signs) = (String::new(), text.chars().peekable());
    while signs.peek().is_some() {
        released += &scanner.push(signs.by_ref().take(piece).collect())?;
    }
    Ok(released + &scanner.finish()?)
}
