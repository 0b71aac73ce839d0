//! The one error type. It becomes a gRPC status before a turn starts, and an `error` event after.

pub mod suggest;

use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use crate::proto::{self as pb, ErrorReason};

/// A status travels in a header, so a failure's message spells out only this many faults.
const MAX_FAULTS_IN_MESSAGE: usize = 5;

/// Why something failed. It dereferences to the [`pb::Error`] that it is sent as.
///
/// Its `message` may be shown to an end user. A provider's own words are only in `detail`.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// The box keeps a `Result` that can hold a failure small.
    error: Box<pb::Error>,
    faults: Vec<Fault>,
    is_request_specific: bool,
    is_unanswered: bool,
    is_bad_generation: bool,
    culprit: Option<Culprit>,
}

/// The kind of thing in history for which a provider refused a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Culprit {
    /// Provider state, such as a signed thinking block.
    State,
    /// A call that has no signature.
    UnsignedCall,
    File,
}

/// What is wrong with one field.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The field's path, such as `profiles[1].model.allow[0]`. A map's key is a segment like a
    /// field's name: `providers.lab.base_url`.
    pub path: String,
    /// The cause, and the fix where there is one.
    pub message: String,
}

/// Collects faults, so that all of them are reported at once.
#[derive(Debug, Default)]
pub(crate) struct Faults(Vec<Fault>);

impl Failure {
    /// A failure whose `message` may be shown to an end user.
    pub(crate) fn new(reason: ErrorReason, message: impl Into<String>) -> Self {
        Self::from(pb::Error {
            reason: reason.into(),
            message: message.into(),
            retryable: is_retryable(reason),
            ..Default::default()
        })
    }

    /// A failure that one field is to blame for.
    pub(crate) fn at(
        reason: ErrorReason,
        path: impl Into<String>,
        message: impl fmt::Display,
    ) -> Self {
        Self::from_faults(reason, vec![Fault::new(path, message)])
    }

    /// A provider's failure. The provider's words can quote keys and prompts, so they go in
    /// `detail`, and the message is a fixed one.
    pub(crate) fn provider(reason: ErrorReason, detail: impl Into<String>) -> Self {
        let message = match reason {
            ErrorReason::BadCredentials => "The model provider refused this service's credentials.",
            ErrorReason::RateLimit => "The model provider is limiting requests. Try again shortly.",
            ErrorReason::Billing => "The account with the model provider is out of credit.",
            ErrorReason::ContextOverflow => "The conversation is too long for the model.",
            ErrorReason::UnknownModel => "The model provider does not offer this model.",
            ErrorReason::RejectedRequest => "The model provider refused the request.",
            ErrorReason::ContentFilter => "The model provider's filter blocked the content.",
            ErrorReason::Timeout => "The model took too long to answer.",
            ErrorReason::BadResponse => "The model's reply was malformed or ended early.",
            ErrorReason::LimitExceeded => "The model's reply was too large.",
            _ => "The model provider is unavailable.",
        };
        Self::new(reason, message).with_detail(detail)
    }

    /// A model ran and wrote nothing that can be used, such as a call that does not parse. The
    /// same request may well succeed, and the failure says nothing of other requests.
    pub(crate) fn bad_generation(detail: impl Into<String>) -> Self {
        Self {
            is_bad_generation: true,
            ..Self::provider(ErrorReason::BadResponse, detail).specific_to_request()
        }
    }

    fn from_faults(reason: ErrorReason, faults: Vec<Fault>) -> Self {
        let spelled_out = faults.iter().take(MAX_FAULTS_IN_MESSAGE);
        let mut parts: Vec<String> = spelled_out.map(Fault::to_string).collect();
        if faults.len() > MAX_FAULTS_IN_MESSAGE {
            parts.push(format!("and {} more", faults.len() - MAX_FAULTS_IN_MESSAGE));
        }

        Self {
            faults,
            ..Self::new(reason, parts.join("; "))
        }
    }

    pub(crate) fn with_message(mut self, message: impl Into<String>) -> Self {
        self.error.message = message.into();
        self
    }

