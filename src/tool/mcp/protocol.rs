//! The versions of MCP, and what Turnpike says of itself in each.

use http::HeaderValue;
use serde_json::{Map, Value, json};

use super::rpc::{Request, VERSION_HEADER};

pub(super) const MODERN_VERSION: &str = "2026-07-28";
/// The last version that begins with `initialize`.
pub(super) const LEGACY_VERSION: &str = "2025-11-25";

/// The specification's two kinds of server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Era {
    /// Each request says which version it speaks, and what the client can do.
    Modern,
    /// A handshake says so for the whole session.
    Legacy,
}

/// What a server may ask of Turnpike. It is never offered sampling or roots.
#[derive(Clone, Copy)]
pub(super) struct Capabilities {
    pub elicitation: bool,
}

impl Era {
    pub fn request(self, method: &'static str) -> Request<'static> {
        let mut request = Request::new(method);
        if self == Self::Modern {
            let version = HeaderValue::from_static(MODERN_VERSION);
            request.headers.insert(VERSION_HEADER, version);
        }
        request
    }

    /// What every request has in its `_meta`.
    pub fn meta(self, capabilities: Capabilities) -> Map<String, Value> {
        let mut meta = Map::new();
        if self == Self::Modern {
            let mut add = |name: &str, value: Value| {
                meta.insert(format!("io.modelcontextprotocol/{name}"), value);
            };
            add("protocolVersion", MODERN_VERSION.into());
            add("clientInfo", client_info());
            add("clientCapabilities", capabilities.to_json());
        }
        meta
    }
}

impl Capabilities {
    pub fn to_json(self) -> Value {
        if self.elicitation {
            json!({ "elicitation": { "form": {}, "url": {} } })
        } else {
            json!({})
        }
    }
}

pub(super) fn client_info() -> Value {
    json!({ "name": "turnpike", "version": env!("CARGO_PKG_VERSION") })
}
