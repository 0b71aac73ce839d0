//! One conversation's secrets: the value behind each pseudonym, and who is known to have that value.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use ring::hmac;

use super::name;
use super::values::Values;
use crate::limits::HIDDEN_BYTES;
use crate::proto::SensitiveKind;

/// What a secret counts for beside its value: its pseudonym and its sources, when it is sealed.
pub(super) const OVERHEAD_BYTES: usize = 64;

/// Who gave a text, and so has the values that stand in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    User,
    /// The tools of one origin: an MCP server, an HTTP origin or the host.
    Tool(String),
    /// The model or Turnpike, which only repeat others. A value that has no other source counts as the user's.
    Relay,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub value: String,
    pub kind: SensitiveKind,
    /// It was a JSON number, and not text.
    pub is_number: bool,
    pub is_from_user: bool,
    /// The origins of the tools that gave it.
    pub origins: BTreeSet<String>,
}

/// Gives a value the same pseudonym each time, and never gives two values the same one.
pub struct Vault {
    key: hmac::Key,
    secrets: Vec<Secret>,
    /// Indexes into `secrets`. A secret has several names if it was hidden under several keys.
    by_name: HashMap<String, usize>,
    by_value: HashMap<(String, bool), usize>,
    bytes: usize,
    /// What is looked for in every text. A value becomes a secret when it is first hidden.
    pub(super) values: Values,
}

/// The secrets would pass [`HIDDEN_BYTES`].
#[derive(Debug, PartialEq, Eq)]
pub struct Full;

impl Vault {
    /// Without `key`, nobody can work out which pseudonym a value gets.
    pub fn new(key: &[u8; 32]) -> Self {
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, key),
            secrets: Vec::new(),
            by_name: HashMap::new(),
            by_value: HashMap::new(),
            bytes: 0,
            values: Values::default(),
        }
    }

    /// Oldest first.
    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.values.len() == 0
    }

    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.by_name.get(name).map(|index| &self.secrets[*index])
    }

    /// Takes back a secret of an earlier turn, under the name that it had then.
    pub fn recall(&mut self, earlier: Secret) -> Result<(), Full> {
        if earlier.kind != SensitiveKind::Unspecified {
            self.values.add(&earlier.value, earlier.kind)?;
        }
        let identity = (earlier.value.clone(), earlier.is_number);
        let Some(&index) = self.by_value.get(&identity) else {
            return self.insert(earlier).map(drop);
        };
        self.by_name.entry(earlier.name).or_insert(index);
        let known = &mut self.secrets[index];
        known.is_from_user |= earlier.is_from_user;
        known.origins.extend(earlier.origins);
        Ok(())
    }

    /// Does `work`, and forgets the secrets that it added if it fails.
    pub fn all_or_nothing<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Full>,
    ) -> Result<T, Full> {
        let count = self.secrets.len();
        let bytes = self.bytes;
        let values = self.values.len();
        let outcome = work(self);
        if outcome.is_err() {
            self.secrets.truncate(count);
            self.by_name.retain(|_, index| *index < count);
            self.by_value.retain(|_, index| *index < count);
            self.bytes = bytes;
            self.values.truncate(values);
        }
        outcome
    }

    /// The secret with this value, which is added if it is new.
    pub(super) fn entry(
        &mut self,
        value: &str,
        kind: SensitiveKind,
        is_number: bool,
    ) -> Result<&mut Secret, Full> {
        let index = match self.by_value.get(&(value.to_owned(), is_number)) {
            Some(index) => *index,
            None => self.insert(Secret {
                name: self.free_name(value, kind, is_number),
                value: value.to_owned(),
                kind,
                is_number,
                is_from_user: false,
                origins: BTreeSet::new(),
            })?,
        };
        Ok(&mut self.secrets[index])
    }

    /// The hex digits of every pseudonym.
    pub(super) fn ids(&self) -> BTreeSet<&str> {
        self.by_name.keys().map(|known| name::id(known)).collect()
    }

    fn insert(&mut self, secret: Secret) -> Result<usize, Full> {
        let bytes = self.bytes + secret.size();
        if bytes > HIDDEN_BYTES {
            return Err(Full);
        }
        self.bytes = bytes;
        let index = self.secrets.len();
        self.by_name.entry(secret.name.clone()).or_insert(index);
        self.by_value
            .insert((secret.value.clone(), secret.is_number), index);
        self.secrets.push(secret);
        Ok(index)
    }

    fn free_name(&self, value: &str, kind: SensitiveKind, is_number: bool) -> String {
        let mut attempt: u32 = 0;
        loop {
            let mut digest = hmac::Context::with_key(&self.key);
            digest.update(&attempt.to_be_bytes());
            digest.update(&[u8::from(is_number)]);
            digest.update(value.as_bytes());
            let name = name::spell(kind, digest.sign().as_ref());
            if !self.by_name.contains_key(&name) {
                return name;
            }
            attempt += 1;
        }
    }
}

impl Secret {
    /// What it counts for toward [`HIDDEN_BYTES`].
    pub fn size(&self) -> usize {
        self.value.len() + OVERHEAD_BYTES
    }

    /// Whether the tools of `origin` may have it without anyone being asked.
    pub fn may_go_to(&self, origin: &str) -> bool {
        self.is_from_user || self.origins.contains(origin)
    }

    pub(super) fn add_source(&mut self, source: &Source) {
        match source {
            Source::User => self.is_from_user = true,
            Source::Tool(origin) if self.origins.contains(origin) => {}
            Source::Tool(origin) => _ = self.origins.insert(origin.clone()),
            Source::Relay => self.is_from_user |= self.origins.is_empty(),
        }
    }
}

/// Leaves the value out, so that no log can show it.
impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "has more secrets than the {HIDDEN_BYTES} bytes that one conversation can hide"
        )
    }
}
