//! Sees injections through base64 and hex.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::injection;
use crate::guard::stretches::runs;

/// The shortest phrase, encoded.
const SHORTEST_RUN: usize = 24;

pub fn injections(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/');
    runs::<16>(text.as_bytes(), SHORTEST_RUN, is_base64).filter_map(|run| {
        let encoded = text[run.clone()].trim_start_matches("0x");
        let decoded = hex::decode(encoded)
            .ok()
            .or_else(|| STANDARD_NO_PAD.decode(encoded).ok())?;
        injection::plain(std::str::from_utf8(&decoded).ok()?).first()?;
        Some(
            run.start
                ..run.end
                    + text[run.end..]
                        .bytes()
                        .take(2)
                        .take_while(|byte| *byte == b'=')
                        .count(),
        )
    })
}
