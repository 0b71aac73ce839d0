//! One stream of a reply's text, the answer or the thoughts, on its way through the output guards.

use crate::guard::{Block, Scanner};
use crate::limits::ANSWER_BYTES;

pub struct Lane {
    scanner: Scanner,
    /// Its start, if it is longer than an answer may be.
    released: String,
    received: usize,
    is_open: bool,
    masked_before: usize,
}

impl Lane {
    pub fn new(scanner: Scanner) -> Self {
        Self {
            scanner,
            released: String::new(),
            received: 0,
            is_open: false,
            masked_before: 0,
        }
    }

    /// Gives what is safe to show now.
    pub fn push(&mut self, text: String) -> Result<String, Block> {
        self.received += text.len();
        self.is_open = true;
        self.scanner.push(text).inspect(|safe| self.keep(safe))
    }

    pub fn end(
        &mut self,
        settle: fn(&mut Scanner) -> Result<String, Block>,
    ) -> Result<String, Block> {
        if !std::mem::take(&mut self.is_open) {
            return Ok(String::new());
        }
        settle(&mut self.scanner).inspect(|tail| self.keep(tail))
    }

    /// Goes on after an end.
    pub fn restart(&mut self, scanner: Scanner) {
        self.masked_before += std::mem::replace(&mut self.scanner, scanner).masked();
    }

    pub fn go_on_from(&mut self, earlier: &str) {
        self.scanner.go_on_from(earlier);
    }

    /// Takes back the end of what was released.
    pub fn truncate(&mut self, length: usize) {
        self.released.truncate(length);
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn received(&self) -> usize {
        self.received
    }

    pub fn released(&self) -> &str {
        &self.released
    }

    pub fn masked(&self) -> usize {
        self.masked_before + self.scanner.masked()
    }

    fn keep(&mut self, text: &str) {
        self.released.push_str(
            &text[..text.floor_char_boundary(ANSWER_BYTES.saturating_sub(self.released.len()))],
        );
    }
}
