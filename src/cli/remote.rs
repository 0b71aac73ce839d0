//! The options and the connection of the commands that are clients of a server.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Request, Status};
use tonic_types::StatusExt;

use super::Outcome;
use crate::config::Environment;

/// Not an option, which would show it in the process list and the shell's history.
const KEY_VARIABLE: &str = "TURNPIKE_API_KEY";
const DEFAULT_SERVER: &str = "127.0.0.1:50051";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Remote {
    /// A running server: HOST:PORT, or https://HOST:PORT for TLS. TURNPIKE_API_KEY holds the key for it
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
pub type Connection = InterceptedService<Channel, Bearer>;

#[derive(Clone)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Remote {
    pub async fn connect(&self) -> Outcome<Connection> {
        let address = self.server.as_deref().unwrap_or(DEFAULT_SERVER);
        let scheme = match self.ca.as_ref().or(self.cert.as_ref()) {
            _ if address.contains("://") => "",
            Some(_) => "https://",
            None => "http://",
        };
        let endpoint = Endpoint::from_shared(format!("{scheme}{address}"))
            .map_err(|_| format!("`{address}` is not an address such as {DEFAULT_SERVER}"))?;
        let endpoint = match endpoint.uri().scheme_str() {
            Some("https") => endpoint
                .tls_config(self.tls()?)
                .map_err(|error| root_cause(&error))?,
            _ if self.ca.is_some() || self.cert.is_some() => {
                return Err("--ca and --cert need an https address".into());
            }
            _ => endpoint,
        };
        connect(endpoint, Environment::of_process().var(KEY_VARIABLE)).await
    }

    fn tls(&self) -> Outcome<ClientTlsConfig> {
        let tls = match &self.ca {
            Some(ca) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(ca)?)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        let Some((cert, key)) = self.cert.as_ref().zip(self.cert_key.as_ref()) else {
            return Ok(tls);
        };
        Ok(tls.identity(Identity::from_pem(read(cert)?, read(key)?)))
    }
}

pub async fn connect(endpoint: Endpoint, key: Option<&str>) -> Outcome<Connection> {
    let header = key
        .map(|key| AsciiMetadataValue::try_from(format!("Bearer {key}")))
        .transpose();
    let header = header.map_err(|_| format!("{KEY_VARIABLE} has characters that no key has"))?;
    let uri = endpoint.uri().clone();
    let channel = endpoint.connect_timeout(CONNECT_TIMEOUT).connect().await;
    let channel = channel
        .map_err(|error| format!("cannot reach a server at {uri}: {}", root_cause(&error)))?;
    Ok(InterceptedService::new(channel, Bearer(header)))
}

/// A status as lines for a person: each field at fault, or else its message.
pub fn describe(status: &Status) -> String {
    let faults = status
        .get_details_bad_request()
        .map(|details| details.field_violations)
        .unwrap_or_default();
    if !faults.is_empty() {
        let lines = faults
            .iter()
            .map(|fault| format!("{}: {}", fault.field, fault.description));
        return lines.collect::<Vec<_>>().join("\n");
    }
    match status.source() {
        Some(source) => format!(
            "the connection to the server failed: {}",
            root_cause(source)
        ),
        None if status.code() == tonic::Code::Unauthenticated => {
            format!("{} (the key is read from {KEY_VARIABLE})", status.message())
        }
        None if status.message().is_empty() => status.code().description().to_owned(),
        None => status.message().to_owned(),
    }
}

pub fn read(path: &Path) -> Outcome<Vec<u8>> {
    Ok(std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?)
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request
                .metadata_mut()
                .insert("authorization", header.clone());
        }
        Ok(request)
    }
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
