//! Signs the JWT with which a client proves that it has its private key, as RFC 7523 describes.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use ring::error::Unspecified;
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair, Ed25519KeyPair,
    RSA_PKCS1_SHA256, RsaKeyPair,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use secrecy::SecretString;
use serde_json::json;
use uuid::Uuid;

use crate::outbound::login::LoginError;

/// An assertion is used once and at once, so this only has to cover a server's clock being ahead.
const LIFETIME_SECONDS: i64 = 300;

/// A private key, whose kind decides the algorithm.
pub(super) enum SigningKey {
    Rsa(RsaKeyPair),
    P256(EcdsaKeyPair),
    P384(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

impl SigningKey {
    /// The error never quotes the key, as the parser's own may.
    pub fn from_pem(pem: &str) -> Result<Self, LoginError> {
        let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs8(key)) => Self::from_pkcs8(key.secret_pkcs8_der()),
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der())
                .ok()
                .map(Self::Rsa),
            _ => None,
        };
        key.ok_or_else(|| {
            LoginError::new(
                "the private key must be RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519, in \
                 PEM as `openssl pkcs8 -topk8 -nocrypt` writes it",
            )
        })
    }

    fn from_pkcs8(der: &[u8]) -> Option<Self> {
        let random = SystemRandom::new();
        if let Ok(key) = RsaKeyPair::from_pkcs8(der) {
            return Some(Self::Rsa(key));
        }
        if let Ok(key) = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, der, &random) {
            return Some(Self::P256(key));
        }
        if let Ok(key) = EcdsaKeyPair::from_pkcs8(&ECDSA_P384_SHA384_FIXED_SIGNING, der, &random) {
            return Some(Self::P384(key));
        }
        // OpenSSL leaves out the public key, against which the checked form would compare.
        let key = Ed25519KeyPair::from_pkcs8_maybe_unchecked(der);
        key.ok().map(Self::Ed25519)
    }

    /// `key_id` may be empty.
    pub fn client_assertion(
        &self,
        key_id: &str,
        client_id: &str,
        audience: &str,
    ) -> Result<SecretString, LoginError> {
        let mut header = json!({"alg": self.algorithm(), "typ": "JWT"});
        if !key_id.is_empty() {
            header["kid"] = key_id.into();
        }
        let now = Timestamp::now().as_second();
        let claims = json!({
            "iss": client_id,
            "sub": client_id,
            "aud": audience,
            "jti": Uuid::new_v4().to_string(),
            "iat": now,
            "exp": now + LIFETIME_SECONDS,
        });

        let header = BASE64_URL_SAFE_NO_PAD.encode(header.to_string());
        let claims = BASE64_URL_SAFE_NO_PAD.encode(claims.to_string());
        let message = format!("{header}.{claims}");
        let Ok(signature) = self.sign(message.as_bytes()) else {
            return Err(LoginError::new("the private key could not sign"));
        };
        let signature = BASE64_URL_SAFE_NO_PAD.encode(signature);
        Ok(format!("{message}.{signature}").into())
    }

    fn algorithm(&self) -> &'static str {
        match self {
            Self::Rsa(_) => "RS256",
            Self::P256(_) => "ES256",
            Self::P384(_) => "ES384",
            Self::Ed25519(_) => "EdDSA",
        }
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let random = SystemRandom::new();
        match self {
            Self::Rsa(key) => {
                let mut signature = vec![0; key.public().modulus_len()];
                key.sign(&RSA_PKCS1_SHA256, &random, message, &mut signature)?;
                Ok(signature)
            }
            Self::P256(key) | Self::P384(key) => Ok(key.sign(&random, message)?.as_ref().to_vec()),
            Self::Ed25519(key) => Ok(key.sign(message).as_ref().to_vec()),
        }
    }
}
