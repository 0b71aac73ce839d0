//! Label values, kept few: a time series is never forgotten.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

/// Of each kind: profiles, providers, models and tools.
pub(super) const DISTINCT_NAMES: usize = 500;
const NAME_CHARS: usize = 128;

pub(super) type Label = (&'static str, Cow<'static, str>);

/// Names that can be added while the server runs. Those past the first 500 share one value.
#[derive(Default)]
pub(super) struct Names(Mutex<HashSet<String>>);

impl Names {
    pub fn admit(&self, name: &str) -> Cow<'static, str> {
        // The encoder writes values as they are, and these characters would end one early.
        let plain = |character: char| !character.is_control() && !matches!(character, '"' | '\\');
        let name: String = name
            .chars()
            .take(NAME_CHARS)
            .map(|c| if plain(c) { c } else { '_' })
            .collect();
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !seen.contains(&name) {
            if seen.len() >= DISTINCT_NAMES {
                return "(other)".into();
            }
            seen.insert(name.clone());
        }
        name.into()
    }
}
