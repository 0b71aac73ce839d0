//! The options and the connection of the commands that are clients of a server.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Request, Status};

use super::{CommandResult, input};
use crate::config::Environment;

/// The key is not an option, as that would show it in the process list and the shell's history.
pub const KEY_VARIABLE: &str = "TURNPIKE_API_KEY";
const DEFAULT_SERVER: &str = "127.0.0.1:50051";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// How to reach a running server.
#[derive(clap::Args)]
pub struct Remote {
    /// A running server: HOST:PORT, or https://HOST:PORT for TLS. TURNPIKE_API_KEY holds the key
    /// for it
    #[arg(long, global = true, value_name = "ADDR")]
    pub server: Option<String>,
    /// Trust this PEM certificate authority instead of the system's
    #[arg(long, global = true, value_name = "FILE", requires = "server")]
    ca: Option<PathBuf>,
    /// A PEM client certificate, for a server that asks for one
    #[arg(long, global = true, value_name = "FILE", requires_all = ["server", "cert_key"])]
    cert: Option<PathBuf>,
    /// The client certificate's PEM private key
    #[arg(long, global = true, value_name = "FILE", requires = "cert")]
    cert_key: Option<PathBuf>,
}

/// A channel that sends the API key with each call.
pub type Connection = InterceptedService<Channel, Authorization>;

/// Adds the `authorization` header to each call, if there is a key.
#[derive(Clone)]
pub struct Authorization {
    header: Option<AsciiMetadataValue>,
}

impl Remote {
    pub async fn connect(&self) -> CommandResult<Connection> {
        let endpoint = self.endpoint()?;
        let environment = Environment::of_process();
        connect(endpoint, environment.var(KEY_VARIABLE)).await
    }

    fn endpoint(&self) -> CommandResult<Endpoint> {
        let address = self.server.as_deref().unwrap_or(DEFAULT_SERVER);
        let has_tls_options = self.ca.is_some() || self.cert.is_some();
        let url = if address.contains("://") {
            address.to_owned()
        } else if has_tls_options {
            format!("https://{address}")
        } else {
            format!("http://{address}")
        };
        let endpoint = Endpoint::from_shared(url)
            .map_err(|_| format!("`{address}` is not an address such as {DEFAULT_SERVER}"))?;

        if endpoint.uri().scheme_str() == Some("https") {
            let with_tls = endpoint.tls_config(self.tls_config()?);
            return with_tls.map_err(|error| root_cause(&error).into());
        }
        if has_tls_options {
            return Err("--ca and --cert need an https address".into());
        }
        Ok(endpoint)
    }

    fn tls_config(&self) -> CommandResult<ClientTlsConfig> {
        let mut config = ClientTlsConfig::new();
        config = match &self.ca {
            Some(ca) => config.ca_certificate(Certificate::from_pem(input::read(ca)?)),
            None => config.with_native_roots(),
        };
        if let Some(cert) = &self.cert
            && let Some(key) = &self.cert_key
        {
            config = config.identity(Identity::from_pem(input::read(cert)?, input::read(key)?));
        }
        Ok(config)
    }
}

pub async fn connect(endpoint: Endpoint, key: Option<&str>) -> CommandResult<Connection> {
    let header = key.map(bearer_header).transpose()?;
    let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT);
    let channel = endpoint.connect().await.map_err(|error| {
        let uri = endpoint.uri();
        format!("cannot reach a server at {uri}: {}", root_cause(&error))
    })?;
    Ok(InterceptedService::new(channel, Authorization { header }))
}

/// The message of the innermost error, as tonic's own says no more than "transport error".
pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

fn bearer_header(key: &str) -> Result<AsciiMetadataValue, String> {
    AsciiMetadataValue::try_from(format!("Bearer {key}"))
        .map_err(|_| format!("{KEY_VARIABLE} has characters that no key has"))
}

impl Interceptor for Authorization {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.header {
            request
                .metadata_mut()
                .insert("authorization", header.clone());
        }
        Ok(request)
    }
}
