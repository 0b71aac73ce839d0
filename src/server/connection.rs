//! One client's connection.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Server, gate};
use crate::limits::QUEUED_BYTES;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Pings find a peer that vanished, whose turns would otherwise run on.
const PING_EVERY: Duration = Duration::from_secs(60);
/// Streams beyond the limit on turns, so that the excess is refused by name and health still answers.
const SPARE_STREAMS: u32 = 1_000;

pub async fn serve(server: Server, socket: TcpStream, closing: CancellationToken) {
    // Without this, each small event can wait 40 ms for the one before it to be acknowledged.
    socket.set_nodelay(true).ok();
    if timeout(HANDSHAKE_TIMEOUT, socket.readable()).await.is_err() {
        return;
    }
    let tls = server.0.live.load().tls.clone();
    match tls {
        None => speak_http2(server, socket, closing).await,
        Some(tls) => match timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)).await {
            Ok(Ok(socket)) => speak_http2(server, socket, closing).await,
            Ok(Err(error)) => tracing::debug!(%error, "a TLS handshake failed"),
            Err(_) => tracing::debug!("a TLS handshake took too long"),
        },
    }
}

async fn speak_http2(
    server: Server,
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    closing: CancellationToken,
) {
    let streams = u32::try_from(server.kernel().limits().turns)
        .unwrap_or(u32::MAX)
        .saturating_add(SPARE_STREAMS);
    let (patience, has_passed) = (
        server.kernel().limits().request_timeout,
        Arc::new(AtomicBool::new(false)),
    );
    let flag = Arc::clone(&has_passed);
    let service = hyper::service::service_fn(move |request| {
        gate::handle(server.clone(), request, Arc::clone(&flag))
            .map(Ok::<_, Infallible>)
            .boxed()
    });
    // Otherwise a peer with no key could keep its descriptor for ever.
    let stays_unknown = || async {
        sleep(patience).await;
        if has_passed.load(Relaxed) {
            std::future::pending().await
        }
    };
    let connection = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_EVERY)
        .max_concurrent_streams(streams)
        // A host may well cancel hundreds of turns at once, and that is no attack.
        .max_pending_accept_reset_streams(SPARE_STREAMS as usize)
        .max_send_buf_size(QUEUED_BYTES)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(socket), service);
    let mut connection = pin!(connection);
    let unwanted = pin!(closing.run_until_cancelled(stays_unknown()));
    let ended = match select(connection.as_mut(), unwanted).await {
        Either::Left((ended, _)) => ended,
        Either::Right(_) => {
            connection.as_mut().graceful_shutdown();
            tokio::select! {
                ended = connection => ended,
                () = stays_unknown() => Ok(()),
            }
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "a connection failed");
    }
}
