//! Claude's thinking settings, which Bedrock passes on in the same form.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::proto::{Quirks, ThinkingLevel, ThinkingStyle};
use crate::provider::Prompt;
use crate::provider::dialect::common::{budget, effort, object, unsupported};

const LEAST_BUDGET: u32 = 1024;
/// A limit is required. Every current Claude model can write this much.
const DEFAULT_MAX_TOKENS: u32 = 32_000;

pub struct Claude {
    pub max_tokens: u32,
    pub thinking: Option<Value>,
    pub effort: Option<String>,
}

impl Claude {
    /// Its efforts start at low.
    pub fn level(level: ThinkingLevel, quirks: &Quirks) -> ThinkingLevel {
        let by_effort = quirks.thinking_style() != ThinkingStyle::Budget;
        if by_effort && level == ThinkingLevel::Minimal {
            ThinkingLevel::Low
        } else {
            level
        }
    }

    pub fn new(prompt: &Prompt<'_>) -> Result<Self, Failure> {
        let (quirks, level) = (&prompt.target.quirks, prompt.thinking.level);
        let max_tokens = prompt
            .max_output_tokens
            .or(prompt.target.output_limit)
            .unwrap_or(DEFAULT_MAX_TOKENS);
        let display = prompt
            .thinking
            .summaries
            .map(|wanted| if wanted { "summarized" } else { "omitted" });
        let (thinking, effort) = match level {
            ThinkingLevel::Unspecified => (None, None),
            ThinkingLevel::None if quirks.thinking_off_between_tools() => {
                (Some(json!({"type": "between_tools"})), None)
            }
            ThinkingLevel::None => (Some(json!({"type": "disabled"})), None),
            _ if quirks.thinking_style() == ThinkingStyle::Budget => {
                if max_tokens <= LEAST_BUDGET {
                    return Err(unsupported(format_args!(
                        "thinking within {max_tokens} output tokens"
                    )));
                }
                // A quarter is left for the answer.
                let tokens = budget(level)
                    .map(|tokens| tokens.min(max_tokens - max_tokens / 4).max(LEAST_BUDGET));
                (
                    Some(
                        object! { "type": "enabled", "budget_tokens": tokens, "display": display },
                    ),
                    None,
                )
            }
            _ => (
                Some(object! { "type": "adaptive", "display": display }),
                effort(level),
            ),
        };
        Ok(Self {
            max_tokens,
            thinking,
            effort,
        })
    }
}
