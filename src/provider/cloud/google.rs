//! Google's access tokens, from the first source that there is: a credentials file, the metadata server or `gcloud`.

use std::path::PathBuf;

use gcp_auth::{GCloudAuthorizedUser, MetadataServiceAccount, TokenProvider};
use tokio::sync::OnceCell;

use super::AnyError;
use super::google_file::CredentialsFile;
use crate::provider::credential::set_key;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

pub enum TokenSource {
    /// Its tokens come over the internet, and `gcp_auth` cannot use a proxy.
    File(Box<CredentialsFile>),
    /// The metadata server, which is never behind a proxy, or `gcloud`, which finds the proxy itself.
    Machine(Box<dyn TokenProvider>),
}

pub async fn authorize(
    request: &mut reqwest::Request,
    source: &OnceCell<TokenSource>,
) -> Result<(), AnyError> {
    let token = match source.get_or_try_init(find_source).await? {
        TokenSource::File(file) => file.token(SCOPE).await?,
        TokenSource::Machine(provider) => provider.token(&[SCOPE]).await?,
    };
    Ok(set_key(request, "authorization", token.as_str())?)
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

/// The file that `gcloud auth application-default login` writes.
async fn read_default_file() -> Result<CredentialsFile, AnyError> {
    let folder = if cfg!(windows) {
        std::env::var_os("APPDATA").map(PathBuf::from)
    } else {
        std::env::home_dir().map(|home| home.join(".config"))
    };
    let folder = folder.ok_or("there is no home folder")?;
    CredentialsFile::read(&folder.join("gcloud/application_default_credentials.json")).await
}
