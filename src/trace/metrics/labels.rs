//! Keeps label values few, because a time series is never forgotten.

use std::borrow::Cow;
use std::collections::HashSet;

use parking_lot::Mutex;

pub(in crate::trace) const MAX_DISTINCT_VALUES: usize = 500;
const MAX_VALUE_CHARS: usize = 128;

/// A label's name and value.
pub(super) type Label = (&'static str, Cow<'static, str>);

/// The values that one label has had, for names that can be added while the server runs: those of
/// profiles, providers, models or tools.
///
/// Names past the first [`MAX_DISTINCT_VALUES`] share the value `(other)`.
#[derive(Default)]
pub(super) struct LabelValues(Mutex<HashSet<String>>);

impl LabelValues {
    pub fn value_for(&self, name: &str) -> Cow<'static, str> {
        let value: String = name.chars().take(MAX_VALUE_CHARS).map(sanitize).collect();

        let mut seen = self.0.lock();
        if !seen.contains(&value) {
            if seen.len() >= MAX_DISTINCT_VALUES {
                return "(other)".into();
            }
            seen.insert(value.clone());
        }
        value.into()
    }
}

/// Replaces a character that would end a value early, since the encoder writes values as they are.
fn sanitize(character: char) -> char {
    if character.is_control() || matches!(character, '"' | '\\') {
        '_'
    } else {
        character
    }
}