    pub(crate) fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.error.detail = detail.into();
        self
    }

    pub(crate) fn with_provider_status(mut self, status: u16) -> Self {
        self.error.provider_status = status.into();
        self
    }

    pub(crate) fn with_provider_code(mut self, code: impl Into<String>) -> Self {
        self.error.provider_code = code.into();
        self
    }

    pub(crate) fn with_retryable(mut self, retryable: bool) -> Self {
        self.error.retryable = retryable;
        self
    }

    pub(crate) fn with_retry_after(mut self, wait: Duration) -> Self {
        self.error.retry_after = wait.try_into().ok();
        self
    }

    /// Marks a provider's failure that the request itself may have caused.
    pub(crate) fn specific_to_request(mut self) -> Self {
        self.is_request_specific = true;
        self
    }

    /// Whether the failure must not be held against other requests, whatever its reason.
    pub(crate) fn is_request_specific(&self) -> bool {
        self.is_request_specific
    }

    /// Marks a provider's refusal of something in history, which says nothing of other requests.
    pub(crate) fn with_culprit(mut self, culprit: Culprit) -> Self {
        self.culprit = Some(culprit);
        self.specific_to_request()
    }

    pub(crate) fn culprit(&self) -> Option<Culprit> {
        self.culprit
    }

    /// Whether a provider asks for fewer calls, so that waiting can cure the failure.
    pub(crate) fn is_throttling(&self) -> bool {
        self.reason() == ErrorReason::RateLimit && self.retryable && !self.is_request_specific
    }

    /// Marks the failure of a request that went out to a provider and got no response.
    pub(crate) fn unanswered(mut self) -> Self {
        self.is_unanswered = true;
        self
    }

    /// Whether a provider may be at work on the request, and bill for it.
    pub(crate) fn is_unanswered(&self) -> bool {
        self.is_unanswered
    }

    /// Whether this is a [`Self::bad_generation`].
    pub(crate) fn is_bad_generation(&self) -> bool {
        self.is_bad_generation
    }

    /// How long to wait before trying again, if that is known.
    pub fn wait(&self) -> Option<Duration> {
        self.error.retry_after?.try_into().ok()
    }

    /// The fields to blame, if any.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }
}

/// Whether a failure for this reason may pass if the same request is sent again.
fn is_retryable(reason: ErrorReason) -> bool {
    matches!(
        reason,
        ErrorReason::RateLimit
            | ErrorReason::Timeout
            | ErrorReason::Unavailable
            | ErrorReason::BadResponse
            | ErrorReason::Overloaded
            | ErrorReason::StoreUnavailable
            | ErrorReason::ToolUnavailable
            | ErrorReason::Shutdown
    )
}

impl Fault {
    fn new(path: impl Into<String>, message: impl fmt::Display) -> Self {
        Self {
            path: path.into(),
            message: message.to_string(),
        }
    }
}

impl Faults {
    pub fn add(&mut self, path: impl Into<String>, message: impl fmt::Display) {
        self.0.push(Fault::new(path, message));
    }

    /// Returns the value, or adds the error as a fault at `path`.
    pub fn check<T>(
        &mut self,
        path: impl fmt::Display,
        result: Result<T, impl fmt::Display>,
    ) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.add(path.to_string(), error);
                None
            }
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Fails with `reason` if any fault was added.
    pub fn finish(self, reason: ErrorReason) -> Result<(), Failure> {
        if self.0.is_empty() {
            Ok(())
        } else {
            Err(Failure::from_faults(reason, self.0))
        }
    }
}

impl Deref for Failure {
    type Target = pb::Error;

    fn deref(&self) -> &pb::Error {
        &self.error
    }
}

impl From<pb::Error> for Failure {
    fn from(error: pb::Error) -> Self {
        Self {
            error: Box::new(error),
            faults: Vec::new(),
            is_request_specific: false,
            is_unanswered: false,
            is_bad_generation: false,
            culprit: None,
        }
    }
}

impl From<Failure> for pb::Error {
    fn from(failure: Failure) -> Self {
        *failure.error
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.error.message)
    }
}

impl std::error::Error for Failure {}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}
