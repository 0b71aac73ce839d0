//! The URL of an HTTP tool or an MCP server, and the credentials with which it is reached.

use std::error::Error;

use bytes::Bytes;
use http::{HeaderMap, Method};
use reqwest::Response;
use url::Url;

use super::credentials::CallerToken;
use crate::failure::Faults;
use crate::outbound::endpoint::{Endpoint, EndpointFactory};
use crate::outbound::masking::mask;
use crate::proto::config;

/// Sends requests to one of the operator's URLs, as the operator or as the user.
pub(super) struct ToolEndpoint {
    endpoint: Endpoint,
    takes_caller_token: bool,
}

/// A request that has no credentials yet.
pub(super) struct EndpointRequest<'a> {
    pub method: Method,
    /// It must have the endpoint's origin.
    pub url: &'a Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub caller_token: Option<&'a CallerToken>,
}

/// Why a request has no response. The causes are for the log, and hold no secret and no URL.
#[derive(Debug)]
pub(super) enum SendError {
    /// The request has no credentials to be sent with. A model may be told this cause.
    NoCredentials(String),
    /// The request never left.
    Unreachable(String),
    /// The connection broke, so the request may have arrived.
    Broken(String),
}

impl ToolEndpoint {
    /// Checks the config at `path`.
    pub fn of_http_tool(
        config: &config::HttpEndpoint,
        endpoints: &EndpointFactory,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        Some(Self {
            endpoint: endpoints.endpoint(&config.url, &config.headers_env, path, faults)?,
            takes_caller_token: config.caller_credentials,
        })
    }

    /// Checks the config at `path`.
    pub fn of_mcp_server(
        config: &config::McpServer,
        endpoints: &EndpointFactory,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        Some(Self {
            endpoint: endpoints.endpoint(&config.url, &config.headers_env, path, faults)?,
            takes_caller_token: config.caller_credentials,
        })
    }

    pub fn url(&self) -> &Url {
        &self.endpoint.url
    }

    /// Whether requests carry the user's own token, and cannot be made without one.
    pub fn takes_caller_token(&self) -> bool {
        self.takes_caller_token
    }

    /// Says what in the operator's environment keeps every request from being sent.
    pub fn warning(&self) -> Option<String> {
        let unset = self.endpoint.headers.as_ref().err()?;
        Some(unset.to_string())
    }

    /// Never repeats a request that the server may have acted on.
    pub async fn send(&self, request: EndpointRequest<'_>) -> Result<Response, SendError> {
        let operators_headers = self.endpoint.headers.clone();
        let operators_headers =
            operators_headers.map_err(|unset| SendError::NoCredentials(unset.to_string()))?;

        let mut builder = self
            .endpoint
            .client
            .request(request.method, request.url.clone())
            .headers(request.headers)
            .headers(operators_headers)
            .body(request.body);
        if self.takes_caller_token {
            let Some(token) = request.caller_token else {
                let cause = "the request has no token for it in `tool_credentials`";
                return Err(SendError::NoCredentials(cause.to_owned()));
            };
            builder = builder.bearer_auth(token.expose());
        }
        builder.send().await.map_err(SendError::from)
    }

    /// Hides the credentials that a request carried, because a refusal often quotes them.
    pub fn mask(&self, text: String, caller_token: Option<&CallerToken>) -> String {
        let text = mask(text, caller_token.map(CallerToken::expose).into_iter());
        self.endpoint.mask(text)
    }
}

impl SendError {
    pub fn into_cause(self) -> String {
        match self {
            Self::NoCredentials(cause) | Self::Unreachable(cause) | Self::Broken(cause) => cause,
        }
    }
}

impl From<reqwest::Error> for SendError {
    fn from(error: reqwest::Error) -> Self {
        let was_never_sent = error.is_connect() || error.is_builder();
        let error = error.without_url();

        let mut cause = error.to_string();
        let mut source = error.source();
        while let Some(inner) = source {
            cause = format!("{cause}: {inner}");
            source = inner.source();
        }

        if was_never_sent {
            Self::Unreachable(cause)
        } else {
            Self::Broken(cause)
        }
    }
}
