//! How Azure's library reaches the network and runs commands.

use std::ffi::OsStr;
use std::io;
use std::process::Output;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use azure_core::cloud::CustomConfiguration;
use azure_core::error::ErrorKind;
use azure_core::http::{
    AsyncRawResponse, ClientOptions, ExponentialRetryOptions, HttpClient, Request, RetryOptions,
    Transport,
};
use azure_identity::Executor;

use crate::limits::Limits;
use crate::outbound::client::client_builder;
use crate::outbound::login::LoginError;
use crate::provider::cloud::command;

/// The library's own eight would outlast the login's timeout, which would hide the cause.
const MAX_RETRIES: u32 = 3;
/// Outside Azure nothing answers at the metadata address, and `az` waits for this to pass.
const METADATA_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// The options for requests to Entra ID, which follow the proxy rule.
pub fn entra_options(authority: &str) -> Result<ClientOptions, LoginError> {
    let mut cloud = CustomConfiguration::default();
    cloud.authority_host = authority.to_owned();
    let client = client_builder(&Limits::default()).build()?;

    Ok(ClientOptions {
        cloud: Some(Arc::new(cloud.into())),
        ..options_with(Arc::new(client))
    })
}

/// The options for requests to a managed identity's endpoint. App Service puts that at an address
/// of its own choosing, so they go direct whatever the host is.
pub fn managed_identity_options() -> Result<ClientOptions, LoginError> {
    let client = client_builder(&Limits::default())
        .no_proxy()
        .connect_timeout(METADATA_CONNECT_TIMEOUT)
        .build()?;
    Ok(options_with(Arc::new(MetadataClient(client))))
}

fn options_with(client: Arc<dyn HttpClient>) -> ClientOptions {
    let retries = ExponentialRetryOptions {
        max_retries: MAX_RETRIES,
        ..Default::default()
    };
    ClientOptions {
        transport: Some(Transport::new(client)),
        retry: RetryOptions::exponential(retries),
        ..Default::default()
    }
}

/// Reports an endpoint that takes no connection as an error that the library does not retry.
#[derive(Debug)]
struct MetadataClient(reqwest::Client);

#[async_trait]
impl HttpClient for MetadataClient {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        match self.0.execute_request(request).await {
            Err(error) if *error.kind() == ErrorKind::Connection => {
                Err(azure_core::Error::new(ErrorKind::Credential, error))
            }
            outcome => outcome,
        }
    }
}

/// The library's own executor leaves a command running after its login has timed out.
#[derive(Debug)]
pub struct CommandExecutor;

#[async_trait]
impl Executor for CommandExecutor {
    async fn run(&self, program: &OsStr, arguments: &[&OsStr]) -> io::Result<Output> {
        command::run(program, arguments).await
    }
}
