//! The HTTP listener that Prometheus scrapes.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use http::header::CONTENT_TYPE;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::Metrics;
use crate::failure::Failure;
use crate::proto::ErrorReason;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves `/metrics` until it is dropped.
pub struct MetricsListener {
    _task: AbortOnDropHandle<io::Result<()>>,
}

impl MetricsListener {
    pub(in crate::trace) async fn start(
        address: SocketAddr,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Failure> {
        let cannot_listen = |error| {
            let message = format!("cannot listen on {address}: {error}");
            Failure::at(ErrorReason::InvalidConfig, "metrics.listen", message)
        };
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let page = async move || ([(CONTENT_TYPE, OPEN_METRICS)], metrics.render());
        let router = Router::new().route("/metrics", get(page));
        tracing::info!(%address, "serving metrics");
        let task = tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self {
            _task: AbortOnDropHandle::new(task),
        })
    }
}
