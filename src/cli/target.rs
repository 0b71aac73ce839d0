//! The server that a client command talks to: a running one, or one in this process that only it can use.

use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tonic::transport::Endpoint;

use super::remote::{self, Connection};
use super::{Outcome, keygen, source};
use crate::config::Settings;
use crate::failure::Failure;
use crate::proto::config::{ApiKey, Auth, Scope};
use crate::server::Server;

pub struct Own {
    pub server: Server,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<Result<(), Failure>>,
}

impl Own {
    /// On a free loopback port, behind a key that no other process has.
    pub async fn start(mut settings: Settings) -> Outcome<(Self, Connection)> {
        let (key, sha256) = keygen::generate()?;
        let scopes = [Scope::Run, Scope::Catalog, Scope::Admin]
            .map(Into::into)
            .to_vec();
        settings.config.auth = Some(Auth {
            keys: vec![ApiKey {
                name: "cli".to_owned(),
                sha256,
                scopes,
                ..Default::default()
            }],
        });
        (settings.config.tls, settings.config.metrics) = (None, None);
        let server = source::server(&settings.pinned()).await?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let endpoint = Endpoint::from_shared(format!("http://{}", listener.local_addr()?))?;
        let (stop, stopped) = oneshot::channel();
        let serving = tokio::spawn(
            server
                .clone()
                .serve(listener, async { stopped.await.unwrap_or_default() }),
        );
        Ok((
            Self {
                server,
                stop,
                serving,
            },
            remote::connect(endpoint, Some(&key)).await?,
        ))
    }

    /// Waits for its traces to be written and its MCP servers to exit.
    pub async fn stop(self) -> Outcome {
        drop(self.stop);
        Ok(self.serving.await??)
    }
}
