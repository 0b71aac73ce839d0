//! One request to a token endpoint, and its answer.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;
use url::Url;
use url::form_urlencoded::{self, Serializer};

use super::reply::Reply;
use crate::outbound::login::LoginError;
use crate::outbound::masking::mask_values;

/// A token that ends sooner than this without saying so is renewed when it is refused.
const DEFAULT_LIFETIME: Duration = Duration::from_hours(1);
const MAX_LIFETIME: Duration = Duration::from_hours(24);

/// A form that is yet to be posted.
pub(super) struct TokenRequest {
    fields: Vec<(&'static str, String)>,
    basic_credentials: Option<String>,
    /// Each form in which a refusal may quote the request's secrets.
    secrets: Vec<String>,
}

/// What a token endpoint issued.
pub(super) struct IssuedToken {
    pub value: SecretString,
    /// It is empty if the server gave none.
    pub token_type: String,
    pub lifetime: Duration,
}

/// Why a token endpoint issued nothing.
pub(super) struct TokenError {
    /// The server's `error`, such as `invalid_grant`. It is empty if there was none.
    pub code: String,
    pub cause: LoginError,
}

#[derive(Deserialize)]
struct SuccessBody {
    access_token: String,
    token_type: Option<String>,
    /// Some servers write the number as a string.
    #[serde(default)]
    expires_in: Value,
}

#[derive(Default, Deserialize)]
struct ErrorBody {
    error: String,
    error_description: Option<String>,
}

impl TokenRequest {
    pub fn new(grant_type: &str) -> Self {
        Self {
            fields: vec![("grant_type", grant_type.to_owned())],
            basic_credentials: None,
            secrets: Vec::new(),
        }
    }

    /// An empty value is left out.
    pub fn add(&mut self, name: &'static str, value: &str) {
        if !value.is_empty() {
            self.fields.push((name, value.to_owned()));
        }
    }

    pub fn add_secret(&mut self, name: &'static str, value: &str) {
        self.add(name, value);
        self.secrets.extend([value.to_owned(), form_encode(value)]);
    }

    /// RFC 6749 has both parts form-encoded first, which plain HTTP Basic does not.
    pub fn add_basic_credentials(&mut self, client_id: &str, secret: &str) {
        let pair = format!("{}:{}", form_encode(client_id), form_encode(secret));
        let credentials = BASE64_STANDARD.encode(pair);
        self.secrets
            .extend([secret.to_owned(), form_encode(secret), credentials.clone()]);
        self.basic_credentials = Some(credentials);
    }

    pub async fn send(self, http: &reqwest::Client, url: &Url) -> Result<IssuedToken, TokenError> {
        let form = Serializer::new(String::new())
            .extend_pairs(&self.fields)
            .finish();
        let mut request = http
            .post(url.clone())
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form);
        if let Some(credentials) = &self.basic_credentials {
            let header = HeaderValue::try_from(format!("Basic {credentials}"));
            let mut header = header.map_err(LoginError::from)?;
            header.set_sensitive(true);
            request = request.header(AUTHORIZATION, header);
        }

        let reply = Reply::fetch(request).await?;
        if reply.status == StatusCode::OK
            && let Ok(body) = serde_json::from_slice::<SuccessBody>(&reply.body)
        {
            return Ok(body.into_token()?);
        }
        Err(self.refusal(&reply))
    }

    /// Quotes only the fields of an error, since any other body may hold a token.
    fn refusal(&self, reply: &Reply) -> TokenError {
        let body: ErrorBody = serde_json::from_slice(&reply.body).unwrap_or_default();
        let description = body.error_description.unwrap_or_default();
        let cause = format!(
            "it answered HTTP {} with no token. {} {description}",
            reply.status, body.error
        );
        let cause = mask_values(cause, self.secrets.iter().map(String::as_str));
        TokenError {
            code: body.error,
            cause: LoginError::new(cause),
        }
    }
}

impl SuccessBody {
    fn into_token(self) -> Result<IssuedToken, LoginError> {
        let value = self.access_token;
        if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(LoginError::new("its token cannot be sent in a header"));
        }

        let seconds = match &self.expires_in {
            Value::String(digits) => digits.parse().ok(),
            other => other.as_f64(),
        };
        let lifetime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(IssuedToken {
            value: value.into(),
            token_type: self.token_type.unwrap_or_default(),
            lifetime: lifetime.unwrap_or(DEFAULT_LIFETIME).min(MAX_LIFETIME),
        })
    }
}

impl From<LoginError> for TokenError {
    fn from(cause: LoginError) -> Self {
        Self {
            code: String::new(),
            cause,
        }
    }
}

fn form_encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
