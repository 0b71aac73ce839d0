//! The gRPC server: the only place that knows a gRPC status.

mod admission;
mod api;
mod auth;
mod connection;
mod detach;
mod gate;
mod heartbeat;
mod listen;
mod live;
mod reflection;
mod reload;
mod status;
mod tls;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

pub(crate) use auth::hash_key;
pub(crate) use listen::listen_address;

use crate::config::Settings;
use crate::failure::Failure;
use crate::kernel::Kernel;
use admission::Admission;
use live::Live;

/// For requests that were on their way when a connection was told to close.
const GOAWAY_GRACE: Duration = Duration::from_secs(1);
/// For readers to take the last events.
const FLUSH_GRACE: Duration = Duration::from_secs(5);
const HEALTH_NAMES: [&str; 4] = [
    "",
    "turnpike.v1.TurnService",
    "turnpike.v1.ProfileService",
    "turnpike.v1.CatalogService",
];

/// Serves a [`Kernel`] over gRPC. Clones share everything.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    live: ArcSwap<Live>,
    lasting: Lasting,
    admission: Admission,
    /// Puts reloads in order, and holds the address once there is one.
    address: tokio::sync::Mutex<Option<SocketAddr>>,
}

/// What outlives a reload.
#[derive(Clone, Default)]
struct Lasting {
    health: HealthReporter,
    /// The tasks that write detachable turns' logs.
    writers: TaskTracker,
}

impl Server {
    /// Checks the settings, reporting every fault at once, and starts the MCP servers.
    pub async fn new(settings: Settings) -> Result<Self, Failure> {
        let lasting = Lasting::default();
        let live = Live::new(settings, None, &lasting).await?;
        let admission = Admission::new(live.kernel.tracer().metrics());
        Ok(Self(Arc::new(Shared {
            live: ArcSwap::from_pointee(live),
            lasting,
            admission,
            address: None.into(),
        })))
    }

    /// The kernel that serves now. A reload replaces it.
    pub fn kernel(&self) -> Kernel {
        self.0.live.load().kernel.clone()
    }

    /// Serves until `shutdown`, then lets running turns finish within the `drain_timeout` limit.
    pub async fn serve(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()>,
    ) -> Result<(), Failure> {
        let address = listener.local_addr().map_err(listen::cannot_listen)?;
        self.check_exposure(address)?;
        *self.0.address.lock().await = Some(address);
        let _metrics = self.kernel().tracer().serve_metrics().await?;
        let _watchers = [
            tokio::spawn(self.clone().watch_files()),
            tokio::spawn(self.clone().follow_replicas()),
        ]
        .map(AbortOnDropHandle::new);
        self.report(ServingStatus::Serving).await;
        tracing::info!(%address, "serving");

        let (connections, closing, mut shutdown) =
            (TaskTracker::new(), CancellationToken::new(), pin!(shutdown));
        let ended = CancellationToken::new();
        let _end_connections = ended.clone().drop_guard();
        let open = |socket| {
            connections.spawn(ended.clone().run_until_cancelled_owned(connection::serve(
                self.clone(),
                socket,
                closing.clone(),
            )))
        };
        loop {
            tokio::select! {
                accepted = listener.accept() => match accepted {
                    Ok((socket, _)) => drop(open(socket)),
                    Err(error) => {
                        // Usually a lack of file descriptors, which takes a while to pass.
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                },
                () = &mut shutdown => break,
            }
        }
        self.report(ServingStatus::NotServing).await;
        // Closing the listener would reset the connections that still wait in its queue.
        while let Some(Ok((socket, _))) = listener.accept().now_or_never() {
            open(socket);
        }
        drop(listener);
        closing.cancel();
        self.drain(&connections).await;
        Ok(())
    }

    pub(crate) fn check_exposure(&self, address: SocketAddr) -> Result<(), Failure> {
        listen::check_exposure(&self.0.live.load().settings.config, address)
    }

    async fn drain(&self, connections: &TaskTracker) {
        let (kernel, lasting) = (self.kernel(), &self.0.lasting);
        let grace = kernel.limits().drain_timeout;
        tracing::info!(turns = self.0.admission.turns(), ?grace, "draining");
        connections.close();
        lasting.writers.close();
        timeout(GOAWAY_GRACE.min(grace), connections.wait())
            .await
            .ok();
        kernel.drain(grace.saturating_sub(GOAWAY_GRACE)).await;
        let flushed = async {
            lasting.writers.wait().await;
            while self.0.admission.turns() > 0 {
                sleep(Duration::from_millis(10)).await;
            }
            // A connection that is idle, or that watches health, may never close.
            timeout(Duration::from_millis(250), connections.wait())
                .await
                .ok();
        };
        timeout(FLUSH_GRACE, flushed).await.ok();
    }

    async fn report(&self, status: ServingStatus) {
        for name in HEALTH_NAMES {
            self.0.lasting.health.set_service_status(name, status).await;
        }
    }

    async fn follow_replicas(self) {
        while self.kernel().store().is_shared() {
            self.kernel().follow_replicas().await;
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}
