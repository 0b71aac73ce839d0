//! Token counts, between a dialect's own type and the proto's.

use crate::proto as pb;
use crate::provider::ModelEvent;

/// A number of tokens, or `None` if the provider did not give it. It is never negative. `None` is
/// less than any number, so `max` picks a count that was given.
pub type Count = Option<i32>;

/// A call's tokens, with the same meaning whatever the dialect.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct TokenCounts {
    /// This includes what was read from the cache and written to it.
    pub input: Count,
    /// This includes reasoning.
    pub output: Count,
    pub reasoning: Count,
    pub cache_read: Count,
    pub cache_write: Count,
    /// The part of `cache_write` that is kept for an hour.
    pub cache_write_long: Count,
}

impl TokenCounts {
    /// The proto's counts are plain numbers, so this is where a missing count becomes zero.
    pub fn into_event(self) -> ModelEvent {
        ModelEvent::Usage(pb::Usage {
            input_tokens: self.input.unwrap_or(0),
            output_tokens: self.output.unwrap_or(0),
            total_tokens: sum([self.input, self.output]).unwrap_or(0),
            reasoning_tokens: self.reasoning.unwrap_or(0),
            cache_read_tokens: self.cache_read.unwrap_or(0),
            cache_write_tokens: self.cache_write.unwrap_or(0),
            cache_write_long_tokens: self.cache_write_long.unwrap_or(0),
            ..Default::default()
        })
    }
}

/// Adds the counts that were given. The sum is `None` only if they all are.
pub fn sum<const N: usize>(counts: [Count; N]) -> Count {
    counts.into_iter().flatten().reduce(i32::saturating_add)
}

/// Returns what is left of `total` once `part` is taken from it.
pub fn remainder(total: Count, part: Count) -> Count {
    match (total, part) {
        (Some(total), Some(part)) => Some((total - part).max(0)),
        _ => total,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_count_is_zero_in_the_proto() {
        let counts = TokenCounts {
            output: Some(3),
            ..TokenCounts::default()
        };
        let expected = pb::Usage {
            output_tokens: 3,
            total_tokens: 3,
            ..Default::default()
        };
        assert_eq!(counts.into_event(), ModelEvent::Usage(expected));
    }

    #[test]
    fn a_sum_of_missing_counts_is_missing() {
        assert_eq!(sum([None, None]), None);
    }

    #[test]
    fn a_sum_saturates() {
        assert_eq!(sum([Some(i32::MAX), None, Some(1)]), Some(i32::MAX));
    }

    #[test]
    fn a_remainder_is_never_negative() {
        assert_eq!(remainder(Some(1), Some(2)), Some(0));
    }
}
