//! Tells a card from an id by the words around it. One in ten ids of a card's length passes a card's checksum.

use std::ops::Range;

/// How far from a number a cue may stand, in bytes.
const CUE_BEFORE: usize = 64;
const CUE_AFTER: usize = 24;
/// A card is a cue for the next number within this many bytes, as in a list.
const CHAIN: usize = 256;
/// The longest line that is read as a table's header.
const HEADER_BYTES: usize = 1024;

const CARD_WORDS: &str = "card cards cardno cardnum cardnumber cardholder creditcard debitcard cc ccn ccnum pan \
    visa mastercard amex diners jcb maestro unionpay karte kreditkarte kartennummer kreditkartennummer carte \
    tarjeta carta cartao cartão kaart kaartnummer карта карты карту";
/// Chinese, Japanese and Korean words for a card, which no space sets apart.
const CARD_SIGNS: [&str; 3] = ["卡", "カード", "카드"];
/// These make a number a card unless it has the name of an id, such as `payment_id`.
const PAYMENT_WORDS: &str = "credit debit pay payment charge cvv cvc exp expiry";
const ID_WORDS: &str =
    "id ids uid account acct order ref reference invoice tracking serial sku imei timestamp";

/// Which of the numbers that pass a card's checks count as cards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cards {
    /// Only those beside a cue, such as the word "card".
    BesideCue,
    /// All but those under the name of an id.
    UnlessId,
}

impl Cards {
    /// Keeps the cards among `numbers`, which are in order.
    pub(super) fn retain(self, text: &str, numbers: &mut Vec<Range<usize>>) {
        if numbers.is_empty() {
            return;
        }
        let tables = match self {
            Self::BesideCue => card_tables(text),
            Self::UnlessId => Vec::new(),
        };
        let mut last_card_end = None;
        numbers.retain(|number| {
            let follows_card = last_card_end.is_some_and(|end| number.start <= end + CHAIN);
            let next_table = tables.partition_point(|rows| rows.end <= number.start);
            let is_in_table = tables
                .get(next_table)
                .is_some_and(|rows| rows.contains(&number.start));
            let needs_cue = self == Self::BesideCue && !follows_card && !is_in_table;
            let is_card = !is_id(text, number) && (!needs_cue || has_cue(text, number));
            if is_card {
                last_card_end = Some(number.end);
            }
            is_card
        });
    }
}

/// Whether the number is the value of a name such as `sheet_id` or `account`. Nobody writes an id in groups.
fn is_id(text: &str, number: &Range<usize>) -> bool {
    if !text[number.clone()]
        .bytes()
        .all(|byte| byte.is_ascii_digit())
    {
        return false;
    }
    let padding = [' ', '"', '\'', '\\', '['];
    let before = text_before(text, number).trim_end_matches(padding);
    let Some(before) = before.strip_suffix([':', '=']) else {
        return false;
    };
    let name = before
        .trim_end_matches(padding)
        .rsplit(|sign: char| !sign.is_alphanumeric() && !" _-.".contains(sign))
        .next()
        .unwrap_or_default();
    let last_name = name.rsplit(' ').next().unwrap_or_default();
    has_word(last_name, ID_WORDS) && !names_card(name)
}

fn has_cue(text: &str, number: &Range<usize>) -> bool {
    let after = &text[number.end..text.floor_char_boundary(number.end + CUE_AFTER)];
    [text_before(text, number), after]
        .into_iter()
        .any(|near| names_card(near) || has_word(near, PAYMENT_WORDS))
}

/// The rows of each table whose header names a card, in order. A table ends at a blank line.
fn card_tables(text: &str) -> Vec<Range<usize>> {
    let mut tables: Vec<Range<usize>> = Vec::new();
    let mut is_in_table = false;
    let mut follows_row = false;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        let has_columns = line.contains([',', ';', '\t', '|']);
        let has_digits = line.bytes().any(|byte| byte.is_ascii_digit());
        let may_be_header =
            has_columns && line.len() <= HEADER_BYTES && !(follows_row && has_digits);
        follows_row = has_columns;
        if line.trim().is_empty() {
            is_in_table = false;
        } else if is_in_table && let Some(rows) = tables.last_mut() {
            rows.end = end;
        } else if may_be_header && names_card(line) {
            is_in_table = true;
            tables.push(end..end);
        }
    }
    tables
}

fn text_before<'a>(text: &'a str, number: &Range<usize>) -> &'a str {
    let start = text.ceil_char_boundary(number.start.saturating_sub(CUE_BEFORE));
    &text[start..number.start]
}

fn names_card(text: &str) -> bool {
    has_word(text, CARD_WORDS) || CARD_SIGNS.iter().any(|sign| text.contains(sign))
}

/// Whether `text` has one of the words in `list`, in any case. `cardNumber` and `card_number` are two words each.
fn has_word(text: &str, list: &str) -> bool {
    let mut words = String::with_capacity(text.len());
    let mut follows_lowercase = false;
    for sign in text.chars() {
        if sign.is_uppercase() && follows_lowercase {
            words.push(' ');
        }
        words.extend(sign.to_lowercase());
        follows_lowercase = sign.is_lowercase();
    }
    words
        .split(|sign: char| !sign.is_alphabetic())
        .filter(|word| !word.is_empty())
        .any(|word| list.split_whitespace().any(|listed| listed == word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::Detector;
    use crate::proto::SensitiveKind;

    /// `N` in the text stands for a number that passes a card's checks.
    fn count(cards: Cards, text: &str) -> usize {
        let text = text.replace('N', "4111111111111111");
        let detector = match cards {
            Cards::BesideCue => Detector::for_pseudonyms(&[SensitiveKind::Card]),
            Cards::UnlessId => Detector::for_removal(&[SensitiveKind::Card]),
        };
        detector.find(&text).len()
    }

    #[test]
    fn a_cue_makes_a_number_a_card() {
        let long_row = "x".repeat(300);
        let table = format!("name,card\n{long_row},N\n{long_row},N");
        let list = format!("cards: [{}]", ["N"; 9].join(", "));
        let cases = [
            ("My card is N.", 1),
            ("N is my Visa", 1),
            ("Pay with N", 1),
            (r#"{"creditCard": N}"#, 1),
            ("Kreditkarte: N", 1),
            ("カード番号 N", 1),
            ("card account: N", 1),
            (&table, 2),
            (&format!("Hello, sum this up:\n{table}\n\n{long_row},N"), 2),
            (&table.replace('\n', "\\n"), 2),
            (&list, 9),
            ("Open sheet N please", 0),
            ("discard N", 0),
            ("payment_id=N", 0),
            (r#"{"type": "card", "order_id": "N"}"#, 0),
        ];
        for (text, cards) in cases {
            assert_eq!(count(Cards::BesideCue, text), cards, "{text}");
        }
    }

    #[test]
    fn with_no_cue_needed_only_ids_are_spared() {
        let cases = [
            ("Use N", 1),
            ("number: N", 1),
            ("paid: N", 1),
            ("For my order use this: N", 1),
            ("card_id: N", 1),
            ("account: 4111 1111 1111 1111", 1),
            (r#""sheet_id":"N""#, 0),
            ("sheetId: N", 0),
            ("?account=N", 0),
            ("order = N", 0),
        ];
        for (text, cards) in cases {
            assert_eq!(count(Cards::UnlessId, text), cards, "{text}");
        }
    }
}
