//! Sees injections through base64 and hex.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::injection;
use crate::guard::prefilter::runs;

/// The length of the shortest phrase, once it is encoded.
const MIN_ENCODED_BYTES: usize = 24;
const MAX_PADDING_BYTES: usize = 2;

/// The runs of base64 or hex that decode to text with an injection, each with its padding.
pub fn find_injections(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for run in runs::<16>(text.as_bytes(), MIN_ENCODED_BYTES, is_base64) {
        if encodes_injection(&text[run.clone()]) {
            let following = text[run.end..].bytes().take(MAX_PADDING_BYTES);
            let padding = following.take_while(|byte| *byte == b'=').count();
            spans.push(run.start..run.end + padding);
        }
    }
    spans
}

/// This has no branch, so that it compiles to vector instructions. It takes in hex too.
fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/')
}

fn encodes_injection(run: &str) -> bool {
    decode(run).is_some_and(|text| !injection::find_plain(&text).is_empty())
}

fn decode(run: &str) -> Option<String> {
    let encoded = run.trim_start_matches("0x");
    let bytes = match hex::decode(encoded) {
        Ok(bytes) => bytes,
        Err(_) => STANDARD_NO_PAD.decode(encoded).ok()?,
    };
    String::from_utf8(bytes).ok()
}
