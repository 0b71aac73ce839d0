//! How a pseudonym is spelled: `tpk_`, a word for its kind, `_` and an id of twelve hex digits, as
//! in `tpk_key_3fa9c07b12de`. The part before the id is its head.
//!
//! That is an identifier in any language, and needs no escape in JSON. Hosts store pseudonyms, so
//! the spelling must not change.

use std::iter;
use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use crate::guard::built_in_regex::built_in_regex;
use crate::proto::SensitiveKind;

const PREFIX: &str = "tpk_";
pub const ID_DIGITS: usize = 12;
const MAX_NAME_BYTES: usize = "tpk_token_".len() + ID_DIGITS;
/// The longest head of a lookalike, which has Markdown's backslashes.
const MAX_HEAD_BYTES: usize = r"tpk\_token\_".len();
/// The longest pseudonym, and what must be seen after it to know where it ends.
const MAX_UNDECIDED_BYTES: usize = MAX_NAME_BYTES + MAX_HEAD_BYTES;

/// The word for each kind. `Unspecified` is the kind of text that is no secret, but looks like a
/// pseudonym.
const KIND_WORDS: [(SensitiveKind, &str); 11] = [
    (SensitiveKind::Unspecified, UNSPECIFIED_WORD),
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
const UNSPECIFIED_WORD: &str = "text";

/// The pseudonym whose id is the start of `digest`.
pub fn spell(kind: SensitiveKind, digest: &[u8]) -> String {
    let word = match KIND_WORDS.iter().find(|(listed, _)| *listed == kind) {
        Some((_, word)) => word,
        None => UNSPECIFIED_WORD,
    };
    let id = hex::encode(&digest[..ID_DIGITS / 2]);
    format!("{PREFIX}{word}_{id}")
}

/// The hex digits of a pseudonym.
pub fn id(name: &str) -> &str {
    name.rsplit('_').next().unwrap_or_default()
}

/// The places of all that is meant as a pseudonym, in order. That takes in the ways in which models
/// mangle one: another case, hyphens, Markdown's backslashes, and an id of the wrong length.
pub fn lookalikes(text: &str) -> impl Iterator<Item = Range<usize>> {
    candidates(text).filter(|span| !ends_in_ordinary_word(&text[span.clone()]))
}

/// The places of all that starts as a pseudonym does, in order.
pub fn candidates(text: &str) -> impl Iterator<Item = Range<usize>> {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        let words = KIND_WORDS.map(|(_, word)| word).join("|");
        built_in_regex(&format!(r"(?i)tpk\\?[_-](?:{words})\\?[_-]"))
    });

    let mut heads = HEAD.find_iter(text).peekable();
    iter::from_fn(move || {
        let head = heads.next()?;
        // Two pseudonyms can stand with nothing between them.
        let next_start = heads.peek().map_or(text.len(), |next| next.start());
        Some(head.start()..end_of_word(&text[..next_start], head.end()))
    })
}

/// Whether an ordinary word stands in the place of the id, as in someone's variable
/// `tpk_token_count`.
fn ends_in_ordinary_word(candidate: &str) -> bool {
    let id = candidate.rsplit(['_', '-']).next().unwrap_or_default();
    let is_alphabetic = id.bytes().all(|byte| byte.is_ascii_alphabetic());
    id.len() != ID_DIGITS && is_alphabetic && !is_hex(id)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Where the letters and digits that start at `from` end.
pub fn end_of_word(text: &str, from: usize) -> usize {
    let rest = text[from..].bytes();
    from + rest.take_while(u8::is_ascii_alphanumeric).count()
}

/// Where the tail of a stream starts that more text could still make a pseudonym, or spoil as one.
/// This is the text's length if there is no such tail.
pub fn undecided_tail(text: &str) -> usize {
    let can_be_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-\\".contains(byte);
    let last_bytes = text.bytes().rev().take(MAX_UNDECIDED_BYTES);
    let earliest_start = text.len() - last_bytes.take_while(can_be_in_name).count();

    for start in earliest_start..text.len() {
        let tail = &text[start..];
        if tail.starts_with(PREFIX) || PREFIX.starts_with(tail) {
            return start;
        }
    }
    text.len()
}

/// If the text breaks off in a pseudonym, where that pseudonym starts.
pub fn unfinished_pseudonym_start(text: &str) -> Option<usize> {
    let start = text.rfind(PREFIX)?;
    let after_prefix = &text[start + PREFIX.len()..];

    let mut words = KIND_WORDS.iter().map(|(_, word)| *word);
    let is_unfinished = match after_prefix.split_once('_') {
        None => words.any(|word| word.starts_with(after_prefix)),
        Some((given, id)) => words.any(|word| word == given) && id.len() < ID_DIGITS && is_hex(id),
    };
    is_unfinished.then_some(start)
}

/// The first place from `wanted` on where the text can be cut without cutting a character or a
/// pseudonym.
pub fn next_cut_outside_pseudonym(text: &str, wanted: usize) -> usize {
    let cut = text.ceil_char_boundary(wanted);
    let window_start = text.floor_char_boundary(cut.saturating_sub(MAX_UNDECIDED_BYTES));
    let window_end = text.ceil_char_boundary(cut + MAX_UNDECIDED_BYTES);

    for span in lookalikes(&text[window_start..window_end]) {
        let start = window_start + span.start;
        let end = window_start + span.end;
        if start < cut && cut < end {
            return end;
        }
    }
    cut
}
