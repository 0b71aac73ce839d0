//! `allowlist.yaml`: the only way by which an upstream provider gets in.

use std::collections::BTreeMap;

use serde::Deserialize;
use turnpike::proto::Dialect;

/// The sources of providers and models. Where both have a provider, the first one's row ships.
pub const SOURCES: [&str; 2] = ["models.dev", "omniroute"];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowlist {
    /// By source, then by its id for the provider.
    pub admitted: BTreeMap<String, BTreeMap<String, Admitted>>,
    /// The reasons for leaving some providers out, by id.
    pub blocked: BTreeMap<String, String>,
    /// By source, then by its id for a provider: ours.
    pub price_joins: BTreeMap<String, BTreeMap<String, String>>,
    pub corrections: Vec<Correction>,
}

/// What a provider is expected to be. If upstream says otherwise, the run fails.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Admitted {
    pub category: String,
    pub dialect: String,
    /// Of upstream's URL. Empty when it has none that can be called.
    #[serde(default)]
    pub host: String,
    /// For a provider with no such URL: its root, or with `<…>` in it a template.
    pub root: Option<String>,
    /// Required beside `root`.
    pub reason: Option<String>,
    #[serde(default)]
    pub subscription: bool,
    /// Its chat API can turn thinking off, or give it a budget.
    #[serde(default)]
    pub controls_thinking: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// Globs on models' keys. Each must match some model.
    pub keys: Vec<String>,
    /// Only the models that speak one of these. Empty means any.
    #[serde(default)]
    pub dialects: Vec<String>,
    /// Only the models of this scope, such as `image`.
    pub scope: Option<String>,
    /// Fields of a `CatalogModel`, merged into each row.
    pub set: serde_json::Map<String, serde_json::Value>,
    pub reason: String,
}

/// A closed map from the sources' words for a dialect.
pub fn dialect(format: &str) -> Option<Dialect> {
    const CHAT: [&str; 17] = [
        "openai",
        "completions",
        "openai-compatible",
        "cerebras",
        "cohere",
        "deepinfra",
        "gateway",
        "groq",
        "mistral",
        "perplexity",
        "togetherai",
        "xai",
        "@openrouter/ai-sdk-provider",
        "@aihubmix/ai-sdk-provider",
        "merge-gateway-ai-sdk-provider",
        "venice-ai-sdk-provider",
        "openai-chat",
    ];
    match (format, format.trim_start_matches("@ai-sdk/")) {
        ("@ai-sdk/openai" | "@ai-sdk/azure" | "responses" | "openai-responses", _) => {
            Some(Dialect::OpenaiResponses)
        }
        (_, "anthropic" | "google-vertex/anthropic" | "claude") => Some(Dialect::Anthropic),
        (_, "google" | "google-vertex" | "gemini") => Some(Dialect::Gemini),
        (_, "amazon-bedrock" | "bedrock") => Some(Dialect::Bedrock),
        (_, name) => CHAT.contains(&name).then_some(Dialect::OpenaiChat),
    }
}

/// The URL less exactly what its dialect adds, if it can be called as it stands.
pub fn root(url: &str, dialect: Dialect) -> Option<(String, String)> {
    let parsed = url::Url::parse(url).ok().filter(|_| !url.contains("${"))?;
    let is_plain =
        parsed.scheme() == "https" && parsed.query().is_none() && parsed.username().is_empty();
    let suffixes: &[&str] = match dialect {
        Dialect::Anthropic => &["/messages", "/v1"],
        Dialect::Gemini => &["/models", "/v1beta"],
        _ => &["/chat/completions", "/responses"],
    };
    let root = suffixes
        .iter()
        .fold(url.trim_end_matches('/'), |url, suffix| {
            url.strip_suffix(suffix).unwrap_or(url)
        });
    Some((
        root.to_owned(),
        parsed.host_str().filter(|_| is_plain)?.to_owned(),
    ))
}
