//! The clouds' own credentials. Their libraries look at files and metadata servers, so they start only on first use.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_smithy_http_client::tls::{self, rustls_provider::CryptoMode};
use http::HeaderValue;
use tokio::sync::{Mutex, OnceCell};

use super::credential::{missing, set_key};
use crate::failure::Failure;

const GOOGLE_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const RENEW_BEFORE: Duration = Duration::from_mins(5);

type AnyError = Box<dyn Error + Send + Sync>;

pub enum CloudIdentity {
    Aws {
        region: String,
        current: Mutex<Option<Credentials>>,
    },
    Google(OnceCell<Arc<dyn gcp_auth::TokenProvider>>),
}

impl CloudIdentity {
    pub async fn authorize(&self, request: &mut reqwest::Request) -> Result<(), Failure> {
        let outcome = match self {
            Self::Aws { region, current } => sign_for_aws(request, region, current).await,
            Self::Google(source) => add_google_token(request, source).await,
        };
        outcome.map_err(|error| {
            missing("The cloud's credentials could not be had.").with_detail(error.to_string())
        })
    }
}

async fn add_google_token(
    request: &mut reqwest::Request,
    source: &OnceCell<Arc<dyn gcp_auth::TokenProvider>>,
) -> Result<(), AnyError> {
    let token = source
        .get_or_try_init(gcp_auth::provider)
        .await?
        .token(&[GOOGLE_SCOPE])
        .await?;
    Ok(set_key(request, "authorization", token.as_str())?)
}

async fn sign_for_aws(
    request: &mut reqwest::Request,
    region: &str,
    current: &Mutex<Option<Credentials>>,
) -> Result<(), AnyError> {
    let identity = aws_credentials(region, current).await?.into();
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

async fn aws_credentials(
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
    let client = aws_smithy_http_client::Builder::new()
        .tls_provider(tls::Provider::Rustls(CryptoMode::Ring))
        .build_https();
    let region = aws_config::Region::new(region.to_owned());
    let chain = DefaultCredentialsChain::builder()
        .configure(ProviderConfig::default().with_http_client(client))
        .region(region);
    Ok(current
        .insert(chain.build().await.provide_credentials().await?)
        .clone())
}
