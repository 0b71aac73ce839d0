//! Runs real programs, the built binary among them, on free loopback ports.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use tokio::net::TcpStream;

use super::credentials::{KEY, SECRET};
use super::eventually;

/// A program that listens on a loopback port. Dropping it kills the program.
pub struct Process {
    child: Child,
    /// Where it listens, as `host:port`.
    pub address: String,
}

/// What a program that has ended left behind.
#[derive(Debug)]
pub struct Output {
    /// Whether its exit status was zero.
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

/// Returns a free loopback port for a program to listen on. It is below the ports that the system
/// hands out, so that no other test's mock is given it before the program has started.
pub fn free_port() -> u16 {
    const FIRST: u16 = 20_000;
    const COUNT: u16 = 2_500;
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(..COUNT).into());
    loop {
        let port = FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

/// Builds a command that runs the built binary in `folder`. It inherits no variables, so it never
/// sees a real key.
pub fn turnpike(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_turnpike"));
    command
        .current_dir(folder)
        .stdin(Stdio::null())
        .env_clear()
        .env("HOME", folder)
        .env("KEY", KEY)
        .env("TURNPIKE_SECRET", SECRET)
        .env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// Runs `command` to its end.
pub async fn output(command: Command) -> Output {
    let mut command = tokio::process::Command::from(command);
    let output = command.output().await.unwrap();
    Output {
        success: output.status.success(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Output {
    /// Asserts that the program succeeded, and shows its output when it did not.
    #[track_caller]
    pub fn assert_success(&self) {
        assert!(self.success, "it failed:\n{}{}", self.stdout, self.stderr);
    }

    /// Asserts that the program failed, and shows its output when it did not.
    #[track_caller]
    pub fn assert_failure(&self) {
        assert!(!self.success, "it passed:\n{}{}", self.stdout, self.stderr);
    }
}

impl Process {
    /// Starts `command`, and waits until it listens on `port`.
    pub async fn start(command: &mut Command, port: u16) -> Self {
        Self::start_logging(command, port, Stdio::null()).await
    }

    /// Does as [`Self::start`], and sends the program's stderr to `log`.
    pub async fn start_logging(command: &mut Command, port: u16, log: impl Into<Stdio>) -> Self {
        let child = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
        let mut process = Self {
            child,
            address: format!("127.0.0.1:{port}"),
        };
        eventually(async || {
            assert_eq!(process.child.try_wait().unwrap(), None, "{command:?}");
            TcpStream::connect(&process.address).await.is_ok()
        })
        .await;
        process
    }

    /// Starts `turnpike serve` on the `turnpike.yaml` in `folder`.
    pub async fn serve(folder: &Path, port: u16, variables: &[(&str, &str)]) -> Self {
        let mut command = turnpike(folder);
        command
            .args(["serve", "--config", "turnpike.yaml"])
            .args(["--listen", &format!("127.0.0.1:{port}")])
            .envs(variables.iter().copied());
        Self::start(&mut command, port).await
    }

    /// Starts a Valkey server that saves nothing to disk.
    pub async fn valkey(folder: &Path, port: u16) -> Self {
        let mut command = Command::new("valkey-server");
        command
            .args(["--bind", "127.0.0.1"])
            .args(["--save", ""])
            .args(["--port", &port.to_string()])
            .current_dir(folder);
        Self::start(&mut command, port).await
    }

    /// Sends SIGTERM, waits for the program to end, and says whether its exit status was zero.
    pub async fn terminate(&mut self) -> bool {
        let pid = self.child.id().to_string();
        let kill = Command::new("kill").arg(pid).status().unwrap();
        assert!(kill.success());

        eventually(async || self.child.try_wait().unwrap().is_some()).await;
        self.child.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
