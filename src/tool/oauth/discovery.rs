//! Works out where to ask for a token, and for what, from the config and the servers' metadata.
//!
//! The order of the well-known URLs and the checks on their documents are those of MCP's
//! specification, which builds on RFC 9728 and RFC 8414.

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::challenge::Challenge;
use super::client::{
    AuthorizationServer, Issuer, OAuthClient, ResourceKind, is_loopback, secure_url,
};
use super::reply::Reply;
use crate::outbound::login::LoginError;

/// A request that does nothing, even on a server that lets it in with no token.
const PING: &str = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;

/// Where a token is asked for, and what it is to be good for.
pub(super) struct TokenTarget {
    pub token_url: Url,
    /// Names the authorization server in an assertion. It is the issuer, if that is known.
    pub server_identifier: String,
    /// The server's metadata offers `client_secret_post`, and not `client_secret_basic`.
    pub needs_secret_in_body: bool,
    /// It is empty if none is to be sent.
    pub resource: String,
    pub scopes: Vec<String>,
}

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Option<Vec<String>>,
    scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ServerMetadata {
    issuer: String,
    token_endpoint: String,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// `challenge` is the one with which an earlier token was refused.
pub(super) async fn discover(
    client: &OAuthClient,
    challenge: Option<&Challenge>,
) -> Result<TokenTarget, LoginError> {
    match &client.server {
        AuthorizationServer::Configured { token_url, issuer } => {
            let identifier = match issuer {
                Some(issuer) => &issuer.identifier,
                None => token_url.as_str(),
            };
            Ok(configured_target(client, token_url.clone(), identifier))
        }
        AuthorizationServer::Discovered(issuer) => {
            let target = ask_authorization_server(client, issuer).await;
            let mut target = target.map_err(|error| error.context("the authorization server"))?;
            if client.resource_kind == ResourceKind::McpServer {
                let asked = ask_mcp_server(client, issuer, challenge, &mut target).await;
                asked.map_err(|error| error.context("the MCP server"))?;
            }
            Ok(target)
        }
    }
}

fn configured_target(client: &OAuthClient, token_url: Url, identifier: &str) -> TokenTarget {
    let resource = match (&client.resource, client.resource_kind) {
        (Some(resource), _) => resource.clone(),
        (None, ResourceKind::McpServer) => canonical_identifier(&client.endpoint.url),
        (None, ResourceKind::HttpTool) => String::new(),
    };
    TokenTarget {
        token_url,
        server_identifier: identifier.to_owned(),
        needs_secret_in_body: false,
        resource,
        scopes: client.scopes.clone(),
    }
}

async fn ask_authorization_server(
    client: &OAuthClient,
    issuer: &Issuer,
) -> Result<TokenTarget, LoginError> {
    let urls = server_metadata_urls(&issuer.url);
    let metadata = first_document::<ServerMetadata>(client, urls, HeaderMap::new()).await?;
    let Some(metadata) = metadata else {
        return Err(LoginError::new("it has no metadata, so set `token_url`"));
    };
    if metadata.issuer != issuer.identifier {
        return Err(LoginError::new(format!(
            "its metadata is for the issuer {}, and `issuer` is {}",
            metadata.issuer, issuer.identifier
        )));
    }

    let token_url = discovered_token_url(&metadata.token_endpoint, &issuer.url)
        .map_err(|fault| LoginError::new(format!("its token endpoint {fault}")))?;
    let methods = metadata
        .token_endpoint_auth_methods_supported
        .unwrap_or_default();
    let offers = |method: &str| methods.iter().any(|offered| offered == method);
    Ok(TokenTarget {
        needs_secret_in_body: offers("client_secret_post") && !offers("client_secret_basic"),
        ..configured_target(client, token_url, &issuer.identifier)
    })
}

pub(super) fn discovered_token_url(text: &str, issuer: &Url) -> Result<Url, &'static str> {
    let url = secure_url(text)?;
    if is_loopback(&url) && !is_loopback(issuer) {
        return Err("must not be on loopback");
    }
    Ok(url)
}

