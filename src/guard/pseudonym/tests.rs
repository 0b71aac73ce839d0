use serde_json::{Value, json};

use super::*;
use crate::guard::{Detector, PSEUDONYMIZED_KINDS};
use crate::limits::HIDDEN_BYTES;

const CARD: &str = "4111111111111111";
const KEY_LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC+/KcwggSjAgEAAoIBAQC7VJTUt9Us8cK";
const NO_LIMIT: usize = usize::MAX;

fn vault() -> Vault {
    Vault::new(&[7; 32])
}

fn try_hide(vault: &mut Vault, text: &str, form: Form, source: &Source) -> Result<String, Full> {
    let detector = Detector::for_pseudonyms(&PSEUDONYMIZED_KINDS);
    vault.all_or_nothing(|vault| {
        vault.learn(&detector, text, form, Lookalikes::Hide)?;
        let hidden = vault.hide(text, form, Lookalikes::Hide, source, &mut Hidden::new())?;
        Ok(hidden.unwrap_or_else(|| text.to_owned()))
    })
}

fn hide(vault: &mut Vault, text: &str, form: Form) -> String {
    try_hide(vault, text, form, &Source::User).unwrap()
}

fn arguments(vault: &Vault, json: &Value, digits: Digits) -> String {
    vault
        .restore_arguments(&json.to_string(), Reader::Tool, digits, NO_LIMIT)
        .unwrap()
}

fn key(random: &mut fastrand::Rng) -> String {
    let letters: String = (0..24).map(|_| random.alphanumeric()).collect();
    format!("sk-a1B2c3D4{letters}")
}

fn private_key(line_break: &str) -> String {
    let lines = [
        "-----BEGIN PRIVATE KEY-----",
        KEY_LINE,
        "-----END PRIVATE KEY-----",
    ];
    lines.join(line_break)
}

/// Secrets, pseudonyms, pieces of both and awkward characters, with nothing between them. Gives the secrets too.
fn awkward_text(random: &mut fastrand::Rng, known_names: &[String]) -> (String, Vec<String>) {
    let fillers = [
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
    let mut text = String::new();
    let mut secrets: Vec<String> = Vec::new();
    for _ in 0..random.usize(..14) {
        match random.usize(..10) {
            0 => {
                secrets.push(key(random));
                text += &format!(
                    "{}{} ",
                    [" ", " TPK-card-"][random.usize(..2)],
                    secrets[secrets.len() - 1]
                );
            }
            1 => {
                secrets.push(CARD.to_owned());
                text += &format!(" card {CARD} ");
            }
            2 => {
                secrets.push(KEY_LINE.to_owned());
                text += &private_key(["\n", "\r\n", "\\n"][random.usize(..3)]);
            }
            3 => text.extend(random.choice(&secrets).cloned()),
            4 => text.extend(random.choice(known_names).cloned()),
            _ => text += fillers[random.usize(..fillers.len())],
        }
    }
    (text, secrets)
}

fn stream(vault: &Vault, text: &str, form: Form, random: &mut fastrand::Rng) -> String {
    let mut restorer = Restorer::new(form, NO_LIMIT);
    let mut restored = String::new();
    let mut signs = text.chars().peekable();
    let longest_chunk = [1, 3, 40][random.usize(..3)];
    while signs.peek().is_some() {
        let chunk: String = signs
            .by_ref()
            .take(random.usize(1..=longest_chunk))
            .collect();
        restored += &restorer.push(&chunk, vault).unwrap();
    }
    restored + &restorer.finish(vault).unwrap()
}

fn names(vault: &Vault) -> Vec<String> {
    vault
        .secrets()
        .iter()
        .map(|secret| secret.name.clone())
        .collect()
}

#[test]
fn restoring_undoes_hiding_for_any_text_and_any_chunking() {
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..100 {
        let mut vault = vault();
        for _ in 0..8 {
            let (text, secrets) = awkward_text(&mut random, &names(&vault));
            let hidden = hide(&mut vault, &text, Form::Text);
            for secret in &secrets {
                assert!(!hidden.contains(secret), "{text:?} became {hidden:?}");
            }

            assert_eq!(stream(&vault, &hidden, Form::Text, &mut random), text);
            let structured = stream(
                &vault,
                &json!([hidden]).to_string(),
                Form::Json,
                &mut random,
            );
            assert_eq!(structured, json!([text]).to_string());
            let call = json!({"text": hidden});
            assert!(vault.needed_by(&call.to_string()).is_ok(), "{hidden:?}");
            assert_eq!(
                arguments(&vault, &call, Digits::Given),
                json!({"text": text}).to_string()
            );
        }
    }
}

#[test]
fn restoring_undoes_hiding_in_json() {
    let mut random = fastrand::Rng::with_seed(15);
    for _ in 0..300 {
        let mut vault = vault();
        let (text, secrets) = awkward_text(&mut random, &[]);
        let (name, _) = awkward_text(&mut random, &[]);
        let result = json!([{"card": 4_111_111_111_111_111_u64}, {name: [text, 1.5, null]}]);

        let hidden = hide(&mut vault, &result.to_string(), Form::Json);
        for secret in secrets.iter().map(String::as_str).chain([CARD]) {
            assert!(!hidden.contains(json!(secret).to_string().trim_matches('"')));
        }
        let hidden: Value = serde_json::from_str(&hidden).unwrap();
        assert_eq!(
            arguments(&vault, &hidden, Digits::Given),
            result.to_string()
        );
    }
}

#[test]
fn whatever_a_model_writes_streams_as_it_restores_whole() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut vault = vault();
    hide(
        &mut vault,
        &format!("card {CARD} {}", key(&mut random)),
        Form::Text,
    );
    for _ in 0..2_000 {
        let (text, _) = awkward_text(&mut random, &names(&vault));
        let whole = vault.restore(&text, Form::Text, Reader::User, NO_LIMIT);
        assert_eq!(
            stream(&vault, &text, Form::Text, &mut random),
            whole.unwrap()
        );
    }
}

