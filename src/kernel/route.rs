//! The model that a turn is on, those that it can fall back to, and when to try one again.

use std::collections::VecDeque;
use std::time::Duration;

use super::emitter::Emitter;
use super::resolve::Leg;
use super::run::Run;
use crate::failure::Failure;
use crate::profile::Retry;
use crate::proto::{NoticeKind, StopKind};

/// A provider that asks for a longer wait is not worth waiting for.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);

pub struct Route {
    pub leg: Leg,
    pub fallbacks: VecDeque<Leg>,
    /// Calls to this model that have failed since the last one that did not.
    pub failures: u32,
    /// Why the turn left the first model that failed it.
    first_failure: Option<Failure>,
}

impl Route {
    pub fn new(leg: Leg, fallbacks: VecDeque<Leg>) -> Self {
        Self {
            leg,
            fallbacks,
            failures: 0,
            first_failure: None,
        }
    }

    pub fn succeeded(&mut self) {
        self.failures = 0;
        self.first_failure = None;
    }

    /// Moves to the next fallback, for the rest of the turn.
    pub fn fall_back(&mut self, failure: Failure, emitter: &Emitter) {
        self.switch(0, &self.leg.blame(&failure), emitter);
        self.first_failure.get_or_insert(failure);
    }

    /// When fallbacks fail too, the first failure is the one to act on, so it is the one reported.
    pub fn first_cause(&mut self, last: Failure, stop: StopKind) -> Failure {
        match self
            .first_failure
            .take()
            .filter(|_| stop == StopKind::ProviderError)
        {
            Some(first) => {
                let detail = format!(
                    "{}; then {}: {}",
                    first.detail,
                    self.leg.blame(&last),
                    last.detail
                );
                first.with_detail(detail)
            }
            None => last,
        }
    }

    /// Gives the leg that was left.
    fn switch(&mut self, index: usize, why: &str, emitter: &Emitter) -> Option<Leg> {
        let next = self.fallbacks.remove(index)?;
        emitter.notice(
            NoticeKind::Fallback,
            1,
            format!("{why}; now {}", next.choice.model.id),
        );
        next.announce(emitter);
        self.failures = 0;
        Some(std::mem::replace(&mut self.leg, next))
    }
}

impl Run {
    /// Passes over the fallbacks that cannot take the conversation as it now stands.
    pub(super) fn has_fallback(&mut self) -> bool {
        while self
            .route
            .fallbacks
            .front()
            .is_some_and(|leg| !self.can_take(leg))
        {
            self.route.fallbacks.pop_front();
        }
        !self.route.fallbacks.is_empty()
    }

    /// Leaves a model that keeps failing for last, if another can take the turn. Says whether it did.
    pub(super) fn skip_failing_model(&mut self) -> bool {
        let health = &self.kernel.0.lasting.health;
        let is_failing = |leg: &Leg| {
            leg.endpoint()
                .is_some_and(|endpoint| health.skips(&endpoint))
        };
        if self.route.fallbacks.is_empty()
            || self.draft.has_output()
            || !is_failing(&self.route.leg)
        {
            return false;
        }
        let other = self
            .route
            .fallbacks
            .iter()
            .position(|leg| !is_failing(leg) && self.can_take(leg));
        if let Some(index) = other {
            let why = format!("{}: failing lately", self.route.leg.choice.model.id);
            let skipped = self.route.switch(index, &why, &self.emitter);
            self.route.fallbacks.extend(skipped);
            self.prepared = None;
        }
        other.is_some()
    }

    /// The wait before calling this model again, if the policy, the deadline and the retry budget all allow it.
    pub(super) fn retry_wait(&self, failure: &Failure) -> Option<Duration> {
        let retry = self.plan.profile.models.retry;
        let wait = wait_before_retry(retry, self.route.failures, failure.wait(), fastrand::f64())?;
        let provider = self.route.leg.choice.model.provider.id();
        (wait < self.interrupt.time_left() && self.kernel.0.lasting.health.spend_retry(provider))
            .then_some(wait)
    }
}

/// `jitter` is from 0 to 1.
fn wait_before_retry(
    retry: Retry,
    failures: u32,
    asked: Option<Duration>,
    jitter: f64,
) -> Option<Duration> {
    if failures >= retry.max_attempts || asked.is_some_and(|asked| asked > LONGEST_RETRY_AFTER) {
        return None;
    }
    let ceiling = retry
        .initial_backoff
        .saturating_mul(1 << failures.saturating_sub(1))
        .min(retry.max_backoff);
    Some(
        ceiling
            .mul_f64(0.5 + jitter / 2.0)
            .max(asked.unwrap_or_default()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);
    const RETRY: Retry = Retry {
        max_attempts: 8,
        initial_backoff: Duration::from_millis(250),
        max_backoff: Duration::from_secs(8),
    };

    #[test]
    fn the_wait_doubles_to_its_ceiling_until_attempts_run_out() {
        let waits: Vec<_> = (1..=8)
            .map(|failures| wait_before_retry(RETRY, failures, None, 1.0))
            .collect();
        let expected = [250, 500, 1000, 2000, 4000, 8000, 8000].map(|wait| Some(MS * wait));
        assert_eq!(waits, [&expected[..], &[None]].concat());
        assert_eq!(wait_before_retry(RETRY, 1, None, 0.0), Some(MS * 125));
    }

    #[test]
    fn a_providers_own_wait_is_kept_up_to_thirty_seconds() {
        assert_eq!(
            wait_before_retry(RETRY, 1, Some(MS * 30_000), 0.0),
            Some(MS * 30_000)
        );
        assert_eq!(wait_before_retry(RETRY, 1, Some(MS * 30_001), 0.0), None);
    }
}
