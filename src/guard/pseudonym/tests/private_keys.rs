//! How a private key is hidden line by line.

use fastrand::Rng;
use serde_json::json;

use super::{alphanumeric, hide, new_vault, private_key, restore_for_tool, restore_for_user};
use crate::guard::pseudonym::{TextFormat, Vault};

/// The lines of base64 of a key whose last line is short.
fn body() -> [String; 3] {
    let mut random = Rng::with_seed(3);
    [64, 64, 12].map(|length| alphanumeric(&mut random, length))
}

/// The body between its two markers.
fn lines() -> Vec<String> {
    let mut lines = vec!["-----BEGIN RSA PRIVATE KEY-----".to_owned()];
    lines.extend(body());
    lines.push("-----END RSA PRIVATE KEY-----".to_owned());
    lines
}

#[track_caller]
fn assert_hidden_and_restored(vault: &mut Vault, text: &str) {
    let hidden = hide(vault, text, TextFormat::Text);
    for line in body() {
        assert!(!hidden.contains(&line), "{hidden}");
    }
    assert_eq!(restore_for_user(vault, &hidden), text);
}

#[test]
fn a_key_is_hidden_behind_line_numbers_and_in_diffs() {
    for prefix in ["    12\t", "-", "+", "# ", "keys/a.pem:7:"] {
        let shown: Vec<String> = lines()
            .iter()
            .map(|line| format!("{prefix}{line}"))
            .collect();

        assert_hidden_and_restored(&mut new_vault(), &shown.join("\n"));
    }
}

#[test]
fn a_key_is_hidden_in_json_that_is_read_as_text() {
    assert_hidden_and_restored(&mut new_vault(), &json!(lines()).to_string());
    assert_hidden_and_restored(&mut new_vault(), &json!(lines().join("\n")).to_string());
}

#[test]
fn a_key_with_escaped_slashes_is_hidden() {
    let escaped = private_key("\\n").replace('/', "\\/");

    let hidden = hide(&mut new_vault(), &escaped, TextFormat::Text);

    assert!(!hidden.contains("Us8cK"), "{hidden}");
}

#[test]
fn the_end_of_a_known_key_is_hidden_without_its_first_marker() {
    let mut vault = new_vault();

    assert_hidden_and_restored(&mut vault, &lines().join("\n"));
    assert_hidden_and_restored(&mut vault, &lines()[2..].join("\n"));
}

#[test]
fn a_key_can_be_moved_into_json_out_of_it_and_into_yaml() {
    let line_breaks = ["\n", "\\n", "\n    "];
    for from in line_breaks {
        for to in line_breaks {
            let mut vault = new_vault();
            let hidden = hide(&mut vault, &private_key(from), TextFormat::Text);

            let restored = restore_for_tool(&vault, &json!([hidden.replace(from, to)]));

            assert_eq!(restored, json!([private_key(to)]).to_string());
        }
    }
}
