//! Carries hidden values from turn to turn, sealed in the `provider_state` of the message that mentions them.

use std::collections::BTreeMap;

use prost::Message as _;

use super::Secrets;
use crate::guard::pseudonym::{Secret, Vault};
use crate::kernel::Owner;
use crate::kernel::history::texts;
use crate::keyring::{KeyPurpose, Keyring};
use crate::proto::{self as pb, SensitiveKind, part::Kind};

const FORMAT: u32 = 1;
/// How much a summary carries of the secrets that nothing mentions any more. A tool may still repeat one.
const UNMENTIONED_BYTES: usize = 64 * 1024;

/// Seals values so that only the same API key and subject can open them.
pub(super) struct Sealer {
    keyring: Keyring,
    owner: Owner,
}

#[derive(prost::Message)]
struct Sealed {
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

/// Secrets by the names that texts have for them.
type Carried<'a> = BTreeMap<String, &'a Secret>;

impl Secrets {
    /// Seals into a user's or a tool's message the values that it mentions, and those that `others` do.
    pub fn seal(&self, message: &mut pb::Message, others: &[pb::Message]) {
        let vault = self.vault();
        let carried = mentioned(&vault, message, others);
        self.sealer.attach(message, carried);
    }

    /// A summary outlives the messages that carried values, so it carries them for the messages that are `kept`.
    pub fn seal_summary(&self, summary: &mut pb::Message, kept: &[pb::Message]) {
        let vault = self.vault();
        let mut carried = mentioned(&vault, summary, kept);
        let mut room = UNMENTIONED_BYTES;
        for secret in vault.secrets().iter().rev() {
            if !carried.contains_key(&secret.name) && secret.size() <= room {
                room -= secret.size();
                carried.insert(secret.name.clone(), secret);
            }
        }
        self.sealer.attach(summary, carried);
    }
}

fn mentioned<'a>(vault: &'a Vault, message: &pb::Message, others: &[pb::Message]) -> Carried<'a> {
    let mut carried = Carried::new();
    if vault.is_empty() {
        return carried;
    }
    for message in others.iter().chain([message]) {
        for text in texts::of_message(&mut message.clone()) {
            carried.extend(vault.mentioned(text.get()));
        }
    }
    carried
}

impl Sealer {
    pub fn new(keyring: &Keyring, owner: &Owner) -> Self {
        Self {
            keyring: keyring.clone(),
            owner: owner.clone(),
        }
    }

    /// `None` if it was changed, is another owner's, or was sealed with a secret that is gone.
    pub fn open(&self, sealed: &[u8]) -> Option<Vec<Secret>> {
        let plain = self
            .keyring
            .open(KeyPurpose::HiddenValues, &self.binding(), sealed)?;
        let sealed = Sealed::decode(plain.as_slice()).ok()?;
        let secrets = sealed.secrets.into_iter().map(|secret| Secret {
            kind: secret.kind(),
            name: secret.name,
            value: secret.value,
            is_number: secret.is_number,
            is_from_user: secret.is_from_user,
            origins: secret.origins.into_iter().collect(),
        });
        (sealed.format == FORMAT).then(|| secrets.collect())
    }

    fn attach(&self, message: &mut pb::Message, carried: Carried<'_>) {
        if carried.is_empty() {
            return;
        }
        let secrets = carried.into_iter().map(|(name, secret)| SealedSecret {
            name,
            value: secret.value.clone(),
            kind: secret.kind.into(),
            is_number: secret.is_number,
            is_from_user: secret.is_from_user,
            origins: secret.origins.iter().cloned().collect(),
        });
        let plain = Sealed {
            format: FORMAT,
            secrets: secrets.collect(),
        };
        let sealed = self.keyring.seal(
            KeyPurpose::HiddenValues,
            &self.binding(),
            &plain.encode_to_vec(),
        );
        // A text part is the safest place, since a host may drop a file from history.
        let is_text = |part: &pb::Part| matches!(part.kind, Some(Kind::Text(_)));
        let place = message.parts.iter().position(is_text).unwrap_or(0);
        if let Some(part) = message.parts.get_mut(place) {
            part.provider_state = sealed.into();
        }
    }

    fn binding(&self) -> [&[u8]; 2] {
        [
            self.owner.key_name.as_bytes(),
            self.owner.subject.as_bytes(),
        ]
    }
}