/// Puts the server's own identifier and scopes in `target`, where the config leaves them open.
async fn ask_mcp_server(
    client: &OAuthClient,
    issuer: &Issuer,
    challenge: Option<&Challenge>,
    target: &mut TokenTarget,
) -> Result<(), LoginError> {
    let challenge = match challenge {
        Some(challenge) => challenge.clone(),
        None => fetch_challenge(client).await?,
    };

    let mut scopes = challenge.scopes;
    let urls = resource_metadata_urls(&client.endpoint.url, &challenge.resource_metadata);
    let headers = client.endpoint.headers.clone()?;
    if let Some(metadata) = first_document::<ResourceMetadata>(client, urls, headers).await? {
        if client.resource.is_none() {
            check_resource(&metadata.resource, &client.endpoint.url)?;
            target.resource = metadata.resource;
        }
        check_issuers(&metadata.authorization_servers.unwrap_or_default(), issuer)?;
        if scopes.is_empty() {
            scopes = metadata.scopes_supported.unwrap_or_default();
        }
    }

    if client.takes_servers_scopes() {
        target.scopes = scopes;
    }
    Ok(())
}

/// No real request goes without a token, since a server may serve it as an anonymous user's.
async fn fetch_challenge(client: &OAuthClient) -> Result<Challenge, LoginError> {
    let request = client
        .endpoint
        .client
        .post(client.endpoint.url.clone())
        .headers(client.endpoint.headers.clone()?)
        .header(ACCEPT, "application/json, text/event-stream")
        .header(CONTENT_TYPE, "application/json")
        .body(PING);
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    Ok(Challenge::read(response.headers()))
}

/// A server that could name any resource would be handed tokens that are good for another.
pub(super) fn check_resource(resource: &str, server_url: &Url) -> Result<(), LoginError> {
    if let Ok(url) = Url::parse(resource)
        && url.origin() == server_url.origin()
        && let Some(rest) = server_url.path().strip_prefix(trimmed_path(&url))
        && (rest.is_empty() || rest.starts_with('/'))
    {
        return Ok(());
    }
    Err(LoginError::new(format!(
        "its metadata is for another resource, {resource}; if that is right, set `resource`"
    )))
}

/// Some servers' libraries add a slash to the issuer that they are given.
fn check_issuers(listed: &[String], issuer: &Issuer) -> Result<(), LoginError> {
    let expected = issuer.identifier.trim_end_matches('/');
    let is_expected = |listed: &String| listed.trim_end_matches('/') == expected;
    if listed.is_empty() || listed.iter().any(is_expected) {
        return Ok(());
    }
    Err(LoginError::new(format!(
        "it takes tokens from {}, and `issuer` is {}",
        listed.join(" and "),
        issuer.identifier
    )))
}

/// Returns the first of `urls` that has such a document. Many sites answer any path with a page.
async fn first_document<T: DeserializeOwned>(
    client: &OAuthClient,
    urls: Vec<Url>,
    headers: HeaderMap,
) -> Result<Option<T>, LoginError> {
    for url in urls {
        let request = client.endpoint.client.get(url).headers(headers.clone());
        let reply = Reply::fetch(request).await?;
        if reply.status.is_server_error() || reply.status == StatusCode::TOO_MANY_REQUESTS {
            let cause = format!("it answered HTTP {} for its metadata", reply.status);
            return Err(LoginError::new(cause));
        }
        if reply.status.is_success()
            && let Ok(document) = serde_json::from_slice(&reply.body)
        {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

/// The URL that a challenge names is followed only within the server's origin, so that a server
/// cannot send requests into the operator's network.
pub(super) fn resource_metadata_urls(server_url: &Url, named: &str) -> Vec<Url> {
    if let Ok(named) = Url::parse(named)
        && named.origin() == server_url.origin()
    {
        return vec![named];
    }

    let path = trimmed_path(server_url);
    let paths = [
        format!("/.well-known/oauth-protected-resource{path}"),
        "/.well-known/oauth-protected-resource".to_owned(),
    ];
    with_each_path(server_url, &paths)
}

pub(super) fn server_metadata_urls(issuer: &Url) -> Vec<Url> {
    let path = trimmed_path(issuer);
    let paths = [
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    with_each_path(issuer, &paths)
}

fn with_each_path(base: &Url, paths: &[String]) -> Vec<Url> {
    let mut urls = Vec::new();
    for path in paths {
        let mut url = base.clone();
        url.set_path(path);
        url.set_query(None);
        urls.push(url);
    }
    urls.dedup();
    urls
}

/// The query is left out, since it may hold a key.
fn canonical_identifier(url: &Url) -> String {
    format!(
        "{}{}",
        url.origin().ascii_serialization(),
        trimmed_path(url)
    )
}

fn trimmed_path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}
