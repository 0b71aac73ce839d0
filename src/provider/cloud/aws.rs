//! Signs requests with the credentials that AWS's own chain finds.

use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{self, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use http::HeaderValue;
use url::Url;

use crate::outbound::login::{Grant, Login, LoginError};
use crate::outbound::proxy;

/// Keys with no expiry are read again within this time, since a tool may replace them in their
/// file. AWS's SDK does the same.
const DEFAULT_LIFETIME: Duration = Duration::from_mins(15);

pub struct AwsLogin {
    region: Region,
}

#[derive(Clone)]
pub struct AwsSigner {
    credentials: Credentials,
    region: Region,
}

impl AwsLogin {
    pub fn new(region: &str) -> Self {
        Self {
            region: Region::new(region.to_owned()),
        }
    }
}

impl Login for AwsLogin {
    type Credentials = AwsSigner;

    fn service(&self) -> &str {
        "AWS"
    }

    /// A chain keeps the profiles that it has read, so each login has a new one.
    async fn log_in(&self) -> Result<Grant<AwsSigner>, LoginError> {
        let chain = DefaultCredentialsChain::builder()
            .configure(ProviderConfig::default().with_http_client(http_client()))
            .region(self.region.clone())
            .build()
            .await;
        let credentials = chain.provide_credentials().await?;

        let default_expiry = SystemTime::now() + DEFAULT_LIFETIME;
        Ok(Grant {
            expires_at: credentials.expiry().unwrap_or(default_expiry),
            credentials: AwsSigner {
                credentials,
                region: self.region.clone(),
            },
        })
    }
}

impl AwsSigner {
    /// Adds the headers of a SigV4 signature for Bedrock.
    pub fn sign(self, request: &mut reqwest::Request) -> Result<(), LoginError> {
        let identity = self.credentials.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(self.region.as_ref())
            .name("bedrock")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;

        let (instructions, _signature) = sign(signable(request)?, &parameters.into())?.into_parts();
        let (headers, _query) = instructions.into_parts();
        for header in headers {
            let mut value = HeaderValue::try_from(header.value())?;
            value.set_sensitive(header.sensitive());
            request.headers_mut().insert(header.name(), value);
        }
        Ok(())
    }
}

fn signable(request: &reqwest::Request) -> Result<SignableRequest<'_>, LoginError> {
    let headers = request
        .headers()
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body = request.body().and_then(reqwest::Body::as_bytes);
    let signable = SignableRequest::new(
        request.method().as_str(),
        request.url().as_str(),
        headers,
        SignableBody::Bytes(body.unwrap_or_default()),
    )?;
    Ok(signable)
}

/// The client with which the chain fetches credentials.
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
        SharedHttpConnector::new(SelectiveProxy {
            direct: connector(ProxyConfig::disabled()),
            proxied: connector(ProxyConfig::from_env()),
        })
    })
}

/// Applies Turnpike's proxy rule to each request. `ProxyConfig::from_env` alone takes no exceptions
/// but those in `NO_PROXY`, so it would send requests for a metadata server to the proxy.
#[derive(Debug)]
struct SelectiveProxy {
    direct: Connector,
    proxied: Connector,
}

impl HttpConnector for SelectiveProxy {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let is_proxied = Url::parse(request.uri()).is_ok_and(|url| proxy::for_url(&url).is_some());
        if is_proxied {
            self.proxied.call(request)
        } else {
            self.direct.call(request)
        }
    }
}
