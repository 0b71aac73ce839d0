//! A certificate for loopback, and the mock behind it.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::serve::Listener;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::Outcome;

pub struct Certificate {
    pub pem: String,
    pub key: String,
}

struct Secure(TcpListener, TlsAcceptor);

impl Certificate {
    pub fn new() -> Outcome<Self> {
        #[expect(deprecated, reason = "ring is what Turnpike itself is built with")]
        rustls::crypto::ring::default_provider()
            .install_default()
            .ok();
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        Ok(Self {
            pem: made.cert.pem(),
            key: made.signing_key.serialize_pem(),
        })
    }

    pub fn serve(&self, listener: TcpListener, routes: axum::Router) -> Outcome {
        let chain = vec![CertificateDer::from_pem_slice(self.pem.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        let provider = rustls::crypto::CryptoProvider::get_default()
            .ok_or("there is no cryptography")?
            .clone();
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        tokio::spawn(axum::serve(Secure(listener, Arc::new(config).into()), routes).into_future());
        Ok(())
    }
}

impl Listener for Secure {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (socket, address) = Listener::accept(&mut self.0).await;
            socket.set_nodelay(true).ok();
            if let Ok(secure) = self.1.accept(socket).await {
                return (secure, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}
