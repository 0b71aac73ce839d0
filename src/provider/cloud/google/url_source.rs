//! An external account whose own token comes from a metadata server or from loopback, as on Azure.
//!
//! Google's library would fetch that token through the proxy. So Turnpike's client fetches it, and
//! the library exchanges it.

use std::collections::BTreeMap;
use std::sync::Arc;

use google_cloud_auth::credentials::Credentials;
use google_cloud_auth::credentials::external_account::ProgrammaticBuilder;
use google_cloud_auth::credentials::subject_token::{self, SubjectToken, SubjectTokenProvider};
use google_cloud_auth::errors::CredentialsError;
use serde::Deserialize;
use serde_json::Value;

use crate::limits::{Limits, METADATA_TIMEOUT};
use crate::outbound::client::client_builder;
use crate::outbound::login::LoginError;

const DEFAULT_UNIVERSE: &str = "googleapis.com";

/// The file's fields, as <https://google.aip.dev/auth/4117> has them.
#[derive(Deserialize)]
struct ExternalAccount {
    audience: String,
    subject_token_type: String,
    token_url: String,
    credential_source: UrlSource,
    service_account_impersonation_url: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
    workforce_pool_user_project: Option<String>,
    universe_domain: Option<String>,
}

#[derive(Debug, Deserialize)]
struct UrlSource {
    url: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    format: Format,
}

#[derive(Debug, Default, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Format {
    #[default]
    Text,
    Json {
        subject_token_field_name: String,
    },
}

pub fn credentials(json: &Value) -> Result<Credentials, LoginError> {
    let account = ExternalAccount::deserialize(json)?;
    let universe = account.universe_domain.as_deref();
    let universe = universe.unwrap_or(DEFAULT_UNIVERSE);

    let mut builder = ProgrammaticBuilder::new(Arc::new(account.credential_source))
        .with_audience(account.audience)
        .with_subject_token_type(account.subject_token_type)
        .with_token_url(account.token_url)
        .with_universe_domain(universe);
    if let Some(url) = &account.service_account_impersonation_url {
        builder = builder.with_target_principal(target_principal(url, universe)?);
    }
    if let Some(id) = account.client_id {
        builder = builder.with_client_id(id);
    }
    if let Some(secret) = account.client_secret {
        builder = builder.with_client_secret(secret);
    }
    if let Some(project) = account.workforce_pool_user_project {
        builder = builder.with_workforce_pool_user_project(project);
    }
    Ok(builder.build()?)
}

/// This builder takes a service account's name, and makes the usual URL from it.
fn target_principal<'a>(url: &'a str, universe: &str) -> Result<&'a str, LoginError> {
    let prefix = format!("https://iamcredentials.{universe}/v1/projects/-/serviceAccounts/");
    let principal = url
        .strip_prefix(&prefix)
        .and_then(|rest| rest.strip_suffix(":generateAccessToken"));
    principal.ok_or_else(|| {
        LoginError::new(
            "with an impersonation URL of your own, add the host of `credential_source.url` to \
             NO_PROXY",
        )
    })
}

impl UrlSource {
    async fn fetch(&self) -> reqwest::Result<String> {
        let client = client_builder(&Limits::default()).build()?;
        let mut request = client.get(&self.url).timeout(METADATA_TIMEOUT);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        request.send().await?.error_for_status()?.text().await
    }
}

impl SubjectTokenProvider for UrlSource {
    type Error = CredentialsError;

    async fn subject_token(&self) -> Result<SubjectToken, CredentialsError> {
        let body = self.fetch().await.map_err(|error| {
            let is_refusal = error.status().is_some_and(|code| code.is_client_error());
            CredentialsError::new(!is_refusal, "failed to request the subject token", error)
        })?;

        let Format::Json {
            subject_token_field_name: field,
        } = &self.format
        else {
            return Ok(subject_token::Builder::new(body).build());
        };
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let Some(token) = json[field].as_str() else {
            let message = format!("the reply with the subject token has no `{field}`");
            return Err(CredentialsError::from_msg(false, message));
        };
        Ok(subject_token::Builder::new(token).build())
    }
}
