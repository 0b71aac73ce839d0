//! Turns a failure into a gRPC status with rich details.
//!
//! A status travels in headers, and stubs refuse more than 8 KiB of them, so each text is cut.

use std::collections::HashMap;

use prost::Message;
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::failure::{Failure, Fault};
use crate::proto::{self as pb, ErrorReason};

const DOMAIN: &str = "turnpike";
/// The message is sent twice, and escaped.
const MESSAGE_BYTES: usize = 700;
const ALL_FAULTS_BYTES: usize = 3_000;
const FAULT_PATH_BYTES: usize = 300;
const FAULT_MESSAGE_BYTES: usize = 400;
/// The tags and lengths around a fault's two texts take about this much.
const FAULT_OVERHEAD_BYTES: usize = 8;

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        Self::with_error_details_and_metadata(
            code(failure.reason()),
            truncate(&failure.message, MESSAGE_BYTES),
            details(&failure),
            trailers(&failure),
        )
    }
}

fn code(reason: ErrorReason) -> Code {
    use ErrorReason::*;

    match reason {
        InvalidRequest | InvalidConfig | LimitExceeded | Unsupported | Guard | BadToken
        | BareModel | ProviderMismatch | ContextOverflow => Code::InvalidArgument,
        NotFound | UnknownModel | UnknownProvider => Code::NotFound,
        InUse | MissingCredentials | BadCredentials | Billing | Budget | ExpiredToken
        | HookFailed | Blocked | EndpointRequired | RejectedRequest | ContentFilter
        | InvalidOutput => Code::FailedPrecondition,
        Unauthenticated => Code::Unauthenticated,
        PermissionDenied => Code::PermissionDenied,
        Quota | RateLimit | Overloaded => Code::ResourceExhausted,
        Timeout => Code::DeadlineExceeded,
        Unavailable | BadResponse | StoreUnavailable | ToolUnavailable | Shutdown => {
            Code::Unavailable
        }
        Internal | Unspecified => Code::Internal,
    }
}

/// Describes the failure in Google's standard detail messages.
fn details(failure: &Failure) -> ErrorDetails {
    let mut metadata = HashMap::from([("retryable".to_owned(), failure.retryable.to_string())]);
    if !failure.detail.is_empty() {
        let detail = truncate(&failure.detail, MESSAGE_BYTES);
        metadata.insert("detail".to_owned(), detail);
    }

    let reason = failure.reason().as_str_name();
    let reason = reason.trim_start_matches("ERROR_REASON_");
    let mut details = ErrorDetails::with_error_info(reason, DOMAIN, metadata);
    if let Some(wait) = failure.wait() {
        details.set_retry_info(Some(wait));
    }
    add_faults(&mut details, failure.faults());
    details
}

/// Adds as many of the first faults as fit.
fn add_faults(details: &mut ErrorDetails, faults: &[Fault]) {
    let mut bytes = 0;
    for fault in faults {
        let path = truncate(&fault.path, FAULT_PATH_BYTES);
        let message = truncate(&fault.message, FAULT_MESSAGE_BYTES);
        bytes += path.len() + message.len() + FAULT_OVERHEAD_BYTES;
        if bytes > ALL_FAULTS_BYTES {
            break;
        }
        details.add_bad_request_violation(path, message);
    }
}

/// Carries the error without its texts, for clients that would rather not depend on Google's
/// detail messages.
fn trailers(failure: &Failure) -> MetadataMap {
    let mut error = pb::Error::clone(failure);
    error.message.clear();
    error.detail.clear();

    let mut trailers = MetadataMap::new();
    let value = MetadataValue::from_bytes(&error.encode_to_vec());
    trailers.insert_bin("turnpike-error-bin", value);
    trailers
}

fn truncate(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max_bytes);
    format!("{}…", &text[..end])
}
