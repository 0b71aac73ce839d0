//! What is restored and for whom, and what becomes of a pseudonym that is mangled or cut.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    CARD, NO_LIMIT, api_key, hide, new_vault, private_key, restore_for_tool, restore_for_user,
    try_hide,
};
use crate::guard::pseudonym::{
    Recipient, RestoredTooLong, Restorer, Source, TextFormat, UnknownPseudonym, Vault,
    next_cut_outside_pseudonym,
};

/// Hides an API key, and returns its pseudonym.
fn hide_api_key(vault: &mut Vault) -> String {
    hide(vault, &api_key(&mut Rng::with_seed(1)), TextFormat::Text)
}

/// How many secrets a call needs that has `text` as an argument.
fn count_needed(vault: &Vault, text: &str) -> Result<usize, UnknownPseudonym> {
    let secrets = vault.needed_by(&json!([text]).to_string())?;
    Ok(secrets.len())
}

/// What the user is shown of an answer that breaks off after `text`.
fn shown_until_cut_off(vault: &Vault, text: &str) -> String {
    let mut restorer = Restorer::new(TextFormat::Text, NO_LIMIT);
    let start = restorer.push(text, vault).unwrap();
    start + &restorer.cut_off(vault).unwrap()
}

#[test]
fn a_call_needs_the_secret_of_a_known_pseudonym() {
    let mut vault = new_vault();
    let name = hide_api_key(&mut vault);

    assert_eq!(count_needed(&vault, &name), Ok(1));
}

#[test]
fn a_variable_that_starts_like_a_pseudonym_is_not_one() {
    let mut vault = new_vault();
    hide_api_key(&mut vault);

    assert_eq!(count_needed(&vault, "tpk_token_count = 3"), Ok(0));
}

#[test]
fn a_mangled_or_forged_pseudonym_is_unknown() {
    let mut vault = new_vault();
    let name = hide_api_key(&mut vault);
    let id = &name["tpk_key_".len()..];

    for text in [
        name.to_uppercase(),
        name.replace('_', "-"),
        name.replace('_', "\\_"),
        name.replace("key", "token"),
        name[..name.len() - 1].to_owned(),
        format!("{name}0"),
        format!("key_{id}"),
        format!("tpk_api_key_{id}"),
        format!("tpk_key_ {id}"),
        "tpk_key_0123456789ab".to_owned(),
    ] {
        assert_eq!(count_needed(&vault, &text), Err(UnknownPseudonym), "{text}");
    }
}

#[test]
fn a_tools_value_is_not_restored_for_the_user() {
    let mut vault = new_vault();
    let source = Source::Tool("host".to_owned());
    let hidden = try_hide(
        &mut vault,
        &format!("card {CARD}"),
        TextFormat::Text,
        &source,
    )
    .unwrap();

    assert_eq!(restore_for_user(&vault, &hidden), hidden);
    assert_eq!(vault.count_unrestored(&hidden), 1);
}

#[test]
fn a_json_document_inside_an_argument_is_written_back_as_it_was() {
    let documents = [
        json!({"key": private_key("\n")}),
        json!({"card": 4_111_111_111_111_111_u64}),
    ];
    // A document can have been read as JSON or as text.
    for form in [TextFormat::Json, TextFormat::Text] {
        for document in documents.iter().map(Value::to_string) {
            let mut vault = new_vault();
            let hidden = hide(&mut vault, &document, form);
            assert_ne!(hidden, document);

            let restored = restore_for_tool(&vault, &json!({"content": hidden}));

            assert_eq!(restored, json!({"content": document}).to_string());
        }
    }
}

#[test]
fn a_text_that_would_grow_past_its_limit_is_not_restored() {
    let mut vault = new_vault();
    let hidden = hide(&mut vault, &private_key("\n"), TextFormat::Text);

    let restored = vault.restore(
        &hidden.repeat(100),
        TextFormat::Text,
        Recipient::User,
        5_000,
    );

    assert_eq!(restored, Err(RestoredTooLong));
}

#[test]
fn half_a_pseudonym_is_dropped_at_a_cut_off() {
    let mut vault = new_vault();
    let hidden = hide(&mut vault, &format!("card {CARD}"), TextFormat::Text);

    assert_eq!(
        shown_until_cut_off(&vault, &hidden[..hidden.len() - 1]),
        "card "
    );
    assert_eq!(shown_until_cut_off(&vault, "card tpk_ca"), "card ");
}

#[test]
fn a_whole_pseudonym_or_an_ordinary_word_is_kept_at_a_cut_off() {
    let mut vault = new_vault();
    let hidden = hide(&mut vault, &format!("card {CARD}"), TextFormat::Text);

    assert_eq!(shown_until_cut_off(&vault, &hidden), format!("card {CARD}"));
    assert_eq!(shown_until_cut_off(&vault, "a cat"), "a cat");
}

#[test]
fn a_text_is_never_cut_inside_a_pseudonym() {
    let name = "tpk_key_0123456789ab";
    let text = format!("é {name} é");
    for wanted in 0..=text.len() {
        let (start, rest) = text.split_at(next_cut_outside_pseudonym(&text, wanted));

        assert!(start.len() >= wanted);
        assert!(start.contains(name) || rest.contains(name));
    }
}
