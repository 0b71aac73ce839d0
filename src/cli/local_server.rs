//! A server in this process, for a client command that is given no running one.

use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tonic::transport::Endpoint;

use super::CommandResult;
use super::config_source::build_server;
use super::keygen::NewKey;
use super::remote::{self, Connection};
use crate::config::Settings;
use crate::failure::Failure;
use crate::proto::config::{ApiKey, Auth, Scope};
use crate::server::Server;

/// A server that only this command can use: it listens on a free loopback port, behind a key that
/// no other process has.
pub struct LocalServer {
    pub server: Server,
    /// Dropping this tells the server to shut down.
    shutdown: oneshot::Sender<()>,
    serving: JoinHandle<Result<(), Failure>>,
}

impl LocalServer {
    /// Starts the server and connects to it. The config's keys, TLS and metrics are not used.
    pub async fn start(mut settings: Settings) -> CommandResult<(Self, Connection)> {
        let NewKey { key, sha256 } = NewKey::generate()?;
        settings.config.auth = Some(full_access_for(sha256));
        settings.config.tls = None;
        settings.config.metrics = None;
        let server = build_server(&settings.without_reload()).await?;

        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let endpoint = Endpoint::from_shared(format!("http://{}", listener.local_addr()?))?;
        let (shutdown, shutdown_signal) = oneshot::channel();
        let until_shutdown = async { shutdown_signal.await.unwrap_or_default() };
        let serving = tokio::spawn(server.clone().serve(listener, until_shutdown));

        let connection = remote::connect(endpoint, Some(&key)).await?;
        let local = Self {
            server,
            shutdown,
            serving,
        };
        Ok((local, connection))
    }

    /// Stops the server, and waits for its traces to be written and its MCP servers to exit.
    pub async fn stop(self) -> CommandResult {
        drop(self.shutdown);
        self.serving.await??;
        Ok(())
    }
}

fn full_access_for(sha256: String) -> Auth {
    let scopes = [Scope::Run, Scope::Catalog, Scope::Admin];
    let key = ApiKey {
        name: "cli".to_owned(),
        sha256,
        scopes: scopes.map(i32::from).to_vec(),
        ..Default::default()
    };
    Auth { keys: vec![key] }
}
