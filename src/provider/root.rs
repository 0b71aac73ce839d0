//! A provider's root: a request's URL less its dialect's suffix.

use url::Url;

use crate::proto::{Cloud, Dialect};

/// The URL without its last slash, if a path can be added to it.
pub fn check(url: &str) -> Result<String, &'static str> {
    let url = Url::parse(url.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must be a URL that starts with http:// or https://")?;
    if !url.username().is_empty()
        || url.password().is_some()
        || url.query().is_some()
        || url.fragment().is_some()
    {
        return Err("must have no user name, password or query; a key goes in `api_key_env`");
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// People paste whole request URLs. Gives the root, and the API version if the URL had one of Google's.
pub fn trim(url: &str, dialect: Dialect) -> (&str, Option<&'static str>) {
    let without = |url, suffixes: &[&str]| {
        suffixes.iter().fold(url, |url: &str, suffix| {
            url.strip_suffix(suffix).unwrap_or(url)
        })
    };
    match dialect {
        Dialect::Anthropic => (without(url, &["/messages", "/v1"]), None),
        Dialect::Gemini | Dialect::GeminiInteractions => {
            let url = without(url, &["/models", "/interactions"]);
            let version = ["v1", "v1beta", "v1beta1", "v1alpha"]
                .into_iter()
                .find(|version| url.ends_with(&format!("/{version}")));
            (
                &url[..url.len() - version.map_or(0, |version| version.len() + 1)],
                version,
            )
        }
        Dialect::Bedrock => (url, None),
        _ => (without(url, &["/chat/completions", "/responses"]), None),
    }
}

/// The root that follows from a region alone.
pub fn of_cloud(cloud: Cloud, region: &str) -> Option<String> {
    match (cloud, region) {
        (Cloud::Bedrock, "") | (Cloud::Azure | Cloud::Unspecified, _) => None,
        (Cloud::Bedrock, _) => Some(format!("https://bedrock-runtime.{region}.amazonaws.com")),
        (Cloud::Vertex, "" | "global") => Some("https://aiplatform.googleapis.com".to_owned()),
        (Cloud::Vertex, "us" | "eu") => {
            Some(format!("https://aiplatform.{region}.rep.googleapis.com"))
        }
        (Cloud::Vertex, _) => Some(format!("https://{region}-aiplatform.googleapis.com")),
    }
}
