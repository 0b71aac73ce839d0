//! The token of whoever is logged in to `gcloud`, which Google's library does not look for.

use std::ffi::OsStr;

use secrecy::SecretString;

use crate::outbound::login::LoginError;
use crate::provider::cloud::command;

const PROGRAM: &str = if cfg!(windows) {
    "gcloud.cmd"
} else {
    "gcloud"
};

pub async fn access_token() -> Result<SecretString, LoginError> {
    let arguments = ["auth", "print-access-token", "--quiet"].map(OsStr::new);
    let output = command::run(PROGRAM.as_ref(), &arguments).await?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(LoginError::new(complaint).context(output.status));
    }

    let printed = String::from_utf8(output.stdout)?;
    let token = printed.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(LoginError::new("what it printed is not one token"));
    }
    Ok(token.into())
}
