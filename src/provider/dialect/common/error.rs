//! Reads any provider's error. Gateways pass on each other's bodies, so one reader serves every dialect.

use std::time::Duration;

use http::HeaderMap;
use serde_json::Value;

use super::{Lenient, reason};
use crate::failure::Failure;

const DETAIL_CHARS: usize = 2_000;

/// A reply whose status is not a success.
pub fn classify(status: u16, headers: &HeaderMap, body: &[u8]) -> Failure {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let body =
        serde_json::from_slice(body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body)));
    let error_type = header("x-amzn-errortype")
        .and_then(|name| name.split(':').next())
        .unwrap_or_default();
    let mut failure = read(Some(status), error_type, &body).with_status(status);

    let seconds = |name: &str, per_second: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header("retry-after")?)
            .ok()?;
        Some(
            date.duration_since(jiff::Timestamp::now())
                .try_into()
                .unwrap_or_default(),
        )
    };
    let in_millis =
        seconds("retry-after-ms", 1000.0).or_else(|| seconds("x-amz-retry-after", 1000.0));
    if let Some(wait) = in_millis
        .or_else(|| seconds("retry-after", 1.0))
        .or_else(until_date)
    {
        // OpenRouter's 402 passes once the requests in flight have been paid for.
        let retryable = failure.retryable || status == 402;
        failure = failure.with_retry_after(wait).with_retryable(retryable);
    }
    match header("x-should-retry").and_then(|advice| advice.parse().ok()) {
        Some(retryable) => failure.with_retryable(retryable),
        None => failure,
    }
}

/// An error that came in a stream, under the name of its event if that says more.
pub fn stream_error(name: &str, body: &Value) -> Failure {
    read(None, name, body)
}

fn read(status: Option<u16>, name: &str, body: &Value) -> Failure {
    let body = body.items().first().unwrap_or(body);
    let error = body
        .get("error")
        .filter(|error| error.is_object())
        .unwrap_or(body);
    let said = [
        &error["message"],
        &error["Message"],
        &body["error"],
        &body["detail"],
        body,
    ];
    let message = said
        .into_iter()
        .find_map(Value::as_str)
        .map_or_else(|| body.to_string(), str::to_owned);
    let details = error["details"].items();

    let codes = [
        &error["details"]["error_code"],
        &error["code"],
        &error["metadata"]["error_type"],
        &error["status"],
        &error["type"],
    ];
    let codes = details
        .iter()
        .map(|detail| &detail["reason"])
        .chain(codes)
        .map(Value::text)
        .chain([name]);
    let codes: Vec<&str> = codes
        .filter(|code| !matches!(*code, "" | "error") && code.parse::<u16>().is_err())
        .collect();
    let code_text = codes.join(" ").to_lowercase();
    let all_text = format!(
        "{code_text} {} {}",
        message.to_lowercase(),
        error["metadata"]["raw"].text().to_lowercase()
    );

    let numeric_code = error["code"].to_string().trim_matches('"').parse().ok();
    let status = status.or(numeric_code.filter(|code| (400..600).contains(code)));
    let reason = reason::of(status, &code_text, &all_text);

    let mut failure = Failure::provider(
        reason,
        message.chars().take(DETAIL_CHARS).collect::<String>(),
    )
    .with_code(
        codes
            .first()
            .map_or(String::new(), |code| code.chars().take(128).collect()),
    );
    if code_text.contains("quota_exceeded") || status.is_some_and(|status| status < 400) {
        failure = failure.with_retryable(false);
    }
    let delay = details
        .iter()
        .find_map(|detail| detail["retryDelay"].text().strip_suffix('s')?.parse().ok());
    match delay.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
        Some(wait) => failure.with_retry_after(wait),
        None => failure,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::ErrorReason::*;

    fn reading(status: u16, headers: &[(&'static str, &str)], body: &str) -> Failure {
        let headers = headers
            .iter()
            .map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap()));
        classify(status, &headers.collect(), body.as_bytes())
    }

    #[test]
    fn the_body_decides_before_the_status() {
        for (status, body, reason, retryable) in [
            (
                429,
                r#"{"error":{"type":"insufficient_quota","message":"No."}}"#,
                Billing,
                false,
            ),
            (
                429,
                r#"{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}"#,
                Billing,
                false,
            ),
            (
                400,
                r#"{"error":{"message":"Your credit balance is too low."}}"#,
                Billing,
                false,
            ),
            (
                429,
                r#"{"error":{"message":"Limit on input token count per minute."}}"#,
                RateLimit,
                true,
            ),
            (
                429,
                r#"{"error":{"code":"quota_exceeded"}}"#,
                RateLimit,
                false,
            ),
            (
                500,
                r#"{"error":{"code":500,"message":"Context size has been exceeded."}}"#,
                ContextOverflow,
                false,
            ),
            (
                400,
                r#"[{"error":{"code":400,"details":[{"reason":"API_KEY_INVALID"}]}}]"#,
                BadCredentials,
                false,
            ),
            (
                400,
                r#"{"error":{"code":400,"status":"FAILED_PRECONDITION"}}"#,
                Billing,
                false,
            ),
            (
                400,
                r#"{"error":"Incorrect API key provided."}"#,
                BadCredentials,
                false,
            ),
            (
                400,
                r#"{"message":"The provided model identifier is invalid."}"#,
                UnknownModel,
                false,
            ),
            (
                400,
                r#"{"error":{"code":"content_filter"}}"#,
                ContentFilter,
                false,
            ),
            (
                422,
                r#"{"detail":[{"msg":"Extra inputs"}]}"#,
                RejectedRequest,
                false,
            ),
            (502, "<html>Bad gateway</html>", Unavailable, true),
            (307, "", BadResponse, false),
        ] {
            let failure = reading(status, &[], body);
            assert_eq!(
                (failure.reason(), failure.retryable),
                (reason, retryable),
                "{body}"
            );
        }
    }

    #[test]
    fn every_kind_of_wait_hint_is_read() {
        let wait = |headers, body| {
            reading(429, headers, body)
                .wait()
                .map(|wait| wait.as_millis())
        };
        assert_eq!(wait(&[("retry-after", "1.5")], ""), Some(1500));
        assert_eq!(
            wait(&[("retry-after", "9"), ("retry-after-ms", "20")], ""),
            Some(20)
        );
        assert_eq!(wait(&[("x-amz-retry-after", "300")], ""), Some(300));
        assert_eq!(
            wait(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")], ""),
            Some(0)
        );
        assert_eq!(
            wait(&[], r#"{"error":{"details":[{"retryDelay":"34s"}]}}"#),
            Some(34_000)
        );
        assert_eq!(wait(&[("retry-after", "-1")], ""), None);
        assert!(
            reading(402, &[("retry-after", "1")], "").retryable && !reading(402, &[], "").retryable
        );
        assert!(!reading(500, &[("x-should-retry", "false")], "").retryable);
    }
}
