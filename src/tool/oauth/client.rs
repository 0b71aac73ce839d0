//! An OAuth client's settings, checked once.

use url::{Host, Url};

use super::secret::SecretSource;
use crate::config::Environment;
use crate::failure::Faults;
use crate::outbound::endpoint::Endpoint;
use crate::proto::config;

/// One of the operator's registered clients, and the tool or MCP server that its tokens are for.
pub(in crate::tool) struct OAuthClient {
    /// The tool or server. Its headers go only to its own origin.
    pub(super) endpoint: Endpoint,
    /// The config's path to the tool or server, which names it in the log.
    pub(super) path: String,
    pub(super) resource_kind: ResourceKind,
    pub(super) server: AuthorizationServer,
    pub(super) id: String,
    pub(super) authentication: Authentication,
    pub(super) grant_type: GrantType,
    pub(super) scopes: Vec<String>,
    pub(super) resource: Option<String>,
    pub(super) audience: String,
}

/// What the tokens are for.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::tool) enum ResourceKind {
    HttpTool,
    McpServer,
}

/// The only server that is sent the client's credentials.
pub(super) enum AuthorizationServer {
    /// Its metadata has the token endpoint.
    Discovered(Issuer),
    Configured {
        token_url: Url,
        issuer: Option<Issuer>,
    },
}

pub(super) struct Issuer {
    /// Issuers are compared as they are written, and parsing one can add a slash.
    pub identifier: String,
    pub url: Url,
}

/// How the client proves who it is.
pub(super) enum Authentication {
    None,
    Secret { secret: SecretSource, in_body: bool },
    PrivateKey { key: SecretSource, key_id: String },
    Assertion(SecretSource),
}

/// What the client trades for an access token.
pub(super) enum GrantType {
    ClientCredentials,
    WorkloadAssertion(SecretSource),
    UsersIdToken(IdentityProvider),
}

pub(super) struct IdentityProvider {
    pub token_url: Url,
    pub client_id: String,
    pub secret: Option<SecretSource>,
}

impl OAuthClient {
    /// Checks the `oauth` of the config's entry at `entry_path`, whose URL is `endpoint`.
    pub fn new(
        config: &config::OAuthClient,
        resource_kind: ResourceKind,
        endpoint: &Endpoint,
        environment: &Environment,
        entry_path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        let path = format!("{entry_path}.oauth");
        check_settings(config, &path, faults);
        let server = authorization_server(config, &path, faults);
        let authentication = faults.check(&path, authentication(config, environment));
        let grant_type = grant_type(config, environment, &path, faults);

        Some(Self {
            endpoint: endpoint.clone(),
            path: entry_path.to_owned(),
            resource_kind,
            server: server?,
            id: config.client_id.clone(),
            authentication: authentication?,
            grant_type: grant_type?,
            scopes: config.scopes.clone(),
            resource: config.resource.clone(),
            audience: config.audience.clone(),
        })
    }

    /// Says what in the operator's environment keeps every login from being made.
    pub fn warning(&self) -> Option<String> {
        let of_client = match &self.authentication {
            Authentication::None => None,
            Authentication::Secret { secret, .. } => Some(secret),
            Authentication::PrivateKey { key, .. } => Some(key),
            Authentication::Assertion(assertion) => Some(assertion),
        };
        let of_grant = match &self.grant_type {
            GrantType::ClientCredentials => None,
            GrantType::WorkloadAssertion(assertion) => Some(assertion),
            GrantType::UsersIdToken(provider) => provider.secret.as_ref(),
        };
        let mut secrets = of_client.into_iter().chain(of_grant);
        secrets.find_map(SecretSource::warning)
    }

    /// A scope can stand for another API, so the server's word counts only where the operator has
    /// left the choice to it.
    pub(super) fn takes_servers_scopes(&self) -> bool {
        self.resource_kind == ResourceKind::McpServer
            && matches!(self.server, AuthorizationServer::Discovered(_))
            && self.scopes.is_empty()
    }
}

fn check_settings(config: &config::OAuthClient, path: &str, faults: &mut Faults) {
    if config.client_id.is_empty() && config.assertion_file.is_empty() {
        faults.add(format!("{path}.client_id"), "is required");
    }

    let has_secret = !config.client_secret_env.is_empty() || !config.client_secret_file.is_empty();
    if config.client_secret_post && !has_secret {
        faults.add(format!("{path}.client_secret_post"), "needs a secret");
    }

    let has_key = !config.private_key_env.is_empty() || !config.private_key_file.is_empty();
    if !config.key_id.is_empty() && !has_key {
        faults.add(format!("{path}.key_id"), "needs a private key");
    }

    for (index, scope) in config.scopes.iter().enumerate() {
        if scope.is_empty() || !scope.bytes().all(|byte| byte.is_ascii_graphic()) {
            faults.add(format!("{path}.scopes[{index}]"), "must be one scope");
        }
    }
}

