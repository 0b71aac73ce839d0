//! Removes injections and secrets from untrusted text. The same text always gives the same result.

mod disguise;
mod encoded;
mod injection;
mod json;
mod numbers;
mod stretches;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::sensitive::{Candidate, NAMED_SECRET, SHAPES, SHORTEST_NAMED_SECRET};
use crate::proto::SensitiveKind;

const REMOVED: &str = "[removed]";
/// A marker can put a word boundary where there was none, and so uncover one more match.
const ROUNDS: usize = 4;
const FENCE_OPEN: &str = "<user_input>";
const FENCE_CLOSE: &str = "</user_input>";

#[derive(Debug)]
pub struct InputGuard {
    sanitizes: bool,
    kinds: Vec<SensitiveKind>,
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
            kinds: kinds.to_vec(),
        }
    }

    pub fn is_off(&self) -> bool {
        !self.sanitizes && self.kinds.is_empty()
    }

    pub fn scrub<'a>(&self, text: &'a str, findings: &mut Findings) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..ROUNDS {
            let spans = self.spans(&text);
            if spans.is_empty() {
                break;
            }
            text = Cow::Owned(replace(&text, spans, findings));
        }
        text
    }

    /// Scrubs the decoded strings of valid JSON, and leaves every other byte as it is.
    pub fn scrub_json<'a>(&self, json: &'a str, findings: &mut Findings) -> Cow<'a, str> {
        let (mut scrubbed, mut copied, mut previous) = (String::new(), 0, 0..0);
        for literal in json::string_literals(json) {
            let name = std::mem::replace(&mut previous, literal.clone());
            let is_value = json[name.end..literal.start].trim() == ":";
            let text = json::decode(&json[literal.clone()]);
            let clean = match self.scrub(&text, findings) {
                Cow::Owned(clean) => Some(clean),
                Cow::Borrowed(_) if is_value => self.scrub_named(&json[name], &text, findings),
                Cow::Borrowed(_) => None,
            };
            if let Some(clean) = clean {
                scrubbed.push_str(&json[copied..literal.start]);
                scrubbed.push_str(&serde_json::Value::String(clean).to_string());
                copied = literal.end;
            }
        }
        if copied == 0 {
            Cow::Borrowed(json)
        } else {
            Cow::Owned(scrubbed + &json[copied..])
        }
    }

    /// Some secrets are known only by the name before them.
    fn scrub_named(&self, name: &str, value: &str, findings: &mut Findings) -> Option<String> {
        if value.len() < SHORTEST_NAMED_SECRET || !self.kinds.contains(&SensitiveKind::ApiKey) {
            return None;
        }
        let member = format!("{name}:{value}");
        let (start, kind) = (member.len() - value.len(), Some(SensitiveKind::ApiKey));
        let named =
            secrets(NAMED_SECRET, &member, 0..member.len()).find(|span| span.start == start)?;
        Some(replace(value, vec![(0..named.len(), kind)], findings))
    }

    fn spans(&self, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        if self.sanitizes {
            let found = injection::plain(text)
                .into_iter()
                .chain(disguise::injections(text))
                .chain(encoded::injections(text));
            spans.extend(found.map(|span| (span, None)));
        }
        let numeric = numbers::places(text);
        let whole = 0..text.len();
        for (index, shape) in SHAPES
            .iter()
            .enumerate()
            .filter(|(_, shape)| self.kinds.contains(&shape.kind))
        {
            let is_number = matches!(
                shape.kind,
                SensitiveKind::Card | SensitiveKind::Iban | SensitiveKind::Ssn
            );
            for stretch in if is_number {
                &numeric
            } else {
                std::slice::from_ref(&whole)
            } {
                spans.extend(
                    secrets(index, text, stretch.clone()).map(|span| (span, Some(shape.kind))),
                );
            }
        }
        spans
    }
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

fn secrets(shape: usize, text: &str, stretch: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let regex = COMPILED[shape].get_or_init(|| constant_regex(SHAPES[shape].pattern));
    regex
        .find_iter(Input::new(text).range(stretch))
        .filter_map(move |found| {
            let mut groups = regex.create_captures();
            regex.captures(Input::new(text).range(found.range()), &mut groups);
            let span = groups
                .get_group(1)
                .map_or(found.range(), |secret| secret.range());
            (SHAPES[shape].is_real)(Candidate::within(text, span.clone())).then_some(span)
        })
}

#[expect(
    clippy::expect_used,
    reason = "the patterns are constants, and tests compile every one"
)]
fn constant_regex(pattern: &str) -> Regex {
    // Automata that are built as text needs them make a start quicker and an idle server smaller.
    let (syntax, lazy) = (
        syntax::Config::new().unicode(false).utf8(false),
        Regex::config().onepass(false).dfa(false),
    );
    Regex::builder()
        .syntax(syntax)
        .configure(lazy)
        .build(pattern)
        .expect("a built-in pattern compiles")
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
