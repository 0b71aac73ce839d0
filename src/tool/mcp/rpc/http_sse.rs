//! The HTTP with SSE transport of 2024-11-05: the server speaks on one stream, whose first event
//! names the URL that takes the client's messages.

use std::sync::Arc;

use http::HeaderMap;
use url::Url;

use super::background::Background;
use super::error::McpError;
use super::events::{Events, messages_in};
use super::outgoing::Outgoing;
use super::remote::Remote;
use super::router::Router;

#[derive(Clone)]
pub struct HttpSse {
    remote: Remote,
    message_url: Url,
}

impl HttpSse {
    /// Opens the stream, which is read until it ends or `background` is stopped.
    pub async fn connect(
        remote: Remote,
        router: Arc<Router>,
        background: &Background,
    ) -> Result<Self, McpError> {
        let mut events = remote.get_events(HeaderMap::new()).await?;
        let message_url = read_message_url(&mut events, remote.url()).await?;
        let transport = Self {
            remote,
            message_url,
        };

        let reader = transport.clone();
        background.spawn(async move {
            let error = reader.route_all(events, &router).await;
            router.close(McpError::Broken(error.to_string()));
            router.report_change();
        });
        Ok(transport)
    }

    pub async fn send(&self, message: Outgoing) -> Result<(), McpError> {
        self.remote.post(&self.message_url, message).await?;
        Ok(())
    }

    /// Returns why the stream ended.
    async fn route_all(&self, mut events: Events, router: &Router) -> McpError {
        loop {
            let event = match events.next().await {
                Ok(Some(event)) => event,
                Ok(None) => return McpError::Broken("its stream ended".to_owned()),
                // Nothing says whose it was, so that call is left to time out.
                Err(error @ McpError::Unusable(_)) => {
                    tracing::warn!(%error, "an MCP server's message is left out");
                    continue;
                }
                Err(error) => return error,
            };
            for message in messages_in(&event) {
                if let Some(reply) = router.route(message, None) {
                    _ = self.send(reply).await;
                }
            }
        }
    }
}

/// The URL must have the stream's origin, because it will be sent the same credentials.
async fn read_message_url(events: &mut Events, stream_url: &Url) -> Result<Url, McpError> {
    while let Some(event) = events.next().await? {
        if event.event != "endpoint" {
            continue;
        }
        return match stream_url.join(event.data.trim()) {
            Ok(url) if url.origin() == stream_url.origin() => Ok(url),
            _ => Err(McpError::Unusable(
                "names an endpoint of another origin".to_owned(),
            )),
        };
    }
    Err(McpError::Unusable("names no endpoint".to_owned()))
}
