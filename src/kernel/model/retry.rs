//! How long to wait before calling a model again.

use std::time::Duration;

use crate::profile::RetryPolicy;

/// A provider that asks for a longer wait is not worth waiting for.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);

/// Returns `None` if the model should not be tried again.
///
/// The wait doubles with each of the `failures`, and `jitter`, from 0 to 1, picks a point in its
/// upper half. It is never shorter than the provider's own `retry_after`.
pub(super) fn backoff(
    policy: RetryPolicy,
    failures: u32,
    retry_after: Option<Duration>,
    jitter: f64,
) -> Option<Duration> {
    let retry_after = retry_after.unwrap_or_default();
    if failures >= policy.max_attempts || retry_after > MAX_RETRY_AFTER {
        return None;
    }
    let doublings = failures.saturating_sub(1);
    let longest = policy.initial_backoff.saturating_mul(1 << doublings);
    let longest = longest.min(policy.max_backoff);
    let wait = longest.mul_f64(0.5 + jitter / 2.0);
    Some(wait.max(retry_after))
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLICY: RetryPolicy = RetryPolicy {
        max_attempts: 8,
        initial_backoff: Duration::from_millis(250),
        max_backoff: Duration::from_secs(8),
    };

    #[test]
    fn the_wait_doubles_up_to_its_maximum() {
        let waits: Vec<u128> = (1..=7)
            .map(|failures| backoff(POLICY, failures, None, 1.0).unwrap().as_millis())
            .collect();

        assert_eq!(waits, [250, 500, 1000, 2000, 4000, 8000, 8000]);
    }

    #[test]
    fn the_last_attempt_is_not_followed_by_another() {
        assert_eq!(backoff(POLICY, 8, None, 1.0), None);
    }

    #[test]
    fn jitter_takes_off_half_at_most() {
        let wait = backoff(POLICY, 1, None, 0.0);

        assert_eq!(wait, Some(Duration::from_millis(125)));
    }

    #[test]
    fn a_providers_own_wait_is_kept_up_to_thirty_seconds() {
        let asked = Duration::from_secs(30);

        assert_eq!(backoff(POLICY, 1, Some(asked), 0.0), Some(asked));
    }

    #[test]
    fn a_provider_that_asks_for_longer_is_not_tried_again() {
        let asked = Duration::from_millis(30_001);

        assert_eq!(backoff(POLICY, 1, Some(asked), 0.0), None);
    }
}
