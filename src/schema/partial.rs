//! Makes valid JSON of an answer that is still growing.

use jiter::{Jiter, Peek};

use super::fence::strip_code_fence;
use crate::limits::MAX_JSON_DEPTH;

/// Gives snapshots of one answer as it grows. It parses again only when the text has grown by a
/// tenth, so all the parsing together takes linear time.
#[derive(Debug, Default)]
pub struct PartialJson {
    parsed_bytes: usize,
    last_snapshot: String,
}

impl PartialJson {
    /// Takes the whole answer so far. Returns `None` when there is nothing new to show.
    pub fn snapshot(&mut self, text: &str) -> Option<String> {
        if text.len() <= self.parsed_bytes + self.parsed_bytes / 10 {
            return None;
        }
        self.parsed_bytes = text.len();

        let snapshot = Snapshot::of(strip_code_fence(text))?;
        if snapshot == self.last_snapshot {
            return None;
        }
        self.last_snapshot.clone_from(&snapshot);
        Some(snapshot)
    }
}

/// A compact copy of as much JSON as can be read. It is made without a tree, so that each number
/// stays as it is written.
struct Snapshot<'a> {
    reader: Jiter<'a>,
    text_bytes: usize,
    json: Vec<u8>,
    /// How much of `json` needs nothing more than `closers` to be valid.
    closable_bytes: usize,
    closers: Vec<u8>,
}

impl<'a> Snapshot<'a> {
    fn of(text: &'a str) -> Option<String> {
        let mut snapshot = Self {
            reader: Jiter::new(text.as_bytes()).with_allow_partial_strings(),
            text_bytes: text.len(),
            json: Vec::with_capacity(text.len()),
            closable_bytes: 0,
            closers: Vec::new(),
        };

        let first = snapshot.reader.peek().ok()?;
        if snapshot.copy_value(first).is_none() {
            snapshot.json.truncate(snapshot.closable_bytes);
            snapshot.json.extend(snapshot.closers.iter().rev());
        }

        if snapshot.json.is_empty() {
            return None;
        }
        String::from_utf8(snapshot.json).ok()
    }

    /// Returns `None` where the text ends, or stops being JSON.
    fn copy_value(&mut self, next: Peek) -> Option<()> {
        match next {
            Peek::Array => self.copy_array()?,
            Peek::Object => self.copy_object()?,
            Peek::String => {
                let text = self.reader.known_str().ok()?;
                serde_json::to_writer(&mut self.json, text).ok()?;
            }
            _ => self.copy_literal(next)?,
        }
        self.closable_bytes = self.json.len();
        Some(())
    }

    fn copy_literal(&mut self, next: Peek) -> Option<()> {
        let start = self.reader.current_index();
        self.reader.known_skip(next).ok()?;

        // A number at the very end may have more digits to come.
        if next.is_num() && self.reader.current_index() == self.text_bytes {
            return None;
        }
        self.json.extend(self.reader.slice_to_current(start));
        Some(())
    }

    fn copy_array(&mut self) -> Option<()> {
        self.open(b'[', b']')?;
        let mut next = self.reader.known_array().ok()?;
        while let Some(item) = next {
            self.copy_value(item)?;
            next = self.reader.array_step().ok()?;
            if next.is_some() {
                self.json.push(b',');
            }
        }
        self.json.extend(self.closers.pop());
        Some(())
    }

    fn copy_object(&mut self) -> Option<()> {
        self.open(b'{', b'}')?;
        let mut next = self.reader.known_object().ok()?;
        while let Some(key) = next {
            serde_json::to_writer(&mut self.json, key).ok()?;
            self.json.push(b':');
            let value = self.reader.peek().ok()?;
            self.copy_value(value)?;
            next = self.reader.next_key().ok()?;
            if next.is_some() {
                self.json.push(b',');
            }
        }
        self.json.extend(self.closers.pop());
        Some(())
    }

    fn open(&mut self, opener: u8, closer: u8) -> Option<()> {
        if self.closers.len() == MAX_JSON_DEPTH {
            return None;
        }
        self.json.push(opener);
        self.closers.push(closer);
        self.closable_bytes = self.json.len();
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::schema::parse_json;

    fn answer() -> String {
        let value = json!({"id": 9_007_199_254_740_993_i64, "lines": vec!["é\"x"; 2000]});
        format!("```json\n{value}\n```")
    }

    /// The snapshots of an answer that grows by one character at a time.
    fn snapshots(answer: &str) -> Vec<String> {
        let mut partials = PartialJson::default();
        let mut snapshots = Vec::new();
        for (end, _) in answer.char_indices() {
            snapshots.extend(partials.snapshot(&answer[..end]));
        }
        snapshots
    }

    #[test]
    fn every_snapshot_is_valid_json() {
        for snapshot in snapshots(&answer()) {
            assert!(parse_json(&snapshot).is_ok(), "{snapshot}");
        }
    }

    #[test]
    fn a_large_integer_keeps_its_digits() {
        let last = snapshots(&answer()).pop().unwrap();

        assert!(last.starts_with(r#"{"id":9007199254740993,"lines":["#));
    }

    #[test]
    fn a_number_is_shown_as_it_is_written_once_it_has_ended() {
        let cases = [
            (r#"{"a": [1.10, 1e400, "x"#, r#"{"a":[1.10,1e400,"x"]}"#),
            ("[12345678901234567890123,", "[12345678901234567890123]"),
            (r#"{"a": true, "b": 12"#, r#"{"a":true}"#),
            ("[[], {}, null, 1.", "[[],{},null]"),
        ];
        for (text, expected) in cases {
            assert_eq!(Snapshot::of(text).unwrap(), expected);
        }
    }

    #[test]
    fn the_total_size_of_the_snapshots_is_linear() {
        let answer = answer();

        let total_bytes: usize = snapshots(&answer).iter().map(String::len).sum();

        assert!(total_bytes < 12 * answer.len());
    }
}
