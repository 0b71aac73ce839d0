//! What a model can be asked for.

use super::{Model, Prompt, dialect};
use crate::proto::{Dialect, ThinkingLevel};

impl Model {
    /// The level that is sent: the nearest that the model has, the lower on a tie, as far as its dialect can say it.
    /// Asking for some thinking never turns it off.
    pub fn thinking_level(&self, asked: ThinkingLevel) -> ThinkingLevel {
        if asked == ThinkingLevel::Unspecified || self.thinking_is_fixed {
            return ThinkingLevel::Unspecified;
        }
        let any = self.thinking_levels.is_empty().then_some(asked);
        let levels = self.thinking_levels.iter().copied().chain(any);
        levels
            .filter(|level| *level > ThinkingLevel::None || *level == asked)
            .min_by_key(|level| ((*level as i32).abs_diff(asked as i32), *level))
            .map(|level| dialect::of(self.dialect).thinking_level(level, &self.target.quirks))
            .unwrap_or_default()
    }

    /// What the prompt has that the model is known not to take.
    pub(super) fn refusal(&self, prompt: &Prompt<'_>) -> Option<&'static str> {
        let quirks = &self.target.quirks;
        let thinks = match prompt.thinking.level {
            // The Claude models that take a temperature think only when asked to.
            ThinkingLevel::Unspecified => {
                self.dialect != Dialect::Anthropic && !quirks.claude_thinking()
            }
            level => level > ThinkingLevel::None,
        };
        let (has_tools, has_temperature) = (!prompt.tools.is_empty(), prompt.temperature.is_some());
        let refusals = [
            (
                has_tools && !self.tool_calling,
                "tools, as far as the catalog knows; if it does, set its `tool_calling`",
            ),
            (
                has_tools
                    && thinks
                    && quirks.tools_exclude_thinking()
                    && self.dialect == Dialect::OpenaiChat,
                "tools in `openai-chat` unless thinking is `none`",
            ),
            (
                has_temperature
                    && quirks
                        .unsupported_parameters
                        .iter()
                        .any(|name| name == "temperature"),
                "a `temperature`",
            ),
            (
                has_temperature && thinks && quirks.temperature_excludes_thinking(),
                "a `temperature` unless thinking is `none`",
            ),
            (
                (prompt.store || prompt.previous_interaction_id.is_some())
                    && self.dialect != Dialect::GeminiInteractions,
                "`store` or `previous_interaction_id`, which are for Gemini Interactions",
            ),
        ];
        refusals
            .into_iter()
            .find_map(|(applies, what)| applies.then_some(what))
    }
}
