//! Maps the sources' words for a wire format to Turnpike's dialects.

use turnpike::proto::{self as pb, Dialect};

/// The formats that are OpenAI's chat API, without any `@ai-sdk/` before them.
const CHAT_FORMATS: [&str; 17] = [
    "@aihubmix/ai-sdk-provider",
    "@openrouter/ai-sdk-provider",
    "cerebras",
    "cohere",
    "completions",
    "deepinfra",
    "gateway",
    "groq",
    "merge-gateway-ai-sdk-provider",
    "mistral",
    "openai",
    "openai-chat",
    "openai-compatible",
    "perplexity",
    "togetherai",
    "venice-ai-sdk-provider",
    "xai",
];
/// These are matched whole, because `openai` alone means the chat API.
const RESPONSES_FORMATS: [&str; 4] = [
    "@ai-sdk/azure",
    "@ai-sdk/openai",
    "openai-responses",
    "responses",
];

/// Returns `None` for a word that is not listed here, so that no dialect is ever guessed.
pub fn from_format(format: &str) -> Option<Dialect> {
    if RESPONSES_FORMATS.contains(&format) {
        return Some(Dialect::OpenaiResponses);
    }
    match format.trim_start_matches("@ai-sdk/") {
        "anthropic" | "google-vertex/anthropic" | "claude" => Some(Dialect::Anthropic),
        "google" | "google-vertex" | "gemini" => Some(Dialect::Gemini),
        "amazon-bedrock" | "bedrock" => Some(Dialect::Bedrock),
        name if CHAT_FORMATS.contains(&name) => Some(Dialect::OpenaiChat),
        _ => None,
    }
}

/// Returns the quirks for a server that copies a dialect, and so may know only its older version.
pub fn compatibility_quirks(dialect: Dialect) -> Option<pb::Quirks> {
    let version = match dialect {
        Dialect::Anthropic => "2023-06-01",
        Dialect::Gemini => "v1beta",
        _ => return None,
    };
    Some(pb::Quirks {
        api_version: Some(version.to_owned()),
        ..Default::default()
    })
}
