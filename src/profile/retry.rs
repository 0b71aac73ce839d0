//! `model.retry`: how often a failed provider call is made again, and how soon.

use std::time::Duration;

use super::checks::check_range;
use crate::failure::Faults;
use crate::proto as pb;

const DEFAULT_ATTEMPTS: u32 = 3;
const MAX_ATTEMPTS: u32 = 10;
const DEFAULT_INITIAL_BACKOFF: Duration = Duration::from_millis(250);
const DEFAULT_MAX_BACKOFF: Duration = Duration::from_secs(8);

/// A retry policy with its defaults filled in.
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// This counts the first attempt, so it is at least 1.
    pub max_attempts: u32,
    pub initial_backoff: Duration,
    pub max_backoff: Duration,
}

impl RetryPolicy {
    pub(super) fn compile(policy: pb::RetryPolicy, path: &str, faults: &mut Faults) -> Self {
        let initial_backoff = parse_backoff(policy.initial_backoff, DEFAULT_INITIAL_BACKOFF);
        let initial_backoff = faults.check(format_args!("{path}.initial_backoff"), initial_backoff);
        let max_backoff = parse_backoff(policy.max_backoff, DEFAULT_MAX_BACKOFF);
        let max_backoff = faults.check(format_args!("{path}.max_backoff"), max_backoff);

        let max_attempts = match policy.max_attempts {
            Some(attempts) => {
                let path = format!("{path}.max_attempts");
                check_range(attempts, 1..=MAX_ATTEMPTS, &path, faults)
            }
            None => DEFAULT_ATTEMPTS,
        };
        Self {
            max_attempts,
            initial_backoff: initial_backoff.unwrap_or_default(),
            max_backoff: max_backoff.unwrap_or_default(),
        }
    }
}

fn parse_backoff(
    given: Option<prost_types::Duration>,
    default: Duration,
) -> Result<Duration, &'static str> {
    match given {
        Some(backoff) => backoff.try_into().map_err(|_| "must not be negative"),
        None => Ok(default),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compile(policy: pb::RetryPolicy) -> RetryPolicy {
        RetryPolicy::compile(policy, "retry", &mut Faults::default())
    }

    #[test]
    fn each_backoff_is_read_from_its_own_field() {
        let retry = compile(pb::RetryPolicy {
            initial_backoff: Duration::from_secs(1).try_into().ok(),
            max_backoff: Duration::from_secs(2).try_into().ok(),
            max_attempts: None,
        });
        assert_eq!(retry.initial_backoff, Duration::from_secs(1));
        assert_eq!(retry.max_backoff, Duration::from_secs(2));
    }

    #[test]
    fn an_unset_backoff_has_its_default() {
        let retry = compile(pb::RetryPolicy::default());
        assert_eq!(retry.initial_backoff, Duration::from_millis(250));
        assert_eq!(retry.max_backoff, Duration::from_secs(8));
    }
}