fn authorization_server(
    config: &config::OAuthClient,
    path: &str,
    faults: &mut Faults,
) -> Option<AuthorizationServer> {
    let mut issuer = None;
    if !config.issuer.is_empty() {
        issuer = Some(Issuer {
            identifier: config.issuer.clone(),
            url: faults.check(format_args!("{path}.issuer"), secure_url(&config.issuer))?,
        });
    }

    if !config.token_url.is_empty() {
        let token_url = secure_url(&config.token_url);
        let token_url = faults.check(format_args!("{path}.token_url"), token_url)?;
        return Some(AuthorizationServer::Configured { token_url, issuer });
    }

    let missing = "needs an `issuer` or a `token_url`, to say who may be sent its credentials";
    let issuer = faults.check(path, issuer.ok_or(missing))?;
    Some(AuthorizationServer::Discovered(issuer))
}

fn authentication(
    config: &config::OAuthClient,
    environment: &Environment,
) -> Result<Authentication, &'static str> {
    let by_secret = |secret| Authentication::Secret {
        secret,
        in_body: config.client_secret_post,
    };
    let by_key = |key| Authentication::PrivateKey {
        key,
        key_id: config.key_id.clone(),
    };
    let choices = [
        SecretSource::variable(&config.client_secret_env, environment).map(by_secret),
        SecretSource::file(&config.client_secret_file, environment).map(by_secret),
        SecretSource::variable(&config.private_key_env, environment).map(by_key),
        SecretSource::file(&config.private_key_file, environment).map(by_key),
        SecretSource::file(&config.client_assertion_file, environment)
            .map(Authentication::Assertion),
    ];

    let mut chosen = choices.into_iter().flatten();
    let Some(authentication) = chosen.next() else {
        if config.assertion_file.is_empty() && config.identity_provider.is_none() {
            return Err("needs a secret, a private key or an assertion");
        }
        return Ok(Authentication::None);
    };
    if chosen.next().is_some() {
        return Err("can have only one secret, private key or client assertion");
    }
    if config.client_id.is_empty() && !config.assertion_file.is_empty() {
        return Err("needs a `client_id` to go with its secret, private key or client assertion");
    }
    Ok(authentication)
}

fn grant_type(
    config: &config::OAuthClient,
    environment: &Environment,
    path: &str,
    faults: &mut Faults,
) -> Option<GrantType> {
    let assertion = SecretSource::file(&config.assertion_file, environment);
    let Some(provider) = &config.identity_provider else {
        return Some(assertion.map_or(GrantType::ClientCredentials, GrantType::WorkloadAssertion));
    };

    if assertion.is_some() {
        let fault = "cannot be set beside `identity_provider`";
        faults.add(format!("{path}.assertion_file"), fault);
    }
    if config.issuer.is_empty() {
        let fault = "is required beside `identity_provider`";
        faults.add(format!("{path}.issuer"), fault);
    }
    let path = format!("{path}.identity_provider");
    identity_provider(provider, environment, &path, faults).map(GrantType::UsersIdToken)
}

fn identity_provider(
    config: &config::IdentityProvider,
    environment: &Environment,
    path: &str,
    faults: &mut Faults,
) -> Option<IdentityProvider> {
    if config.client_id.is_empty() {
        faults.add(format!("{path}.client_id"), "is required");
    }

    let variable = SecretSource::variable(&config.client_secret_env, environment);
    let file = SecretSource::file(&config.client_secret_file, environment);
    if variable.is_some() && file.is_some() {
        faults.add(path, "can have only one secret");
    }

    let token_url = secure_url(&config.token_url);
    Some(IdentityProvider {
        token_url: faults.check(format_args!("{path}.token_url"), token_url)?,
        client_id: config.client_id.clone(),
        secret: variable.or(file),
    })
}

/// Parses a URL to which a secret can be sent without crossing a network in the clear.
pub(super) fn secure_url(text: &str) -> Result<Url, &'static str> {
    let insecure = "must be an https URL, or an http one on loopback";
    let url = Url::parse(text).map_err(|_| insecure)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not have a user or a password");
    }
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback(&url) => Ok(url),
        _ => Err(insecure),
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
