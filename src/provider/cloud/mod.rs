//! The clouds' own credentials.
//!
//! Finding them means looking at files and metadata servers, so it waits for their first use.

mod aws;
mod google;
mod google_file;

use std::error::Error;

use self::aws::AwsIdentity;
use self::google::GoogleIdentity;
use super::auth::missing_credentials;
use crate::failure::Failure;

type AnyError = Box<dyn Error + Send + Sync>;

/// The identity that this process has in a cloud. It renews its credentials as they expire.
pub enum CloudIdentity {
    Aws(AwsIdentity),
    Google(GoogleIdentity),
}

impl CloudIdentity {
    pub fn aws(region: &str) -> Self {
        Self::Aws(AwsIdentity::new(region))
    }

    pub fn google() -> Self {
        Self::Google(GoogleIdentity::default())
    }

    /// Signs the request, or adds a token to it. Nothing in it may change afterwards.
    pub async fn authorize(&self, request: &mut reqwest::Request) -> Result<(), Failure> {
        let outcome = match self {
            Self::Aws(identity) => identity.authorize(request).await,
            Self::Google(identity) => identity.authorize(request).await,
        };
        outcome.map_err(|error| {
            missing_credentials("The cloud's credentials could not be had.")
                .with_detail(error.to_string())
        })
    }
}
