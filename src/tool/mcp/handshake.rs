//! Finds out which era of MCP a server speaks, and begins a session in it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::protocol::{Capabilities, Era, LEGACY_VERSION, MODERN_VERSION, client_info};
use super::rpc::{McpError, Peer, Request, RpcError};

/// Some legacy servers never answer a method that they do not know.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// What a server says of itself at the start.
pub(super) struct Greeting {
    pub era: Era,
    pub instructions: String,
    /// Whether it says when its tools change.
    pub announces_changes: bool,
}

/// The result of `server/discover` or of `initialize`. A member of the wrong type is not a fault.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServerDescription {
    supported_versions: Value,
    protocol_version: Value,
    capabilities: Value,
    instructions: Value,
}

/// Probes with `server/discover`, as the specification advises, and falls back to `initialize`.
pub(super) async fn probe_first(
    peer: &Peer,
    capabilities: Capabilities,
) -> Result<Greeting, McpError> {
    match timeout(PROBE_TIMEOUT, discover(peer, capabilities)).await {
        Ok(Ok(greeting)) => Ok(greeting),
        Ok(Err(error @ (McpError::NoCredentials(_) | McpError::NotSent(_)))) => Err(error),
        Ok(Err(error)) if peer.is_closed() => Err(error),
        // A server that refuses both says more about the request that it knows.
        Ok(Err(probe_error)) => match initialize(peer, capabilities).await {
            Err(error) if is_unknown_method(&error) => Err(probe_error),
            outcome => outcome,
        },
        // It may be a modern server that is slow to start.
        Err(_) => initialize_first(peer, capabilities).await,
    }
}

/// Begins with `initialize`, for a server that a probe does harm to.
pub(super) async fn initialize_first(
    peer: &Peer,
    capabilities: Capabilities,
) -> Result<Greeting, McpError> {
    match initialize(peer, capabilities).await {
        Err(error) if error.rpc_error().is_some() => {
            let discovered = timeout(PROBE_TIMEOUT, discover(peer, capabilities)).await;
            match discovered {
                Ok(Ok(greeting)) => Ok(greeting),
                Ok(Err(_)) | Err(_) => Err(error),
            }
        }
        outcome => outcome,
    }
}

pub(super) async fn discover(
    peer: &Peer,
    capabilities: Capabilities,
) -> Result<Greeting, McpError> {
    let params = json!({ "_meta": Era::Modern.meta(capabilities) });
    let ask = || peer.request(Era::Modern.request("server/discover"), |_| &params);

    let mut outcome = ask().await;
    if let Err(error) = &outcome
        && let Some(error) = error.rpc_error()
        && error.code == RpcError::UNSUPPORTED_VERSION
        && has_modern_version(&error.data["supported"])
    {
        // During a rollout, one replica can refuse a version that the server as a whole supports.
        outcome = ask().await;
    }

    let description = ServerDescription::read(&outcome?);
    if !has_modern_version(&description.supported_versions) {
        return Err(no_common_version(&description.supported_versions));
    }
    Ok(description.into_greeting(Era::Modern))
}

async fn initialize(peer: &Peer, capabilities: Capabilities) -> Result<Greeting, McpError> {
    let params = json!({
        "protocolVersion": LEGACY_VERSION,
        "capabilities": capabilities.to_json(),
        "clientInfo": client_info(),
    });
    let result = peer.request(Request::new("initialize"), |_| params).await?;

    let description = ServerDescription::read(&result);
    // The server may answer with an older version. Tools work the same way in all of them.
    let Some(version) = description.protocol_version.as_str() else {
        return Err(McpError::Unusable("has no `protocolVersion`".to_owned()));
    };
    peer.begin_legacy_session(version).await?;
    Ok(description.into_greeting(Era::Legacy))
}

impl ServerDescription {
    fn read(result: &RawValue) -> Self {
        serde_json::from_str(result.get()).unwrap_or_default()
    }

    fn into_greeting(self, era: Era) -> Greeting {
        let instructions = self.instructions.as_str().unwrap_or_default();
        Greeting {
            era,
            instructions: instructions.trim().to_owned(),
            announces_changes: self.capabilities["tools"]["listChanged"] == true,
        }
    }
}

fn has_modern_version(versions: &Value) -> bool {
    let mut versions = versions.as_array().into_iter().flatten();
    versions.any(|version| version == MODERN_VERSION)
}

fn no_common_version(versions: &Value) -> McpError {
    McpError::Unusable(format!(
        "names the versions {versions}, and not {MODERN_VERSION}"
    ))
}

fn is_unknown_method(error: &McpError) -> bool {
    let error = error.rpc_error();
    error.is_some_and(|error| error.code == RpcError::METHOD_NOT_FOUND)
}
