//! What turns learn about providers for each other: which models keep failing, and how many retries are affordable.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;
use tower::retry::budget::{Budget, TpsBudget};

use crate::failure::Failure;
use crate::proto::ErrorReason;

const FAILURES_BEFORE_SKIPPING: u32 = 5;
const SKIP_FOR: Duration = Duration::from_secs(30);
/// Retries may add a fifth to a provider's traffic, plus ten a second, over any ten seconds.
const RETRY_SHARE: f32 = 0.2;
const RETRIES_PER_SECOND: u32 = 10;
const RETRY_WINDOW: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Health {
    failing: Mutex<HashMap<Endpoint, Streak>>,
    retries: Mutex<HashMap<String, TpsBudget>>,
}

/// A model at a provider, under one of the operator's keys. The config bounds how many there are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub provider: String,
    pub wire_id: String,
    pub key: Vec<u8>,
}

struct Streak {
    failures: u32,
    last: Instant,
}

impl Health {
    pub fn skips(&self, endpoint: &Endpoint) -> bool {
        let is_down = |streak: &Streak| {
            streak.failures >= FAILURES_BEFORE_SKIPPING && streak.last.elapsed() < SKIP_FOR
        };
        lock(&self.failing).get(endpoint).is_some_and(is_down)
    }

    pub fn succeeded(&self, endpoint: &Endpoint) {
        lock(&self.failing).remove(endpoint);
    }

    /// Counts only what would fail anyone's request, so that one caller cannot take a model from the rest.
    pub fn failed(&self, endpoint: Endpoint, failure: &Failure) {
        use ErrorReason::{
            BadCredentials, BadResponse, Billing, RateLimit, Timeout, Unavailable, UnknownModel,
        };
        if let BadCredentials | BadResponse | Billing | RateLimit | Timeout | Unavailable
        | UnknownModel = failure.reason()
        {
            let mut failing = lock(&self.failing);
            let failures = failing
                .get(&endpoint)
                .map_or(1, |streak| streak.failures.saturating_add(1));
            failing.insert(
                endpoint,
                Streak {
                    failures,
                    last: Instant::now(),
                },
            );
        }
    }

    pub fn earn_retry(&self, provider: &str) {
        self.with_budget(provider, Budget::deposit);
    }

    pub fn spend_retry(&self, provider: &str) -> bool {
        self.with_budget(provider, Budget::withdraw)
    }

    fn with_budget<T>(&self, provider: &str, apply: impl FnOnce(&TpsBudget) -> T) -> T {
        let new = || TpsBudget::new(RETRY_WINDOW, RETRIES_PER_SECOND, RETRY_SHARE);
        apply(
            lock(&self.retries)
                .entry(provider.to_owned())
                .or_insert_with(new),
        )
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
