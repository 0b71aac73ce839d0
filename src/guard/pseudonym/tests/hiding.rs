//! What is hidden, and under which pseudonym.

use fastrand::Rng;

use super::{CARD, api_key, detector, hide, new_vault, private_key, try_hide};
use crate::guard::pseudonym::{HiddenCounts, Lookalikes, Source, TextFormat, Vault, VaultFull};
use crate::limits::MAX_HIDDEN_BYTES;

fn hide_card(vault: &mut Vault) -> String {
    hide(vault, &format!("card {CARD}"), TextFormat::Text)
}

#[test]
fn a_key_is_found_after_an_escape() {
    let key = api_key(&mut Rng::with_seed(4));
    for escape in ["\\n", "\\t", "\\u003e", "\x1b[1;32m", "\\u001b[32m", "%3D"] {
        let hidden = hide(
            &mut new_vault(),
            &format!("key{escape}{key}"),
            TextFormat::Text,
        );

        assert!(
            hidden.starts_with(&format!("key{escape}tpk_key_")),
            "{hidden}"
        );
    }
}

#[test]
fn text_that_was_hidden_stays_as_it_is() {
    let mut vault = new_vault();
    let token = "Bearer a1B2c3D4e5F6g7H8i9J0k1L2m3N4.x";
    let hidden = hide(
        &mut vault,
        &format!("{token}, card {CARD}"),
        TextFormat::Text,
    );

    vault
        .learn(&detector(), &hidden, TextFormat::Text, Lookalikes::Keep)
        .unwrap();
    let again = vault.hide(
        &hidden,
        TextFormat::Text,
        Lookalikes::Keep,
        &Source::User,
        &mut HiddenCounts::new(),
    );

    assert_eq!(again, Ok(None));
}

#[test]
fn a_pseudonym_does_not_depend_on_the_vaults_other_secrets() {
    let mut used = new_vault();
    hide(&mut used, &private_key("\n"), TextFormat::Text);

    assert_eq!(hide_card(&mut used), hide_card(&mut new_vault()));
}

#[test]
fn a_pseudonym_depends_on_the_vaults_key() {
    let mut other = Vault::new(&[8; 32]);

    assert_ne!(hide_card(&mut other), hide_card(&mut new_vault()));
}

#[test]
fn a_text_with_too_many_secrets_leaves_the_vault_as_it_was() {
    let mut random = Rng::with_seed(2);
    let keys: Vec<String> = (0..MAX_HIDDEN_BYTES / 64)
        .map(|_| api_key(&mut random))
        .collect();
    let mut vault = new_vault();
    hide(&mut vault, &private_key("\n"), TextFormat::Text);

    let outcome = try_hide(&mut vault, &keys.join(" "), TextFormat::Text, &Source::User);

    assert_eq!(outcome, Err(VaultFull));
    assert_eq!(vault.secrets().len(), 1);
    assert!(hide(&mut vault, &keys[0], TextFormat::Text).starts_with("tpk_key_"));
}
