//! Removes injections and secrets from untrusted text. The same text always gives the same result.

mod disguise;
mod encoded;
mod injection;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;

use super::detect::Detector;
use super::json;
use super::sensitive::DEFAULT_KINDS;
use crate::proto::SensitiveKind;

const REMOVED: &str = "[removed]";
/// A marker can put a word boundary where there was none, and so uncover one more match.
const ROUNDS: usize = 4;
/// The shortest secret that a name can give away or clear: a card of 14 digits.
const SHORTEST_NAMED: usize = 14;
const FENCE_OPEN: &str = "<user_input>";
const FENCE_CLOSE: &str = "</user_input>";

#[derive(Debug)]
pub struct InputGuard {
    sanitizes: bool,
    secrets: Detector,
}

/// How many spans were removed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Findings {
    pub injections: usize,
    pub redactions: BTreeMap<SensitiveKind, usize>,
}

/// A secret of this kind, or with none an injection.
type Span = (Range<usize>, Option<SensitiveKind>);

impl InputGuard {
    pub fn new(sanitizes: bool, kinds: &[SensitiveKind]) -> Self {
        Self {
            sanitizes,
            secrets: Detector::for_removal(kinds),
        }
    }

    pub fn is_off(&self) -> bool {
        !self.sanitizes && self.secrets.is_off()
    }

    pub fn scrub<'a>(&self, text: &'a str, findings: &mut Findings) -> Cow<'a, str> {
        self.scrub_value(None, text, findings)
    }

    /// Scrubs the decoded strings and the numbers of valid JSON, and leaves every other byte as it is.
    pub fn scrub_json<'a>(&self, json: &'a str, findings: &mut Findings) -> Cow<'a, str> {
        let Ok(scrubbed) = json::rewrite(json, |scalar| {
            let replacement = match self.scrub_value(scalar.key, &scalar.text, findings) {
                Cow::Owned(clean) => Some(json::quote(&clean)),
                Cow::Borrowed(_) => None,
            };
            Ok::<_, Infallible>(replacement)
        });
        scrubbed.map_or(Cow::Borrowed(json), Cow::Owned)
    }

    /// `name` is the key that the text is the value of.
    fn scrub_value<'a>(
        &self,
        name: Option<&str>,
        text: &'a str,
        findings: &mut Findings,
    ) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..ROUNDS {
            let mut spans = self.injections(&text);
            spans.extend(self.secrets(name, &text));
            if spans.is_empty() {
                break;
            }
            text = Cow::Owned(replace(&text, spans, findings));
        }
        text
    }

    fn injections(&self, text: &str) -> Vec<Span> {
        if !self.sanitizes {
            return Vec::new();
        }
        injection::plain(text)
            .into_iter()
            .chain(disguise::injections(text))
            .chain(encoded::injections(text))
            .map(|span| (span, None))
            .collect()
    }

    /// Some secrets are known only by the name before them, and some ids only so.
    fn secrets(&self, name: Option<&str>, value: &str) -> Vec<Span> {
        let member: Cow<'_, str> = match name {
            Some(name) if value.len() >= SHORTEST_NAMED => format!("{name}:{value}").into(),
            _ => value.into(),
        };
        let offset = member.len() - value.len();
        self.secrets
            .find(&member)
            .into_iter()
            .filter(|(span, _)| span.start >= offset)
            .map(|(span, kind)| (span.start - offset..span.end - offset, Some(kind)))
            .collect()
    }
}

/// Removes the usual kinds of secret from a text that is about to be logged.
pub fn redact(text: &str) -> Cow<'_, str> {
    InputGuard::new(false, &DEFAULT_KINDS).scrub(text, &mut Findings::default())
}

/// Marks text as the user's data. The text cannot close the fence itself.
pub fn fence(text: &str) -> String {
    let mut fenced = String::with_capacity(text.len() + 2 * FENCE_CLOSE.len() + 2);
    fenced.extend([FENCE_OPEN, "\n"]);
    let mut copied = 0;
    for bracket in memchr::memchr_iter(b'<', text.as_bytes()) {
        let name = text[bracket + 1..]
            .trim_start_matches(['/', ' '])
            .as_bytes();
        if name
            .first_chunk::<10>()
            .is_some_and(|name| name.eq_ignore_ascii_case(b"user_input"))
        {
            fenced.extend([&text[copied..bracket], "&lt;"]);
            copied = bracket + 1;
        }
    }
    fenced.extend([&text[copied..], "\n", FENCE_CLOSE]);
    fenced
}

fn replace(text: &str, mut spans: Vec<Span>, findings: &mut Findings) -> String {
    spans.sort_by_key(|(span, _)| (span.start, usize::MAX - span.end));
    let (mut clean, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, kind) in spans {
        if span.start >= copied {
            clean.push_str(&text[copied..span.start]);
            if let Some(kind) = kind {
                *findings.redactions.entry(kind).or_default() += 1;
                clean.extend(["[redacted:", &kind.word(), "]"]);
            } else {
                findings.injections += 1;
                clean.push_str(REMOVED);
            }
        }
        copied = copied.max(span.end);
    }
    clean + &text[copied..]
}
