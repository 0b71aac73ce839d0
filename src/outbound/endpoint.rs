//! An operator's URL with its headers: an HTTP tool, an MCP server or a trace collector.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use rustls::crypto::CryptoProvider;
use url::Url;

use crate::config::Environment;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::outbound::proxy;

/// Shorter values are settings, such as a version, and masking them would garble results.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub client: reqwest::Client,
    pub url: Url,
    /// An unset variable fails the calls that need it, not the config.
    pub headers: Result<HeaderMap, Unset>,
}

#[derive(Clone, Debug)]
pub(crate) struct Unset(pub String);

/// Makes endpoints that share one client, which is built only if there are any.
pub(crate) struct Endpoints<'a> {
    pub environment: &'a Environment,
    pub limits: &'a Limits,
    client: OnceCell<reqwest::Result<reqwest::Client>>,
}

impl Endpoint {
    /// Hides the secrets that were sent, as a refusal often quotes them.
    pub fn mask(&self, text: String) -> String {
        mask(
            text,
            self.headers
                .iter()
                .flat_map(HeaderMap::values)
                .filter_map(|value| value.to_str().ok()),
        )
    }
}

impl fmt::Display for Unset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the environment variable {} is not set", self.0)
    }
}

impl std::error::Error for Unset {}

impl<'a> Endpoints<'a> {
    pub fn new(environment: &'a Environment, limits: &'a Limits) -> Self {
        Self {
            environment,
            limits,
            client: OnceCell::new(),
        }
    }

    pub fn endpoint(
        &self,
        url: &str,
        headers_env: &BTreeMap<String, String>,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Endpoint> {
        let headers = self.headers(headers_env, path, faults);
        let url = faults.check(format_args!("{path}.url"), parse_url(url))?;
        let client = faults
            .check(
                path,
                self.client
                    .get_or_init(|| client_builder(self.limits).build())
                    .as_ref(),
            )?
            .clone();
        Some(Endpoint {
            client,
            url,
            headers,
        })
    }

    pub fn headers(
        &self,
        headers_env: &BTreeMap<String, String>,
        path: &str,
        faults: &mut Faults,
    ) -> Result<HeaderMap, Unset> {
        let (mut headers, mut unset) = (HeaderMap::new(), None);
        for (name, variable) in headers_env {
            let path = format!("{path}.headers_env.{name}");
            let name = faults.check(&path, HeaderName::try_from(name));
            let Some(value) = self.environment.var(variable) else {
                unset = Some(Unset(variable.clone()));
                continue;
            };
            let value = HeaderValue::try_from(value)
                .map_err(|_| format!("{variable} is not a header value"));
            if let (Some(name), Some(mut value)) = (name, faults.check(&path, value)) {
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        }
        unset.map_or(Ok(headers), Err)
    }
}

/// Word by word, as a token is quoted without its `Bearer`, and a key of many lines is logged a line at a time.
pub(crate) fn mask<'a>(mut text: String, secrets: impl Iterator<Item = &'a str>) -> String {
    for word in secrets
        .flat_map(str::split_whitespace)
        .filter(|word| word.len() >= SHORTEST_SECRET)
    {
        if text.contains(word) {
            text = text.replace(word, "[secret]");
        }
    }
    text
}

fn parse_url(url: &str) -> Result<Url, &'static str> {
    let url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("must be an http or https URL")
}

/// A client that goes only where it is told, and only once.
pub(crate) fn client_builder(limits: &Limits) -> reqwest::ClientBuilder {
    choose_crypto();
    reqwest::Client::builder()
        .user_agent(concat!("turnpike/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(limits.connect_timeout)
        .proxy(proxy::for_reqwest())
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
}

/// The one source of cryptography, for our own TLS and for the libraries that take the process's default.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but unlike aws-lc it builds in seconds"
)]
pub(crate) fn choose_crypto() -> Arc<CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    // An error means that the process has its default already.
    _ = provider.clone().install_default();
    Arc::new(provider)
}
