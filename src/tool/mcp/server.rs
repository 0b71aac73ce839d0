//! An MCP server's connection: making it, sharing it, and making it again when it is lost.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, Tool as ListedTool};
use tokio::sync::{Mutex, Notify, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::connector::{Client, Connector};
use crate::failure::Faults;
use crate::outbound::endpoint::EndpointFactory;
use crate::proto::config;
use crate::tool::name;

/// This is long enough for a launcher that first installs the server.
const CONNECT_TIMEOUT: Duration = Duration::from_mins(2);
/// After a failed start, calls fail at once for this long.
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
/// Tools are listed this often, because some servers do not say when theirs change.
const LIST_INTERVAL: Duration = Duration::from_mins(5);
/// This leaves room for the tool's part in a name of 64 bytes.
const MAX_NAME_BYTES: usize = 32;

/// One of the operator's MCP servers. All callers share one connection to it.
pub struct McpServer {
    name: String,
    connector: Connector,
    /// The lock is held while connecting, so that callers wait for one attempt.
    connection: Mutex<Connection>,
    listing: watch::Sender<ListingState>,
    tools_changed: Arc<Notify>,
    closed: CancellationToken,
}

#[derive(Default)]
enum Connection {
    #[default]
    None,
    Up(Arc<Client>),
    Down {
        cause: String,
        since: Instant,
    },
}

/// How the attempts to list the server's tools have gone. `Listed` is final.
#[derive(PartialEq, Eq)]
enum ListingState {
    Pending,
    Failed { cause: String },
    Listed,
}

pub fn check_server_name(name: &str) -> Result<(), &'static str> {
    if name.len() > MAX_NAME_BYTES || name::check(name).is_err() {
        return Err("a server's name is 1 to 32 letters, digits, `_` and `-`, \
             starting with a letter or `_`");
    }
    Ok(())
}

