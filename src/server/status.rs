//! A failure as a gRPC status with rich details.

use std::collections::HashMap;

use prost::Message;
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::failure::Failure;
use crate::proto as pb;
use crate::proto::ErrorReason::{self, *};

const DOMAIN: &str = "turnpike";
/// A status travels in headers, and stubs refuse more than 8 KiB of them. The message is sent twice, and escaped.
const MESSAGE_BYTES: usize = 700;
const FAULTS_BYTES: usize = 3_000;

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let mut metadata = HashMap::from([("retryable".to_owned(), failure.retryable.to_string())]);
        metadata.extend(
            (!failure.detail.is_empty())
                .then(|| ("detail".to_owned(), start(&failure.detail, MESSAGE_BYTES))),
        );
        let mut details = ErrorDetails::with_error_info(
            failure
                .reason()
                .as_str_name()
                .trim_start_matches("ERROR_REASON_"),
            DOMAIN,
            metadata,
        );
        if let Some(wait) = failure.wait() {
            details.set_retry_info(Some(wait));
        }
        let mut room = FAULTS_BYTES;
        for fault in failure.faults() {
            let (path, message) = (start(&fault.path, 300), start(&fault.message, 400));
            let Some(left) = room.checked_sub(path.len() + message.len() + 8) else {
                break;
            };
            details.add_bad_request_violation(path, message);
            room = left;
        }
        // For clients that would rather not depend on Google's detail messages.
        let brief = pb::Error {
            message: String::new(),
            detail: String::new(),
            ..(*failure).clone()
        };
        let mut trailers = MetadataMap::new();
        trailers.insert_bin(
            "turnpike-error-bin",
            MetadataValue::from_bytes(&brief.encode_to_vec()),
        );
        Self::with_error_details_and_metadata(
            code(failure.reason()),
            start(&failure.message, MESSAGE_BYTES),
            details,
            trailers,
        )
    }
}

fn code(reason: ErrorReason) -> Code {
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
        Unavailable | BadResponse | StoreUnavailable | Shutdown => Code::Unavailable,
        Internal | Unspecified => Code::Internal,
    }
}

fn start(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)])
    }
}
