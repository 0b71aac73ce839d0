//! The model that a turn is on, those that it can fall back to, and when to try one again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::health::ProviderHealth;
use super::retry::backoff;
use super::target::ModelTarget;
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::kernel::events::Emitter;
use crate::kernel::outcome::Outcome;
use crate::kernel::request::{ModelSelection, TurnSpec};
use crate::proto::{NoticeKind, StopKind};

/// Says which model the next call goes to. A turn that falls back stays on the fallback, and the
/// host gets a notice of every move.
pub struct Router {
    current: ModelTarget,
    fallbacks: VecDeque<ModelTarget>,
    /// How many calls to the current model have failed in a row.
    failures: u32,
    /// Why the turn left the first model that failed it, until a call succeeds.
    first_failure: Option<Failure>,
    health: Arc<ProviderHealth>,
}

impl Router {
    pub fn new(spec: &TurnSpec, selection: ModelSelection, health: Arc<ProviderHealth>) -> Self {
        let target = |choice| ModelTarget::new(spec, choice, selection.thinking);
        Self {
            current: target(selection.first),
            fallbacks: selection.fallbacks.into_iter().map(target).collect(),
            failures: 0,
            first_failure: None,
            health,
        }
    }

    pub fn current(&self) -> &ModelTarget {
        &self.current
    }

    pub fn fallbacks(&self) -> impl Iterator<Item = &ModelTarget> {
        self.fallbacks.iter()
    }

    /// Notes how a call to the current model went, for this turn and for all others.
    pub fn record_call(&mut self, context: &TurnContext, outcome: &Outcome) {
        if self.failures == 0 {
            let provider = self.current.model().provider.id();
            self.health.record_first_attempt(provider);
        }

        let breaker_key = self.current.breaker_key();
        if let Outcome::Failed { failure, .. } = outcome {
            self.failures += 1;
            if let Some(key) = breaker_key {
                self.health.record_failure(key, failure);
            }
            return;
        }
        // An interrupted call says nothing about its model.
        if context.interrupt.is_raised() {
            return;
        }
        self.failures = 0;
        self.first_failure = None;
        if let Some(key) = breaker_key {
            self.health.record_success(&key);
        }
    }

    /// Takes a retry from the provider's budget, and returns the wait before it. Returns `None` if
    /// the profile, the deadline or that budget allows none.
    pub fn take_retry(&self, context: &TurnContext, failure: &Failure) -> Option<Duration> {
        let policy = context.spec.profile.models.retry;
        let wait = backoff(policy, self.failures, failure.wait(), fastrand::f64())?;
        if wait >= context.interrupt.time_left() {
            return None;
        }
        let provider = self.current.model().provider.id();
        if !self.health.take_retry(provider) {
            return None;
        }
        Some(wait)
    }

    pub fn has_overflow_key(&self) -> bool {
        self.current.overflow_key().is_some()
    }

    pub fn use_overflow_key(&mut self, events: &Emitter) {
        self.current.use_overflow_key(events);
    }

    /// Drops fallbacks until the next one `can_take` the turn, and says whether one is left.
    pub fn find_fallback(&mut self, can_take: impl Fn(&ModelTarget) -> bool) -> bool {
        while let Some(next) = self.fallbacks.front() {
            if can_take(next) {
                return true;
            }
            self.fallbacks.pop_front();
        }
        false
    }

    /// Moves to the next fallback, because the current model met this failure.
    pub fn fall_back(&mut self, failure: Failure, events: &Emitter) {
        if let Some(next) = self.fallbacks.pop_front() {
            let reason = self.current.describe_failure(&failure);
            self.switch_to(next, &reason, events);
        }
        self.first_failure.get_or_insert(failure);
    }

    /// If the current model keeps failing for everyone, moves to a fallback that does not and that
    /// `can_take` the turn. The failing model becomes the last fallback. Says whether it moved.
    pub fn skip_failing_model(
        &mut self,
        can_take: impl Fn(&ModelTarget) -> bool,
        events: &Emitter,
    ) -> bool {
        if self.fallbacks.is_empty() || !self.is_failing(&self.current) {
            return false;
        }
        let is_better = |target: &ModelTarget| !self.is_failing(target) && can_take(target);
        let index = self.fallbacks.iter().position(is_better);
        let Some(next) = index.and_then(|index| self.fallbacks.remove(index)) else {
            return false;
        };

        let reason = format!("{}: failing lately", self.current.model().id);
        let skipped = self.switch_to(next, &reason, events);
        self.fallbacks.push_back(skipped);
        true
    }

    /// The failure to report for a turn that ends with `last`. When fallbacks fail too, the first
    /// model's failure is the one to act on, so the last one only adds to its detail.
    pub fn failure_to_report(&self, last: Failure, stop: StopKind) -> Failure {
        let Some(first) = &self.first_failure else {
            return last;
        };
        if stop != StopKind::ProviderError {
            return last;
        }
        let last_cause = self.current.describe_failure(&last);
        let detail = format!("{}; then {last_cause}: {}", first.detail, last.detail);
        first.clone().with_detail(detail)
    }

    fn is_failing(&self, target: &ModelTarget) -> bool {
        let key = target.breaker_key();
        key.is_some_and(|key| self.health.is_failing(&key))
    }

    /// Returns the target that was left.
    fn switch_to(&mut self, next: ModelTarget, reason: &str, events: &Emitter) -> ModelTarget {
        let detail = format!("{reason}; now {}", next.model().id);
        events.notice(NoticeKind::Fallback, 1, detail);
        next.announce(events);
        self.failures = 0;
        std::mem::replace(&mut self.current, next)
    }
}