#[test]
fn a_private_key_is_hidden_however_a_tool_shows_it() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut line = |length| {
        (0..length)
            .map(|_| random.alphanumeric())
            .collect::<String>()
    };
    let body = [line(64), line(64), line(12)];
    let mut lines = vec!["-----BEGIN RSA PRIVATE KEY-----"];
    lines.extend(body.iter().map(String::as_str));
    lines.push("-----END RSA PRIVATE KEY-----");
    let with_prefix = |prefix: &str| format!("{prefix}{}", lines.join(&format!("\n{prefix}")));
    let check = |vault: &mut Vault, text: &str| {
        let hidden = hide(vault, text, Form::Text);
        assert!(!body.iter().any(|line| hidden.contains(line)), "{hidden}");
        assert_eq!(
            vault
                .restore(&hidden, Form::Text, Reader::User, NO_LIMIT)
                .unwrap(),
            text
        );
    };

    for prefix in ["    12\t", "-", "+", "# ", "keys/a.pem:7:"] {
        check(&mut vault(), &with_prefix(prefix));
    }
    check(&mut vault(), &json!(lines).to_string());
    check(&mut vault(), &json!(lines.join("\n")).to_string());
    let mut knows_key = vault();
    check(&mut knows_key, &with_prefix(""));
    check(&mut knows_key, &lines[2..].join("\n"));
}

#[test]
fn a_private_key_can_be_moved_into_json_out_of_it_and_into_yaml() {
    let line_breaks = ["\n", "\\n", "\n    "];
    for from in line_breaks {
        for to in line_breaks {
            let mut vault = vault();
            let moved = hide(&mut vault, &private_key(from), Form::Text).replace(from, to);
            assert_eq!(
                arguments(&vault, &json!([moved]), Digits::Given),
                json!([private_key(to)]).to_string()
            );
        }
    }
}

#[test]
fn a_key_is_found_after_an_escape() {
    let key = key(&mut fastrand::Rng::with_seed(4));
    for escape in ["\\n", "\\t", "\\u003e", "\x1b[1;32m", "\\u001b[32m", "%3D"] {
        let hidden = hide(&mut vault(), &format!("key{escape}{key}"), Form::Text);
        assert!(
            hidden.starts_with(&format!("key{escape}tpk_key_")),
            "{hidden}"
        );
    }
    let escaped_slashes = private_key("\\n").replace('/', "\\/");
    assert!(!hide(&mut vault(), &escaped_slashes, Form::Text).contains("Us8cK"));
}

#[test]
fn text_that_was_hidden_stays_as_it_is() {
    let mut vault = vault();
    let token = "Bearer a1B2c3D4e5F6g7H8i9J0k1L2m3N4.x";
    let hidden = hide(&mut vault, &format!("{token}, card {CARD}"), Form::Text);
    let detector = Detector::for_pseudonyms(&PSEUDONYMIZED_KINDS);

    vault
        .learn(&detector, &hidden, Form::Text, Lookalikes::Keep)
        .unwrap();
    let again = vault.hide(
        &hidden,
        Form::Text,
        Lookalikes::Keep,
        &Source::User,
        &mut Hidden::new(),
    );
    assert_eq!(again, Ok(None));
}

