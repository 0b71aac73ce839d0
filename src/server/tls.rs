//! TLS, and mutual TLS, for the port that is served.

use std::sync::Arc;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::config::Environment;
use crate::failure::Faults;
use crate::outbound::client::install_crypto_provider;
use crate::proto::config::Tls;

/// Builds the acceptor, or returns `None` with at least one fault noted.
pub fn acceptor(tls: &Tls, environment: &Environment, faults: &mut Faults) -> Option<TlsAcceptor> {
    // All three files are read before giving up, so that their faults are reported together.
    let chain = faults.check("tls.cert", certificates(&tls.cert, environment));
    let key = faults.check("tls.key", private_key(&tls.key, environment));
    let verifier = faults.check(
        "tls.client_ca",
        client_verifier(&tls.client_ca, environment),
    )?;

    let builder = ServerConfig::builder_with_provider(install_crypto_provider())
        .with_safe_default_protocol_versions();
    let config = faults
        .check("tls", builder)?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain?, key?)
        .map_err(|error| format!("does not go with `cert`: {error}"));

    let mut config = faults.check("tls.key", config)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Some(TlsAcceptor::from(Arc::new(config)))
}

/// With no `file` of authorities, a client is asked for no certificate.
fn client_verifier(
    file: &str,
    environment: &Environment,
) -> Result<Arc<dyn ClientCertVerifier>, String> {
    if file.is_empty() {
        return Ok(WebPkiClientVerifier::no_client_auth());
    }

    let mut roots = RootCertStore::empty();
    for authority in certificates(file, environment)? {
        roots.add(authority).map_err(|error| error.to_string())?;
    }
    WebPkiClientVerifier::builder_with_provider(roots.into(), install_crypto_provider())
        .build()
        .map_err(|error| error.to_string())
}

fn private_key(file: &str, environment: &Environment) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_file(environment.path(file))
        .map_err(|error| format!("cannot read a PEM private key from {file:?}: {error}"))
}

fn certificates(
    file: &str,
    environment: &Environment,
) -> Result<Vec<CertificateDer<'static>>, String> {
    let unreadable = |error: pem::Error| format!("cannot read {file:?}: {error}");
    let entries = CertificateDer::pem_file_iter(environment.path(file)).map_err(unreadable)?;
    let certificates: Vec<_> = entries.collect::<Result<_, _>>().map_err(unreadable)?;

    if certificates.is_empty() {
        return Err(format!("{file:?} has no PEM certificate"));
    }
    Ok(certificates)
}
