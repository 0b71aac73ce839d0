//! A model transport for unit tests, which opens no socket.

use std::collections::VecDeque;

use async_trait::async_trait;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;

use super::transport::{ModelRequest, ModelResponse, ModelTransport, ProviderAccess};
use crate::failure::Failure;

/// Answers each request with the next response of its script, and records the requests. It panics
/// on a request that the script has no response for.
#[derive(Default)]
pub struct ScriptedTransport {
    responses: Mutex<VecDeque<ModelResponse>>,
    requests: Mutex<Vec<ModelRequest>>,
}

impl ScriptedTransport {
    /// Adds a response whose body arrives in one chunk.
    pub fn reply(self, status: u16, body: impl Into<Bytes>) -> Self {
        self.respond(ModelResponse {
            status: StatusCode::from_u16(status).unwrap(),
            headers: HeaderMap::new(),
            body: Box::pin(tokio_stream::once(Ok(body.into()))),
        })
    }

    /// Adds any response, such as one with headers or with a body that stalls or breaks.
    pub fn respond(mut self, response: ModelResponse) -> Self {
        self.responses.get_mut().push_back(response);
        self
    }

    /// The requests so far, in order.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.requests.lock().clone()
    }
}

#[async_trait]
impl ModelTransport for ScriptedTransport {
    async fn send(
        &self,
        request: ModelRequest,
        _: ProviderAccess<'_>,
    ) -> Result<ModelResponse, Failure> {
        self.requests.lock().push(request);
        let response = self.responses.lock().pop_front();
        Ok(response.expect("the script has no response left"))
    }
}
