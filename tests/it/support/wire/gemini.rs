//! Replies in Gemini's `generateContent` format.

use serde_json::{Value, json};

use super::{Encoder, Ending, THOUGHT, signature};

pub struct Gemini;

impl Encoder for Gemini {
    fn text(&self, _index: usize, text: &str) -> Vec<Value> {
        chunk(json!({"text": text}))
    }

    fn thought(&self, _index: usize) -> Vec<Value> {
        chunk(json!({"text": THOUGHT, "thought": true}))
    }

    fn call(&self, _index: usize, name: &str, arguments: &str) -> Vec<Value> {
        // Gemini sends arguments as an object, so it cannot send malformed ones.
        let arguments: Value = serde_json::from_str(arguments).unwrap_or(json!({}));
        chunk(json!({
            "functionCall": {"name": name, "args": arguments},
            "thoughtSignature": signature("gemini"),
        }))
    }

    fn ending(&self, ending: Ending) -> Vec<Value> {
        let reason = match ending {
            Ending::Length => "MAX_TOKENS",
            Ending::Filter => "SAFETY",
            _ => "STOP",
        };
        vec![json!({
            "candidates": [{"finishReason": reason}],
            "usageMetadata": {
                "promptTokenCount": 1000,
                "cachedContentTokenCount": 900,
                "candidatesTokenCount": 6,
                "thoughtsTokenCount": 4,
            },
        })]
    }
}

fn chunk(part: Value) -> Vec<Value> {
    vec![json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]})]
}
