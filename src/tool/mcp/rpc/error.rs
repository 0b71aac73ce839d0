//! Why a request to an MCP server has no result.

use std::fmt;

use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use crate::tool::endpoint::SendError;

/// Its texts can quote the server, so they must be masked before anyone reads them.
#[derive(Clone, Debug, PartialEq)]
pub enum McpError {
    /// There are no credentials to send the request with. A model may be told this cause.
    NoCredentials(String),
    /// The request never left.
    NotSent(String),
    /// The server answered with an HTTP status of failure, and perhaps with an error in the body.
    Status(StatusCode, Option<RpcError>),
    /// The server answered with an error.
    Rpc(RpcError),
    /// The server answered with what cannot be used. The text completes "its reply …".
    Unusable(String),
    /// The request may have arrived, but no answer will.
    Broken(String),
}

/// The `error` of a JSON-RPC response.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

impl RpcError {
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
}

impl McpError {
    pub fn timed_out() -> Self {
        Self::Broken("it did not answer in time".to_owned())
    }

    /// The server's own error, whatever the status that came with it.
    pub fn rpc_error(&self) -> Option<&RpcError> {
        match self {
            Self::Rpc(error) | Self::Status(_, Some(error)) => Some(error),
            _ => None,
        }
    }

    /// Whether the server refused the request in one of the ways that servers refuse a session that
    /// they do not know. That is nearly any way.
    pub fn may_mean_lost_session(&self) -> bool {
        match self {
            Self::Status(status, _) => *status != StatusCode::TOO_MANY_REQUESTS,
            Self::Rpc(_) => true,
            _ => false,
        }
    }

    /// Whether the request itself is blamed. A server that is failing, and a gateway whose server
    /// has died, use the other errors both for a request that ran and for one that did not.
    pub fn says_request_is_invalid(&self) -> bool {
        match self {
            Self::Status(status, _) => {
                matches!(status.as_u16(), 400 | 401 | 403 | 404 | 410 | 422)
            }
            Self::Rpc(error) => {
                [RpcError::INVALID_REQUEST, RpcError::INVALID_PARAMS].contains(&error.code)
            }
            _ => false,
        }
    }

    /// Whether the server did not accept the request's credentials.
    pub fn is_unauthorized(&self) -> bool {
        matches!(
            self,
            Self::Status(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _)
        )
    }
}

impl fmt::Display for McpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCredentials(cause) | Self::NotSent(cause) | Self::Broken(cause) => {
                f.write_str(cause)
            }
            Self::Status(status, _) if status.is_redirection() => {
                write!(f, "it answered HTTP {status}; set `url` to where it leads")
            }
            Self::Status(status, None) => write!(f, "it answered HTTP {status}"),
            Self::Status(status, Some(error)) => {
                write!(f, "it answered HTTP {status}: {}", error.message)
            }
            Self::Rpc(error) => write!(f, "it answered error {}: {}", error.code, error.message),
            Self::Unusable(fault) => write!(f, "its reply {fault}"),
        }
    }
}

impl From<SendError> for McpError {
    fn from(error: SendError) -> Self {
        match error {
            SendError::NoCredentials(cause) => Self::NoCredentials(cause),
            SendError::Unreachable(cause) => Self::NotSent(cause),
            SendError::Broken(cause) => Self::Broken(cause),
        }
    }
}

impl From<reqwest::Error> for McpError {
    fn from(error: reqwest::Error) -> Self {
        SendError::from(error).into()
    }
}
