//! The token counts of a generateContent reply.

use serde::{Deserialize, Deserializer};

use crate::provider::dialect::common::lenient;
use crate::provider::dialect::common::usage::{Count, TokenCounts, sum};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// This includes the cached tokens. It is `None` if the member is missing altogether.
    #[serde(deserialize_with = "present_count")]
    prompt_token_count: Option<Count>,
    #[serde(deserialize_with = "lenient::count")]
    tool_use_prompt_token_count: Count,
    #[serde(deserialize_with = "lenient::count")]
    cached_content_token_count: Count,
    /// This leaves out the thoughts.
    #[serde(deserialize_with = "lenient::count")]
    candidates_token_count: Count,
    #[serde(deserialize_with = "lenient::count")]
    thoughts_token_count: Count,
}

impl Usage {
    /// Returns `None` for metadata that does not count the prompt, which is no report of usage.
    pub fn counts(&self) -> Option<TokenCounts> {
        let prompt = self.prompt_token_count?;
        Some(TokenCounts {
            input: sum([prompt, self.tool_use_prompt_token_count]),
            output: sum([self.candidates_token_count, self.thoughts_token_count]),
            reasoning: self.thoughts_token_count,
            cache_read: self.cached_content_token_count,
            ..TokenCounts::default()
        })
    }
}

fn present_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Count>, D::Error> {
    lenient::count(deserializer).map(Some)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn counts(usage: Value) -> Option<TokenCounts> {
        lenient::read::<Usage>(&usage).counts()
    }

    #[test]
    fn metadata_without_the_prompts_count_is_no_usage() {
        assert_eq!(counts(json!({"trafficType": "ON_DEMAND"})), None);
    }

    #[test]
    fn nulls_odd_types_and_unknown_members_are_passed_over() {
        let usage = json!({
            "promptTokenCount": null,
            "candidatesTokenCount": 2,
            "thoughtsTokenCount": "1",
            "promptTokensDetails": [],
        });
        let expected = TokenCounts {
            output: Some(2),
            ..TokenCounts::default()
        };
        assert_eq!(counts(usage), Some(expected));
    }

    #[test]
    fn tool_use_is_added_to_the_input_and_thoughts_to_the_output() {
        let usage = json!({
            "promptTokenCount": 10,
            "toolUsePromptTokenCount": 5,
            "candidatesTokenCount": 2,
            "thoughtsTokenCount": 1,
        });
        let expected = TokenCounts {
            input: Some(15),
            output: Some(3),
            reasoning: Some(1),
            ..TokenCounts::default()
        };
        assert_eq!(counts(usage), Some(expected));
    }
}
