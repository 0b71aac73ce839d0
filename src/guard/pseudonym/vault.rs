//! One conversation's secrets, and the pseudonym that each is given.

use std::collections::{BTreeSet, HashMap};

use ring::hmac;

use super::capacity::{self, VaultFull};
use super::name;
use super::secret::Secret;
use super::values::KnownValues;
use crate::proto::SensitiveKind;

/// One conversation's secrets. It gives a value the same pseudonym each time, never gives two
/// values the same one, and stays within the limit on hidden bytes.
pub struct Vault {
    key: hmac::Key,
    secrets: Vec<Secret>,
    /// Indexes into `secrets`. A secret has several names if it was hidden under several keys.
    by_name: HashMap<String, usize>,
    by_identity: HashMap<Identity, usize>,
    used_bytes: usize,
    /// The values that are looked for in every text. A value becomes a secret when it is first
    /// hidden.
    pub(super) known_values: KnownValues,
}

/// What makes two secrets the same. A JSON number and the same digits as text are two secrets,
/// since they are restored differently.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    value: String,
    is_number: bool,
}

impl Identity {
    fn of(secret: &Secret) -> Self {
        Self {
            value: secret.value.clone(),
            is_number: secret.is_number,
        }
    }
}

impl Vault {
    /// Without `key`, nobody can work out which pseudonym a value gets.
    pub fn new(key: &[u8; 32]) -> Self {
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, key),
            secrets: Vec::new(),
            by_name: HashMap::new(),
            by_identity: HashMap::new(),
            used_bytes: 0,
            known_values: KnownValues::default(),
        }
    }

    /// The secrets, oldest first.
    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.known_values.is_empty()
    }

    /// The secret that the pseudonym `name` stands for.
    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.by_name.get(name).map(|index| &self.secrets[*index])
    }

    /// Takes back a secret of an earlier turn, under the name that it had then.
    pub fn recall(&mut self, earlier: Secret) -> Result<(), VaultFull> {
        // Text that only looked like a pseudonym is not searched for.
        if earlier.kind != SensitiveKind::Unspecified {
            self.known_values.add(&earlier.value, earlier.kind)?;
        }
        let Some(&index) = self.by_identity.get(&Identity::of(&earlier)) else {
            self.insert(earlier)?;
            return Ok(());
        };

        self.by_name.entry(earlier.name).or_insert(index);
        let secret = &mut self.secrets[index];
        secret.is_from_user |= earlier.is_from_user;
        secret.origins.extend(earlier.origins);
        Ok(())
    }

    /// Does `work`, and forgets the secrets that it added if it fails.
    pub fn all_or_nothing<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, VaultFull>,
    ) -> Result<T, VaultFull> {
        let secret_count = self.secrets.len();
        let value_count = self.known_values.len();
        let used_bytes = self.used_bytes;

        let outcome = work(self);

        if outcome.is_err() {
            self.secrets.truncate(secret_count);
            self.by_name.retain(|_, index| *index < secret_count);
            self.by_identity.retain(|_, index| *index < secret_count);
            self.known_values.truncate(value_count);
            self.used_bytes = used_bytes;
        }
        outcome
    }

    /// The secret with this value, which is added if it is new.
    pub(super) fn get_or_insert(
        &mut self,
        value: &str,
        kind: SensitiveKind,
        is_number: bool,
    ) -> Result<&mut Secret, VaultFull> {
        let identity = Identity {
            value: value.to_owned(),
            is_number,
        };
        let index = match self.by_identity.get(&identity) {
            Some(index) => *index,
            None => self.insert(Secret {
                name: self.unused_name(&identity, kind),
                value: identity.value,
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

    /// Returns the new secret's index.
    fn insert(&mut self, secret: Secret) -> Result<usize, VaultFull> {
        self.used_bytes = capacity::add(self.used_bytes, &secret.value)?;

        let index = self.secrets.len();
        self.by_name.entry(secret.name.clone()).or_insert(index);
        self.by_identity.insert(Identity::of(&secret), index);
        self.secrets.push(secret);
        Ok(index)
    }

    /// Derives a pseudonym, and tries again while it collides with another. Hosts store pseudonyms,
    /// so what goes into the digest must not change.
    fn unused_name(&self, identity: &Identity, kind: SensitiveKind) -> String {
        let mut attempt: u32 = 0;
        loop {
            let mut digest = hmac::Context::with_key(&self.key);
            digest.update(&attempt.to_be_bytes());
            digest.update(&[u8::from(identity.is_number)]);
            digest.update(identity.value.as_bytes());

            let name = name::spell(kind, digest.sign().as_ref());
            if !self.by_name.contains_key(&name) {
                return name;
            }
            attempt += 1;
        }
    }
}
