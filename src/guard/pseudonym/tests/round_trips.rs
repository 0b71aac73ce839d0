//! Seeded random tests that restoring undoes hiding.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    CARD, KEY_LINE, NO_LIMIT, api_key, hide, new_vault, private_key, restore_for_tool,
    restore_for_user,
};
use crate::guard::pseudonym::{Restorer, TextFormat, Vault};

const FILLERS: [&str; 21] = [
    " ",
    "\r\n",
    "\"",
    "\\",
    "\\n",
    "é",
    "😀",
    "\0",
    "t",
    "tpk",
    "tpk_",
    "tpk_key_",
    "TPK-CARD-",
    "_",
    "-",
    "a1",
    "0123456789ab",
    "Bearer ",
    "api_key=",
    "{",
    "}",
];

/// Secrets, pseudonyms, pieces of both and awkward characters, with nothing between them.
struct AwkwardText {
    text: String,
    /// The values in the text that must be hidden.
    secrets: Vec<String>,
}

impl AwkwardText {
    /// The text may have the pseudonyms that `vault` has given.
    fn new(random: &mut Rng, vault: &Vault) -> Self {
        let mut text = String::new();
        let mut secrets: Vec<String> = Vec::new();
        for _ in 0..random.usize(..14) {
            match random.usize(..10) {
                0 => {
                    let key = api_key(random);
                    let before = pick(random, &[" ", " TPK-card-"]);
                    text += &format!("{before}{key} ");
                    secrets.push(key);
                }
                1 => {
                    text += &format!(" card {CARD} ");
                    secrets.push(CARD.to_owned());
                }
                2 => {
                    text += &private_key(pick(random, &["\n", "\r\n", "\\n"]));
                    secrets.push(KEY_LINE.to_owned());
                }
                3 => {
                    if let Some(repeated) = random.choice(&secrets) {
                        text += repeated;
                    }
                }
                4 => {
                    if let Some(known) = random.choice(vault.secrets()) {
                        text += &known.name;
                    }
                }
                _ => text += pick(random, &FILLERS),
            }
        }
        Self { text, secrets }
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Restores the text as a stream of random chunks.
fn stream(vault: &Vault, text: &str, form: TextFormat, random: &mut Rng) -> String {
    let max_chunk = pick(random, &[1, 3, 40]);
    let mut restorer = Restorer::new(form, NO_LIMIT);
    let mut restored = String::new();

    let mut characters = text.chars().peekable();
    while characters.peek().is_some() {
        let chunk: String = characters
            .by_ref()
            .take(random.usize(1..=max_chunk))
            .collect();
        restored += &restorer.push(&chunk, vault).unwrap();
    }
    restored + &restorer.finish(vault).unwrap()
}

#[test]
fn restoring_undoes_hiding_for_any_text_and_any_chunking() {
    let mut random = Rng::with_seed(14);
    for _ in 0..100 {
        let mut vault = new_vault();
        for _ in 0..8 {
            let AwkwardText { text, secrets } = AwkwardText::new(&mut random, &vault);

            let hidden = hide(&mut vault, &text, TextFormat::Text);
            for secret in &secrets {
                assert!(!hidden.contains(secret), "{text:?} became {hidden:?}");
            }

            let answer = stream(&vault, &hidden, TextFormat::Text, &mut random);
            assert_eq!(answer, text);

            let structured = stream(
                &vault,
                &json!([hidden]).to_string(),
                TextFormat::Json,
                &mut random,
            );
            assert_eq!(structured, json!([text]).to_string());

            let call = json!({"text": hidden});
            assert!(vault.needed_by(&call.to_string()).is_ok(), "{hidden:?}");
            assert_eq!(
                restore_for_tool(&vault, &call),
                json!({"text": text}).to_string()
            );
        }
    }
}

#[test]
fn restoring_undoes_hiding_in_json() {
    let mut random = Rng::with_seed(15);
    for _ in 0..300 {
        let mut vault = new_vault();
        let AwkwardText { text, secrets } = AwkwardText::new(&mut random, &vault);
        let key = AwkwardText::new(&mut random, &vault).text;
        let result = json!([{"card": 4_111_111_111_111_111_u64}, {key: [text, 1.5, null]}]);

        let hidden = hide(&mut vault, &result.to_string(), TextFormat::Json);
        for secret in secrets.iter().map(String::as_str).chain([CARD]) {
            let quoted = json!(secret).to_string();
            assert!(!hidden.contains(quoted.trim_matches('"')), "{hidden}");
        }

        let hidden: Value = serde_json::from_str(&hidden).unwrap();
        assert_eq!(restore_for_tool(&vault, &hidden), result.to_string());
    }
}

#[test]
fn whatever_a_model_writes_streams_as_it_restores_whole() {
    let mut random = Rng::with_seed(16);
    let mut vault = new_vault();
    let key = api_key(&mut random);
    hide(&mut vault, &format!("card {CARD} {key}"), TextFormat::Text);

    for _ in 0..2_000 {
        let text = AwkwardText::new(&mut random, &vault).text;

        let streamed = stream(&vault, &text, TextFormat::Text, &mut random);

        assert_eq!(streamed, restore_for_user(&vault, &text));
    }
}
