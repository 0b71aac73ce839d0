//! Opens sessions with one server: a program, or a URL.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout};

use super::handshake::{self, Greeting};
use super::protocol::Capabilities;
use super::rpc::{Background, McpError, OnChange, Peer, Program, Remote};
use super::session::Session;
use crate::failure::Faults;
use crate::guard::redact;
use crate::outbound::endpoint::EndpointFactory;
use crate::proto::config;
use crate::tool::credentials::CallerToken;
use crate::tool::endpoint::ToolEndpoint;

/// This is long enough for a launcher that first installs the server.
const PROGRAM_TIMEOUT: Duration = Duration::from_mins(2);
const URL_TIMEOUT: Duration = Duration::from_secs(30);
const MIN_START_INTERVAL: Duration = Duration::from_secs(1);
const MAX_CAUSE_CHARS: usize = 400;

/// Knows how to reach a server, and the secrets that the server is given.
pub(super) struct Connector {
    pub server_name: String,
    target: Target,
    capabilities: Capabilities,
    /// The tasks of all the server's sessions.
    background: Background,
}

enum Target {
    Program {
        program: Program,
        next_start_at: Mutex<Instant>,
        fails_on_probe: AtomicBool,
    },
    Url(Arc<ToolEndpoint>),
}

/// Who a session is for.
#[derive(Clone)]
pub(super) struct Party {
    /// The operator has none.
    pub caller_token: Option<CallerToken>,
    pub on_change: OnChange,
}

#[derive(Clone, Copy)]
enum Opening {
    Probe,
    Initialize,
}

impl Connector {
    /// Checks the config at `path`. It does not connect.
    pub fn new(
        server_name: &str,
        config: &config::McpServer,
        endpoints: &EndpointFactory,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        faults.check(path, check_fields(config))?;
        let target = match config.command.split_first() {
            Some((program, arguments)) => Target::Program {
                program: Program::new(
                    server_name,
                    program,
                    arguments,
                    config,
                    endpoints.environment,
                ),
                next_start_at: Mutex::new(Instant::now()),
                fails_on_probe: AtomicBool::new(false),
            },
            None => {
                let endpoint = ToolEndpoint::of_mcp_server(config, endpoints, path, faults)?;
                Target::Url(Arc::new(endpoint))
            }
        };
        Some(Self {
            server_name: server_name.to_owned(),
            target,
            capabilities: Capabilities {
                elicitation: config.elicitation.unwrap_or(true),
            },
            background: Background::default(),
        })
    }

    pub fn offers_elicitation(&self) -> bool {
        self.capabilities.elicitation
    }

    pub fn is_program(&self) -> bool {
        matches!(self.target, Target::Program { .. })
    }

    pub fn takes_caller_token(&self) -> bool {
        matches!(&self.target, Target::Url(endpoint) if endpoint.takes_caller_token())
    }

    /// Says what in the operator's environment keeps every request to a URL from being sent.
    pub fn warning(&self) -> Option<String> {
        match &self.target {
            Target::Program { .. } => None,
            Target::Url(endpoint) => endpoint.warning(),
        }
    }

    pub fn background(&self) -> &Background {
        &self.background
    }

    pub async fn connect(&self, party: &Party) -> Result<Session, McpError> {
        let connecting = async {
            match &self.target {
                Target::Program {
                    program,
                    next_start_at,
                    fails_on_probe,
                } => {
                    let start_at = *next_start_at.lock();
                    sleep_until(start_at).await;
                    *next_start_at.lock() = Instant::now() + MIN_START_INTERVAL;
                    self.start_program(program, fails_on_probe, party).await
                }
                Target::Url(endpoint) => {
                    within(URL_TIMEOUT, self.connect_to_url(endpoint, party)).await
                }
            }
        };
        let closed = McpError::NotSent("Turnpike has closed it".to_owned());
        self.background.run(connecting).await.ok_or(closed)?
    }

    /// Keeps these values out of the log, should a program write them to stderr.
    pub fn keep_out_of_log(&self, values: &[String]) {
        if let Target::Program { program, .. } = &self.target {
            program.keep_out_of_log(values);
        }
    }

    /// Takes the server's secrets, and its URL, which may hold one, out of an error.
    pub fn mask(&self, error: String, caller_token: Option<&CallerToken>) -> String {
        match &self.target {
            Target::Program { program, .. } => program.mask(error),
            Target::Url(endpoint) => {
                let masked = endpoint.mask(error, caller_token);
                masked.replace(endpoint.url().as_str(), "[url]")
            }
        }
    }

