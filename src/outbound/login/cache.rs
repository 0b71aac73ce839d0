//! Keeps the credentials from a login, and logs in again before they expire.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;

use super::error::{LoginError, within};
use crate::limits::LOGIN_TIMEOUT;

/// Credentials are renewed this long before they expire, or half way there if that is later.
const RENEWAL_MARGIN: Duration = Duration::from_mins(5);
/// A request must reach its server before its credentials expire.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);
/// While the old credentials last, a renewal that failed is tried again after this long.
const RENEWAL_RETRY_DELAY: Duration = Duration::from_secs(10);

/// One way to get credentials.
pub trait Login: Send + Sync + 'static {
    type Credentials: Clone + Send + Sync + 'static;

    /// Names what the credentials are for, in the log.
    fn service(&self) -> &str;

    fn log_in(&self) -> impl Future<Output = Result<Grant<Self::Credentials>, LoginError>> + Send;

    /// Whether the credentials are known to have ended before their grant does.
    fn have_lapsed(_credentials: &Self::Credentials) -> bool {
        false
    }
}

/// What a login gives.
pub struct Grant<T> {
    pub credentials: T,
    /// This is by the wall clock, which goes on while a laptop sleeps.
    pub expires_at: SystemTime,
}

/// A login that is the same each time, with its credentials.
pub struct LoginCache<L: Login> {
    login: Arc<L>,
    grants: GrantCache<L::Credentials>,
}

/// Runs one login at a time, whose outcome all who wait for it share. A failure is not kept, and
/// neither is the login.
pub struct GrantCache<T> {
    state: Arc<Mutex<State<T>>>,
}

type PendingLogin<T> = Shared<BoxFuture<'static, Result<T, LoginError>>>;

struct State<T> {
    grant: Option<Grant<T>>,
    renew_at: SystemTime,
    pending: Option<PendingLogin<T>>,
}

impl<L: Login> LoginCache<L> {
    pub fn new(login: L) -> Self {
        Self {
            login: Arc::new(login),
            grants: GrantCache::default(),
        }
    }

    /// Waits for a login only if there are no credentials that can still be used.
    pub async fn get(&self, now: SystemTime) -> Result<L::Credentials, LoginError> {
        self.grants.get(&self.login, now).await
    }
}

impl<T> Default for GrantCache<T> {
    fn default() -> Self {
        let state = State {
            grant: None,
            renew_at: SystemTime::UNIX_EPOCH,
            pending: None,
        };
        Self {
            state: Arc::new(Mutex::new(state)),
        }
    }
}

impl<T: Clone + Send + Sync + 'static> GrantCache<T> {
    /// Waits for a login only if there are no credentials that can still be used.
    pub async fn get<L>(&self, login: &Arc<L>, now: SystemTime) -> Result<T, LoginError>
    where
        L: Login<Credentials = T>,
    {
        let pending = {
            let mut state = self.state.lock();
            if let Some(grant) = &state.grant
                && now + EXPIRY_MARGIN < grant.expires_at
                && !L::have_lapsed(&grant.credentials)
            {
                let credentials = grant.credentials.clone();
                if now >= state.renew_at && state.pending.is_none() {
                    state.pending = Some(self.start_login(login, now));
                }
                return Ok(credentials);
            }
            let pending = state
                .pending
                .get_or_insert_with(|| self.start_login(login, now));
            pending.clone()
        };
        pending.await
    }

    /// Logs in again, unless `refused` has been replaced already. Other callers go on with the old
    /// credentials meanwhile, and keep them if the login fails.
    pub async fn replace<L>(
        &self,
        refused: &T,
        login: &Arc<L>,
        now: SystemTime,
    ) -> Result<T, LoginError>
    where
        L: Login<Credentials = T>,
        T: PartialEq,
    {
        let pending = {
            let mut state = self.state.lock();
            if let Some(grant) = &state.grant
                && grant.credentials != *refused
            {
                return Ok(grant.credentials.clone());
            }
            let pending = state
                .pending
                .get_or_insert_with(|| self.start_login(login, now));
            pending.clone()
        };
        pending.await
    }

    /// The login has a task of its own. A turn that is cancelled must not stop it half way, when a
    /// refresh token may have been spent and its successor not saved.
    fn start_login<L>(&self, login: &Arc<L>, now: SystemTime) -> PendingLogin<T>
    where
        L: Login<Credentials = T>,
    {
        let login = Arc::clone(login);
        let state = Arc::clone(&self.state);
        let task = async move {
            let outcome = attempt(&*login).await;
            state.lock().finish_login(outcome, now)
        };

        let pending = task.boxed().shared();
        tokio::spawn(pending.clone());
        pending
    }
}

impl<T: Clone> State<T> {
    fn finish_login(
        &mut self,
        outcome: Result<Grant<T>, LoginError>,
        started_at: SystemTime,
    ) -> Result<T, LoginError> {
        self.pending = None;
        self.renew_at = started_at + RENEWAL_RETRY_DELAY;
        let grant = outcome?;

        let lifetime = grant.expires_at.duration_since(started_at);
        let margin = RENEWAL_MARGIN.min(lifetime.unwrap_or_default() / 2);
        self.renew_at = grant.expires_at - margin;
        Ok(self.grant.insert(grant).credentials.clone())
    }
}

