//! Reads the URLs that the sources give for providers and models.

use turnpike::proto::Dialect;
use url::Url;

/// Returns the host of a URL that can be called as it stands: it is HTTPS, and has no placeholder,
/// query or user name.
pub fn callable_host(url: &str) -> Option<String> {
    if url.contains("${") {
        return None;
    }
    let url = Url::parse(url).ok()?;
    if url.scheme() != "https" || url.query().is_some() || !url.username().is_empty() {
        return None;
    }
    url.host_str().map(str::to_owned)
}

/// Removes from a URL exactly the path that its dialect adds to a base URL.
pub fn base_url(url: &str, dialect: Dialect) -> &str {
    let suffixes = match dialect {
        Dialect::Anthropic => ["/messages", "/v1"],
        Dialect::Gemini => ["/models", "/v1beta"],
        _ => ["/chat/completions", "/responses"],
    };

    let mut base_url = url.trim_end_matches('/');
    for suffix in suffixes {
        base_url = base_url.strip_suffix(suffix).unwrap_or(base_url);
    }
    base_url
}
