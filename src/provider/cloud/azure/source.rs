//! The sources of Entra ID's tokens, in the order of `DefaultAzureCredential`. Azure's library for
//! Rust has each source, but not that chain.

use std::fmt;
use std::sync::Arc;

use azure_core::credentials::{AccessToken, TokenCredential};
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, AzureDeveloperCliCredential,
    AzureDeveloperCliCredentialOptions, ClientAssertionCredentialOptions, ClientSecretCredential,
    ClientSecretCredentialOptions, ManagedIdentityCredential, ManagedIdentityCredentialOptions,
    UserAssignedId, WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};

use super::audience::Audience;
use super::transport::{CommandExecutor, entra_options, managed_identity_options};
use crate::config::Environment;
use crate::limits::METADATA_TIMEOUT;
use crate::outbound::login::{LoginError, within};

const CHOICE: &str = "AZURE_TOKEN_CREDENTIALS";
const TENANT_ID: &str = "AZURE_TENANT_ID";
const CLIENT_ID: &str = "AZURE_CLIENT_ID";
const CLIENT_SECRET: &str = "AZURE_CLIENT_SECRET";
const CERTIFICATE_FILE: &str = "AZURE_CLIENT_CERTIFICATE_PATH";
const TOKEN_FILE: &str = "AZURE_FEDERATED_TOKEN_FILE";
const IDENTITY_ENDPOINT: &str = "IDENTITY_ENDPOINT";
const IDENTITY_HEADER: &str = "IDENTITY_HEADER";

type Credential = Arc<dyn TokenCredential>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    ClientSecret,
    WorkloadIdentity,
    ManagedIdentity,
    Cli,
    DeveloperCli,
}

impl Source {
    /// The sources to try. An identity that the variables describe is the only one, so that a
    /// mistake in them never makes the process act as another.
    pub fn candidates(environment: &Environment) -> Result<&'static [Self], LoginError> {
        let is_set = |name| environment.var(name).is_some();
        let choice = environment.var(CHOICE).unwrap_or_default();

        Ok(match choice.to_ascii_lowercase().as_str() {
            "" | "prod" if is_set(CLIENT_SECRET) => &[Self::ClientSecret],
            "" | "prod" if is_set(CERTIFICATE_FILE) => {
                let cause = format!("{CERTIFICATE_FILE} is set, but certificates are unsupported");
                return Err(LoginError::new(cause));
            }
            "" | "prod" if is_set(TOKEN_FILE) => &[Self::WorkloadIdentity],
            "" if is_set(IDENTITY_ENDPOINT) => &[Self::ManagedIdentity],
            "" => &[Self::ManagedIdentity, Self::Cli, Self::DeveloperCli],
            "dev" => &[Self::Cli, Self::DeveloperCli],
            "environmentcredential" => &[Self::ClientSecret],
            "workloadidentitycredential" => &[Self::WorkloadIdentity],
            "prod" | "managedidentitycredential" => &[Self::ManagedIdentity],
            "azureclicredential" => &[Self::Cli],
            "azuredeveloperclicredential" => &[Self::DeveloperCli],
            _ => {
                let cause = format!("{CHOICE} is {choice:?}; use `prod`, `dev` or a source's name");
                return Err(LoginError::new(cause));
            }
        })
    }

    pub async fn token(
        self,
        audience: &Audience,
        environment: &Environment,
    ) -> Result<AccessToken, LoginError> {
        let credential = match self {
            Self::ClientSecret => client_secret(audience, environment)?,
            Self::WorkloadIdentity => workload_identity(audience)?,
            Self::ManagedIdentity => managed_identity(environment)?,
            Self::Cli => cli()?,
            Self::DeveloperCli => developer_cli()?,
        };

        let request = async { Ok(credential.get_token(&[audience.scope], None).await?) };
        let outcome = match self {
            // The library retries for over a minute if another cloud's metadata server answers.
            Self::ManagedIdentity => within(METADATA_TIMEOUT, request).await,
            _ => request.await,
        };

        let secrets = [CLIENT_SECRET, IDENTITY_HEADER].map(|name| environment.var(name));
        let secrets = secrets.map(Option::unwrap_or_default);
        outcome.map_err(|error| error.hiding(&secrets))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ClientSecret => "the client secret",
            Self::WorkloadIdentity => "the workload identity",
            Self::ManagedIdentity => "the managed identity",
            Self::Cli => "`az`",
            Self::DeveloperCli => "`azd`",
        })
    }
}

