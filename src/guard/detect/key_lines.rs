//! Finds a private key line by line.
//!
//! Each line gets a pseudonym of its own, and what stands between the lines stays. So the model can
//! indent a key, escape it or take it out of JSON, and a key is hidden in a diff or behind line
//! numbers too.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use crate::guard::built_in_regex::built_in_regex;

/// Keys are wrapped at 64 letters or more. A run of this length is a line wherever it stands after
/// the marker.
const FULL_LINE_BYTES: usize = 60;
/// A run of this length is a line if it stands right after the marker, or follows another line.
const LONG_RUN_BYTES: usize = 32;
/// A shorter run gives next to nothing away, and would be found in other text by chance.
const MIN_RUN_BYTES: usize = 8;
/// A line break fits in this, however it is escaped.
const MAX_LINE_BREAK_BYTES: usize = 8;
/// How much may stand between two lines, such as a header, a file's name or a line number.
const MAX_GAP_BYTES: usize = 200;
/// How much two gaps may differ and still count as alike.
const GAP_TOLERANCE_BYTES: usize = 2;

/// Some JSON writers escape slashes.
const ESCAPED_SLASH: &str = "\\/";

/// The places of the base64 that follows the first line of a private key, in order.
pub fn key_lines(text: &str) -> Vec<Range<usize>> {
    static BEGIN_MARKER: LazyLock<Regex> =
        LazyLock::new(|| built_in_regex("-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"));

    let mut spans = Vec::new();
    for marker in BEGIN_MARKER.find_iter(text) {
        // A diff marks added lines with `+`, which is a letter of base64 too.
        let is_added_in_diff = text[..marker.start()].ends_with('+');
        for mut line in lines_after(text.as_bytes(), marker.end()) {
            if is_added_in_diff && text[line.clone()].starts_with('+') {
                line.start += 1;
            }
            spans.extend(split_at_escaped_slashes(text, line));
        }
    }
    spans
}

/// The runs of base64 that are lines of the key whose first marker ends at `marker_end`.
fn lines_after(text: &[u8], marker_end: usize) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut previous_end = marker_end;
    let mut previous_gap: usize = 0;
    let mut position = marker_end;

    while position < text.len().min(previous_end + MAX_GAP_BYTES) {
        let rest = &text[position..];
        if starts_with_marker(rest) {
            break;
        }
        let run = position..position + base64_length(rest);
        if run.is_empty() {
            // The letter of an escape must not be taken for the start of a run.
            let is_escape = matches!(rest, [b'\\', b'n' | b'r' | b't', ..]);
            position += if is_escape { 2 } else { 1 };
            continue;
        }
        position = run.end;

        let gap = run.start - previous_end;
        let is_short_line = match lines.last() {
            None => run.len() >= LONG_RUN_BYTES && gap <= MAX_LINE_BREAK_BYTES,
            // A short last line is known by standing where the lines before it do.
            Some(previous) => {
                run.len() >= MIN_RUN_BYTES
                    && previous.len() >= LONG_RUN_BYTES
                    && gap.abs_diff(previous_gap) <= GAP_TOLERANCE_BYTES
            }
        };
        if run.len() >= FULL_LINE_BYTES || is_short_line {
            previous_gap = gap;
            previous_end = run.end;
            lines.push(run);
        }
    }
    lines
}

fn starts_with_marker(text: &[u8]) -> bool {
    text.starts_with(b"-----END") || text.starts_with(b"-----BEGIN")
}

/// The length of the base64 that `text` starts with, in which slashes may be escaped.
fn base64_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        match text[length..] {
            [b'\\', b'/', ..] => length += ESCAPED_SLASH.len(),
            [b'+' | b'/' | b'=', ..] => length += 1,
            [byte, ..] if byte.is_ascii_alphanumeric() => length += 1,
            _ => return length,
        }
    }
}

/// The pieces of a line between its escaped slashes, which are spelled differently outside JSON.
fn split_at_escaped_slashes(text: &str, line: Range<usize>) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = line.start;
    for piece in text[line].split(ESCAPED_SLASH) {
        if piece.len() >= MIN_RUN_BYTES {
            pieces.push(start..start + piece.len());
        }
        start += piece.len() + ESCAPED_SLASH.len();
    }
    pieces
}
