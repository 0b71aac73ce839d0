//! Gets tokens from the credentials of Google's library.

use std::error::Error;
use std::time::Duration;

use google_cloud_auth::credentials::{CacheableResource, Credentials};
use google_cloud_auth::errors::CredentialsError;
use http::header::AUTHORIZATION;
use http::{Extensions, HeaderValue};

use crate::outbound::login::LoginError;

const RETRY_DELAYS_MS: [u64; 4] = [50, 100, 200, 400];

/// The library ends its messages with these. They do not hold here, where each login starts anew.
const FORECASTS: [&str; 2] = [
    " and future attempts will not succeed",
    " but future attempts may succeed",
];

/// Returns credentials that have a token. They keep a failure, so each attempt builds new ones.
pub async fn log_in(
    build: impl Fn() -> Result<Credentials, LoginError>,
) -> Result<Credentials, LoginError> {
    let mut delays = RETRY_DELAYS_MS.into_iter();
    loop {
        let credentials = build()?;
        let Err(error) = credentials.headers(Extensions::new()).await else {
            return Ok(credentials);
        };

        match delays.next() {
            Some(delay) if error.is_transient() => {
                tokio::time::sleep(Duration::from_millis(delay)).await;
            }
            _ => return Err(describe(&error)),
        }
    }
}

/// The `Authorization` header with the latest token.
pub async fn authorization(credentials: &Credentials) -> Result<HeaderValue, LoginError> {
    let headers = credentials.headers(Extensions::new()).await;
    let authorization = match headers.map_err(|error| describe(&error))? {
        CacheableResource::New { mut data, .. } => data.remove(AUTHORIZATION),
        CacheableResource::NotModified => None,
    };
    authorization.ok_or_else(|| LoginError::new("Google's library gave no token"))
}

/// Starts at the library's innermost error. The outer ones say only that a token was wanted.
fn describe(error: &CredentialsError) -> LoginError {
    let mut innermost: &dyn Error = error;
    for source in std::iter::successors(error.source(), |&error| error.source()) {
        if source.is::<CredentialsError>() {
            innermost = source;
        }
    }

    LoginError::of(innermost).rewrite(|mut cause| {
        for forecast in FORECASTS {
            cause = cause.replace(forecast, "");
        }
        cause
    })
}