#[test]
fn a_pseudonym_depends_on_the_value_and_the_key_alone() {
    let text = format!("card {CARD}");
    let mut busy = vault();
    hide(&mut busy, &private_key("\n"), Form::Text);
    let hidden = hide(&mut vault(), &text, Form::Text);

    assert_eq!(hide(&mut busy, &text, Form::Text), hidden);
    assert_ne!(hide(&mut Vault::new(&[8; 32]), &text, Form::Text), hidden);
}

#[test]
fn a_mangled_or_forged_pseudonym_is_unknown() {
    let mut vault = vault();
    let name = hide(
        &mut vault,
        &key(&mut fastrand::Rng::with_seed(1)),
        Form::Text,
    );
    let id = &name["tpk_key_".len()..];
    assert_eq!(
        vault.needed_by(&json!([name]).to_string()).unwrap().len(),
        1
    );

    assert_eq!(
        vault.needed_by(r#"["tpk_token_count = 3"]"#),
        Ok(Vec::new())
    );

    let mangled = [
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
    ];
    for text in mangled {
        assert_eq!(
            vault.needed_by(&json!([text]).to_string()),
            Err(Unknown),
            "{text}"
        );
    }
}

#[test]
fn a_tools_value_is_not_restored_for_the_user() {
    let mut vault = vault();
    let source = Source::Tool("host".to_owned());
    let hidden = try_hide(&mut vault, &format!("card {CARD}"), Form::Text, &source).unwrap();

    let restored = vault.restore(&hidden, Form::Text, Reader::User, NO_LIMIT);
    assert_eq!(restored.unwrap(), hidden);
    assert_eq!(vault.count_unrestored(&hidden), 1);
}

#[test]
fn a_json_document_inside_an_argument_stays_valid() {
    let documents = [
        json!({"key": private_key("\n")}),
        json!({"card": 4_111_111_111_111_111_u64}),
    ];
    // A document can be read as JSON or as text. Either way it is written back as it was.
    for form in [Form::Json, Form::Text] {
        for document in documents.iter().map(Value::to_string) {
            let mut vault = vault();
            let hidden = hide(&mut vault, &document, form);
            assert_ne!(hidden, document);
            assert_eq!(
                arguments(&vault, &json!({"content": hidden}), Digits::Given),
                json!({"content": document}).to_string()
            );
        }
    }
}

#[test]
fn half_a_pseudonym_is_dropped_at_a_cut_and_ordinary_words_are_not() {
    let mut vault = vault();
    let hidden = hide(&mut vault, &format!("card {CARD}"), Form::Text);
    let cases = [
        (hidden.as_str(), format!("card {CARD}")),
        (&hidden[..hidden.len() - 1], "card ".to_owned()),
        ("card tpk_ca", "card ".to_owned()),
        ("a cat", "a cat".to_owned()),
    ];
    for (text, shown) in cases {
        let mut restorer = Restorer::new(Form::Text, NO_LIMIT);
        let start = restorer.push(text, &vault).unwrap();
        assert_eq!(start + &restorer.cut_off(&vault).unwrap(), shown);
    }
}

#[test]
fn a_text_is_never_cut_inside_a_pseudonym() {
    let text = "é tpk_key_0123456789ab é";
    for wanted in 0..=text.len() {
        let (start, rest) = text.split_at(cut_outside_name(text, wanted));
        assert!(start.len() >= wanted);
        assert!(
            [start, rest]
                .iter()
                .any(|half| half.contains("tpk_key_0123456789ab"))
        );
    }
}

#[test]
fn past_its_limits_nothing_is_kept_and_nothing_is_restored() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut vault = vault();
    let name = hide(&mut vault, &private_key("\n"), Form::Text);
    let keys: Vec<String> = (0..HIDDEN_BYTES / 64).map(|_| key(&mut random)).collect();

    let outcome = try_hide(&mut vault, &keys.join(" "), Form::Text, &Source::User);
    assert_eq!(outcome, Err(Full));
    assert_eq!(vault.secrets().len(), 1);
    assert!(hide(&mut vault, &keys[0], Form::Text).starts_with("tpk_key_"));

    let restored = vault.restore(&name.repeat(100), Form::Text, Reader::User, 5_000);
    assert_eq!(restored, Err(TooLong));
}
