//! Sends a request for a token or for metadata, and reads its reply within a bound.

use http::StatusCode;
use http::header::ACCEPT;
use reqwest::RequestBuilder;

use crate::limits::MAX_OAUTH_REPLY_BYTES;
use crate::outbound::login::LoginError;

/// A whole response.
pub(super) struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

impl Reply {
    /// The limit on the whole login bounds its time.
    pub async fn fetch(request: RequestBuilder) -> Result<Self, LoginError> {
        let sending = request.header(ACCEPT, "application/json").send();
        let mut response = sending.await.map_err(reqwest::Error::without_url)?;

        let mut body = Vec::new();
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(reqwest::Error::without_url)?
        {
            if body.len() + chunk.len() > MAX_OAUTH_REPLY_BYTES {
                let cause = format!("its reply has over {MAX_OAUTH_REPLY_BYTES} bytes");
                return Err(LoginError::new(cause));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Self {
            status: response.status(),
            body,
        })
    }
}
