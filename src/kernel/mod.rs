//! The engine. Every way of running a turn goes through [`run::Run`], whose loop reads as the list of stages.

mod attempt;
mod check;
mod clock;
mod compaction;
mod conclusion;
mod decide;
mod emitter;
mod health;
mod history;
mod host;
mod input;
mod interrupt;
mod journal;
mod meter;
mod opening;
mod permit;
mod preview;
mod prompts;
mod quota;
mod redo;
mod render;
mod replicas;
mod reply;
mod resolve;
mod review;
mod route;
mod run;
mod running;
mod secrets;
mod tally;
mod tools;
mod turns;
mod validation;

use std::sync::Arc;
use std::time::Duration;

pub use emitter::Turn;
pub(crate) use interrupt::Cause;

use crate::config::Settings;
use crate::failure::{Failure, Faults};
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::profile::{ProfileRegistry, Quota};
use crate::proto::ErrorReason;
use crate::provider::ProviderRegistry;
use crate::store::Store;
use crate::tool::Toolbox;
use crate::trace::{TraceSink, Tracer};
use health::Health;
use running::Running;

/// Runs turns under one config. Clones are cheap and share everything.
#[derive(Clone)]
pub struct Kernel(Arc<Parts>);

struct Parts {
    limits: Limits,
    keyring: Keyring,
    providers: Arc<ProviderRegistry>,
    toolbox: Toolbox,
    profiles: ProfileRegistry,
    lasting: Lasting,
}

/// What outlives a reload of the config.
#[derive(Clone)]
struct Lasting {
    store: Store,
    tracer: Tracer,
    running: Arc<Running>,
    health: Arc<Health>,
}

/// Who is calling. The default is a caller with no name and no admin rights.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Caller {
    /// With a request's `subject` it makes the owner of turns, resume tokens and provider state.
    pub key_name: String,
    /// Whether errors carry the provider's own words.
    pub admin: bool,
    /// The W3C trace context that the turn's spans join.
    pub traceparent: Option<String>,
    pub(crate) quota: Option<Quota>,
    /// Kept until the caller's turn has ended, which can be long after the caller has left.
    pub(crate) admission_permit: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

impl Caller {
    /// Returns the failure as this caller may see it. Only an admin reads its `detail`, which can
    /// quote a provider's own words.
    pub(crate) fn visible_failure(&self, failure: Failure) -> Failure {
        if self.admin {
            failure
        } else {
            failure.with_detail("")
        }
    }
}

/// Whose a turn is.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Owner {
    key_name: String,
    subject: String,
}

impl Kernel {
    /// Checks the settings, reporting every fault at once, and starts the MCP servers.
    pub async fn new(settings: &Settings) -> Result<Self, Failure> {
        Self::with_faults(settings, Faults::default()).await
    }

    /// As [`Self::new`], reporting the caller's own `faults` beside the kernel's.
    pub(crate) async fn with_faults(
        settings: &Settings,
        mut faults: Faults,
    ) -> Result<Self, Failure> {
        let Settings {
            config,
            environment,
            ..
        } = settings;
        let tracer = Tracer::new(config, environment, &mut faults);
        let store = Store::open(
            config,
            environment,
            tracer.metrics().store_failures.clone(),
            &mut faults,
        );
        Self::assemble(
            settings,
            Lasting {
                store,
                tracer,
                running: Arc::default(),
                health: Arc::default(),
            },
            faults,
        )
        .await
    }

    /// Sends the record of every later turn to `sink` too.
    pub fn add_trace_sink(&self, sink: impl TraceSink) {
        self.tracer().add_sink(sink);
    }

    /// Refuses new turns, gives running ones `grace` to finish, ends the rest, and flushes traces.
    pub async fn drain(&self, grace: Duration) {
        self.0.lasting.running.drain(grace).await;
        tokio::join!(self.0.toolbox.close(), self.tracer().flush());
    }

    /// A kernel for new settings, with this one's store, traces and running turns.
    pub(crate) async fn reloaded(
        &self,
        settings: &Settings,
        faults: Faults,
    ) -> Result<Self, Failure> {
        Self::assemble(settings, self.0.lasting.clone(), faults).await
    }

    pub(crate) fn profiles(&self) -> &ProfileRegistry {
        &self.0.profiles
    }

    pub(crate) fn providers(&self) -> &ProviderRegistry {
        &self.0.providers
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.lasting.store
    }

    pub(crate) fn clock(&self) -> &dyn clock::Clock {
        &clock::SystemClock
    }

    pub(crate) fn keyring(&self) -> &Keyring {
        &self.0.keyring
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(crate) fn tracer(&self) -> &Tracer {
        &self.0.lasting.tracer
    }

    async fn assemble(
        settings: &Settings,
        lasting: Lasting,
        mut faults: Faults,
    ) -> Result<Self, Failure> {
        let Settings {
            config,
            environment,
            ..
        } = settings;
        let limits = Limits::new(config, &mut faults);
        let providers = Arc::new(ProviderRegistry::new(
            config,
            environment,
            &limits,
            &mut faults,
        ));
        // Only checked at first, so that a config with faults starts no MCP server.
        Toolbox::unconnected(config, environment, &limits, &mut faults);
        let profiles = ProfileRegistry::new(
            config,
            Arc::clone(&providers),
            lasting.store.clone(),
            &mut faults,
        );
        Keyring::check(config, environment, &mut faults);
        faults.finish(ErrorReason::InvalidConfig)?;
        let keyring = Keyring::load(config, environment)?;
        let toolbox = Toolbox::connect(config, environment, &limits, &mut Faults::default()).await;
        if let Err(failure) = profiles.refresh().await {
            tracing::warn!(%failure, "registered profiles are not served until the store answers");
        }
        Ok(Self(Arc::new(Parts {
            limits,
            keyring,
            providers,
            toolbox,
            profiles,
            lasting,
        })))
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Kernel").finish_non_exhaustive()
    }
}

impl Owner {
    fn new(caller: &Caller, subject: &str) -> Self {
        Self {
            key_name: caller.key_name.clone(),
            subject: subject.to_owned(),
        }
    }
}
