//! Google's access tokens, from the first source that there is: a credentials file, the metadata
//! server or `gcloud`.

mod file;
mod gcloud;
mod library;
mod url_source;

use std::fmt;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use google_cloud_auth::credentials::{Credentials, mds};
use http::HeaderValue;
use http::header::AUTHORIZATION;
use secrecy::{ExposeSecret, SecretString};

use self::file::CredentialsFile;
use super::chain::Chain;
use crate::config::Environment;
use crate::limits::METADATA_TIMEOUT;
use crate::outbound::client::install_crypto_provider;
use crate::outbound::login::{Grant, Login, LoginError, within};
use crate::provider::auth::set_key_header;

const QUOTA_PROJECT_HEADER: &str = "x-goog-user-project";

/// A token's usual lifetime. The library does not give the real one and renews tokens itself, but
/// by a clock that stops while a laptop sleeps.
const LIBRARY_LIFETIME: Duration = Duration::from_hours(1);
/// `gcloud` prints no expiry, and may print a token from its cache with only minutes left.
const GCLOUD_LIFETIME: Duration = Duration::from_mins(3);

#[derive(Default)]
pub struct GoogleLogin {
    chain: Chain<MachineSource>,
}

#[derive(Clone)]
pub struct GoogleCredentials {
    token: Token,
    /// The project whose quota a call uses.
    quota_project: Option<HeaderValue>,
}

#[derive(Clone)]
enum Token {
    Library(Credentials),
    Gcloud(SecretString),
}

/// The sources that are tried when there is no file.
#[derive(Clone, Copy)]
enum MachineSource {
    MetadataServer,
    Gcloud,
}

impl Login for GoogleLogin {
    type Credentials = GoogleCredentials;

    fn service(&self) -> &str {
        "Google Cloud"
    }

    async fn log_in(&self) -> Result<Grant<GoogleCredentials>, LoginError> {
        install_crypto_provider();
        let environment = Environment::of_process();

        let file = CredentialsFile::find(&environment).await?;
        let token = match &file {
            Some(file) => Token::Library(file.log_in().await?),
            None => self.machine_token().await?,
        };

        let quota_project = environment
            .var("GOOGLE_CLOUD_QUOTA_PROJECT")
            .or_else(|| file.as_ref()?.quota_project());
        let lifetime = match token {
            Token::Library(_) => LIBRARY_LIFETIME,
            Token::Gcloud(_) => GCLOUD_LIFETIME,
        };
        Ok(Grant {
            credentials: GoogleCredentials {
                token,
                quota_project: quota_project.map(HeaderValue::from_str).transpose()?,
            },
            expires_at: SystemTime::now() + lifetime,
        })
    }

    /// The library answers at once while its token is valid. Past that it may be stuck for good,
    /// since it keeps a refusal and has no timeout.
    fn have_lapsed(credentials: &GoogleCredentials) -> bool {
        let Token::Library(credentials) = &credentials.token else {
            return false;
        };
        let answer = library::authorization(credentials).now_or_never();
        !matches!(answer, Some(Ok(_)))
    }
}

impl GoogleLogin {
    async fn machine_token(&self) -> Result<Token, LoginError> {
        let sources = [MachineSource::MetadataServer, MachineSource::Gcloud];
        let token = self.chain.first_success(&sources, MachineSource::token);
        token.await
    }
}

impl GoogleCredentials {
    /// A quota project among the operator's own headers stays.
    pub async fn add_to(self, request: &mut reqwest::Request) -> Result<(), LoginError> {
        match self.token {
            Token::Library(credentials) => {
                let authorization = library::authorization(&credentials).await?;
                request.headers_mut().insert(AUTHORIZATION, authorization);
            }
            Token::Gcloud(token) => {
                set_key_header(request, "authorization", token.expose_secret())?;
            }
        }

        if let Some(project) = self.quota_project {
            let headers = request.headers_mut();
            headers.entry(QUOTA_PROJECT_HEADER).or_insert(project);
        }
        Ok(())
    }
}

impl MachineSource {
    async fn token(self) -> Result<Token, LoginError> {
        match self {
            Self::MetadataServer => {
                // The library's client for the metadata server never uses a proxy.
                let login = library::log_in(|| Ok(mds::Builder::default().build()?));
                Ok(Token::Library(within(METADATA_TIMEOUT, login).await?))
            }
            Self::Gcloud => Ok(Token::Gcloud(gcloud::access_token().await?)),
        }
    }
}

impl fmt::Display for MachineSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MetadataServer => "the metadata server",
            Self::Gcloud => "`gcloud auth print-access-token`",
        })
    }
}
