//! The URL of an HTTP tool or an MCP server, and the credentials with which it is reached.

use std::collections::BTreeMap;
use std::error::Error;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{HeaderMap, Method, StatusCode};
use reqwest::Response;
use url::Url;

use super::credentials::CallerToken;
use super::oauth::{Accounts, OAuthClient, ResourceKind};
use crate::failure::Faults;
use crate::outbound::endpoint::{Endpoint, EndpointFactory};
use crate::outbound::login::LoginError;
use crate::outbound::masking::mask;
use crate::proto::config;

/// Sends requests to one of the operator's URLs, as the operator or as the user.
pub(super) struct ToolEndpoint {
    endpoint: Endpoint,
    takes_caller_token: bool,
    /// With it, a user's token is exchanged, and never sent to the URL.
    oauth: Option<Box<Accounts>>,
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

/// What the config says of an HTTP tool and of an MCP server alike.
struct Settings<'a> {
    kind: ResourceKind,
    url: &'a str,
    headers_env: &'a BTreeMap<String, String>,
    caller_credentials: bool,
    oauth: Option<&'a config::OAuthClient>,
}

impl ToolEndpoint {
    /// Checks the config at `path`.
    pub fn of_http_tool(
        config: &config::HttpEndpoint,
        endpoints: &EndpointFactory,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        let settings = Settings {
            kind: ResourceKind::HttpTool,
            url: &config.url,
            headers_env: &config.headers_env,
            caller_credentials: config.caller_credentials,
            oauth: config.oauth.as_ref(),
        };
        Self::new(&settings, endpoints, path, faults)
    }

    /// Checks the config at `path`.
    pub fn of_mcp_server(
        config: &config::McpServer,
        endpoints: &EndpointFactory,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        let settings = Settings {
            kind: ResourceKind::McpServer,
            url: &config.url,
            headers_env: &config.headers_env,
            caller_credentials: config.caller_credentials,
            oauth: config.oauth.as_ref(),
        };
        Self::new(&settings, endpoints, path, faults)
    }

    fn new(
        settings: &Settings<'_>,
        endpoints: &EndpointFactory,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        let endpoint = endpoints.endpoint(settings.url, settings.headers_env, path, faults)?;
        settings.check_one_identity(&endpoint.url, path, faults);

        let mut oauth = None;
        if let Some(config) = settings.oauth {
            let environment = endpoints.environment;
            let client =
                OAuthClient::new(config, settings.kind, &endpoint, environment, path, faults)?;
            oauth = Some(Box::new(Accounts::new(client)));
        }
        Some(Self {
            endpoint,
            takes_caller_token: settings.caller_credentials,
            oauth,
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
        match &self.endpoint.headers {
            Ok(_) => self.oauth.as_ref()?.warning(),
            Err(unset) => Some(unset.to_string()),
        }
    }

    /// Never repeats a request that the server may have acted on.
    pub async fn send(&self, request: EndpointRequest<'_>) -> Result<Response, SendError> {
        if request.url.origin() != self.url().origin() {
            let cause = "the request is for another origin than the configured one";
            return Err(SendError::Unreachable(cause.to_owned()));
        }

        let caller_token = self.accepted(request.caller_token);
        if self.takes_caller_token && caller_token.is_none() {
            let cause = "the request has no token for it in `tool_credentials`";
            return Err(SendError::NoCredentials(cause.to_owned()));
        }

        if let Some(accounts) = &self.oauth {
            // The box keeps a login's state out of the future of every other request.
            return Box::pin(self.send_with_oauth(&request, accounts, caller_token)).await;
        }
        let bearer_token = caller_token.map(CallerToken::expose);
        let response = self.send_once(&request, bearer_token).await?;
        if let Some(token) = caller_token
            && response.status() == StatusCode::UNAUTHORIZED
        {
            token.mark_refused();
        }
        Ok(response)
    }

    /// Hides the credentials that a request carried, because a refusal often quotes them.
    pub fn mask(&self, text: String, caller_token: Option<&CallerToken>) -> String {
        let mut text = mask(text, caller_token.map(CallerToken::expose).into_iter());
        if let Some(accounts) = &self.oauth {
            text = accounts.mask(text, self.accepted(caller_token));
        }
        self.endpoint.mask(text)
    }

    /// An endpoint that is reached as the operator is never sent a user's token.
    fn accepted<'a>(&self, caller_token: Option<&'a CallerToken>) -> Option<&'a CallerToken> {
        if self.takes_caller_token {
            caller_token
        } else {
            None
        }
    }

    async fn send_with_oauth(
        &self,
        request: &EndpointRequest<'_>,
        accounts: &Accounts,
        id_token: Option<&CallerToken>,
    ) -> Result<Response, SendError> {
        let report = |error| report_failed_login(&error, id_token);
        let mut authorization = accounts.authorize(id_token).await.map_err(report)?;
        loop {
            let bearer_token = authorization.bearer_token();
            if let Some(id_token) = id_token {
                id_token.record_exchange(bearer_token);
            }
            let response = self.send_once(request, Some(bearer_token)).await?;
            if !authorization.renew_after(&response).await.map_err(report)? {
                if let Some(id_token) = id_token
                    && response.status() == StatusCode::UNAUTHORIZED
                {
                    id_token.mark_refused();
                }
                return Ok(response);
            }
        }
    }

    async fn send_once(
        &self,
        request: &EndpointRequest<'_>,
        bearer_token: Option<&str>,
    ) -> Result<Response, SendError> {
        let operators_headers = self.endpoint.headers.clone();
        let operators_headers =
            operators_headers.map_err(|unset| SendError::NoCredentials(unset.to_string()))?;

        let mut builder = self
            .endpoint
            .client
            .request(request.method.clone(), request.url.clone())
            .headers(request.headers.clone())
            .headers(operators_headers)
            .body(request.body.clone());
        if let Some(token) = bearer_token {
            builder = builder.bearer_auth(token);
        }
        builder.send().await.map_err(SendError::from)
    }
}

impl Settings<'_> {
    /// A request has one `Authorization` header, and the operator's must never stand for a user's.
    fn check_one_identity(&self, url: &Url, path: &str, faults: &mut Faults) {
        let setting = match self.oauth {
            Some(_) => "oauth",
            None if self.caller_credentials => "caller_credentials",
            None => return,
        };

        for name in self.headers_env.keys() {
            if name.eq_ignore_ascii_case(AUTHORIZATION.as_str()) {
                let fault = format!("cannot be set beside `{setting}`");
                faults.add(format!("{path}.headers_env.{name}"), fault);
            }
        }
        if !url.username().is_empty() || url.password().is_some() {
            let fault = format!("cannot have a user or a password beside `{setting}`");
            faults.add(format!("{path}.url"), fault);
        }

        if let Some(oauth) = self.oauth
            && oauth.identity_provider.is_some() != self.caller_credentials
        {
            let fault =
                "must be set if `oauth` has an `identity_provider`, and unset if it has none";
            faults.add(format!("{path}.caller_credentials"), fault);
        }
    }
}

/// The login has logged its own cause, which may name the operator's servers.
fn report_failed_login(error: &LoginError, id_token: Option<&CallerToken>) -> SendError {
    let cause = match id_token {
        Some(token) if error.blames_user => {
            token.mark_refused();
            "the identity provider refused the user's token"
        }
        _ => "no OAuth access token could be had for it",
    };
    SendError::NoCredentials(cause.to_owned())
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
