//! Starts and ends an MCP server's process.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::log::StderrLog;
use crate::config::Environment;
use crate::outbound::endpoint::UnsetVariable;
use crate::outbound::masking::mask;
use crate::proto::config;

/// A server gets these variables without the config naming them.
const ALWAYS_INHERITED: [&str; 2] = ["PATH", "HOME"];
/// How long a process has to exit once its input is closed, and again once it is signalled.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A server's command. It runs in the config's folder, with only the variables that it is given.
pub struct Program {
    server_name: String,
    path: PathBuf,
    arguments: Vec<String>,
    folder: PathBuf,
    /// A variable that is not set fails the server's start, and not the config.
    variables: Result<BTreeMap<String, String>, UnsetVariable>,
    /// The values of `pass_env`.
    secrets: Vec<String>,
    log: Arc<StderrLog>,
}

/// A running program. It leads a process group, so that what a launcher such as `npx` starts ends
/// with it.
pub(super) struct Process {
    server_name: String,
    child: Child,
    #[cfg(unix)]
    group: Option<Pid>,
}

impl Program {
    pub fn new(
        server_name: &str,
        program: &str,
        arguments: &[String],
        config: &config::McpServer,
        environment: &Environment,
    ) -> Self {
        let folder = environment.path(".");
        let folder = std::path::absolute(&folder).unwrap_or(folder);

        // A bare name is looked up in `PATH`.
        let is_bare_name = Path::new(program).components().count() == 1;
        let path = if is_bare_name {
            PathBuf::from(program)
        } else {
            folder.join(program)
        };

        let secrets: Vec<_> = config
            .pass_env
            .iter()
            .filter_map(|name| environment.var(name))
            .map(str::to_owned)
            .collect();
        Self {
            server_name: server_name.to_owned(),
            path,
            arguments: arguments.to_vec(),
            folder,
            variables: variables(config, environment),
            log: Arc::new(StderrLog::new(&secrets)),
            secrets,
        }
    }

    /// Starts the process, and a task that logs its stderr.
    pub(super) fn spawn(&self) -> Result<(Process, ChildStdin, ChildStdout), String> {
        let variables = self.variables.as_ref().map_err(UnsetVariable::to_string)?;
        let mut command = Command::new(&self.path);
        command
            .args(&self.arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(variables)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);

        let mut child = command
            .spawn()
            .map_err(|error| format!("cannot start {}: {error}", self.path.display()))?;
        let stdin = child.stdin.take().ok_or("it has no input")?;
        let stdout = child.stdout.take().ok_or("it has no output")?;
        if let Some(stderr) = child.stderr.take() {
            tokio::spawn(Arc::clone(&self.log).copy(self.server_name.clone(), stderr));
        }

        let process = Process {
            server_name: self.server_name.clone(),
            #[cfg(unix)]
            group: child.id().and_then(|id| Pid::from_raw(id.cast_signed())),
            child,
        };
        Ok((process, stdin, stdout))
    }

    pub fn keep_out_of_log(&self, values: &[String]) {
        self.log.remember(values);
    }

    pub fn mask(&self, error: String) -> String {
        mask(error, self.secrets.iter().map(String::as_str))
    }
}

impl Process {
    pub fn server_name(&self) -> &str {
        &self.server_name
    }

    /// Returns once it has exited with an error. A launcher may exit well, and leave the server
    /// running on its streams.
    pub async fn failure(&mut self) {
        if self.wait().await.is_ok_and(|status| status.success()) {
            std::future::pending().await
        }
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Waits for a process whose input is closed to exit, and makes it do so if it does not.
    pub async fn end(mut self) {
        if timeout(EXIT_TIMEOUT, self.wait()).await.is_ok() {
            return;
        }
        #[cfg(unix)]
        {
            self.signal(Signal::TERM);
            _ = timeout(EXIT_TIMEOUT, self.wait()).await;
        }
        _ = self.child.kill().await;
    }

    #[cfg(unix)]
    fn signal(&self, signal: Signal) {
        if let Some(group) = self.group {
            // This fails if the whole group has exited.
            _ = kill_process_group(group, signal);
        }
    }
}

#[cfg(unix)]
impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// `env` overrides what is always inherited, and `pass_env` overrides both.
fn variables(
    config: &config::McpServer,
    environment: &Environment,
) -> Result<BTreeMap<String, String>, UnsetVariable> {
    let mut variables = BTreeMap::new();
    for name in ALWAYS_INHERITED {
        if let Some(value) = environment.var(name) {
            variables.insert(name.to_owned(), value.to_owned());
        }
    }
    variables.extend(config.env.clone());
    for name in &config.pass_env {
        let value = environment
            .var(name)
            .ok_or_else(|| UnsetVariable(name.clone()))?;
        variables.insert(name.clone(), value.to_owned());
    }
    Ok(variables)
}