impl McpServer {
    /// Checks the config at `path`. It does not connect.
    pub fn new(
        name: &str,
        config: &config::McpServer,
        endpoints: &EndpointFactory,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        Some(Self {
            name: name.to_owned(),
            connector: Connector::new(config, endpoints, path, faults)?,
            connection: Mutex::default(),
            listing: watch::Sender::new(ListingState::Pending),
            tools_changed: Arc::default(),
            closed: CancellationToken::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has_listed(&self) -> bool {
        *self.listing.borrow() == ListingState::Listed
    }

    /// Says why the server has never listed its tools, once an attempt has failed.
    pub fn warning(&self) -> Option<String> {
        let ListingState::Failed { cause } = &*self.listing.borrow() else {
            return None;
        };
        Some(format!("MCP server `{}` is down: {cause}", self.name))
    }

    /// Waits until the first attempt to list the tools has succeeded or failed.
    pub async fn first_listing_attempt(&self) {
        let mut state = self.listing.subscribe();
        _ = state
            .wait_for(|state| *state != ListingState::Pending)
            .await;
    }

    /// Gives `publish` the server's tools, at once and whenever they may have changed, until the
    /// server is closed.
    pub async fn keep_listing(&self, publish: impl Fn(Vec<ListedTool>)) {
        let mut retry_delay = MIN_RETRY_DELAY;
        while let Some(outcome) = self.closed.run_until_cancelled(self.list()).await {
            let wait = match outcome {
                Ok(tools) => {
                    publish(tools);
                    self.listing.send_replace(ListingState::Listed);
                    retry_delay = MIN_RETRY_DELAY;
                    LIST_INTERVAL
                }
                Err(cause) => {
                    let wait = retry_delay;
                    self.note_failed_listing(cause, wait);
                    retry_delay = MAX_RETRY_DELAY.min(retry_delay * 2);
                    wait
                }
            };
            _ = timeout(wait, self.tools_changed.notified()).await;
        }
    }

    /// Does not send the call again after a lost connection, as nobody knows whether it ran. `rmcp`
    /// repeats it only where MCP says that it did not: in an expired session, or when the server
    /// asks for more input. An error is a message for the model.
    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        params: CallToolRequestParams,
    ) -> Result<CallToolResult, String> {
        // Connecting has its own task, so that a start which outlasts this call serves the next.
        let server = Arc::clone(self);
        let connecting = tokio::spawn(async move { server.client().await });
        let Ok(Ok(client)) = connecting.await else {
            return Err("The tool's server is down, and the tool was not run.".into());
        };

        match client.call_tool(params).await {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => Err(self.mask(error.message.into_owned())),
            Err(ServiceError::ResponseTooLarge { max_line_length }) => Err(format!(
                "The tool ran, but its result is past the limit of {max_line_length} bytes."
            )),
            Err(error) => {
                self.disconnect_if_broken(&client, &error).await;
                let cause = self.connector.describe(&error);
                tracing::warn!(server = self.name, tool, cause, "an MCP call failed");
                let message =
                    "The tool's server gave no usable answer; the tool may or may not have run.";
                Err(message.into())
            }
        }
    }

    /// Keeps these values out of the log, should the server write them to stderr.
    pub fn keep_out_of_log(&self, values: &[String]) {
        self.connector.keep_out_of_log(values);
    }

    /// Takes the secrets that the server was given out of an error.
    pub fn mask(&self, error: String) -> String {
        self.connector.mask(error)
    }

    /// Ends the connection for good. Unless a call is using it, this waits for the process to exit.
    pub async fn close(&self) {
        self.closed.cancel();
        let connection = std::mem::take(&mut *self.connection.lock().await);
        if let Connection::Up(client) = connection {
            match Arc::try_unwrap(client) {
                Ok(client) => _ = client.cancel().await,
                Err(in_use) => in_use.cancellation_token().cancel(),
            }
        }
    }

    async fn list(&self) -> Result<Vec<ListedTool>, String> {
        let client = self.client().await?;
        match timeout(CONNECT_TIMEOUT, client.list_all_tools()).await {
            Ok(Ok(tools)) => Ok(tools),
            Ok(Err(error)) => {
                self.disconnect_if_broken(&client, &error).await;
                Err(self.connector.describe(&error))
            }
            Err(_) => Err("it did not list its tools in time".into()),
        }
    }

    fn note_failed_listing(&self, cause: String, retry_in: Duration) {
        tracing::warn!(
            server = self.name,
            cause,
            ?retry_in,
            "an MCP server is down"
        );
        if !self.has_listed() {
            self.listing.send_replace(ListingState::Failed { cause });
        }
    }

    /// The open connection's client. If there is none, this connects.
    async fn client(&self) -> Result<Arc<Client>, String> {
        let mut connection = self.connection.lock().await;
        match &*connection {
            Connection::Up(client) if !client.is_transport_closed() => {
                return Ok(Arc::clone(client));
            }
            Connection::Down { cause, since } if since.elapsed() < MIN_RETRY_DELAY => {
                return Err(cause.clone());
            }
            _ => {}
        }

        match self.connect().await {
            Ok(client) => {
                *connection = Connection::Up(Arc::clone(&client));
                // A server that was started again may have other tools.
                if self.has_listed() {
                    self.tools_changed.notify_one();
                }
                Ok(client)
            }
            Err(cause) => {
                *connection = Connection::Down {
                    cause: cause.clone(),
                    since: Instant::now(),
                };
                Err(cause)
            }
        }
    }

    async fn connect(&self) -> Result<Arc<Client>, String> {
        let tools_changed = Arc::clone(&self.tools_changed);
        let connecting = self.connector.connect(&self.name, tools_changed);
        let connecting = timeout(CONNECT_TIMEOUT, connecting);
        match self.closed.run_until_cancelled(connecting).await {
            Some(Ok(outcome)) => outcome.map(Arc::new),
            Some(Err(_)) => Err("it did not answer in time".into()),
            None => Err("Turnpike has closed it".into()),
        }
    }

    /// Gives up a connection that broke. Other calls on it go on until they end.
    async fn disconnect_if_broken(&self, client: &Arc<Client>, error: &ServiceError) {
        let is_broken = matches!(
            error,
            ServiceError::TransportClosed | ServiceError::TransportSend(_)
        );
        if !is_broken {
            return;
        }

        let mut connection = self.connection.lock().await;
        if let Connection::Up(current) = &*connection
            && Arc::ptr_eq(current, client)
        {
            *connection = Connection::None;
        }
    }
}
