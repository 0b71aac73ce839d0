//! What each kind of sensitive text looks like. Input and output guards share this table.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::proto::SensitiveKind::{self, *};

/// What a profile hides behind pseudonyms when it names no kinds. People ask models to work on IBANs and SSNs.
pub const PSEUDONYMIZED_KINDS: [SensitiveKind; 5] = [ApiKey, Token, Jwt, PrivateKey, Card];

/// What is removed for good when no kinds are named.
pub const DEFAULT_KINDS: [SensitiveKind; 7] = [ApiKey, Token, Jwt, PrivateKey, Card, Iban, Ssn];

/// A pattern that finds candidates, and a check that tells a real one from an order number or a placeholder.
pub struct Shape {
    pub kind: SensitiveKind,
    /// ASCII only: compile it with Unicode off. With a group, only the group is the secret.
    pub pattern: &'static str,
    pub is_real: fn(Candidate<'_>) -> bool,
}

/// A match and the byte on each side of it, which is a space at the ends of the text.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    before: u8,
    text: &'a str,
    after: u8,
}

pub static SHAPES: [Shape; 12] = [
    Shape {
        kind: ApiKey,
        pattern: r"\b(?:(?:sk-|xai-|gsk_|pplx-|csk-|nvapi-|[sr]k_live_|whsec_|GOCSPX-)[\w-]{20,}|AIza[\w-]{35}|A[KS]IA[A-Z2-7]{16}\b|ABSK[A-Za-z0-9+/]{60,}=*|SG\.[\w-]{22}\.[\w-]{43})",
        is_real: looks_random,
    },
    Shape {
        kind: ApiKey,
        pattern: r#"(?:_access_key|_ACCESS_KEY|AccessKey|AccountKey|api[_-]key|API[_-]KEY|[aA]piKey|client_secret|CLIENT_SECRET)(?:\\?["'])? ?[=:] ?(?:\\?["'])?([A-Za-z0-9+/_-]{32,}=*)"#,
        is_real: looks_random,
    },
    Shape {
        kind: Token,
        pattern: r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|xapp-|npm_|pypi-AgE|hf_|dop_v1_|shpat_|ya29\.)[\w-]{20,}",
        is_real: looks_random,
    },
    Shape {
        kind: Token,
        pattern: r"\bBearer ([\w.~+/-]{24,}=*)",
        is_real: looks_random,
    },
    Shape {
        kind: Jwt,
        pattern: r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}",
        is_real: |_| true,
    },
    Shape {
        kind: PrivateKey,
        // A key that was pasted without its last line is still a key.
        pattern: r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:\s|\\[rn]|[\w-]+: [\w,. -]+)*(?:[A-Za-z0-9+/=]{32,}(?:\s|\\[rn])*)+(?:(?:[A-Za-z0-9+/=]+(?:\s|\\[rn])*){0,2}-----END [A-Z ]{0,37}-----)?",
        is_real: |_| true,
    },
    Shape {
        kind: Card,
        pattern: r"\b[2-6]\d{3}(?:\d{10,12}|(?: \d{4}){3}|(?:-\d{4}){3}| \d{6} \d{4,5}|-\d{6}-\d{4,5})\b",
        is_real: is_card,
    },
    Shape {
        kind: Iban,
        pattern: r"\b[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)\b",
        is_real: is_iban,
    },
    Shape {
        kind: Ssn,
        pattern: r"\b\d{3}-\d\d-\d{4}\b",
        is_real: is_ssn,
    },
    Shape {
        kind: Email,
        pattern: r"\b[\w.+%-]+@(?:[A-Za-z\d-]+\.)+[A-Za-z]{2,24}\b",
        is_real: |_| true,
    },
    Shape {
        kind: Phone,
        pattern: r"\+[1-9](?:[ .-]?\(?\d\)?){7,14}\b|(?:\([2-9]\d\d\) ?|\b[2-9]\d\d[.-])[2-9]\d\d[.-]\d{4}\b",
        is_real: |found| found.stands_alone(),
    },
    Shape {
        kind: IpAddress,
        pattern: r"\b(?:\d{1,3}(?:\.\d{1,3}){3}|[[:xdigit:]]{4}(?::{1,2}[[:xdigit:]]{1,4}){1,7})\b",
        is_real: |found| {
            let is_v6 = found.text.parse::<Ipv6Addr>().is_ok() && found.digits().next().is_some();
            found.before != b'.' && (is_v6 || found.text.parse::<Ipv4Addr>().is_ok())
        },
    },
];

