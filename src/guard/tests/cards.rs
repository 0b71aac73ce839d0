//! Which numbers count as cards. `N` in a text stands for a number that passes a card's checks.

use crate::guard::Detector;
use crate::proto::SensitiveKind::Card;

fn count(detector: &Detector, text: &str) -> usize {
    detector.find(&text.replace('N', "4111111111111111")).len()
}

fn count_to_hide(text: &str) -> usize {
    count(&Detector::for_pseudonyms(&[Card]), text)
}

fn count_to_remove(text: &str) -> usize {
    count(&Detector::for_removal(&[Card]), text)
}

/// A row whose number is too far from any cue or other card.
fn long_row() -> String {
    format!("{},N", "x".repeat(300))
}

fn table() -> String {
    format!("name,card\n{}\n{}", long_row(), long_row())
}

#[test]
fn a_number_beside_a_cue_is_hidden() {
    for text in [
        "My card is N.",
        "N is my Visa",
        "Pay with N",
        r#"{"creditCard": N}"#,
        "Kreditkarte: N",
        "カード番号 N",
        "card account: N",
    ] {
        assert_eq!(count_to_hide(text), 1, "{text}");
    }
}

#[test]
fn a_number_without_a_cue_is_not_hidden() {
    for text in ["Open sheet N please", "discard N"] {
        assert_eq!(count_to_hide(text), 0, "{text}");
    }
}

#[test]
fn an_id_is_not_hidden_even_beside_a_cue() {
    for text in ["payment_id=N", r#"{"type": "card", "order_id": "N"}"#] {
        assert_eq!(count_to_hide(text), 0, "{text}");
    }
}

#[test]
fn a_tables_header_is_a_cue_for_its_rows() {
    assert_eq!(count_to_hide(&table()), 2);
    assert_eq!(count_to_hide(&table().replace('\n', "\\n")), 2);
}

#[test]
fn a_table_ends_at_a_blank_line() {
    let text = format!("Hello, sum this up:\n{}\n\n{}", table(), long_row());

    assert_eq!(count_to_hide(&text), 2);
}

#[test]
fn a_card_is_a_cue_for_the_next_in_a_list() {
    let list = format!("cards: [{}]", ["N"; 9].join(", "));

    assert_eq!(count_to_hide(&list), 9);
}

#[test]
fn removal_needs_no_cue() {
    for text in [
        "Use N",
        "number: N",
        "paid: N",
        "For my order use this: N",
        "card_id: N",
        "account: 4111 1111 1111 1111",
    ] {
        assert_eq!(count_to_remove(text), 1, "{text}");
    }
}

#[test]
fn removal_spares_ids() {
    for text in [r#""sheet_id":"N""#, "sheetId: N", "?account=N", "order = N"] {
        assert_eq!(count_to_remove(text), 0, "{text}");
    }
}
