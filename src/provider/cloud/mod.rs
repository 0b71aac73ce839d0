//! The clouds' own credentials. Finding them means looking at files and metadata servers, so it waits for first use.

mod aws;
mod google;
mod google_file;

use std::error::Error;

use aws_credential_types::Credentials;
use tokio::sync::{Mutex, OnceCell};

use super::credential::missing;
use crate::failure::Failure;

type AnyError = Box<dyn Error + Send + Sync>;

pub enum CloudIdentity {
    Aws {
        region: String,
        current: Mutex<Option<Credentials>>,
    },
    Google(OnceCell<google::TokenSource>),
}

impl CloudIdentity {
    pub async fn authorize(&self, request: &mut reqwest::Request) -> Result<(), Failure> {
        let outcome = match self {
            Self::Aws { region, current } => aws::authorize(request, region, current).await,
            Self::Google(source) => google::authorize(request, source).await,
        };
        outcome.map_err(|error| {
            missing("The cloud's credentials could not be had.").with_detail(error.to_string())
        })
    }
}