/// Always ends, so that no login stays pending. Google's library panics if it cannot set up TLS.
async fn attempt<L: Login>(login: &L) -> Result<Grant<L::Credentials>, LoginError> {
    let bounded = AssertUnwindSafe(within(LOGIN_TIMEOUT, login.log_in()));
    let outcome = match bounded.catch_unwind().await {
        Ok(outcome) => outcome,
        Err(_) => Err(LoginError::new("the login panicked")),
    };

    if let Err(error) = &outcome {
        let service = login.service();
        tracing::warn!(service, cause = error.masked(), "a login failed");
    }
    outcome
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures_util::future::join_all;

    use super::*;

    const START: SystemTime = SystemTime::UNIX_EPOCH;
    const LOGIN_TIME: Duration = Duration::from_secs(1);

    #[derive(Clone, Copy)]
    enum Step {
        GrantUntilMinute(u64),
        Refuse,
        Hang,
        Panic,
    }

    /// Its credentials are the number of the login that gave them, from 0.
    struct ScriptedLogin {
        steps: Vec<Step>,
        count: AtomicUsize,
    }

    impl Login for ScriptedLogin {
        type Credentials = usize;

        fn service(&self) -> &str {
            "Test"
        }

        async fn log_in(&self) -> Result<Grant<usize>, LoginError> {
            let number = self.count.fetch_add(1, Ordering::Relaxed);
            tokio::time::sleep(LOGIN_TIME).await;
            match self.steps[number] {
                Step::GrantUntilMinute(last) => Ok(Grant {
                    credentials: number,
                    expires_at: minute(last),
                }),
                Step::Refuse => Err(LoginError::new("refused")),
                Step::Hang => std::future::pending().await,
                Step::Panic => panic!("the script says so"),
            }
        }
    }

    fn cache(steps: &[Step]) -> LoginCache<ScriptedLogin> {
        LoginCache::new(ScriptedLogin {
            steps: steps.to_vec(),
            count: AtomicUsize::new(0),
        })
    }

    fn minute(number: u64) -> SystemTime {
        START + Duration::from_mins(number)
    }

    /// Lets a login that has started end, and counts all so far.
    async fn settled_logins(cache: &LoginCache<ScriptedLogin>) -> usize {
        tokio::time::sleep(LOGIN_TIME * 2).await;
        cache.login.count.load(Ordering::Relaxed)
    }

    #[tokio::test(start_paused = true)]
    async fn concurrent_calls_share_one_login_and_its_failure_is_not_kept() {
        let cache = cache(&[Step::Refuse, Step::GrantUntilMinute(60)]);

        let refused = join_all((0..8).map(|_| cache.get(START))).await;
        let granted = join_all((0..8).map(|_| cache.get(START))).await;

        assert_eq!(refused, vec![Err(LoginError::new("refused")); 8]);
        assert_eq!(granted, vec![Ok(1); 8]);
    }

    #[tokio::test(start_paused = true)]
    async fn credentials_are_renewed_once_before_they_expire_and_no_call_waits() {
        let cache = cache(&[Step::GrantUntilMinute(60), Step::GrantUntilMinute(120)]);
        assert_eq!(cache.get(START).await, Ok(0));
        assert_eq!(cache.get(minute(54)).await, Ok(0));
        assert_eq!(settled_logins(&cache).await, 1);

        assert_eq!(cache.get(minute(55)).now_or_never(), Some(Ok(0)));
        assert_eq!(cache.get(minute(55)).now_or_never(), Some(Ok(0)));

        assert_eq!(settled_logins(&cache).await, 2);
        assert_eq!(cache.get(minute(55)).await, Ok(1));
    }

    #[tokio::test(start_paused = true)]
    async fn brief_credentials_are_not_renewed_by_every_call() {
        let cache = cache(&[Step::GrantUntilMinute(4), Step::GrantUntilMinute(8)]);
        assert_eq!(cache.get(START).await, Ok(0));

        assert_eq!(cache.get(minute(1)).await, Ok(0));
        assert_eq!(settled_logins(&cache).await, 1);

        assert_eq!(cache.get(minute(2)).await, Ok(0));
        assert_eq!(settled_logins(&cache).await, 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_failed_renewal_fails_no_call_until_the_credentials_expire() {
        let cache = cache(&[Step::GrantUntilMinute(60), Step::Refuse, Step::Refuse]);
        assert_eq!(cache.get(START).await, Ok(0));

        for _ in 0..3 {
            assert_eq!(cache.get(minute(56)).await, Ok(0));
            assert_eq!(settled_logins(&cache).await, 2);
        }

        let last_moment = minute(60) - Duration::from_secs(1);
        let outcome = cache.get(last_moment).await;
        assert_eq!(outcome, Err(LoginError::new("refused")));
    }

    #[tokio::test(start_paused = true)]
    async fn a_login_that_hangs_or_panics_fails_and_the_next_is_tried() {
        let cache = cache(&[Step::Hang, Step::Panic, Step::GrantUntilMinute(60)]);

        let timeout = LoginError::new("no answer within 30 seconds");
        assert_eq!(cache.get(START).await, Err(timeout));
        assert!(cache.get(START).await.is_err());
        assert_eq!(cache.get(START).await, Ok(2));
    }

    #[tokio::test(start_paused = true)]
    async fn refused_credentials_are_replaced_once_and_kept_if_that_fails() {
        let hour = Step::GrantUntilMinute(60);
        let cache = cache(&[hour, hour, Step::Refuse]);
        let replace = |refused| cache.grants.replace(refused, &cache.login, START);
        assert_eq!(cache.get(START).await, Ok(0));

        assert_eq!(join_all([replace(&0), replace(&0)]).await, [Ok(1), Ok(1)]);
        assert_eq!(replace(&0).await, Ok(1));

        assert_eq!(replace(&1).await, Err(LoginError::new("refused")));
        assert_eq!(cache.get(START).await, Ok(1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_login_outlives_the_call_that_started_it() {
        let cache = cache(&[Step::GrantUntilMinute(60)]);

        assert_eq!(cache.get(START).now_or_never(), None);

        assert_eq!(settled_logins(&cache).await, 1);
        assert_eq!(cache.get(START).now_or_never(), Some(Ok(0)));
    }
}
