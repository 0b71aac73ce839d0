//! TLS, and mutual TLS, for the gRPC port.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::config::Environment;
use crate::failure::Faults;
use crate::outbound::endpoint::choose_crypto;
use crate::proto::config::Tls;

pub fn acceptor(tls: &Tls, environment: &Environment, faults: &mut Faults) -> Option<TlsAcceptor> {
    let chain = faults.check("tls.cert", certificates(&tls.cert, environment));
    let key = PrivateKeyDer::from_pem_file(environment.path(&tls.key));
    let key = faults.check(
        "tls.key",
        key.map_err(|error| format!("cannot read a PEM private key from {:?}: {error}", tls.key)),
    );
    let verifier = match tls.client_ca.as_str() {
        "" => WebPkiClientVerifier::no_client_auth(),
        file => faults.check("tls.client_ca", verifier(file, environment))?,
    };
    let builder = faults.check(
        "tls",
        ServerConfig::builder_with_provider(choose_crypto()).with_safe_default_protocol_versions(),
    )?;
    let config = builder
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain?, key?);
    let mut config = faults.check(
        "tls.key",
        config.map_err(|error| format!("does not go with `cert`: {error}")),
    )?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Some(Arc::new(config).into())
}

fn verifier(file: &str, environment: &Environment) -> Result<Arc<dyn ClientCertVerifier>, String> {
    let mut roots = RootCertStore::empty();
    certificates(file, environment)?
        .into_iter()
        .try_for_each(|authority| roots.add(authority))
        .map_err(|error| error.to_string())?;
    WebPkiClientVerifier::builder_with_provider(roots.into(), choose_crypto())
        .build()
        .map_err(|error| error.to_string())
}

fn certificates(
    file: &str,
    environment: &Environment,
) -> Result<Vec<CertificateDer<'static>>, String> {
    let found = CertificateDer::pem_file_iter(environment.path(file))
        .and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = found.map_err(|error| format!("cannot read {file:?}: {error}"))?;
    if found.is_empty() {
        Err(format!("{file:?} has no PEM certificate"))
    } else {
        Ok(found)
    }
}
