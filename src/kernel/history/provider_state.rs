//! Seals the opaque state that a provider wants back with a reply, such as signed reasoning.

use bytes::Bytes;
use ring::digest;

use crate::keyring::{KeyPurpose, Keyring};

/// Whom a provider's state is for, and where it may be sent back.
#[derive(Clone, Default)]
pub struct StateScope {
    pub key_name: String,
    pub subject: String,
    /// The fingerprint of the provider's key.
    pub account: Vec<u8>,
    /// Names the models that can read each other's state.
    pub continuation_domain: String,
}

/// All that a sealed state is valid for. State that is opened under any other binding is dropped,
/// rather than sent to a provider that would refuse it.
#[derive(Clone, Default)]
pub struct StateBinding {
    scope: StateScope,
    /// A running hash of the prompt, for a model whose state is valid only after the same prompt.
    prompt_hash: Option<Box<digest::Context>>,
}

impl StateBinding {
    pub fn new(scope: StateScope, is_bound_to_prompt: bool) -> Self {
        let mut binding = Self {
            scope,
            prompt_hash: None,
        };
        if is_bound_to_prompt {
            binding.prompt_hash = Some(Box::new(digest::Context::new(&digest::SHA256)));
        }
        binding
    }

    /// Adds the next piece of the prompt. `encode` is called only if state is bound to the prompt.
    pub fn extend_prompt(&mut self, encode: impl FnOnce() -> Vec<u8>) {
        if let Some(hash) = &mut self.prompt_hash {
            hash.update(&encode());
        }
    }

    pub fn seal(&self, state: &[u8], keyring: &Keyring) -> Bytes {
        let prompt_digest = self.prompt_digest();
        let bound_to = self.bound_to(prompt_digest.as_ref());
        let sealed = keyring.seal(KeyPurpose::ProviderState, &bound_to, state);
        sealed.into()
    }

    /// Returns `None` if the state was changed, or was sealed under another binding.
    pub fn open(&self, sealed: &[u8], keyring: &Keyring) -> Option<Bytes> {
        let prompt_digest = self.prompt_digest();
        let bound_to = self.bound_to(prompt_digest.as_ref());
        let state = keyring.open(KeyPurpose::ProviderState, &bound_to, sealed)?;
        Some(state.into())
    }

    fn prompt_digest(&self) -> Option<digest::Digest> {
        let hash = self.prompt_hash.as_deref()?;
        Some(hash.clone().finish())
    }

    /// These values and their order are part of the stored format.
    fn bound_to<'a>(&'a self, prompt_digest: Option<&'a digest::Digest>) -> [&'a [u8]; 5] {
        [
            self.scope.key_name.as_bytes(),
            self.scope.subject.as_bytes(),
            &self.scope.account,
            self.scope.continuation_domain.as_bytes(),
            prompt_digest.map_or(&[], AsRef::as_ref),
        ]
    }
}
