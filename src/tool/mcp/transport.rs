//! The two ways to an MCP server: a child process, and streamable HTTP.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, RoleClient};
use tokio::process::Command;
use tokio::sync::Notify;

use super::log;
use crate::config::Environment;
use crate::failure::Faults;
use crate::guard::redact;
use crate::outbound::endpoint::{Endpoint, Endpoints, Unset, mask};
use crate::proto::config::McpServer;

/// The most of one message that is held in memory.
const MESSAGE_BYTES: usize = 8 * 1024 * 1024;
const CONCURRENT_POSTS: usize = 1024;

pub(super) type Client = RunningService<RoleClient, Handler>;

pub(super) enum Transport {
    Stdio(Program),
    Http(Endpoint),
}

pub(super) struct Program {
    path: PathBuf,
    arguments: Vec<String>,
    folder: PathBuf,
    variables: Result<BTreeMap<String, String>, Unset>,
    /// The values of `pass_env`.
    secrets: Vec<String>,
    sent: log::SentValues,
}

/// Offers the server nothing: no sampling, roots or elicitation.
pub(super) struct Handler {
    tools_changed: Arc<Notify>,
}

impl Transport {
    pub fn new(
        config: &McpServer,
        endpoints: &Endpoints,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        let has_variables = !config.env.is_empty() || !config.pass_env.is_empty();
        let problem = match (config.command.split_first(), config.url.as_str()) {
            (Some(_), "") if !config.headers_env.is_empty() => {
                "`headers_env` goes with `url`, not `command`"
            }
            (Some((program, arguments)), "") => {
                return Some(Self::Stdio(Program::new(
                    program,
                    arguments,
                    config,
                    endpoints.environment,
                )));
            }
            (Some(_), _) | (None, "") => "needs either `command` or `url`",
            (None, _) if has_variables => "`env` and `pass_env` go with `command`, not `url`",
            (None, url) => {
                return endpoints
                    .endpoint(url, &config.headers_env, path, faults)
                    .map(Self::Http);
            }
        };
        faults.add(path, problem);
        None
    }

    pub async fn connect(
        &self,
        server: &str,
        tools_changed: Arc<Notify>,
    ) -> Result<Client, String> {
        let handler = Handler { tools_changed };
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let client = match self {
            Self::Stdio(program) => {
                handler
                    .serve_with_lifecycle(program.spawn(server)?, lifecycle)
                    .await
            }
            Self::Http(endpoint) => {
                handler
                    .serve_with_lifecycle(streamable(endpoint)?, lifecycle)
                    .await
            }
        };
        client.map_err(|error| redact(&self.mask(error.to_string())).into_owned())
    }

    /// Keeps these values out of the log, should the server write them to stderr.
    pub fn keep_out_of_log(&self, values: &[String]) {
        if let Self::Stdio(program) = self {
            program.sent.remember(values);
        }
    }

    /// Takes the secrets that the server was given, and the URL, which may hold one, out of an error.
    pub fn mask(&self, error: String) -> String {
        match self {
            Self::Stdio(program) => mask(error, program.secrets.iter().map(String::as_str)),
            Self::Http(endpoint) => endpoint.mask(error).replace(endpoint.url.as_str(), "[url]"),
        }
    }
}

impl Program {
    fn new(
        program: &str,
        arguments: &[String],
        config: &McpServer,
        environment: &Environment,
    ) -> Self {
        let folder = environment.path(".");
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        let is_bare_name = Path::new(program).components().count() == 1;
        let inherit = |name: &str| Some((name.to_owned(), environment.var(name)?.to_owned()));
        let usual = ["PATH", "HOME"]
            .into_iter()
            .filter_map(inherit)
            .chain(config.env.clone());
        let passed = config
            .pass_env
            .iter()
            .map(|name| inherit(name).ok_or_else(|| Unset(name.clone())));
        Self {
            path: if is_bare_name {
                program.into()
            } else {
                folder.join(program)
            },
            arguments: arguments.to_vec(),
            folder,
            variables: usual.map(Ok).chain(passed).collect(),
            sent: log::SentValues::default(),
            secrets: config
                .pass_env
                .iter()
                .filter_map(|name| environment.var(name))
                .map(str::to_owned)
                .collect(),
        }
    }

    fn spawn(&self, server: &str) -> Result<TokioChildProcess, String> {
        let mut command = Command::new(&self.path);
        let variables = self.variables.as_ref().map_err(Unset::to_string)?;
        command
            .args(&self.arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(variables)
            .kill_on_drop(true);
        let (child, stderr) = (TokioChildProcess::builder(command))
            .stderr(Stdio::piped())
            .max_line_length(MESSAGE_BYTES)
            .spawn()
            .map_err(|error| format!("cannot start {}: {error}", self.path.display()))?;
        if let Some(stderr) = stderr {
            tokio::spawn(log::stderr_lines(
                server.to_owned(),
                stderr,
                self.secrets.clone(),
                self.sent.clone(),
            ));
        }
        Ok(child)
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            Default::default(),
            Implementation::new("turnpike", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}

fn streamable(
    endpoint: &Endpoint,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let headers = endpoint.headers.as_ref().map_err(Unset::to_string)?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str())
        .custom_headers(
            headers
                .iter()
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
        )
        .max_concurrent_requests(CONCURRENT_POSTS)
        .max_sse_event_size(MESSAGE_BYTES);
    config.max_json_response_size = MESSAGE_BYTES;
    Ok(StreamableHttpClientTransport::with_client(
        endpoint.client.clone(),
        config,
    ))
}
