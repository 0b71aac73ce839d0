//! `turnpike serve`.

use tokio::net::TcpSocket;

use super::source::{self, ModelFlags};
use super::{Outcome, Source, default_profile};
use crate::server::{Server, listen_address};

/// Connections that may wait to be accepted. A restart brings all of a proxy's at once.
const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// The address to serve on, in place of the config's [default: 127.0.0.1:50051]
    #[arg(long, env = "TURNPIKE_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    model: ModelFlags,
}

pub async fn run(args: Args) -> Outcome {
    if args.source.config.is_some() && args.model.model.is_some() {
        return Err(
            "--model is for use with no config file; in one, set a profile's `model.allow`".into(),
        );
    }
    // Each open turn holds a socket or two, and the usual soft limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX).ok();
    let settings = args.source.load_or_default(&args.model)?;
    let server = source::server(&settings).await?;
    let address = listen_address(args.listen.as_ref().unwrap_or(&settings.config.listen))?;
    server.check_exposure(address)?;
    if args.source.config.is_none() {
        default_profile::fetch(&server).await?;
    }
    server
        .kernel()
        .warnings()
        .iter()
        .for_each(|warning| tracing::warn!("{warning}"));
    let shutdown = signals(server.clone())?;
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    socket.set_reuseaddr(cfg!(unix))?;
    let listener = socket
        .bind(address)
        .and_then(|()| socket.listen(BACKLOG))
        .map_err(|error| format!("cannot listen on {address}: {error}"))?;
    // On a worker, like the connections that it accepts.
    Ok(tokio::spawn(server.serve(listener, shutdown)).await??)
}

/// Reloads on SIGHUP, and ends on SIGTERM or SIGINT. A second SIGINT does not wait for the turns.
#[cfg(unix)]
fn signals(server: Server) -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut hangup, mut terminate, mut interrupt) = (
        signal(SignalKind::hangup())?,
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move {
        let reloads = async {
            while hangup.recv().await.is_some() {
                server.reload().await.ok();
            }
        };
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = reloads => {}
        }
        tokio::spawn(async move { interrupt.recv().await.map(|()| std::process::exit(130)) });
    })
}

#[cfg(not(unix))]
fn signals(_: Server) -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { tokio::signal::ctrl_c().await.unwrap_or_default() })
}
