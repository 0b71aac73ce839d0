//! HTTP for every dialect: sending, timeouts, framing and bounds.

pub(super) mod frames;
mod reply;
mod sse;

use std::error::Error;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::Instant;

use super::dialect::{Decoder, WireRequest, classify};
use super::embedded::Job;
use super::{Credential, Ending, ModelEvent, Provider};
use crate::failure::Failure;
use crate::limits::ERROR_BODY_BYTES;
use crate::proto::ErrorReason;
use reply::HttpReply;

/// A request that is ready to send.
pub enum Call {
    Http(HttpCall),
    Embedded(Job),
}

pub struct HttpCall {
    pub(super) provider: Arc<Provider>,
    pub(super) url: String,
    pub(super) key_header: &'static str,
    pub(super) request: WireRequest,
    pub(super) decoder: Box<dyn Decoder>,
    pub(super) has_sound: bool,
}

/// Dropping it closes the connection, or stops the embedded model.
pub enum Reply {
    Http(Box<HttpReply>),
    Embedded(mpsc::UnboundedReceiver<ModelEvent>),
}

impl Call {
    pub fn body(&self) -> Vec<u8> {
        match self {
            Self::Http(call) => call.request.body.clone(),
            Self::Embedded(job) => job.body(),
        }
    }

    pub async fn send(self, credential: &Credential) -> Result<Reply, Failure> {
        let HttpCall {
            provider,
            url,
            key_header,
            request,
            decoder,
            has_sound,
        } = match self {
            Self::Http(call) => call,
            Self::Embedded(job) => return job.start().await.map(Reply::Embedded),
        };
        let first_output_by = Instant::now() + provider.limits.first_token_timeout;
        let post = provider
            .client()?
            .post(url)
            .header("content-type", "application/json")
            .body(request.body);
        let sent = tokio::time::timeout_at(
            first_output_by,
            send(&provider, post, request.headers, key_header, credential),
        )
        .await;
        let response = sent.map_err(|_| {
            Failure::provider(
                ErrorReason::Timeout,
                "no reply within `first_token_timeout`",
            )
        })??;
        let mut reply = HttpReply::new(
            response,
            request.framing,
            decoder,
            credential.clone(),
            first_output_by,
            &provider.limits,
        );
        reply
            .events
            .extend(has_sound.then_some(ModelEvent::UnpricedInput));
        Ok(Reply::Http(Box::new(reply)))
    }
}

impl Reply {
    /// The last event is [`ModelEvent::End`].
    pub async fn next(&mut self) -> ModelEvent {
        let stopped = || {
            ModelEvent::End(Ending::CutOff(Failure::provider(
                ErrorReason::BadResponse,
                "the model stopped",
            )))
        };
        match self {
            Self::Http(reply) => reply.next().await,
            Self::Embedded(events) => events.recv().await.unwrap_or_else(stopped),
        }
    }
}

/// Gives the response only if its status is a success.
pub(super) async fn send(
    provider: &Provider,
    request: reqwest::RequestBuilder,
    headers: Vec<(&'static str, String)>,
    key_header: &'static str,
    credential: &Credential,
) -> Result<reqwest::Response, Failure> {
    let request = headers.into_iter().fold(request, |request, (name, value)| {
        request.header(name, value)
    });
    let mut request = request
        .headers(provider.headers.clone()?)
        .build()
        .map_err(unreachable)?;
    credential.authorize(&mut request, key_header).await?;
    let response = provider
        .client()?
        .execute(request)
        .await
        .map_err(unreachable)?;
    if response.status().is_success() {
        return Ok(response);
    }
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Err(credential.mask(classify(
        status,
        &headers,
        &read_up_to(response, ERROR_BODY_BYTES).await,
    )))
}

pub(super) async fn read_up_to(mut response: reqwest::Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk[..chunk.len().min(limit - body.len())]);
    }
    body
}

pub(super) fn unreachable(error: reqwest::Error) -> Failure {
    let reason = if error.is_timeout() {
        ErrorReason::Timeout
    } else {
        ErrorReason::Unavailable
    };
    let cause = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source())
        .last()
        .map(ToString::to_string);
    let origin = error
        .url()
        .map(|url| url.origin().ascii_serialization() + ": ");
    Failure::provider(
        reason,
        origin.unwrap_or_default() + &cause.unwrap_or_default(),
    )
}
