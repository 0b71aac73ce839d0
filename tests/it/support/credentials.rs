//! Made-up keys, secrets and certificates.

use std::fs;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::json::merged;

/// The mock provider's API key. A server under test reads it from the variable `KEY`.
pub const KEY: &str = "the-providers-key";

/// The `TURNPIKE_SECRET` of a server under test.
pub const SECRET: &str = "a secret of more than thirty-two bytes";

/// Builds an entry of `auth.keys` with the scope `run`. The key's secret is its name.
pub fn api_key(name: &str, overrides: Value) -> Value {
    let sha256 = hex::encode(digest(&SHA256, name.as_bytes()));
    let entry = json!({"name": name, "sha256": sha256, "scopes": ["run"]});
    merged(entry, overrides)
}

/// A certificate authority, and a certificate for 127.0.0.1 that it signed. All are in PEM.
pub struct Certificates {
    pub authority: String,
    pub certificate: String,
    /// The private key of `certificate`.
    pub key: String,
}

impl Certificates {
    /// Generates a set that shares no key with any other.
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(DnType::CommonName, "authority");
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();

        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();

        Self {
            authority: authority.pem(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
        }
    }

    /// Writes the files `ca`, `cert` and `key` in `folder`.
    pub fn write_to(&self, folder: &Path) {
        fs::write(folder.join("ca"), &self.authority).unwrap();
        fs::write(folder.join("cert"), &self.certificate).unwrap();
        fs::write(folder.join("key"), &self.key).unwrap();
    }
}
