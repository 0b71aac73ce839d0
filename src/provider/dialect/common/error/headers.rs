//! What the headers of an error reply say of the error and of trying again.

use std::time::Duration;

use http::HeaderMap;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

/// Returns the name of an AWS exception, without the namespace that can follow it.
pub fn error_name(headers: &HeaderMap) -> Option<&str> {
    text(headers, "x-amzn-errortype")?.split(':').next()
}

/// Returns the advice that OpenAI and Anthropic give to their own SDKs.
pub fn should_retry(headers: &HeaderMap) -> Option<bool> {
    text(headers, "x-should-retry")?.parse().ok()
}

/// Returns the wait that the provider asks for, from the most precise header that has one.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    const MILLISECONDS: f64 = 1000.0;
    const SECONDS: f64 = 1.0;

    duration(headers, "retry-after-ms", MILLISECONDS)
        .or_else(|| duration(headers, "x-amz-retry-after", MILLISECONDS))
        .or_else(|| duration(headers, "retry-after", SECONDS))
        .or_else(|| time_until_date(headers, "retry-after"))
}

fn duration(headers: &HeaderMap, name: &str, units_per_second: f64) -> Option<Duration> {
    let units: f64 = text(headers, name)?.parse().ok()?;
    Duration::try_from_secs_f64(units / units_per_second).ok()
}

/// A date in the past gives a wait of zero.
fn time_until_date(headers: &HeaderMap, name: &str) -> Option<Duration> {
    let date = DateTimeParser::new()
        .parse_timestamp(text(headers, name)?)
        .ok()?;
    let wait = date.duration_since(Timestamp::now());
    Some(wait.try_into().unwrap_or_default())
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
