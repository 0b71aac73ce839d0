//! Why a provider refused. The body decides before the status does: an empty wallet can be a 400, a 402 or a 429.

use crate::proto::ErrorReason::{self, *};

/// Lower-case signs in an error's codes or message. The first row with a match wins.
const SIGNS: [(ErrorReason, &[&str]); 5] = [
    (
        Billing,
        &[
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
    ),
    (
        ContextOverflow,
        &[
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
    ),
    (
        BadCredentials,
        &[
            "api_key_invalid",
            "invalid_api_key",
            "incorrect api key",
            "authentication_error",
            "unauthenticated",
            "unrecognizedclient",
        ],
    ),
    (
        UnknownModel,
        &[
            "model_not_found",
            "model_not_available",
            "model identifier is invalid",
            "invalid model",
            "not a valid model",
            "model not found",
            "end of its life",
        ],
    ),
    (
        ContentFilter,
        &[
            "content_filter",
            "content_policy",
            "policy_violation",
            "bio_policy",
            "moderation_blocked",
        ],
    ),
];

/// For an error inside a stream, which has no status of its own.
const CODE_SIGNS: [(ErrorReason, &[&str]); 3] = [
    (
        RateLimit,
        &[
            "rate_limit",
            "throttling",
            "resource_exhausted",
            "slow_down",
            "quota_exceeded",
            "too_many_requests",
        ],
    ),
    (Timeout, &["timeout", "deadline"]),
    (
        RejectedRequest,
        &[
            "invalid_",
            "validation",
            "tool_use_failed",
            "permission",
            "not_found",
        ],
    ),
];

/// `codes` and `everything`, which has the message too, are in lower case.
pub fn of(status: Option<u16>, codes: &str, everything: &str) -> ErrorReason {
    // A limit on tokens a minute speaks of token counts too.
    let stated = by_signs(&SIGNS, everything)
        .filter(|reason| *reason != ContextOverflow || status != Some(429));
    stated
        .or(status.map(of_status))
        .or_else(|| by_signs(&CODE_SIGNS, codes))
        .unwrap_or(Unavailable)
}

fn by_signs(table: &[(ErrorReason, &[&str])], text: &str) -> Option<ErrorReason> {
    table
        .iter()
        .find(|(_, signs)| signs.iter().any(|sign| text.contains(sign)))
        .map(|(reason, _)| *reason)
}

fn of_status(status: u16) -> ErrorReason {
    match status {
        401 | 403 => BadCredentials,
        402 => Billing,
        404 => UnknownModel,
        408 | 504 | 524 => Timeout,
        429 => RateLimit,
        409 | 424 | 498 | 500.. => Unavailable,
        400..500 => RejectedRequest,
        // A redirect is not followed, as it would take the key elsewhere.
        _ => BadResponse,
    }
}
