//! An MCP server: one connection that all callers share, made again when it is lost.

mod content;
mod listing;
mod log;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, JsonObject};
use serde_json::json;
use tokio::sync::{Mutex, Notify, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use self::listing::Policy;
use self::transport::{Client, Transport};
use super::{CallContext, Tools, name};
use crate::failure::Faults;
use crate::guard::redact;
use crate::outbound::endpoint::Endpoints;
use crate::proto::{self as pb, tool_result::Value};

/// Long enough for a launcher that first installs the server.
const CONNECT_TIMEOUT: Duration = Duration::from_mins(2);
/// After a failed start, calls fail at once for this long.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// For servers that do not say when their tools change.
const LIST_EVERY: Duration = Duration::from_mins(5);
/// Leaves room in a name of 64 bytes for the tool's part.
const NAME_BYTES: usize = 32;

pub(super) struct Server {
    name: String,
    transport: Transport,
    policy: Policy,
    link: Mutex<Link>,
    /// The outcome of the last try at listing, until one succeeds.
    listed: watch::Sender<Option<Result<(), String>>>,
    list_again: Arc<Notify>,
    closed: CancellationToken,
}

#[derive(Default)]
enum Link {
    #[default]
    None,
    Up(Arc<Client>),
    Down {
        cause: String,
        since: Instant,
    },
}

impl Server {
    pub fn new(
        name: &str,
        config: &pb::config::McpServer,
        endpoints: &Endpoints,
        faults: &mut Faults,
    ) -> Option<Self> {
        let path = format!("mcp_servers.{name}");
        if name.len() > NAME_BYTES || name::check(name).is_err() {
            faults.add(
                &path,
                "a server's name is 1 to 32 letters, digits, `_` and `-`, starting with a letter or `_`",
            );
        }
        let policy = Policy::new(config, endpoints.limits, &path, faults);
        Some(Self {
            name: name.to_owned(),
            transport: Transport::new(config, endpoints, &path, faults)?,
            policy,
            link: Mutex::default(),
            listed: watch::Sender::new(None),
            list_again: Arc::default(),
            closed: CancellationToken::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has_listed(&self) -> bool {
        matches!(*self.listed.borrow(), Some(Ok(())))
    }

    pub fn warning(&self) -> Option<String> {
        let cause = self.listed.borrow().clone()?.err()?;
        Some(format!("MCP server `{}` is down: {cause}", self.name))
    }

    pub async fn first_try(&self) {
        _ = self.listed.subscribe().wait_for(Option::is_some).await;
    }

    /// Gives `publish` the server's tools, now and whenever they may have changed, until it is closed.
    pub async fn keep_listed(self: Arc<Self>, publish: impl Fn(Tools)) {
        let mut retry = FIRST_RETRY;
        while let Some(listing) = self.closed.run_until_cancelled(self.list()).await {
            let outcome = listing.map(&publish);
            let wait = if outcome.is_ok() { LIST_EVERY } else { retry };
            retry = if outcome.is_ok() {
                FIRST_RETRY
            } else {
                LAST_RETRY.min(retry * 2)
            };
            if let Err(cause) = &outcome {
                tracing::warn!(server = self.name, cause, retry_in = ?wait, "an MCP server is down");
            }
            if !self.has_listed() {
                self.listed.send_replace(Some(outcome));
            }
            _ = timeout(wait, self.list_again.notified()).await;
        }
    }

    /// Sends the call once: after a lost connection, nobody knows whether it ran.
    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: &str,
        context: CallContext<'_>,
    ) -> Result<pb::ToolResult, String> {
        let mut request = CallToolRequestParams::new(tool.to_owned());
        request.arguments =
            Some(serde_json::from_str(arguments).map_err(|error| error.to_string())?);
        request.meta = Some(meta(context).into());
        self.transport.keep_out_of_log(context.hidden_values);

        // In a task of its own, so that a start which outlasts this call still serves the next one.
        let server = self.clone();
        let Ok(Ok(client)) = tokio::spawn(async move { server.client().await }).await else {
            return Err("The tool's server is down, and the tool was not run.".into());
        };
        match client.call_tool(request).await {
            Ok(result) => Ok(self.masked(content::convert(result))),
            Err(ServiceError::McpError(error)) => {
                Err(self.transport.mask(error.message.into_owned()))
            }
            Err(ServiceError::ResponseTooLarge { max_line_length }) => Err(format!(
                "The tool ran, but its result is past the limit of {max_line_length} bytes."
            )),
            Err(error) => {
                let cause = self.failed(&client, &error).await;
                tracing::warn!(server = self.name, tool, cause, "an MCP call failed");
                Err(
                    "The tool's server gave no usable answer; the tool may or may not have run."
                        .into(),
                )
            }
        }
    }

    pub async fn close(&self) {
        self.closed.cancel();
        let link = std::mem::take(&mut *self.link.lock().await);
        if let Link::Up(client) = link {
            match Arc::try_unwrap(client) {
                Ok(client) => _ = client.cancel().await,
                Err(in_use) => in_use.cancellation_token().cancel(),
            }
        }
    }

    /// Only an error is masked, since a variable that is passed may be a path that results rightly name.
    fn masked(&self, mut result: pb::ToolResult) -> pb::ToolResult {
        if let (true, Some(Value::Text(text) | Value::ResultJson(text))) =
            (result.is_error, &mut result.value)
        {
            *text = self.transport.mask(std::mem::take(text));
        }
        result
    }

    async fn list(self: &Arc<Self>) -> Result<Tools, String> {
        let client = self.client().await?;
        match timeout(CONNECT_TIMEOUT, client.list_all_tools()).await {
            Ok(Ok(listed)) => Ok(listing::tools(self, listed)),
            Ok(Err(error)) => Err(self.failed(&client, &error).await),
            Err(_) => Err("it did not list its tools in time".into()),
        }
    }

    async fn client(&self) -> Result<Arc<Client>, String> {
        let mut link = self.link.lock().await;
        match &*link {
            Link::Up(client) if !client.is_transport_closed() => return Ok(client.clone()),
            Link::Down { cause, since } if since.elapsed() < FIRST_RETRY => {
                return Err(cause.clone());
            }
            _ => {}
        }
        let connecting = timeout(
            CONNECT_TIMEOUT,
            self.transport.connect(&self.name, self.list_again.clone()),
        );
        let outcome = match self.closed.run_until_cancelled(connecting).await {
            Some(Ok(outcome)) => outcome.map(Arc::new),
            Some(Err(_)) => Err("it did not answer in time".into()),
            None => Err("Turnpike has closed it".into()),
        };
        *link = match &outcome {
            Ok(client) => Link::Up(client.clone()),
            Err(cause) => Link::Down {
                cause: cause.clone(),
                since: Instant::now(),
            },
        };
        if outcome.is_ok() && self.has_listed() {
            self.list_again.notify_one();
        }
        outcome
    }

    /// Gives up a connection that broke, and says why. Other calls on it go on until they end.
    async fn failed(&self, client: &Arc<Client>, error: &ServiceError) -> String {
        if matches!(
            error,
            ServiceError::TransportClosed | ServiceError::TransportSend(_)
        ) {
            let mut link = self.link.lock().await;
            if matches!(&*link, Link::Up(current) if Arc::ptr_eq(current, client)) {
                *link = Link::None;
            }
        }
        redact(&self.transport.mask(error.to_string())).into_owned()
    }
}

fn meta(context: CallContext<'_>) -> JsonObject {
    let mut meta = JsonObject::new();
    meta.insert(
        "turnpike/idempotency_key".into(),
        context.idempotency_key.into(),
    );
    if !context.subject.is_empty() {
        meta.insert("turnpike/subject".into(), context.subject.into());
    }
    if !context.tool_context.is_empty() {
        meta.insert("turnpike/tool_context".into(), json!(context.tool_context));
    }
    meta
}
