//! The address to serve on, and whether it is safe to.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::proto::config::Config;

const DEFAULT_LISTEN: &str = "127.0.0.1:50051";

/// Resolves the config's `listen`, which is empty for the default.
pub(crate) fn listen_address(listen: &str) -> Result<SocketAddr, String> {
    let text = if listen.is_empty() {
        DEFAULT_LISTEN
    } else {
        listen
    };

    if let Ok(mut addresses) = text.to_socket_addrs()
        && let Some(address) = addresses.next()
    {
        return Ok(address);
    }
    Err(format!(
        "{listen:?} is not an address and a port, such as {DEFAULT_LISTEN}"
    ))
}

/// Refuses an address that other machines can reach, unless callers are checked or the operator
/// has said that they need not be. Whoever can reach an open port can spend the operator's money.
pub fn check_exposure(config: &Config, address: SocketAddr) -> Result<(), Failure> {
    let is_loopback = address.ip().to_canonical().is_loopback();
    let has_mutual_tls = config
        .tls
        .as_ref()
        .is_some_and(|tls| !tls.client_ca.is_empty());
    if is_loopback || config.auth.is_some() || has_mutual_tls || config.allow_unauthenticated {
        return Ok(());
    }

    let message = format!(
        "other machines can reach {address}; set `auth` (see `turnpike keygen`), \
         or `allow_unauthenticated: true`"
    );
    Err(Failure::at(ErrorReason::InvalidConfig, "listen", message))
}

pub fn cannot_listen(error: io::Error) -> Failure {
    Failure::at(ErrorReason::InvalidConfig, "listen", error)
}
