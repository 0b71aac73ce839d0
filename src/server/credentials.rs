//! The credentials in a request's headers, and whether a connection has shown any.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use http::HeaderMap;

use crate::service::Credentials;

/// Records that a request on a connection has shown a valid key, or needed none because the config
/// has no `auth`. Clones share the record.
#[derive(Clone, Default)]
pub struct PeerStatus {
    is_authenticated: Arc<AtomicBool>,
}

impl PeerStatus {
    pub fn mark_authenticated(&self) {
        self.is_authenticated.store(true, Relaxed);
    }

    pub fn is_authenticated(&self) -> bool {
        self.is_authenticated.load(Relaxed)
    }
}

pub fn from_headers(headers: &HeaderMap) -> Credentials<'_> {
    Credentials {
        api_key: header(headers, "authorization").and_then(bearer_token),
        traceparent: header(headers, "traceparent"),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn bearer_token(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        Some(token.trim())
    } else {
        None
    }
}
