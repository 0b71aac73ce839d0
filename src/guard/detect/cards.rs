//! Tells a card from an id by the words around it. One in ten ids of a card's length passes a
//! card's checksum.

use std::ops::Range;

/// How far before a number a cue may stand.
const CUE_BYTES_BEFORE: usize = 64;
/// How far after a number a cue may stand.
const CUE_BYTES_AFTER: usize = 24;
/// A card is a cue for the next number within this distance, as in a list.
const MAX_LIST_GAP_BYTES: usize = 256;
/// A longer line is not read as a table's header.
const MAX_HEADER_BYTES: usize = 1024;

const CARD_WORDS: &str = "\
    card cards cardno cardnum cardnumber cardholder creditcard debitcard cc ccn ccnum pan \
    visa mastercard amex diners jcb maestro unionpay \
    karte kreditkarte kartennummer kreditkartennummer carte tarjeta carta cartao cartão \
    kaart kaartnummer карта карты карту";
/// Chinese, Japanese and Korean words for a card, which no space sets apart.
const UNSPACED_CARD_WORDS: [&str; 3] = ["卡", "カード", "카드"];
/// These make a number a card unless it has the name of an id, such as `payment_id`.
const PAYMENT_WORDS: &str = "credit debit pay payment charge cvv cvc exp expiry";
const ID_WORDS: &str =
    "id ids uid account acct order ref reference invoice tracking serial sku imei timestamp";

/// Which of the numbers that pass a card's checks count as cards. A number under the name of an id
/// never does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardPolicy {
    /// A number counts only beside a cue, such as the word "card".
    BesideCue,
    /// Every other number counts.
    UnlessId,
}

impl CardPolicy {
    /// The cards among `numbers`, which must be in order.
    pub fn select(self, text: &str, mut numbers: Vec<Range<usize>>) -> Vec<Range<usize>> {
        numbers.retain(|number| !is_id(text, number));
        if self == Self::UnlessId || numbers.is_empty() {
            return numbers;
        }

        let tables = card_tables(text);
        let mut cards: Vec<Range<usize>> = Vec::new();
        for number in numbers {
            let follows_card = cards
                .last()
                .is_some_and(|card| number.start <= card.end + MAX_LIST_GAP_BYTES);
            if follows_card || is_in_table(&tables, number.start) || has_cue(text, &number) {
                cards.push(number);
            }
        }
        cards
    }
}

/// Whether the number is the value of a name such as `sheet_id` or `account`.
fn is_id(text: &str, number: &Range<usize>) -> bool {
    // Nobody writes an id in groups.
    let is_grouped = text[number.clone()]
        .bytes()
        .any(|byte| !byte.is_ascii_digit());
    if is_grouped {
        return false;
    }
    let Some(label) = label_at_end(text_before(text, number)) else {
        return false;
    };

    let last_name = label.rsplit(' ').next().unwrap_or_default();
    has_word(last_name, ID_WORDS) && !names_card(label)
}

/// The label of the value that follows `text`, as in `label: ` or `"label"="`.
fn label_at_end(text: &str) -> Option<&str> {
    const PADDING: [char; 5] = [' ', '"', '\'', '\\', '['];

    let before_separator = text.trim_end_matches(PADDING).strip_suffix([':', '='])?;
    let ends_label = |character: char| !character.is_alphanumeric() && !" _-.".contains(character);
    before_separator
        .trim_end_matches(PADDING)
        .rsplit(ends_label)
        .next()
}

fn has_cue(text: &str, number: &Range<usize>) -> bool {
    let is_cue = |nearby: &str| names_card(nearby) || has_word(nearby, PAYMENT_WORDS);
    is_cue(text_before(text, number)) || is_cue(text_after(text, number))
}

/// The rows of each table whose header names a card, in order. A table ends at a blank line.
fn card_tables(text: &str) -> Vec<Range<usize>> {
    let mut tables: Vec<Range<usize>> = Vec::new();
    let mut in_table = false;
    let mut previous_has_columns = false;
    let mut line_end = 0;

    for line in text.split_inclusive('\n') {
        line_end += line.len();
        let has_columns = line.contains([',', ';', '\t', '|']);
        let has_digits = line.bytes().any(|byte| byte.is_ascii_digit());
        let is_data_row = previous_has_columns && has_digits;
        let may_be_header = has_columns && line.len() <= MAX_HEADER_BYTES && !is_data_row;
        previous_has_columns = has_columns;

        if line.trim().is_empty() {
            in_table = false;
        } else if in_table && let Some(rows) = tables.last_mut() {
            rows.end = line_end;
        } else if may_be_header && names_card(line) {
            in_table = true;
            tables.push(line_end..line_end);
        }
    }
    tables
}

fn is_in_table(tables: &[Range<usize>], position: usize) -> bool {
    let next_table = tables.partition_point(|rows| rows.end <= position);
    tables
        .get(next_table)
        .is_some_and(|rows| rows.contains(&position))
}

fn text_before<'a>(text: &'a str, number: &Range<usize>) -> &'a str {
    let start = text.ceil_char_boundary(number.start.saturating_sub(CUE_BYTES_BEFORE));
    &text[start..number.start]
}

fn text_after<'a>(text: &'a str, number: &Range<usize>) -> &'a str {
    let end = text.floor_char_boundary(number.end + CUE_BYTES_AFTER);
    &text[number.end..end]
}

fn names_card(text: &str) -> bool {
    has_word(text, CARD_WORDS) || UNSPACED_CARD_WORDS.iter().any(|word| text.contains(word))
}

/// Whether `text` has one of the words in `list`, in any case. `cardNumber` and `card_number` are
/// two words each.
fn has_word(text: &str, list: &str) -> bool {
    split_camel_case(text)
        .split(|character: char| !character.is_alphabetic())
        .filter(|word| !word.is_empty())
        .any(|word| list.split_whitespace().any(|listed| listed == word))
}

/// The text in lower case, with a space where a capital followed a small letter.
fn split_camel_case(text: &str) -> String {
    let mut words = String::with_capacity(text.len());
    let mut follows_lowercase = false;
    for character in text.chars() {
        if character.is_uppercase() && follows_lowercase {
            words.push(' ');
        }
        words.extend(character.to_lowercase());
        follows_lowercase = character.is_lowercase();
    }
    words
}
