//! Real programs, on loopback ports that were free. Each ends with its handle.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{KEY, SECRET, eventually};

pub struct Process {
    child: Child,
    pub address: String,
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// The built binary, with none of this process's keys.
pub fn turnpike(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_turnpike"));
    command.env_clear().current_dir(folder).stdin(Stdio::null());
    command
        .env("HOME", folder)
        .env("KEY", KEY)
        .env("TURNPIKE_SECRET", SECRET)
        .env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// Whether it succeeded, its stdout and its stderr.
pub async fn output(command: Command) -> (bool, String, String) {
    let output = tokio::process::Command::from(command)
        .output()
        .await
        .unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

impl Process {
    /// Waits until it listens on `port`.
    pub async fn start(command: &mut Command, port: u16) -> Self {
        Self::start_logging(command, port, Stdio::null()).await
    }

    /// As [`Self::start`], with its stderr sent to `log`.
    pub async fn start_logging(command: &mut Command, port: u16, log: impl Into<Stdio>) -> Self {
        let child = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
        let mut process = Self {
            child,
            address: format!("127.0.0.1:{port}"),
        };
        eventually(async || {
            assert_eq!(process.child.try_wait().unwrap(), None, "{command:?}");
            tokio::net::TcpStream::connect(&process.address)
                .await
                .is_ok()
        })
        .await;
        process
    }

    /// `turnpike serve` on the folder's `turnpike.yaml`.
    pub async fn serve(folder: &Path, port: u16, variables: &[(&str, &str)]) -> Self {
        let arguments = [
            "serve",
            "--config",
            "turnpike.yaml",
            "--listen",
            &format!("127.0.0.1:{port}"),
        ];
        Self::start(
            turnpike(folder)
                .args(arguments)
                .envs(variables.iter().copied()),
            port,
        )
        .await
    }

    /// Sends SIGTERM, and says whether it then ended well.
    pub async fn terminate(&mut self) -> bool {
        assert!(
            Command::new("kill")
                .arg(self.child.id().to_string())
                .status()
                .unwrap()
                .success()
        );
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
