//! Google's access tokens, from the first source that there is: a credentials file, the metadata
//! server or `gcloud`.

use std::path::PathBuf;

use gcp_auth::{GCloudAuthorizedUser, MetadataServiceAccount, TokenProvider};
use tokio::sync::OnceCell;

use super::AnyError;
use super::google_file::CredentialsFile;
use crate::provider::auth::set_key_header;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

#[derive(Default)]
pub struct GoogleIdentity {
    /// A search that fails is made again on the next call.
    source: OnceCell<TokenSource>,
}

enum TokenSource {
    /// Its tokens come over the internet, so they may need the proxy.
    File(Box<CredentialsFile>),
    /// The metadata server, which is never behind a proxy, or `gcloud`, which finds the proxy
    /// itself.
    Machine(Box<dyn TokenProvider>),
}

impl GoogleIdentity {
    /// Adds an access token to the request.
    pub async fn authorize(&self, request: &mut reqwest::Request) -> Result<(), AnyError> {
        let token = match self.source.get_or_try_init(find_source).await? {
            TokenSource::File(file) => file.token(SCOPE).await?,
            TokenSource::Machine(provider) => provider.token(&[SCOPE]).await?,
        };
        set_key_header(request, "authorization", token.as_str())?;
        Ok(())
    }
}

async fn find_source() -> Result<TokenSource, AnyError> {
    if let Some(path) = std::env::var_os("GOOGLE_APPLICATION_CREDENTIALS") {
        let file = CredentialsFile::read(path.as_ref()).await?;
        return Ok(TokenSource::File(Box::new(file)));
    }

    let file_error = match read_default_file().await {
        Ok(file) => return Ok(TokenSource::File(Box::new(file))),
        Err(error) => error,
    };
    let metadata_error = match MetadataServiceAccount::new().await {
        Ok(provider) => return Ok(TokenSource::Machine(Box::new(provider))),
        Err(error) => error,
    };
    let gcloud_error = match GCloudAuthorizedUser::new().await {
        Ok(provider) => return Ok(TokenSource::Machine(Box::new(provider))),
        Err(error) => error,
    };
    Err(format!("{file_error}; the metadata server: {metadata_error}; {gcloud_error}").into())
}

/// Reads the file that `gcloud auth application-default login` writes.
async fn read_default_file() -> Result<CredentialsFile, AnyError> {
    let folder = if cfg!(windows) {
        std::env::var_os("APPDATA").map(PathBuf::from)
    } else {
        std::env::home_dir().map(|home| home.join(".config"))
    };
    let folder = folder.ok_or("there is no home folder")?;
    CredentialsFile::read(&folder.join("gcloud/application_default_credentials.json")).await
}
