//! Scans what a model writes, as it streams. The result never depends on how the text was chunked.

mod canary;
mod egress;
mod escapes;
mod matcher;

use std::sync::Arc;

use serde_json::Value;

pub use canary::Canary;
pub use egress::{Egress, PatternError};

use canary::Watch;
use escapes::{Escaper, Spelling, Unescaper};
use matcher::Matcher;

/// Why output may not be released.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Canary,
    Denied,
}

/// Takes a stream of text and gives back what is safe, holding only a tail that could still be part of a match.
pub struct Scanner {
    watch: Option<Watch>,
    matcher: Option<Matcher>,
    json: Option<Json>,
}

/// How decoded text becomes JSON again.
enum Json {
    /// Exactly as it was written.
    Verbatim(Spelling),
    /// With only the escapes that JSON needs, since a mask can change it.
    Rewritten(Unescaper, Escaper),
}

impl Scanner {
    pub fn new(canary: Option<&Arc<Canary>>, egress: Option<&Arc<Egress>>) -> Self {
        Self {
            watch: canary.cloned().map(Watch::new),
            matcher: egress.cloned().map(Matcher::new),
            json: None,
        }
    }

    /// Patterns and the watch see the strings of a JSON text with their escapes decoded.
    pub fn for_json(self) -> Self {
        let json = match (&self.matcher, &self.watch) {
            (Some(_), _) => Some(Json::Rewritten(Unescaper::default(), Escaper::default())),
            (None, Some(_)) => Some(Json::Verbatim(Spelling::default())),
            (None, None) => None,
        };
        Self { json, ..self }
    }

    /// Before any text: tells it of the `earlier` text that this one continues.
    pub fn go_on_from(&mut self, earlier: &str) {
        if let Some(Json::Rewritten(_, escaper)) = &mut self.json {
            *escaper = Escaper::default();
            escaper.push(earlier);
        }
    }

    pub fn push(&mut self, mut text: String) -> Result<String, Block> {
        match &mut self.json {
            Some(Json::Verbatim(spelling)) => text = spelling.decode(&text),
            Some(Json::Rewritten(unescaper, _)) => text = unescaper.push(&text),
            None => {}
        }
        if let Some(watch) = &mut self.watch {
            text = watch.push(text)?;
        }
        self.filter(text, false)
    }

    /// The text is whole, so the tail can be settled.
    pub fn finish(&mut self) -> Result<String, Block> {
        let tail = self.watch.as_mut().map(Watch::finish).unwrap_or_default();
        self.filter(tail, true)
    }

    /// The text broke off, so a tail that may be the start of a match is dropped.
    pub fn cut_off(&mut self) -> Result<String, Block> {
        let tail = self.watch.as_mut().map(Watch::cut_off).unwrap_or_default();
        self.filter(tail, false)
    }

    /// How many spans were masked.
    pub fn masked(&self) -> usize {
        self.matcher.as_ref().map_or(0, Matcher::masked)
    }

    /// For text that must stay as it is or not go at all, such as a call's arguments. In JSON it checks each string too.
    pub fn check_whole(
        canary: Option<&Arc<Canary>>,
        egress: Option<&Arc<Egress>>,
        text: &str,
    ) -> Result<(), Block> {
        if canary.is_none() && egress.is_none() {
            return Ok(());
        }
        let check = |text: &str| {
            let mut scanner = Self::new(canary, egress);
            scanner.push(text.to_owned())?;
            scanner.finish()?;
            if scanner.masked() > 0 {
                Err(Block::Denied)
            } else {
                Ok(())
            }
        };
        check(text)?;
        let mut values: Vec<Value> = serde_json::from_str(text).into_iter().collect();
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => check(&text)?,
                Value::Array(items) => values.extend(items),
                Value::Object(members) => values.extend(
                    members
                        .into_iter()
                        .flat_map(|(key, value)| [key.into(), value]),
                ),
                _ => {}
            }
        }
        Ok(())
    }

    fn filter(&mut self, text: String, is_last: bool) -> Result<String, Block> {
        let safe = match &mut self.matcher {
            Some(matcher) => matcher.push(&text, is_last)?,
            None => text,
        };
        Ok(match &mut self.json {
            Some(Json::Verbatim(spelling)) if is_last => spelling.rest(),
            Some(Json::Verbatim(spelling)) => spelling.restore(&safe),
            Some(Json::Rewritten(_, escaper)) => escaper.push(&safe),
            None => safe,
        })
    }
}
