//! The checks that tell a real secret from other text that matches its pattern.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

/// On a stream, [`looks_random`] runs at every byte of a match, so it reads only this much.
const RANDOMNESS_SAMPLE_BYTES: usize = 128;
/// A key has a part of this length between its hyphens and underscores, and a name seldom does.
const MIN_RANDOM_WORD_BYTES: usize = 12;
const AWS_KEY_ID_BYTES: usize = 20;

/// Each country's code, followed by the length of its IBANs.
const IBAN_LENGTHS: &str = "\
    AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 \
    EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 \
    IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 \
    NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 SA24 SC31 SE24 SI19 SK24 SM27 TN24 TR26 UA29 VA22 \
    VG24 XK20";

/// A pattern's match, and the byte on each side of it. At an end of the text that byte is a space.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    before: u8,
    text: &'a str,
    after: u8,
}

impl<'a> Candidate<'a> {
    pub fn within(text: &'a str, span: Range<usize>) -> Self {
        let bytes = text.as_bytes();
        Self {
            before: bytes[..span.start].last().copied().unwrap_or(b' '),
            after: bytes.get(span.end).copied().unwrap_or(b' '),
            text: &text[span],
        }
    }
}

/// Whether the match is not a piece of a decimal, a path, a UUID or an order number.
pub(super) fn stands_alone(candidate: Candidate<'_>) -> bool {
    let joins = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    !b"./#".contains(&candidate.before) && !joins(candidate.before) && !joins(candidate.after)
}

/// Keys change between letters, digits and cases all the time. Names and placeholders seldom do.
pub(super) fn looks_random(candidate: Candidate<'_>) -> bool {
    let sample = &candidate.text[..candidate.text.len().min(RANDOMNESS_SAMPLE_BYTES)];

    // An AWS key id starts with `AKIA` or `ASIA`, and may be all capitals.
    if sample.len() == AWS_KEY_ID_BYTES && sample[1..].starts_with(['K', 'S']) {
        return true;
    }
    let mut words = sample.split(['-', '_']);
    if !words.any(|word| word.len() >= MIN_RANDOM_WORD_BYTES) {
        return false;
    }

    let classes: Vec<CharacterClass> = sample.bytes().filter_map(CharacterClass::of).collect();
    let changes = classes.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let changes_often = changes * 3 >= classes.len();
    changes_often || (changes > 0 && digits(sample).count() >= 2)
}

#[derive(PartialEq)]
enum CharacterClass {
    Digit,
    Uppercase,
    Lowercase,
}

impl CharacterClass {
    fn of(byte: u8) -> Option<Self> {
        match byte {
            b'0'..=b'9' => Some(Self::Digit),
            b'A'..=b'Z' => Some(Self::Uppercase),
            b'a'..=b'z' => Some(Self::Lowercase),
            _ => None,
        }
    }
}

pub(super) fn is_card(candidate: Candidate<'_>) -> bool {
    has_issuer_prefix(candidate.text) && stands_alone(candidate) && passes_luhn(candidate.text)
}

/// Whether a card network issues numbers of this length that start with these four digits.
fn has_issuer_prefix(number: &str) -> bool {
    let prefix = digits(number)
        .take(4)
        .fold(0, |prefix, digit| prefix * 10 + digit);
    match digits(number).count() {
        14 => matches!(prefix, 3000..=3059 | 3600..=3699 | 3800..=3999),
        15 => matches!(prefix, 3400..=3499 | 3700..=3799),
        _ => matches!(
            prefix,
            2221..=2720 | 3528..=3589 | 4000..=4999 | 5100..=5599 | 6011 | 6200..=6299 | 6440..=6599
        ),
    }
}

fn passes_luhn(number: &str) -> bool {
    let mut sum = 0;
    for (place, digit) in digits(number).rev().enumerate() {
        if place % 2 == 1 {
            let doubled = digit * 2;
            sum += doubled / 10 + doubled % 10;
        } else {
            sum += digit;
        }
    }
    sum % 10 == 0
}

pub(super) fn is_iban(candidate: Candidate<'_>) -> bool {
    let iban = candidate.text.replace(' ', "");
    let country = &iban[..2];
    passes_mod_97(&iban) && IBAN_LENGTHS.contains(&format!("{country}{}", iban.len()))
}

/// An IBAN's checksum moves its first four characters to its end, and reads each letter as a
/// number from 10 to 35.
fn passes_mod_97(iban: &str) -> bool {
    let (head, account) = iban.split_at(4);
    let rearranged = account.chars().chain(head.chars());

    let mut remainder = 0;
    for value in rearranged.filter_map(|character| character.to_digit(36)) {
        let shift = if value < 10 { 10 } else { 100 };
        remainder = (remainder * shift + value) % 97;
    }
    remainder == 1
}

pub(super) fn is_ssn(candidate: Candidate<'_>) -> bool {
    let is_issued = |group: &str| group != "666" && group.bytes().any(|digit| digit != b'0');
    stands_alone(candidate)
        && !candidate.text.starts_with('9')
        && candidate.text.split('-').all(is_issued)
}

pub(super) fn is_ip_address(candidate: Candidate<'_>) -> bool {
    let Candidate { before, text, .. } = candidate;
    // After a dot, the match is the end of a longer dotted number.
    if before == b'.' {
        return false;
    }

    let is_v6 = text.parse::<Ipv6Addr>().is_ok() && digits(text).next().is_some();
    is_v6 || text.parse::<Ipv4Addr>().is_ok()
}

fn digits(text: &str) -> impl DoubleEndedIterator<Item = u32> {
    text.chars().filter_map(|character| character.to_digit(10))
}
