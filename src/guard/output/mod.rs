//! Scans what a model writes, as it streams.

mod arguments;
mod block;
mod canary;
mod egress;
mod escapes;
mod matcher;
mod nfa;

use std::sync::Arc;

pub use arguments::ArgumentScanner;
pub use block::BlockReason;
pub use canary::Canary;
pub use egress::{Egress, PatternError};

use canary::CanaryWatch;
use escapes::{Escaper, ReversibleUnescaper, Unescaper};
use matcher::Matcher;

use super::json::scalars;
use crate::json::is_json;

/// Takes a stream of text and gives back what is safe, holding only a tail that could still be part
/// of a match. The result never depends on how the text was chunked.
///
/// Text passes the canary's watch and then the egress rules. It is passed by value, so that a chunk
/// that no stage changes is not copied.
pub struct Scanner {
    watch: Option<CanaryWatch>,
    matcher: Option<Matcher>,
    encoding: Encoding,
}

/// How text is decoded for the stages, and encoded again when it is released.
enum Encoding {
    Plain,
    /// JSON that is released exactly as it was written.
    VerbatimJson(ReversibleUnescaper),
    /// JSON that is released with only the escapes that it needs, since a mask can change it.
    RewrittenJson(Unescaper, Escaper),
}

impl Scanner {
    pub fn new(canary: Option<&Arc<Canary>>, egress: Option<&Arc<Egress>>) -> Self {
        Self {
            watch: canary.cloned().map(CanaryWatch::new),
            matcher: egress.cloned().map(Matcher::new),
            encoding: Encoding::Plain,
        }
    }

    /// Makes the stages see the strings of a JSON text with their escapes decoded.
    pub fn for_json(self) -> Self {
        let encoding = if self.matcher.is_some() {
            Encoding::RewrittenJson(Unescaper::default(), Escaper::default())
        } else if self.watch.is_some() {
            Encoding::VerbatimJson(ReversibleUnescaper::default())
        } else {
            Encoding::Plain
        };
        Self { encoding, ..self }
    }

    /// Tells the scanner of the `earlier` text that its stream continues, which may have ended
    /// inside a JSON string. Call it before any text is pushed.
    pub fn continue_from(&mut self, earlier: &str) {
        if let Encoding::RewrittenJson(_, escaper) = &mut self.encoding {
            *escaper = Escaper::after(earlier);
        }
    }

    /// Takes the next chunk, and returns the text that has become safe to release.
    pub fn push(&mut self, text: String) -> Result<String, BlockReason> {
        let mut text = self.encoding.decode(text);
        if let Some(watch) = &mut self.watch {
            text = watch.push(text)?;
        }
        self.match_and_encode(text)
    }

    /// Ends a text that is whole, and returns the tail that was held.
    pub fn finish(&mut self) -> Result<String, BlockReason> {
        let mut tail = match &mut self.watch {
            Some(watch) => watch.finish(),
            None => String::new(),
        };
        if let Some(matcher) = &mut self.matcher {
            tail = matcher.finish(&tail)?;
        }
        Ok(self.encoding.encode_last(tail))
    }

    /// Ends a text that broke off. A tail that may be the start of a match is dropped.
    pub fn cut_off(&mut self) -> Result<String, BlockReason> {
        let tail = match &mut self.watch {
            Some(watch) => watch.cut_off(),
            None => String::new(),
        };
        self.match_and_encode(tail)
    }

    /// How many spans were masked.
    pub fn mask_count(&self) -> usize {
        self.matcher.as_ref().map_or(0, Matcher::mask_count)
    }

    /// Checks text that must go out unchanged or not at all, such as a call's arguments. If the
    /// text is JSON, each decoded string and key is checked too.
    pub fn check_whole(
        canary: Option<&Arc<Canary>>,
        egress: Option<&Arc<Egress>>,
        text: &str,
    ) -> Result<(), BlockReason> {
        if canary.is_none() && egress.is_none() {
            return Ok(());
        }
        Self::new(canary, egress).check_unchanged(text.to_owned())?;

        if !is_json(text) {
            return Ok(());
        }
        for scalar in scalars(text) {
            if !scalar.is_number {
                Self::new(canary, egress).check_unchanged(scalar.text.into_owned())?;
            }
        }
        Ok(())
    }

    /// Scans a whole text, in which a mask counts as a denial.
    fn check_unchanged(mut self, text: String) -> Result<(), BlockReason> {
        self.push(text)?;
        self.finish()?;
        self.deny_masks()
    }

    fn deny_masks(&self) -> Result<(), BlockReason> {
        if self.mask_count() > 0 {
            return Err(BlockReason::Denied);
        }
        Ok(())
    }

    fn match_and_encode(&mut self, mut text: String) -> Result<String, BlockReason> {
        if let Some(matcher) = &mut self.matcher {
            text = matcher.push(&text)?;
        }
        Ok(self.encoding.encode(text))
    }
}

impl Encoding {
    fn decode(&mut self, text: String) -> String {
        match self {
            Self::Plain => text,
            Self::VerbatimJson(unescaper) => unescaper.push(&text),
            Self::RewrittenJson(unescaper, _) => unescaper.push(&text),
        }
    }

    fn encode(&mut self, safe: String) -> String {
        match self {
            Self::Plain => safe,
            Self::VerbatimJson(unescaper) => unescaper.take_original(&safe),
            Self::RewrittenJson(_, escaper) => escaper.push(&safe),
        }
    }

    /// As [`Self::encode`], for the end of the text. Verbatim JSON keeps an unfinished escape.
    fn encode_last(&mut self, safe: String) -> String {
        match self {
            Self::VerbatimJson(unescaper) => unescaper.take_rest(),
            _ => self.encode(safe),
        }
    }
}