    pub fn mask_credentials(&self, text: String, caller_token: Option<&CallerToken>) -> String {
        match &self.target {
            Target::Program { .. } => text,
            Target::Url(endpoint) => endpoint.mask(text, caller_token),
        }
    }

    /// Words a cause for the operator, without the server's secrets or what looks like one.
    pub fn describe(&self, cause: String, caller_token: Option<&CallerToken>) -> String {
        let masked = self.mask(cause, caller_token);
        let redacted = redact(&masked);
        let kept = redacted.chars().filter(|character| !character.is_control());
        kept.take(MAX_CAUSE_CHARS).collect()
    }

    /// Programs on some older SDKs exit or hang if their first message is not `initialize`. Such a
    /// one is started again, and is never probed after that.
    async fn start_program(
        &self,
        program: &Program,
        fails_on_probe: &AtomicBool,
        party: &Party,
    ) -> Result<Session, McpError> {
        let start = || Peer::stdio(program, party.on_change.clone(), self.background.child());
        if !fails_on_probe.load(Relaxed) {
            let probing = self.begin(start()?, Opening::Probe);
            match within(PROGRAM_TIMEOUT, probing).await {
                Err(error @ (McpError::Broken(_) | McpError::NotSent(_))) => {
                    let server = &self.server_name;
                    let cause = self.describe(error.to_string(), None);
                    let message = "an MCP server failed after `server/discover`, so it is started \
                        again with `initialize`";
                    tracing::info!(server, cause, "{message}");
                }
                outcome => return outcome,
            }
        }

        let session = within(PROGRAM_TIMEOUT, self.begin(start()?, Opening::Initialize)).await;
        fails_on_probe.store(session.is_ok(), Relaxed);
        session
    }

    async fn connect_to_url(
        &self,
        endpoint: &Arc<ToolEndpoint>,
        party: &Party,
    ) -> Result<Session, McpError> {
        let remote = Remote {
            endpoint: Arc::clone(endpoint),
            caller_token: party.caller_token.clone(),
        };
        let on_change = &party.on_change;

        let peer = Peer::streamable(remote.clone(), on_change.clone(), self.background.child());
        let refusal = match self.begin(peer, Opening::Probe).await {
            Err(refusal) if may_speak_http_sse(&refusal) => refusal,
            outcome => return outcome,
        };

        match Peer::http_sse(remote, on_change.clone(), self.background.child()).await {
            Ok(peer) => self.begin(peer, Opening::Initialize).await,
            Err(error) if error.is_unauthorized() => Err(error),
            Err(error) => Err(McpError::NotSent(format!(
                "{refusal}; and tried as HTTP with SSE, {error}"
            ))),
        }
    }

    async fn begin(&self, peer: Peer, opening: Opening) -> Result<Session, McpError> {
        let stop = peer.background().stop_on_drop();
        let capabilities = self.capabilities;
        let greeting: Greeting = match opening {
            Opening::Probe => handshake::probe_first(&peer, capabilities).await?,
            Opening::Initialize => handshake::initialize_first(&peer, capabilities).await?,
        };
        let name = &self.server_name;
        Ok(Session::new(name, peer, stop, greeting, capabilities))
    }
}

pub(super) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, McpError>>,
) -> Result<T, McpError> {
    match timeout(limit, work).await {
        Ok(outcome) => outcome,
        Err(_) => Err(McpError::timed_out()),
    }
}

/// The stream of the older transport takes no POST.
fn may_speak_http_sse(refusal: &McpError) -> bool {
    matches!(
        refusal,
        McpError::Status(
            StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED,
            _
        )
    )
}

/// Checks that the config names one way to connect, and has no field of the other.
fn check_fields(config: &config::McpServer) -> Result<(), &'static str> {
    let has_command = !config.command.is_empty();
    let has_url = !config.url.is_empty();
    let has_variables = !config.env.is_empty() || !config.pass_env.is_empty();

    if has_command == has_url {
        return Err("needs either `command` or `url`");
    }
    if has_command && !config.headers_env.is_empty() {
        return Err("`headers_env` goes with `url`, not `command`");
    }
    if has_command && (config.caller_credentials || config.oauth.is_some()) {
        return Err("`caller_credentials` and `oauth` go with `url`, not `command`");
    }
    if has_url && has_variables {
        return Err("`env` and `pass_env` go with `command`, not `url`");
    }
    Ok(())
}
