//! One stream of a reply's text, the answer or the thoughts, on its way through the output guards.

use crate::guard::pseudonym::TextFormat;
use crate::guard::{BlockReason, Scanner};
use crate::kernel::request::TurnSpec;
use crate::limits::MAX_ANSWER_BYTES;

/// How a stream of text ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StreamEnd {
    /// The model finished it, so what the guards held back can be judged as it is.
    Complete,
    /// It broke off, so a tail that could have grown into a match is dropped.
    CutOff,
}

/// Text that is released only once the guards have passed it. They hold back a tail that could be
/// the start of something that they stop.
pub(super) struct GuardedText {
    scanner: Scanner,
    /// What has been released, up to the limit on an answer's size.
    released: String,
    received_bytes: usize,
    /// Whether text has come since the last end.
    is_open: bool,
    /// How many matches were masked by the scanners before this one.
    masked_earlier: usize,
}

impl GuardedText {
    pub fn new(spec: &TurnSpec, form: TextFormat) -> Self {
        Self {
            scanner: new_scanner(spec, form),
            released: String::new(),
            received_bytes: 0,
            is_open: false,
            masked_earlier: 0,
        }
    }

    /// Takes more text, and returns what is safe to show now.
    pub fn push(&mut self, text: String) -> Result<String, BlockReason> {
        self.received_bytes += text.len();
        self.is_open = true;
        let safe = self.scanner.push(text)?;
        self.remember(&safe);
        Ok(safe)
    }

    /// Returns the rest of what is safe to show.
    pub fn end(&mut self, end: StreamEnd) -> Result<String, BlockReason> {
        if !self.is_open {
            return Ok(String::new());
        }
        self.is_open = false;
        let tail = match end {
            StreamEnd::Complete => self.scanner.finish()?,
            StreamEnd::CutOff => self.scanner.cut_off()?,
        };
        self.remember(&tail);
        Ok(tail)
    }

    /// Gets ready for more text after an end, as a model can think several times in one reply.
    pub fn restart(&mut self, spec: &TurnSpec, form: TextFormat) {
        self.masked_earlier += self.scanner.mask_count();
        self.scanner = new_scanner(spec, form);
    }

    /// Tells the guards of text that this stream continues, which has been shown already.
    pub fn continue_from(&mut self, earlier: &str) {
        self.scanner.continue_from(earlier);
    }

    /// Takes back the end of what was released.
    pub fn truncate(&mut self, length: usize) {
        self.released.truncate(length);
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn received_bytes(&self) -> usize {
        self.received_bytes
    }

    pub fn released(&self) -> &str {
        &self.released
    }

    pub fn masked_count(&self) -> usize {
        self.masked_earlier + self.scanner.mask_count()
    }

    fn remember(&mut self, text: &str) {
        let room = MAX_ANSWER_BYTES.saturating_sub(self.released.len());
        let end = text.floor_char_boundary(room);
        self.released.push_str(&text[..end]);
    }
}

/// Runs the same guards over a text that comes in one piece.
pub(super) fn check_whole_text(spec: &TurnSpec, text: &str) -> Result<(), BlockReason> {
    let egress = spec.profile.guards.egress.as_ref();
    Scanner::check_whole(spec.answer.canary.as_ref(), egress, text)
}

fn new_scanner(spec: &TurnSpec, form: TextFormat) -> Scanner {
    let egress = spec.profile.guards.egress.as_ref();
    let scanner = Scanner::new(spec.answer.canary.as_ref(), egress);
    match form {
        TextFormat::Text => scanner,
        TextFormat::Json => scanner.for_json(),
    }
}
