//! The settings that outbound HTTP clients share.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

use super::proxy;
use crate::limits::Limits;

/// Starts a client that follows no redirect and retries nothing, so that a request and its secrets
/// go only to the URL that it names, and only once.
pub(crate) fn client_builder(limits: &Limits) -> reqwest::ClientBuilder {
    install_crypto_provider();
    reqwest::Client::builder()
        .user_agent(concat!("turnpike/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(limits.connect_timeout)
        .proxy(proxy::for_reqwest())
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
}

/// Returns the one source of cryptography for Turnpike's own TLS, and installs it for the libraries
/// that take the process's default.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but unlike aws-lc it builds in seconds"
)]
pub(crate) fn install_crypto_provider() -> Arc<CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    // An error means that the process has its default already.
    _ = provider.clone().install_default();
    Arc::new(provider)
}
