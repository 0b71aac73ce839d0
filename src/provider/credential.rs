//! What a provider is paid with.

use std::fmt;
use std::sync::Arc;

use http::HeaderValue;
use ring::digest;
use secrecy::{ExposeSecret, SecretString};

use super::cloud::CloudIdentity;
use crate::config::Environment;
use crate::failure::Failure;
use crate::guard::redact;
use crate::proto::ErrorReason;

#[derive(Clone)]
pub struct Credential(Arc<(Secret, Vec<u8>)>);

enum Secret {
    None,
    Key(SecretString),
    Cloud(CloudIdentity),
}

impl Credential {
    pub fn none() -> Self {
        Self(Arc::new((Secret::None, Vec::new())))
    }

    pub(super) fn cloud(identity: CloudIdentity) -> Self {
        Self(Arc::new((Secret::Cloud(identity), b"cloud".to_vec())))
    }

    /// `source` names where the key came from, for the error.
    pub(super) fn key(key: &str, source: &str) -> Result<Self, Failure> {
        let key = key.trim_start_matches('\u{feff}').trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(missing(format!(
                "{source} must hold one key, with no spaces or other text"
            )));
        }
        let fingerprint = digest::digest(&digest::SHA256, key.as_bytes())
            .as_ref()
            .to_vec();
        Ok(Self(Arc::new((Secret::Key(key.into()), fingerprint))))
    }

    /// From the file if one is named, or else from the first of the variables that is set.
    pub(super) fn read(
        provider: &str,
        variables: &[String],
        file: &str,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        if !file.is_empty() {
            let key = std::fs::read_to_string(environment.path(file));
            return Self::key(
                &key.map_err(|error| {
                    missing(format!("cannot read {provider}'s key from {file}: {error}"))
                })?,
                file,
            );
        }
        let set = variables
            .iter()
            .find_map(|variable| Some(Self::key(environment.var(variable)?, variable)));
        set.unwrap_or_else(|| {
            Err(missing(format!(
                "there is no key for {provider}; set {}",
                variables.join(" or ")
            )))
        })
    }

    /// Tells one account from another, and does not give the key away.
    pub fn fingerprint(&self) -> &[u8] {
        &self.0.1
    }

    pub(super) async fn authorize(
        &self,
        request: &mut reqwest::Request,
        key_header: &'static str,
    ) -> Result<(), Failure> {
        match &self.0.0 {
            Secret::None => Ok(()),
            Secret::Key(key) => set_key(request, key_header, key.expose_secret()),
            Secret::Cloud(identity) => Box::pin(identity.authorize(request)).await,
        }
    }

    /// Providers quote keys in their errors.
    pub(super) fn mask(&self, failure: Failure) -> Failure {
        let mask = |text: &str| {
            let text = match &self.0.0 {
                Secret::Key(key) => text.replace(key.expose_secret(), "[redacted:api_key]"),
                _ => text.to_owned(),
            };
            redact(&text).into_owned()
        };
        let (detail, code) = (mask(&failure.detail), mask(&failure.provider_code));
        failure.with_detail(detail).with_code(code)
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").finish_non_exhaustive()
    }
}

pub(super) fn set_key(
    request: &mut reqwest::Request,
    header: &'static str,
    key: &str,
) -> Result<(), Failure> {
    let scheme = if header == "authorization" {
        "Bearer "
    } else {
        ""
    };
    let mut value = HeaderValue::try_from([scheme, key].concat())
        .map_err(|_| missing("the key cannot go in a header"))?;
    value.set_sensitive(true);
    request.headers_mut().insert(header, value);
    Ok(())
}

pub(super) fn missing(message: impl Into<String>) -> Failure {
    Failure::new(ErrorReason::MissingCredentials, message)
}
