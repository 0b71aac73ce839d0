//! Finds a Google credentials file, and hands it to the library's login for its type.

use std::path::PathBuf;

use google_cloud_auth::credentials::{
    Credentials, external_account, external_account_authorized_user, impersonated, service_account,
    user_account,
};
use serde_json::Value;
use url::Url;

use super::{library, url_source};
use crate::config::Environment;
use crate::outbound::login::LoginError;
use crate::outbound::proxy;

const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

const SECRET_FIELDS: [&str; 3] = ["client_secret", "private_key", "refresh_token"];
const ENDPOINT_FIELDS: [&str; 3] = [
    "token_uri",
    "token_url",
    "service_account_impersonation_url",
];

pub struct CredentialsFile {
    /// What errors call it.
    name: String,
    json: Value,
}

impl CredentialsFile {
    /// The file that the variable names, or else `gcloud`'s default one if it can be read.
    pub async fn find(environment: &Environment) -> Result<Option<Self>, LoginError> {
        if let Some(path) = environment.var(FILE_VARIABLE) {
            // People put the key itself in the variable, so its value is never shown.
            let name = format!("the file that {FILE_VARIABLE} names");
            return match tokio::fs::read(path).await {
                Ok(bytes) => Self::parse(name, &bytes).map(Some),
                Err(error) => Err(LoginError::from(error).context(name)),
            };
        }

        let Some(folder) = gcloud_folder(environment) else {
            return Ok(None);
        };
        let path = folder.join("application_default_credentials.json");
        match tokio::fs::read(&path).await {
            Ok(bytes) => Self::parse(path.display().to_string(), &bytes).map(Some),
            Err(_) => Ok(None),
        }
    }

    fn parse(name: String, bytes: &[u8]) -> Result<Self, LoginError> {
        match serde_json::from_slice(bytes) {
            Ok(json) => Ok(Self { name, json }),
            Err(error) => Err(LoginError::from(error).context(name)),
        }
    }

    pub fn quota_project(&self) -> Option<&str> {
        self.json["quota_project_id"].as_str()
    }

    pub async fn log_in(&self) -> Result<Credentials, LoginError> {
        let outcome = library::log_in(|| self.build()).await;
        outcome.map_err(|error| error.hiding(&self.secrets()).context(&self.name))
    }

    /// The library's clients cannot be replaced, and make no exception to the proxy for loopback
    /// or for a metadata server. So it is never given such a URL while a proxy would get it.
    fn build(&self) -> Result<Credentials, LoginError> {
        for account in self.accounts() {
            for field in ENDPOINT_FIELDS {
                check_route(&account[field])?;
            }
        }
        check_route(subject_token_url(&self.json["source_credentials"]))?;
        if check_route(subject_token_url(&self.json)).is_err() {
            return url_source::credentials(&self.json);
        }

        let json = self.json.clone();
        let credentials = match self.json["type"].as_str().unwrap_or_default() {
            "service_account" => service_account::Builder::new(json).build(),
            "authorized_user" => user_account::Builder::new(json).build(),
            "external_account" => external_account::Builder::new(json).build(),
            "external_account_authorized_user" => {
                external_account_authorized_user::Builder::new(json).build()
            }
            "impersonated_service_account" => impersonated::Builder::new(json).build(),
            other => {
                let cause = format!("its `type` is {other:?}, which is no kind of credentials");
                return Err(LoginError::new(cause));
            }
        };
        Ok(credentials?)
    }

    /// The file's account and the one that impersonates it, which is null in most files.
    fn accounts(&self) -> [&Value; 2] {
        [&self.json, &self.json["source_credentials"]]
    }

    fn secrets(&self) -> Vec<&str> {
        let mut secrets = Vec::new();
        for account in self.accounts() {
            for field in SECRET_FIELDS {
                secrets.extend(account[field].as_str());
            }
            if let Some(headers) = account["credential_source"]["headers"].as_object() {
                secrets.extend(headers.values().filter_map(Value::as_str));
            }
        }
        secrets
    }
}

fn gcloud_folder(environment: &Environment) -> Option<PathBuf> {
    if let Some(folder) = environment.var("CLOUDSDK_CONFIG") {
        return Some(folder.into());
    }
    let parent = if cfg!(windows) {
        PathBuf::from(environment.var("APPDATA")?)
    } else {
        std::env::home_dir()?.join(".config")
    };
    Some(parent.join("gcloud"))
}

/// Where an external account gets the token that it exchanges. It is null for an account on AWS,
/// whose metadata server the library reaches with no proxy.
fn subject_token_url(account: &Value) -> &Value {
    let source = &account["credential_source"];
    if source["environment_id"].is_string() {
        return &Value::Null;
    }
    &source["url"]
}

fn check_route(url: &Value) -> Result<(), LoginError> {
    if let Some(url) = url.as_str()
        && let Ok(url) = Url::parse(url)
        && proxy::is_exception(&url)
    {
        let host = url.host_str().unwrap_or_default();
        return Err(LoginError::new(format!(
            "Google's library would reach {host} through the proxy; add it to NO_PROXY"
        )));
    }
    Ok(())
}
