//! Carries hidden values from turn to turn, sealed in the `provider_state` of a message that
//! mentions them. Hosts store these seals, so their format is versioned.

use std::collections::BTreeMap;

use prost::Message as _;

use crate::guard::pseudonym::{Secret, Vault};
use crate::kernel::caller::Owner;
use crate::kernel::history::texts;
use crate::keyring::{KeyPurpose, Keyring};
use crate::proto::part::Kind;
use crate::proto::{self as pb, SensitiveKind};

const FORMAT: u32 = 1;
/// How much a summary carries of the secrets that nothing mentions. A tool may still repeat one.
const MAX_UNMENTIONED_BYTES: usize = 64 * 1024;

/// Secrets by the pseudonyms that texts have for them.
pub(super) type SecretsByName<'a> = BTreeMap<String, &'a Secret>;

/// Seals values so that only the same API key and subject can open them.
pub(super) struct Sealer {
    keyring: Keyring,
    owner: Owner,
}

#[derive(prost::Message)]
struct SealedSecrets {
    #[prost(uint32, tag = "1")]
    format: u32,
    #[prost(message, repeated, tag = "2")]
    secrets: Vec<SealedSecret>,
}

#[derive(prost::Message)]
struct SealedSecret {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
    #[prost(enumeration = "SensitiveKind", tag = "3")]
    kind: i32,
    #[prost(bool, tag = "4")]
    is_number: bool,
    #[prost(bool, tag = "5")]
    is_from_user: bool,
    #[prost(string, repeated, tag = "6")]
    origins: Vec<String>,
}

/// The secrets whose pseudonyms are in `message` or in `others`.
pub(super) fn mentioned<'a>(
    vault: &'a Vault,
    message: &pb::Message,
    others: &[pb::Message],
) -> SecretsByName<'a> {
    let mut found = SecretsByName::new();
    if vault.is_empty() {
        return found;
    }
    for message in others.iter().chain([message]) {
        for text in texts::in_message(&mut message.clone()) {
            found.extend(vault.mentioned(text.get()));
        }
    }
    found
}

/// Adds as many of the other secrets as fit, newest first.
pub(super) fn add_unmentioned<'a>(vault: &'a Vault, carried: &mut SecretsByName<'a>) {
    let mut bytes_left = MAX_UNMENTIONED_BYTES;
    for secret in vault.secrets().iter().rev() {
        if !carried.contains_key(&secret.name) && secret.size() <= bytes_left {
            bytes_left -= secret.size();
            carried.insert(secret.name.clone(), secret);
        }
    }
}

impl Sealer {
    pub fn new(keyring: &Keyring, owner: &Owner) -> Self {
        Self {
            keyring: keyring.clone(),
            owner: owner.clone(),
        }
    }

    /// Returns `None` if the seal was changed, is another owner's, or was made with a service
    /// secret that is gone.
    pub fn open(&self, sealed: &[u8]) -> Option<Vec<Secret>> {
        let plain = self
            .keyring
            .open(KeyPurpose::HiddenValues, &self.bound_to(), sealed)?;
        let decoded = SealedSecrets::decode(plain.as_slice()).ok()?;
        if decoded.format != FORMAT {
            return None;
        }
        Some(decoded.secrets.into_iter().map(Secret::from).collect())
    }

    pub fn attach(&self, message: &mut pb::Message, secrets: SecretsByName<'_>) {
        if secrets.is_empty() {
            return;
        }
        let plain = SealedSecrets {
            format: FORMAT,
            secrets: secrets
                .into_iter()
                .map(|(name, secret)| SealedSecret::new(name, secret))
                .collect(),
        };
        let sealed = self.keyring.seal(
            KeyPurpose::HiddenValues,
            &self.bound_to(),
            &plain.encode_to_vec(),
        );

        // A text part is the safest place, since a host may drop a file from history.
        let is_text = |part: &pb::Part| matches!(part.kind, Some(Kind::Text(_)));
        let index = message.parts.iter().position(is_text).unwrap_or(0);
        if let Some(part) = message.parts.get_mut(index) {
            part.provider_state = sealed.into();
        }
    }

    fn bound_to(&self) -> [&[u8]; 2] {
        [
            self.owner.key_name.as_bytes(),
            self.owner.subject.as_bytes(),
        ]
    }
}

impl SealedSecret {
    fn new(name: String, secret: &Secret) -> Self {
        Self {
            name,
            value: secret.value.clone(),
            kind: secret.kind.into(),
            is_number: secret.is_number,
            is_from_user: secret.is_from_user,
            origins: secret.origins.iter().cloned().collect(),
        }
    }
}

impl From<SealedSecret> for Secret {
    fn from(sealed: SealedSecret) -> Self {
        Self {
            kind: sealed.kind(),
            name: sealed.name,
            value: sealed.value,
            is_number: sealed.is_number,
            is_from_user: sealed.is_from_user,
            origins: sealed.origins.into_iter().collect(),
        }
    }
}
