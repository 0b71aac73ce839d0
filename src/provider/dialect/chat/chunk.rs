//! A chunk of a chat stream. This is the hot path, so only what is rare is read as a JSON tree.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::proto as pb;
use crate::provider::ModelEvent;
use crate::provider::dialect::common::{Lenient, usage};

#[derive(Deserialize)]
pub struct Chunk<'a> {
    pub choices: Option<Vec<Choice>>,
    #[serde(borrow)]
    pub usage: Option<&'a RawValue>,
    pub error: Option<Value>,
    pub x_groq: Option<Value>,
    pub citations: Option<Value>,
}

#[derive(Deserialize)]
pub struct Choice {
    pub delta: Option<Delta>,
    pub finish_reason: Option<String>,
    pub native_finish_reason: Option<String>,
    pub error: Option<Box<Value>>,
}

#[derive(Deserialize)]
pub struct Delta {
    /// Text, or a list of text and thinking parts.
    pub content: Option<Value>,
    pub refusal: Option<String>,
    pub reasoning: Option<String>,
    pub reasoning_content: Option<String>,
    pub reasoning_details: Option<Vec<Value>>,
    pub tool_calls: Option<Vec<Value>>,
    pub executed_tools: Option<Vec<Value>>,
    pub annotations: Option<Vec<Value>>,
    pub images: Option<Vec<Value>>,
    pub audio: Option<Box<Value>>,
}

/// The counts, and the cost if the provider gives one.
pub fn read_usage(counts: &Value) -> impl Iterator<Item = ModelEvent> + use<> {
    let (input_tokens, completion) = (
        counts["prompt_tokens"].count(),
        counts["completion_tokens"].count(),
    );
    let (details, reasoning) = (
        &counts["prompt_tokens_details"],
        counts["completion_tokens_details"]["reasoning_tokens"].count(),
    );
    let reasoning_tokens = reasoning.max(counts["reasoning_tokens"].count());
    let cached = [
        &details["cached_tokens"],
        &counts["prompt_cache_hit_tokens"],
        &counts["cached_tokens"],
    ];
    let tokens = usage(pb::Usage {
        input_tokens,
        // Some servers leave reasoning out of the completion's count, and only the total shows it.
        output_tokens: completion.max(counts["total_tokens"].count() - input_tokens),
        reasoning_tokens,
        cache_read_tokens: cached.into_iter().map(Value::count).max().unwrap_or(0),
        cache_write_tokens: details["cache_write_tokens"].count(),
        ..Default::default()
    });
    let amount = |number: &Value| crate::catalog::parse_usd(&number.as_number()?.to_string());
    // With the caller's own key at OpenRouter, `cost` is only its fee.
    let upstream = amount(&counts["cost_details"]["upstream_inference_cost"])
        .filter(|_| counts["is_byok"] == true);
    let cost =
        amount(&counts["cost"]).map(|cost| ModelEvent::Cost(cost + upstream.unwrap_or_default()));
    [tokens].into_iter().chain(cost)
}
