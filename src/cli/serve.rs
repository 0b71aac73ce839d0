//! `turnpike serve`: gives a server its socket and the process's signals.

use std::io;
use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpSocket};

use super::CommandResult;
use super::config_source::{ConfigSource, build_server};
use super::default_profile::{self, ModelFlags};
use crate::server::{Server, listen_address};

/// How many connections may wait to be accepted. A restart brings all of a proxy's at once.
const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: ConfigSource,
    /// The address to serve on, in place of the config's [default: 127.0.0.1:50051]
    #[arg(long, env = "TURNPIKE_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    model: ModelFlags,
}

pub async fn run(args: Args) -> CommandResult {
    let has_config_file = args.source.config.is_some();
    if has_config_file && args.model.model.is_some() {
        return Err(
            "--model is for use with no config file; in one, set a profile's `model.allow`".into(),
        );
    }
    // Each open turn holds a socket or two, and the usual soft limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX).ok();

    let settings = args.source.load_or_default(&args.model)?;
    let server = build_server(&settings).await?;
    let address = listen_address(args.listen.as_ref().unwrap_or(&settings.config.listen))?;
    server.check_exposure(address)?;
    if !has_config_file {
        default_profile::fetch_model(&server).await?;
    }
    for warning in server.kernel().warnings() {
        tracing::warn!("{warning}");
    }

    let shutdown = handle_signals(server.clone())?;
    let listener = listen(address)?;
    // The accept loop runs on a worker thread, like the connections that it accepts.
    let serving = tokio::spawn(server.serve(listener, shutdown));
    serving.await??;
    Ok(())
}

fn listen(address: SocketAddr) -> CommandResult<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseaddr(cfg!(unix))?;

    let cannot_listen = |error| format!("cannot listen on {address}: {error}");
    socket.bind(address).map_err(cannot_listen)?;
    let listener = socket.listen(BACKLOG).map_err(cannot_listen)?;
    Ok(listener)
}

/// Returns a future that reloads the server on each SIGHUP, and ends on SIGTERM or SIGINT. A SIGINT
/// after that ends the process without waiting for its turns.
#[cfg(unix)]
fn handle_signals(server: Server) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    /// The status by which a shell knows that SIGINT ended a process.
    const INTERRUPTED: i32 = 130;

    let mut hangup = signal(SignalKind::hangup())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        let reload_on_hangup = async {
            while hangup.recv().await.is_some() {
                // A reload that fails is logged by the server, which keeps its config.
                server.reload().await.ok();
            }
        };
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = reload_on_hangup => {}
        }
        tokio::spawn(async move {
            if interrupt.recv().await.is_some() {
                std::process::exit(INTERRUPTED);
            }
        });
    })
}

/// Returns a future that ends on Ctrl-C.
#[cfg(not(unix))]
fn handle_signals(_: Server) -> io::Result<impl Future<Output = ()>> {
    Ok(async { tokio::signal::ctrl_c().await.unwrap_or_default() })
}