impl<'a> Candidate<'a> {
    pub fn within(text: &'a str, span: std::ops::Range<usize>) -> Self {
        let byte = |index: usize| text.as_bytes().get(index).copied().unwrap_or(b' ');
        Self {
            before: byte(span.start.wrapping_sub(1)),
            after: byte(span.end),
            text: &text[span],
        }
    }

    fn digits(self) -> impl DoubleEndedIterator<Item = u32> {
        self.text.chars().filter_map(|digit| digit.to_digit(10))
    }

    /// Not a piece of a decimal, a path, a UUID or an order number.
    fn stands_alone(self) -> bool {
        let is_joined = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        !b"./#".contains(&self.before) && !is_joined(self.before) && !is_joined(self.after)
    }
}

/// Keys change between letters, digits and cases all the time; names and placeholders seldom do.
fn looks_random(found: Candidate<'_>) -> bool {
    // On a stream this runs at every byte of a match, so it reads only the start.
    let found = Candidate {
        text: &found.text[..found.text.len().min(128)],
        ..found
    };
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let classes: Vec<_> = found
        .text
        .bytes()
        .filter(u8::is_ascii_alphanumeric)
        .map(class)
        .collect();
    let changes = classes.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let is_aws_id = found.text.len() == 20 && found.text[1..].starts_with(['K', 'S']);
    let longest_word = found
        .text
        .split(['-', '_'])
        .map(str::len)
        .max()
        .unwrap_or_default();
    is_aws_id
        || (longest_word >= 12
            && (changes * 3 >= classes.len() || (changes > 0 && found.digits().count() >= 2)))
}

fn is_card(found: Candidate<'_>) -> bool {
    let prefix = found
        .digits()
        .take(4)
        .fold(0, |number, digit| number * 10 + digit);
    let is_issued = match found.digits().count() {
        14 => matches!(prefix, 3000..=3059 | 3600..=3699 | 3800..=3999),
        15 => matches!(prefix / 100, 34 | 37),
        _ => {
            matches!(prefix, 2221..=2720 | 3528..=3589 | 4000..=4999 | 5100..=5599 | 6011 | 6200..=6299 | 6440..=6599)
        }
    };
    let doubled = |(place, digit): (usize, u32)| {
        if place % 2 == 1 {
            digit * 2 % 10 + digit / 5
        } else {
            digit
        }
    };
    is_issued
        && found.stands_alone()
        && found.digits().rev().enumerate().map(doubled).sum::<u32>() % 10 == 0
}

fn is_iban(found: Candidate<'_>) -> bool {
    const LENGTHS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 \
        DO28 EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 \
        KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 PS29 PT25 \
        QA29 RO24 RS22 SA24 SC31 SE24 SI19 SK24 SM27 TN24 TR26 UA29 VA22 VG24 XK20";
    let compact = found.text.replace(' ', "");
    let values = compact[4..]
        .chars()
        .chain(compact[..4].chars())
        .filter_map(|sign| sign.to_digit(36));
    let remainder = values.fold(0, |sum, value| {
        (sum * if value < 10 { 10 } else { 100 } + value) % 97
    });
    remainder == 1 && LENGTHS.contains(&format!("{}{}", &compact[..2], compact.len()))
}

fn is_ssn(found: Candidate<'_>) -> bool {
    let is_issued = |part: &str| part != "666" && part.bytes().any(|digit| digit != b'0');
    found.stands_alone() && !found.text.starts_with('9') && found.text.split('-').all(is_issued)
}
