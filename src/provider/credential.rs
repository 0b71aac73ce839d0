//! How Turnpike proves to a provider whose account a call is for.

use std::fmt;
use std::sync::Arc;

use ring::digest::{SHA256, digest};
use secrecy::{ExposeSecret, SecretString};

use super::auth::{missing_credentials, set_key_header};
use super::cloud::CloudIdentity;
use crate::config::Environment;
use crate::failure::Failure;
use crate::guard::redact;
use crate::outbound::login::mask_tokens;

/// An API key, a cloud's identity, or nothing. It is cheap to clone, and never shows its secret.
#[derive(Clone)]
pub struct Credential(Arc<Secret>);

enum Secret {
    None,
    Key {
        key: SecretString,
        /// The key's SHA-256.
        fingerprint: Vec<u8>,
    },
    Cloud(CloudIdentity),
}

impl Credential {
    /// The credential for a provider, or a transport, that needs none.
    pub fn none() -> Self {
        Self(Arc::new(Secret::None))
    }

    pub(super) fn cloud(identity: CloudIdentity) -> Self {
        Self(Arc::new(Secret::Cloud(identity)))
    }

    /// `source` names where the key came from, for the error.
    pub(super) fn key(key: &str, source: &str) -> Result<Self, Failure> {
        let key = key.trim_start_matches('\u{feff}').trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message = format!("{source} must hold one key, with no spaces or other text");
            return Err(missing_credentials(message));
        }
        Ok(Self(Arc::new(Secret::Key {
            key: key.into(),
            fingerprint: digest(&SHA256, key.as_bytes()).as_ref().to_vec(),
        })))
    }

    pub(super) fn from_file(
        provider_id: &str,
        file: &str,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        let key = std::fs::read_to_string(environment.path(file)).map_err(|error| {
            missing_credentials(format!(
                "cannot read {provider_id}'s key from {file}: {error}"
            ))
        })?;
        Self::key(&key, file)
    }

    /// Reads the key from the first of the variables that is set.
    pub(super) fn from_variables(
        provider_id: &str,
        variables: &[String],
        environment: &Environment,
    ) -> Result<Self, Failure> {
        for variable in variables {
            if let Some(key) = environment.var(variable) {
                return Self::key(key, variable);
            }
        }
        let choices = variables.join(" or ");
        let message = format!("there is no key for {provider_id}; set {choices}");
        Err(missing_credentials(message))
    }

    /// Whether it is a cloud's identity, which is not looked for until a call needs it.
    pub fn is_cloud_identity(&self) -> bool {
        matches!(*self.0, Secret::Cloud(_))
    }

    /// Tells one account from another, and does not give the key away.
    pub fn fingerprint(&self) -> &[u8] {
        match &*self.0 {
            Secret::None => b"",
            Secret::Key { fingerprint, .. } => fingerprint,
            Secret::Cloud(_) => b"cloud",
        }
    }

    /// Adds the key to the request in `key_header`, or lets the cloud's identity authorize it.
    pub(super) async fn authorize(
        &self,
        request: &mut reqwest::Request,
        key_header: &'static str,
    ) -> Result<(), Failure> {
        match &*self.0 {
            Secret::None => Ok(()),
            Secret::Key { key, .. } => set_key_header(request, key_header, key.expose_secret()),
            // The box keeps the clouds' large futures out of every other call's.
            Secret::Cloud(identity) => Box::pin(identity.authorize(request)).await,
        }
    }

    /// Takes this key, and anything that looks like a secret, out of a provider's error.
    /// Providers quote keys in their errors.
    pub(super) fn mask(&self, failure: Failure) -> Failure {
        let detail = self.mask_text(&failure.detail);
        let code = self.mask_text(&failure.provider_code);
        failure.with_detail(detail).with_provider_code(code)
    }

    pub fn mask_text(&self, text: &str) -> String {
        match &*self.0 {
            // Bedrock quotes the session's token when it refuses a signature.
            Secret::Cloud(_) => self.mask_id(&mask_tokens(text)),
            _ => self.mask_id(text),
        }
    }

    /// As [`Self::mask_text`], but spares what only looks random, as a provider's ids do.
    pub fn mask_id(&self, text: &str) -> String {
        let text = match &*self.0 {
            Secret::Key { key, .. } => text.replace(key.expose_secret(), "[redacted:api_key]"),
            Secret::Cloud(_) | Secret::None => text.to_owned(),
        };
        redact(&text).into_owned()
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").finish_non_exhaustive()
    }
}
