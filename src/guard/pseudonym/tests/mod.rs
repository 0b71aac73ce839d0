//! Tests of pseudonyms, by topic, and the helpers that they share.

mod hiding;
mod private_keys;
mod restoring;
mod round_trips;

use fastrand::Rng;
use serde_json::Value;

use super::{
    HiddenCounts, Lookalikes, NumberForm, Recipient, Source, TextFormat, Vault, VaultFull,
};
use crate::guard::{Detector, PSEUDONYMIZED_KINDS};

const CARD: &str = "4111111111111111";
const KEY_LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC+/KcwggSjAgEAAoIBAQC7VJTUt9Us8cK";
const NO_LIMIT: usize = usize::MAX;

fn new_vault() -> Vault {
    Vault::new(&[7; 32])
}

fn detector() -> Detector {
    Detector::for_pseudonyms(&PSEUDONYMIZED_KINDS)
}

/// Learns the text's secrets, and hides them and every lookalike.
fn try_hide(
    vault: &mut Vault,
    text: &str,
    form: TextFormat,
    source: &Source,
) -> Result<String, VaultFull> {
    vault.all_or_nothing(|vault| {
        vault.learn(&detector(), text, form, Lookalikes::Hide)?;
        let hidden = vault.hide(
            text,
            form,
            Lookalikes::Hide,
            source,
            &mut HiddenCounts::new(),
        )?;
        Ok(hidden.unwrap_or_else(|| text.to_owned()))
    })
}

/// Hides the secrets in a text that the user gave.
fn hide(vault: &mut Vault, text: &str, form: TextFormat) -> String {
    try_hide(vault, text, form, &Source::User).unwrap()
}

fn restore_for_user(vault: &Vault, text: &str) -> String {
    vault
        .restore(text, TextFormat::Text, Recipient::User, NO_LIMIT)
        .unwrap()
}

fn restore_for_tool(vault: &Vault, arguments: &Value) -> String {
    vault
        .restore_arguments(
            &arguments.to_string(),
            Recipient::Tool,
            NumberForm::AsHidden,
            NO_LIMIT,
        )
        .unwrap()
}

fn alphanumeric(random: &mut Rng, length: usize) -> String {
    (0..length).map(|_| random.alphanumeric()).collect()
}

fn api_key(random: &mut Rng) -> String {
    format!("sk-a1B2c3D4{}", alphanumeric(random, 24))
}

fn private_key(line_break: &str) -> String {
    let lines = [
        "-----BEGIN PRIVATE KEY-----",
        KEY_LINE,
        "-----END PRIVATE KEY-----",
    ];
    lines.join(line_break)
}