fn client_secret(audience: &Audience, environment: &Environment) -> Result<Credential, LoginError> {
    let required = |name: &str| match environment.var(name) {
        Some(value) => Ok(value.to_owned()),
        None => Err(LoginError::new(format!("{name} is not set"))),
    };
    let options = ClientSecretCredentialOptions {
        client_options: entra_options(&audience.authority)?,
    };
    Ok(ClientSecretCredential::new(
        &required(TENANT_ID)?,
        required(CLIENT_ID)?,
        required(CLIENT_SECRET)?.into(),
        Some(options),
    )?)
}

fn workload_identity(audience: &Audience) -> Result<Credential, LoginError> {
    let options = WorkloadIdentityCredentialOptions {
        credential_options: ClientAssertionCredentialOptions {
            client_options: entra_options(&audience.authority)?,
        },
        ..Default::default()
    };
    Ok(WorkloadIdentityCredential::new(Some(options))?)
}

fn managed_identity(environment: &Environment) -> Result<Credential, LoginError> {
    let client_id = environment.var(CLIENT_ID);
    let options = ManagedIdentityCredentialOptions {
        user_assigned_id: client_id.map(|id| UserAssignedId::ClientId(id.to_owned())),
        client_options: managed_identity_options()?,
    };
    Ok(ManagedIdentityCredential::new(Some(options))?)
}

fn cli() -> Result<Credential, LoginError> {
    let options = AzureCliCredentialOptions {
        executor: Some(Arc::new(CommandExecutor)),
        ..Default::default()
    };
    Ok(AzureCliCredential::new(Some(options))?)
}

fn developer_cli() -> Result<Credential, LoginError> {
    let options = AzureDeveloperCliCredentialOptions {
        executor: Some(Arc::new(CommandExecutor)),
        ..Default::default()
    };
    Ok(AzureDeveloperCliCredential::new(Some(options))?)
}

#[cfg(test)]
mod tests {
    use super::Source::*;
    use super::*;

    fn candidates(choice: &str, set: &[&str]) -> Result<&'static [Source], LoginError> {
        let mut variables = vec![(CHOICE, choice)];
        variables.extend(set.iter().map(|&name| (name, "set")));
        Source::candidates(&Environment::from_iter(variables))
    }

    #[test]
    fn an_identity_in_the_variables_is_the_only_candidate() {
        let both = [CLIENT_SECRET, TOKEN_FILE];
        assert_eq!(candidates("", &both).unwrap(), [ClientSecret]);
        assert_eq!(candidates("", &[TOKEN_FILE]).unwrap(), [WorkloadIdentity]);
        assert_eq!(
            candidates("", &[IDENTITY_ENDPOINT]).unwrap(),
            [ManagedIdentity]
        );
        assert!(candidates("", &[CERTIFICATE_FILE]).is_err());

        let found = candidates("", &[CLIENT_ID]).unwrap();
        assert_eq!(found, [ManagedIdentity, Cli, DeveloperCli]);
    }

    #[test]
    fn the_operator_can_narrow_the_candidates() {
        let secret = [CLIENT_SECRET];
        assert_eq!(candidates("prod", &[]).unwrap(), [ManagedIdentity]);
        assert_eq!(candidates("prod", &secret).unwrap(), [ClientSecret]);
        assert_eq!(candidates("dev", &secret).unwrap(), [Cli, DeveloperCli]);
        assert_eq!(candidates("AzureCliCredential", &secret).unwrap(), [Cli]);
        assert!(candidates("production", &[]).is_err());
    }
}
