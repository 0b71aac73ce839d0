//! One party's way to a server: it opens a session when needed, and another when that is lost.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::call::ToolCall;
use super::connector::{Connector, Party, within};
use super::listing::Listing;
use super::rpc::{McpError, Outcome};
use super::session::Session;
use crate::tool::credentials::CallerToken;

const LISTING_TIMEOUT: Duration = Duration::from_secs(30);

/// An attempt to connect. Whoever needs a session while it runs waits for the same outcome.
type Attempt = Shared<BoxFuture<'static, Result<Arc<Session>, McpError>>>;

/// The operator's lasts as long as the server's settings. A user's lasts for one turn, so that no
/// token or session outlives the request that it came with.
pub(in crate::tool) struct Connection {
    connector: Arc<Connector>,
    party: Party,
    attempt: Mutex<Option<Attempt>>,
}

impl Connection {
    pub(super) fn new(connector: Arc<Connector>, party: Party) -> Arc<Self> {
        Arc::new(Self {
            connector,
            party,
            attempt: Mutex::default(),
        })
    }

    pub fn server_name(&self) -> &str {
        &self.connector.server_name
    }

    pub fn offers_elicitation(&self) -> bool {
        self.connector.offers_elicitation()
    }

    pub fn is_callers(&self) -> bool {
        self.party.caller_token.is_some()
    }

    /// Takes the secrets that the server was given out of an error.
    pub fn mask(&self, error: String) -> String {
        self.connector.mask(error, self.caller_token())
    }

    /// Takes out only what a URL is reached with. A program's variables stay, as a link to a
    /// sign-in page rightly has one that is a client's id.
    pub fn mask_credentials(&self, text: String) -> String {
        self.connector.mask_credentials(text, self.caller_token())
    }

    /// Words a cause for the operator.
    pub fn describe(&self, cause: &impl ToString) -> String {
        self.connector
            .describe(cause.to_string(), self.caller_token())
    }

    pub(super) fn keep_out_of_log(&self, values: &[String]) {
        self.connector.keep_out_of_log(values);
    }

    /// Whether a request could be sent without connecting first.
    pub(super) fn is_open(&self) -> bool {
        let attempt = self.attempt.lock();
        let outcome = attempt.as_ref().and_then(Attempt::peek);
        matches!(outcome, Some(Ok(session)) if session.is_usable())
    }

    pub(super) async fn list(&self) -> Result<Listing, McpError> {
        let mut session = self.session().await?;
        let mut outcome = within(LISTING_TIMEOUT, Listing::fetch(&session)).await;
        if let Err(error) = &outcome {
            session.retire_if_refused(error);
            // A listing does no harm by being repeated, whatever became of the first.
            if !session.is_usable() {
                session = self.session().await?;
                outcome = within(LISTING_TIMEOUT, Listing::fetch(&session)).await;
            }
        }
        outcome
    }

    /// Sends the call a second time only if the first was refused for a session that is lost.
    pub(super) async fn call(&self, call: &ToolCall<'_>) -> Outcome {
        let session = self.session().await.map_err(not_sent)?;
        let sent_at = Instant::now();
        let outcome = session.call_tool(call).await;
        if let Err(error) = &outcome
            && session.was_lost_before(error, sent_at.elapsed()).await
        {
            let session = self.session().await.map_err(not_sent)?;
            return session.call_tool(call).await;
        }
        outcome
    }

    fn caller_token(&self) -> Option<&CallerToken> {
        self.party.caller_token.as_ref()
    }

    fn session(&self) -> Attempt {
        let mut current = self.attempt.lock();
        if let Some(attempt) = &*current {
            match attempt.peek() {
                None => return attempt.clone(),
                Some(Ok(session)) if session.is_usable() => return attempt.clone(),
                Some(_) => {}
            }
        }

        let connector = Arc::clone(&self.connector);
        let party = self.party.clone();
        let connecting = async move {
            let session = connector.connect(&party).await?;
            // A user's tools are fixed for the one turn that the session lasts.
            if party.caller_token.is_none() {
                session.subscribe_to_changes();
            }
            Ok(Arc::new(session))
        };
        current.insert(connecting.boxed().shared()).clone()
    }
}

/// However a handshake failed, the call that waited for it never left.
fn not_sent(error: McpError) -> McpError {
    match error {
        McpError::NoCredentials(_) => error,
        _ if error.is_unauthorized() => error,
        _ => McpError::NotSent(error.to_string()),
    }
}
