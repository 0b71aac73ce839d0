//! The address to serve on, and whether it is safe to.

use std::net::{SocketAddr, ToSocketAddrs};

use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::proto::config::Config;

const DEFAULT_LISTEN: &str = "127.0.0.1:50051";

pub(crate) fn listen_address(listen: &str) -> Result<SocketAddr, String> {
    let mut addresses = if listen.is_empty() {
        DEFAULT_LISTEN
    } else {
        listen
    }
    .to_socket_addrs()
    .into_iter()
    .flatten();
    addresses
        .next()
        .ok_or_else(|| format!("{listen:?} is not an address and a port, such as {DEFAULT_LISTEN}"))
}

/// Whoever can reach an open port can spend the operator's money.
pub fn check_exposure(config: &Config, address: SocketAddr) -> Result<(), Failure> {
    let checks_callers = config.auth.is_some()
        || config
            .tls
            .as_ref()
            .is_some_and(|tls| !tls.client_ca.is_empty());
    if address.ip().to_canonical().is_loopback() || checks_callers || config.allow_unauthenticated {
        return Ok(());
    }
    let message = format!(
        "other machines can reach {address}; set `auth` (see `turnpike keygen`), or `allow_unauthenticated: true`"
    );
    Err(Failure::at(ErrorReason::InvalidConfig, "listen", message))
}

pub fn cannot_listen(error: std::io::Error) -> Failure {
    Failure::at(ErrorReason::InvalidConfig, "listen", error)
}
