//! The HTTP listener that Prometheus scrapes.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::routing::get;
use http::header::CONTENT_TYPE;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::Metrics;
use crate::failure::Failure;
use crate::proto::ErrorReason;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Listens until it is dropped.
pub struct MetricsListener {
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl MetricsListener {
    pub(super) async fn start(address: SocketAddr, metrics: Arc<Metrics>) -> Result<Self, Failure> {
        let refused = |error| {
            Failure::at(
                ErrorReason::InvalidConfig,
                "metrics.listen",
                format!("cannot listen on {address}: {error}"),
            )
        };
        let listener = TcpListener::bind(address).await.map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let page = async move || ([(CONTENT_TYPE, OPEN_METRICS)], metrics.render());
        let serving = axum::serve(listener, axum::Router::new().route("/metrics", get(page)));
        tracing::info!(%address, "serving metrics");
        Ok(Self {
            _task: AbortOnDropHandle::new(tokio::spawn(serving.into_future())),
        })
    }
}
