//! Signs requests with the credentials that AWS's own chain finds.

use std::time::{Duration, SystemTime};

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{self, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use http::HeaderValue;
use tokio::sync::Mutex;
use url::Url;

use super::AnyError;
use crate::outbound::proxy;

const RENEW_BEFORE: Duration = Duration::from_mins(5);

pub async fn authorize(
    request: &mut reqwest::Request,
    region: &str,
    current: &Mutex<Option<Credentials>>,
) -> Result<(), AnyError> {
    let identity = credentials(region, current).await?.into();
    let parameters = aws_sigv4::sign::v4::SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("bedrock")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let headers = request
        .headers()
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body = SignableBody::Bytes(
        request
            .body()
            .and_then(reqwest::Body::as_bytes)
            .unwrap_or_default(),
    );
    let signable = SignableRequest::new(
        request.method().as_str(),
        request.url().as_str(),
        headers,
        body,
    )?;
    let (instructions, _) = sign(signable, &parameters.into())?.into_parts();
    for header in instructions.into_parts().0 {
        let mut value = HeaderValue::try_from(header.value())?;
        value.set_sensitive(header.sensitive());
        request.headers_mut().insert(header.name(), value);
    }
    Ok(())
}

async fn credentials(
    region: &str,
    current: &Mutex<Option<Credentials>>,
) -> Result<Credentials, AnyError> {
    let mut current = current.lock().await;
    let is_fresh = |credentials: &Credentials| {
        credentials
            .expiry()
            .is_none_or(|expiry| expiry > SystemTime::now() + RENEW_BEFORE)
    };
    if let Some(credentials) = current.clone().filter(is_fresh) {
        return Ok(credentials);
    }
    let region = aws_config::Region::new(region.to_owned());
    let chain = DefaultCredentialsChain::builder()
        .configure(ProviderConfig::default().with_http_client(http_client()))
        .region(region);
    Ok(current
        .insert(chain.build().await.provide_credentials().await?)
        .clone())
}

fn http_client() -> SharedHttpClient {
    http_client_fn(|settings, components| {
        let connector = |proxy_config| {
            let mut builder = Connector::builder()
                .connector_settings(settings.clone())
                .proxy_config(proxy_config);
            builder.set_sleep_impl(components.sleep_impl());
            builder
                .tls_provider(tls::Provider::Rustls(CryptoMode::Ring))
                .build()
        };
        SharedHttpConnector::new(ProxyRule {
            direct: connector(ProxyConfig::disabled()),
            proxied: connector(ProxyConfig::from_env()),
        })
    })
}

/// Chooses for each request, as `ProxyConfig::from_env` takes no exceptions but those in `NO_PROXY`.
#[derive(Debug)]
struct ProxyRule {
    direct: Connector,
    proxied: Connector,
}

impl HttpConnector for ProxyRule {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let is_proxied = Url::parse(request.uri()).is_ok_and(|url| proxy::for_url(&url).is_some());
        if is_proxied {
            self.proxied.call(request)
        } else {
            self.direct.call(request)
        }
    }
}
