//! Finds a private key line by line.
//!
//! Each line gets a pseudonym of its own, and what stands between the lines stays. So the model can indent a key,
//! escape it or take it out of JSON, and a key is hidden in a diff or behind line numbers too.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::constant_regex;

/// Keys are wrapped at 64 letters or more. A run of this length is a line wherever it stands after the marker.
const FULL_LINE: usize = 60;
/// A run of this length is a line if it stands right after the marker, or follows another line.
const LONG_RUN: usize = 32;
/// A shorter run gives next to nothing away, and would be found in other text by chance.
const SHORTEST_RUN: usize = 8;
/// A line break, however it is escaped.
const NEAR: usize = 8;
/// What may stand between two lines, such as a header, a file's name or a line number.
const LONGEST_GAP: usize = 200;

/// The places of the base64 that follows the first line of a private key, in order.
pub fn key_lines(text: &str) -> Vec<Range<usize>> {
    static BEGIN: LazyLock<Regex> =
        LazyLock::new(|| constant_regex("-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"));
    let mut lines = Vec::new();
    for begin in BEGIN.find_iter(text) {
        // A diff marks added lines with `+`, which is a letter of base64 too.
        let is_added = text[..begin.start()].ends_with('+');
        for mut line in lines_after(text.as_bytes(), begin.end()) {
            if is_added && text[line.clone()].starts_with('+') {
                line.start += 1;
            }
            lines.extend(pieces(text, line));
        }
    }
    lines
}

fn lines_after(text: &[u8], marker_end: usize) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut last_end = marker_end;
    let mut last_gap: usize = 0;
    let mut at = marker_end;
    while at < text.len().min(last_end + LONGEST_GAP) && !is_marker(&text[at..]) {
        let run = at..end_of_run(text, at);
        if run.is_empty() {
            let is_escape = matches!(text[at..], [b'\\', b'n' | b'r' | b't', ..]);
            at += if is_escape { 2 } else { 1 };
            continue;
        }
        at = run.end;

        let gap = run.start - last_end;
        let is_line = match lines.last() {
            None => run.len() >= FULL_LINE || (run.len() >= LONG_RUN && gap <= NEAR),
            // A short last line is known by standing where the lines before it do.
            Some(last) => {
                let is_in_step = last.len() >= LONG_RUN && gap.abs_diff(last_gap) <= 2;
                run.len() >= FULL_LINE || (run.len() >= SHORTEST_RUN && is_in_step)
            }
        };
        if is_line {
            last_gap = gap;
            last_end = run.end;
            lines.push(run);
        }
    }
    lines
}

fn is_marker(text: &[u8]) -> bool {
    text.starts_with(b"-----END") || text.starts_with(b"-----BEGIN")
}

/// Where the base64 that starts at `from` ends. Some JSON writers escape its slashes.
fn end_of_run(text: &[u8], from: usize) -> usize {
    let mut end = from;
    loop {
        match text[end..] {
            [b'\\', b'/', ..] => end += 2,
            [b'+' | b'/' | b'=', ..] => end += 1,
            [byte, ..] if byte.is_ascii_alphanumeric() => end += 1,
            _ => return end,
        }
    }
}

/// The line without its escaped slashes, which are spelled differently outside JSON.
fn pieces(text: &str, line: Range<usize>) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let mut start = line.start;
    for piece in text[line].split("\\/") {
        if piece.len() >= SHORTEST_RUN {
            pieces.push(start..start + piece.len());
        }
        start += piece.len() + "\\/".len();
    }
    pieces
}
