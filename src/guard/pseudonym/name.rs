//! How a pseudonym is spelled: `tpk_`, a word for its kind, `_` and twelve hex digits, as in `tpk_key_3fa9c07b12de`.
//!
//! That is an identifier in any language and needs no escape in JSON. Hosts store pseudonyms, so the spelling stays.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use crate::guard::detect::constant_regex;
use crate::proto::SensitiveKind;

const PREFIX: &str = "tpk_";
pub const ID_DIGITS: usize = 12;
/// The longest start of a lookalike, up to its id: `tpk\_token\_`.
const LONGEST_HEAD: usize = 12;
/// The longest pseudonym, and what must be seen after it to know where it ends.
const LONGEST_UNDECIDED: usize = "tpk_token_".len() + ID_DIGITS + LONGEST_HEAD;

/// `Unspecified` is the kind of text that is no secret, but looks like a pseudonym.
const WORDS: [(SensitiveKind, &str); 11] = [
    (SensitiveKind::Unspecified, "text"),
    (SensitiveKind::ApiKey, "key"),
    (SensitiveKind::Token, "token"),
    (SensitiveKind::Jwt, "jwt"),
    (SensitiveKind::PrivateKey, "pem"),
    (SensitiveKind::Card, "card"),
    (SensitiveKind::Iban, "iban"),
    (SensitiveKind::Ssn, "ssn"),
    (SensitiveKind::Email, "email"),
    (SensitiveKind::Phone, "phone"),
    (SensitiveKind::IpAddress, "ip"),
];

pub fn spell(kind: SensitiveKind, digest: &[u8]) -> String {
    let entry = WORDS.iter().find(|(listed, _)| *listed == kind);
    let (_, word) = entry.unwrap_or(&WORDS[0]);
    let id = hex::encode(&digest[..ID_DIGITS / 2]);
    format!("{PREFIX}{word}_{id}")
}

/// The hex digits of a pseudonym.
pub fn id(name: &str) -> &str {
    name.rsplit('_').next().unwrap_or_default()
}

/// The places of all that is meant as a pseudonym, in order. That takes in the ways in which models mangle one:
/// another case, hyphens, Markdown's backslashes, and an id of the wrong length.
pub fn lookalikes(text: &str) -> impl Iterator<Item = Range<usize>> {
    candidates(text).filter(|span| {
        let id = text[span.clone()].rsplit(['_', '-']).next();
        !is_word(id.unwrap_or_default())
    })
}

/// The places of all that starts as a pseudonym does, in order.
pub fn candidates(text: &str) -> impl Iterator<Item = Range<usize>> {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        let words = WORDS.map(|(_, word)| word).join("|");
        constant_regex(&format!(r"(?i)tpk\\?[_-](?:{words})\\?[_-]"))
    });
    let mut heads = HEAD.find_iter(text).peekable();
    std::iter::from_fn(move || {
        let head = heads.next()?;
        // Two pseudonyms can stand with nothing between them.
        let limit = heads.peek().map_or(text.len(), |next| next.start());
        Some(head.start()..end_of_word(&text[..limit], head.end()))
    })
}

/// Whether what stands in the place of an id is an ordinary word, as in someone's variable `tpk_token_count`.
fn is_word(id: &str) -> bool {
    id.len() != ID_DIGITS
        && id.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Where the letters and digits that start at `from` end.
pub fn end_of_word(text: &str, from: usize) -> usize {
    let rest = text[from..].bytes();
    from + rest.take_while(u8::is_ascii_alphanumeric).count()
}

/// Where the tail of a stream starts that more text could still make a pseudonym, or spoil as one.
pub fn undecided_tail(text: &str) -> usize {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-\\".contains(byte);
    let tail = text.bytes().rev().take(LONGEST_UNDECIDED);
    let start = text.len() - tail.take_while(is_in_name).count();
    (start..text.len())
        .find(|at| text[*at..].starts_with(PREFIX) || PREFIX.starts_with(&text[*at..]))
        .unwrap_or(text.len())
}

/// Where the pseudonym starts that the text breaks off in, if it does.
pub fn unfinished_name(text: &str) -> Option<usize> {
    let start = text.rfind(PREFIX)?;
    let rest = &text[start + PREFIX.len()..];
    let is_unfinished = match rest.split_once('_') {
        None => WORDS.iter().any(|(_, word)| word.starts_with(rest)),
        Some((kind, id)) => {
            WORDS.iter().any(|(_, word)| *word == kind)
                && id.len() < ID_DIGITS
                && id.bytes().all(|byte| byte.is_ascii_hexdigit())
        }
    };
    is_unfinished.then_some(start)
}

/// The first place from `wanted` on where the text can be cut without cutting a character or a pseudonym.
pub fn cut_outside_name(text: &str, wanted: usize) -> usize {
    let cut = text.ceil_char_boundary(wanted);
    let from = text.floor_char_boundary(cut.saturating_sub(LONGEST_UNDECIDED));
    let to = text.ceil_char_boundary(cut + LONGEST_UNDECIDED);
    lookalikes(&text[from..to])
        .find(|span| from + span.start < cut && cut < from + span.end)
        .map_or(cut, |span| from + span.end)
}
