//! Server-sent events, as providers really send them.
//!
//! The crates for this follow the standard, so they drop a last event that has no blank line after it and
//! Gemini's errors, which are bare JSON between events. Nor can the size of an event be bounded in them.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::frames::OnFrame;
use crate::failure::Failure;
use crate::provider::dialect::Frame;

#[derive(Default)]
pub struct Sse {
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    after_return: bool,
    name: String,
    data: Vec<u8>,
    /// Lines that are no field of an event.
    stray: Vec<u8>,
}

impl Sse {
    pub fn held(&self) -> usize {
        self.line.len() + self.data.len() + self.stray.len()
    }

    pub fn push(&mut self, mut chunk: &[u8], on_frame: &mut OnFrame<'_>) -> Result<(), Failure> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) {
            let (line, ends_pair) = (
                &chunk[..end],
                self.after_return && end == 0 && chunk[0] == b'\n',
            );
            if !self.line.is_empty() {
                let mut whole = std::mem::take(&mut self.line);
                whole.extend_from_slice(line);
                self.read_line(&whole, on_frame)?;
            } else if !ends_pair {
                self.read_line(line, on_frame)?;
            }
            self.after_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
        }
        self.line.extend_from_slice(chunk);
        Ok(())
    }

    pub fn finish(&mut self, on_frame: &mut OnFrame<'_>) -> Result<(), Failure> {
        if !self.line.is_empty() {
            self.push(b"\n", on_frame)?;
        }
        // Half an event means that the stream was cut, which the decoder sees from the missing end.
        if serde_json::from_slice::<IgnoredAny>(&self.data).is_ok() {
            self.read_line(b"", on_frame)?;
        }
        let stray: Value = serde_json::from_slice(&self.stray).unwrap_or_default();
        if stray.get("error").is_some_and(|error| !error.is_null()) {
            on_frame(Frame {
                name: "error",
                data: &self.stray,
            })
        } else {
            Ok(())
        }
    }

    fn read_line(&mut self, line: &[u8], on_frame: &mut OnFrame<'_>) -> Result<(), Failure> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data
                .extend_from_slice(data.strip_prefix(b" ").unwrap_or(data));
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.name
                .replace_range(.., String::from_utf8_lossy(name).trim());
        } else if line.is_empty() {
            if let Some((_, data)) = self.data.split_last() {
                on_frame(Frame {
                    name: &self.name,
                    data,
                })?;
            }
            self.name.clear();
            self.data.clear();
        } else if ![&b":"[..], b"id:", b"retry:"]
            .iter()
            .any(|field| line.starts_with(field))
        {
            self.stray.extend_from_slice(line);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(body: &str, piece: usize) -> Vec<String> {
        let (mut sse, mut frames) = (Sse::default(), Vec::new());
        let mut on_frame = |frame: Frame<'_>| {
            frames.push(format!(
                "{}={}",
                frame.name,
                std::str::from_utf8(frame.data).unwrap()
            ));
            Ok(())
        };
        body.as_bytes()
            .chunks(piece)
            .for_each(|chunk| sse.push(chunk, &mut on_frame).unwrap());
        sse.finish(&mut on_frame).unwrap();
        frames
    }

    #[test]
    fn line_ends_and_pieces_make_no_difference() {
        let body = "\u{feff}: ping\n\nevent: a\nid: 7\ndata: é\ndata:2\n\ndata: {}";
        for end in ["\n", "\r\n", "\r"] {
            for piece in 1..body.len() {
                assert_eq!(frames(&body.replace('\n', end), piece), ["a=é\n2", "={}"]);
            }
        }
    }

    #[test]
    fn a_bare_error_is_a_frame_and_half_an_event_is_not() {
        assert_eq!(
            frames("data: 1\n\n{\n \"error\": 2\n}\n", 5),
            ["=1", "error={ \"error\": 2}"]
        );
        assert_eq!(frames("data: 1\n\ndata: {\"a\"", 5), ["=1"]);
        assert!(frames("{\"choices\": []}", 5).is_empty());
    }
}
