//! Where a client's secret, key or assertion is kept.

use std::path::PathBuf;

use secrecy::SecretString;

use crate::config::Environment;
use crate::outbound::endpoint::UnsetVariable;
use crate::outbound::login::LoginError;

/// A secret that is missing fails the logins that need it, and not the config.
pub(super) enum SecretSource {
    Variable(Result<SecretString, UnsetVariable>),
    /// It is read for each login, since such files are replaced while the process runs.
    File(PathBuf),
}

impl SecretSource {
    /// Returns `None` if the config names no variable.
    pub fn variable(name: &str, environment: &Environment) -> Option<Self> {
        if name.is_empty() {
            return None;
        }
        let value = environment.var(name).map(SecretString::from);
        let value = value.ok_or_else(|| UnsetVariable(name.to_owned()));
        Some(Self::Variable(value))
    }

    /// Returns `None` if the config names no file.
    pub fn file(path: &str, environment: &Environment) -> Option<Self> {
        if path.is_empty() {
            return None;
        }
        Some(Self::File(environment.path(path)))
    }

    pub async fn read(&self) -> Result<SecretString, LoginError> {
        match self {
            Self::Variable(value) => Ok(value.clone()?),
            Self::File(path) => match tokio::fs::read_to_string(path).await {
                Ok(text) => Ok(text.trim().into()),
                Err(error) => Err(LoginError::of(&error).context(path.display())),
            },
        }
    }

    /// Says why the secret cannot be read at present.
    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Variable(value) => value.as_ref().err().map(UnsetVariable::to_string),
            Self::File(path) if path.exists() => None,
            Self::File(path) => Some(format!("the file {} does not exist", path.display())),
        }
    }
}
