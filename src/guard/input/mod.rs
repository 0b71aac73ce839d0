//! Removes injections and secrets from untrusted text, and fences what a user wrote.

mod disguise;
mod encoded;
mod fence;
mod injection;
mod phrases;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

pub use fence::fence;

use super::detect::{Detection, Detector};
use super::json;
use super::sensitive::REDACTED_KINDS;
use crate::proto::SensitiveKind;

const INJECTION_MARKER: &str = "[removed]";
/// A marker can put a word boundary where there was none, and so uncover one more match. A text is
/// scrubbed again until it is clean, up to this many times.
const MAX_ROUNDS: usize = 4;
/// The shortest secret that a JSON key can give away or clear is a card of 14 digits.
const MIN_KEYED_SECRET_BYTES: usize = 14;

/// Replaces injections and secrets with markers. The same text always gives the same result, and a
/// clean text is given back borrowed, since most texts are clean.
#[derive(Debug)]
pub struct InputGuard {
    removes_injections: bool,
    detector: Detector,
}

/// How many spans were removed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Findings {
    pub injections: usize,
    pub redactions: BTreeMap<SensitiveKind, usize>,
}

/// A span to replace with a marker.
struct Removal {
    span: Range<usize>,
    cause: Cause,
}

enum Cause {
    Injection,
    Secret(SensitiveKind),
}

impl InputGuard {
    /// A guard that removes the secrets of these `kinds`.
    pub fn new(removes_injections: bool, kinds: &[SensitiveKind]) -> Self {
        Self {
            removes_injections,
            detector: Detector::for_removal(kinds),
        }
    }

    pub fn is_off(&self) -> bool {
        !self.removes_injections && self.detector.is_off()
    }

    /// Scrubs plain text, and adds what it removed to `findings`.
    pub fn scrub<'a>(&self, text: &'a str, findings: &mut Findings) -> Cow<'a, str> {
        self.scrub_value(None, text, findings)
    }

    /// Scrubs the decoded strings and the numbers of valid JSON, and leaves every other byte as it
    /// is.
    pub fn scrub_json<'a>(&self, json: &'a str, findings: &mut Findings) -> Cow<'a, str> {
        json::rewrite(json, |scalar| {
            match self.scrub_value(scalar.key, &scalar.text, findings) {
                Cow::Owned(clean) => Some(json::quote(&clean)),
                Cow::Borrowed(_) => None,
            }
        })
    }

    /// `key` is the JSON key that the text is the value of.
    fn scrub_value<'a>(
        &self,
        key: Option<&str>,
        text: &'a str,
        findings: &mut Findings,
    ) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..MAX_ROUNDS {
            let mut removals = self.find_injections(&text);
            removals.extend(self.find_secrets(key, &text));
            if removals.is_empty() {
                break;
            }
            text = Cow::Owned(remove(&text, removals, findings));
        }
        text
    }

    fn find_injections(&self, text: &str) -> Vec<Removal> {
        if !self.removes_injections {
            return Vec::new();
        }

        let mut spans = injection::find_plain(text);
        spans.extend(disguise::find_injections(text));
        spans.extend(encoded::find_injections(text));

        let to_removal = |span| Removal {
            span,
            cause: Cause::Injection,
        };
        spans.into_iter().map(to_removal).collect()
    }

    /// The detector reads the key too, since some secrets and some ids are known only by the name
    /// before them.
    fn find_secrets(&self, key: Option<&str>, value: &str) -> Vec<Removal> {
        let member = match key {
            Some(key) if value.len() >= MIN_KEYED_SECRET_BYTES => {
                Cow::Owned(format!("{key}:{value}"))
            }
            _ => Cow::Borrowed(value),
        };
        let value_start = member.len() - value.len();

        let mut removals = Vec::new();
        for Detection { span, kind } in self.detector.find(&member) {
            if span.start >= value_start {
                removals.push(Removal {
                    span: span.start - value_start..span.end - value_start,
                    cause: Cause::Secret(kind),
                });
            }
        }
        removals
    }
}

/// Removes the usual kinds of secret from a text that is about to be logged.
pub fn redact(text: &str) -> Cow<'_, str> {
    InputGuard::new(false, &REDACTED_KINDS).scrub(text, &mut Findings::default())
}

/// Spans that overlap become one marker, which is that of the earliest and then the longest.
fn remove(text: &str, mut removals: Vec<Removal>, findings: &mut Findings) -> String {
    removals.sort_by_key(|removal| (removal.span.start, Reverse(removal.span.end)));

    let mut clean = String::with_capacity(text.len());
    let mut copied = 0;
    for Removal { span, cause } in removals {
        if span.start >= copied {
            clean.push_str(&text[copied..span.start]);
            match cause {
                Cause::Injection => {
                    findings.injections += 1;
                    clean.push_str(INJECTION_MARKER);
                }
                Cause::Secret(kind) => {
                    *findings.redactions.entry(kind).or_default() += 1;
                    clean.extend(["[redacted:", &kind.word(), "]"]);
                }
            }
        }
        copied = copied.max(span.end);
    }
    clean.push_str(&text[copied..]);
    clean
}
