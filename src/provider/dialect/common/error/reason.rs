//! Decides why a provider refused a request.
//!
//! The body decides before the status does, because an account without credit can be reported as a
//! 400, a 402 or a 429.

use crate::proto::ErrorReason;

/// The phrases, in lower case, by which a reason is known.
struct Signs {
    reason: ErrorReason,
    phrases: &'static [&'static str],
}

/// These are looked for in an error's codes and in its message. The first row with a match wins.
const TEXT_SIGNS: [Signs; 5] = [
    Signs {
        reason: ErrorReason::Billing,
        phrases: &[
            "insufficient_quota",
            "credit_balance",
            "credit balance",
            "usage_limit_exceeded",
            "spend_limit",
            "billing_",
            "payment_required",
            "failed_precondition",
            "insufficient balance",
            "insufficient credits",
            "api usage limits",
            "available credits",
        ],
    },
    Signs {
        reason: ErrorReason::ContextOverflow,
        phrases: &[
            "context_length_exceeded",
            "exceed_context_size",
            "too_many_prompt_tokens",
            "maximum context length",
            "context window",
            "context size",
            "prompt is too long",
            "prompt too long",
            "input is too long",
            "input token count",
            "maximum prompt length",
        ],
    },
    Signs {
        reason: ErrorReason::BadCredentials,
        phrases: &[
            "api_key_invalid",
            "invalid_api_key",
            "incorrect api key",
            "authentication_error",
            "unauthenticated",
            "unrecognizedclient",
        ],
    },
    Signs {
        reason: ErrorReason::UnknownModel,
        phrases: &[
            "model_not_found",
            "model_not_available",
            "model identifier is invalid",
            "invalid model",
            "not a valid model",
            "model not found",
            "end of its life",
        ],
    },
    Signs {
        reason: ErrorReason::ContentFilter,
        phrases: &[
            "content_filter",
            "content_policy",
            "policy_violation",
            "bio_policy",
            "moderation_blocked",
        ],
    },
];

/// These are looked for in the codes of an error inside a stream, which has no status of its own.
const CODE_SIGNS: [Signs; 3] = [
    Signs {
        reason: ErrorReason::RateLimit,
        phrases: &[
            "rate_limit",
            "throttling",
            "resource_exhausted",
            "slow_down",
            "quota_exceeded",
            "too_many_requests",
        ],
    },
    Signs {
        reason: ErrorReason::Timeout,
        phrases: &["timeout", "deadline"],
    },
    Signs {
        reason: ErrorReason::RejectedRequest,
        phrases: &[
            "invalid_",
            "validation",
            "tool_use_failed",
            "permission",
            "not_found",
        ],
    },
];

/// `code_text` holds the error's codes, and `all_text` its message too. Both are in lower case.
pub fn of(status: Option<u16>, code_text: &str, all_text: &str) -> ErrorReason {
    match (find(&TEXT_SIGNS, all_text), status) {
        // A limit on tokens a minute speaks of token counts too.
        (Some(ErrorReason::ContextOverflow), Some(429)) => ErrorReason::RateLimit,
        (Some(reason), _) => reason,
        (None, Some(status)) => of_status(status),
        (None, None) => find(&CODE_SIGNS, code_text).unwrap_or(ErrorReason::Unavailable),
    }
}

fn find(table: &[Signs], text: &str) -> Option<ErrorReason> {
    table
        .iter()
        .find(|signs| signs.phrases.iter().any(|phrase| text.contains(phrase)))
        .map(|signs| signs.reason)
}

fn of_status(status: u16) -> ErrorReason {
    match status {
        401 | 403 => ErrorReason::BadCredentials,
        402 => ErrorReason::Billing,
        404 => ErrorReason::UnknownModel,
        408 | 504 | 524 => ErrorReason::Timeout,
        429 => ErrorReason::RateLimit,
        409 | 424 | 498 | 500.. => ErrorReason::Unavailable,
        400..500 => ErrorReason::RejectedRequest,
        // A redirect is not followed, as it would take the key elsewhere.
        _ => ErrorReason::BadResponse,
    }
}
