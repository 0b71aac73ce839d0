//! The clouds' own credentials.
//!
//! Finding them means looking at files and metadata servers, so it waits for their first use. Each
//! cloud's library does the login, and a `LoginCache` decides when there is one. The libraries read
//! the process's variables, so this module does too.

mod aws;
mod azure;
mod chain;
mod command;
mod google;

use std::time::SystemTime;

use self::aws::AwsLogin;
use self::azure::AzureLogin;
use self::google::GoogleLogin;
use super::auth::missing_credentials;
use crate::failure::Failure;
use crate::outbound::login::{LoginCache, LoginError};

/// The identity that this process has in a cloud. It renews its credentials as they expire.
pub enum CloudIdentity {
    Aws(LoginCache<AwsLogin>),
    Azure(LoginCache<AzureLogin>),
    Google(LoginCache<GoogleLogin>),
}

impl CloudIdentity {
    pub fn aws(region: &str) -> Self {
        Self::Aws(LoginCache::new(AwsLogin::new(region)))
    }

    pub fn azure(base_url: &str) -> Self {
        Self::Azure(LoginCache::new(AzureLogin::new(base_url)))
    }

    pub fn google() -> Self {
        Self::Google(LoginCache::new(GoogleLogin::default()))
    }

    /// Signs the request, or adds a token to it. Nothing in it may change afterwards.
    pub async fn authorize(&self, request: &mut reqwest::Request) -> Result<(), Failure> {
        self.add_credentials(request).await.map_err(|error| {
            missing_credentials("The cloud's credentials could not be had.")
                .with_detail(error.masked())
        })
    }

    async fn add_credentials(&self, request: &mut reqwest::Request) -> Result<(), LoginError> {
        let now = SystemTime::now();
        match self {
            Self::Aws(cache) => cache.get(now).await?.sign(request),
            Self::Azure(cache) => cache.get(now).await?.add_to(request),
            Self::Google(cache) => cache.get(now).await?.add_to(request).await,
        }
    }
}
