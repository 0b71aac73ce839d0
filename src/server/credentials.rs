//! The credentials in a request's headers.

use http::HeaderMap;

use crate::service::Credentials;

pub fn from_headers(headers: &HeaderMap) -> Credentials<'_> {
    Credentials {
        api_key: header(headers, "authorization").and_then(bearer_token),
        traceparent: header(headers, "traceparent"),
        tracestate: header(headers, "tracestate"),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn bearer_token(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        Some(token.trim())
    } else {
        None
    }
}
