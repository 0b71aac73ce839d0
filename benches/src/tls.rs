//! A certificate for loopback, and a listener that serves TLS with it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::serve::Listener;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::BenchResult;

/// A self-signed certificate for 127.0.0.1, which is also its own authority.
pub struct Certificate {
    pub pem: String,
    pub key_pem: String,
}

/// axum has no TLS of its own. This listener does one handshake at a time.
pub struct TlsListener {
    tcp: TcpListener,
    acceptor: TlsAcceptor,
}

/// This must come before any TLS config or HTTP client is built.
pub fn install_crypto_provider() {
    #[expect(deprecated, reason = "ring is what Turnpike itself is built with")]
    let provider = rustls::crypto::ring::default_provider();
    provider.install_default().ok();
}

impl Certificate {
    pub fn new() -> BenchResult<Self> {
        let generated = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        Ok(Self {
            pem: generated.cert.pem(),
            key_pem: generated.signing_key.serialize_pem(),
        })
    }
}

impl TlsListener {
    pub fn new(tcp: TcpListener, certificate: &Certificate) -> BenchResult<Self> {
        let chain = vec![CertificateDer::from_pem_slice(certificate.pem.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(certificate.key_pem.as_bytes())?;
        let provider = CryptoProvider::get_default().ok_or("there is no cryptography")?;
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        let acceptor = TlsAcceptor::from(Arc::new(config));
        Ok(Self { tcp, acceptor })
    }
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (socket, address) = Listener::accept(&mut self.tcp).await;
            socket.set_nodelay(true).ok();
            if let Ok(stream) = self.acceptor.accept(socket).await {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
