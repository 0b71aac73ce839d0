//! The [`Kernel`], which is all that the rest of the program sees of this module. Each operation
//! checks its request, and hands it to `turn`.

mod cancel;
mod opening;
mod quotas;
mod replicas;
mod single_reply;
mod turns;
mod warnings;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::engine::{Engine, ProcessState};
use super::seams::{Clock, Seams};
use crate::compute::Workers;
use crate::config::Settings;
use crate::failure::{Failure, Faults};
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::profile::ProfileRegistry;
use crate::provider::ProviderRegistry;
use crate::store::Store;
use crate::trace::{TraceSink, Tracer};

/// Runs turns under one config. Clones are cheap and share everything.
///
/// It trusts its [`Caller`](crate::Caller): API keys, scopes and admission are a server's job.
#[derive(Clone)]
pub struct Kernel {
    engine: Arc<Engine>,
}

impl Kernel {
    /// Checks the settings, reporting every fault at once, and starts the MCP servers.
    pub async fn new(settings: &Settings) -> Result<Self, Failure> {
        Self::with_faults(settings, Faults::default()).await
    }

    /// As [`Self::new`], reporting the caller's own `faults` beside the kernel's.
    pub(crate) async fn with_faults(settings: &Settings, faults: Faults) -> Result<Self, Failure> {
        Self::with_seams(settings, Seams::default(), faults).await
    }

    /// As [`Self::with_faults`], with another clock, other ids or other transports.
    pub(super) async fn with_seams(
        settings: &Settings,
        seams: Seams,
        mut faults: Faults,
    ) -> Result<Self, Failure> {
        let process = ProcessState::new(settings, seams, &mut faults);
        let engine = Engine::new(settings, process, None, faults).await?;
        Ok(Self {
            engine: Arc::new(engine),
        })
    }

    /// A kernel for new settings, with this one's store, traces, running turns and MCP servers.
    pub(crate) async fn reloaded(
        &self,
        settings: &Settings,
        faults: Faults,
    ) -> Result<Self, Failure> {
        let process = self.engine.process.clone();
        let engine = Engine::new(settings, process, Some(&self.engine.toolbox), faults).await?;
        Ok(Self {
            engine: Arc::new(engine),
        })
    }

    /// Sends the record of every later turn to `sink` too.
    pub fn add_trace_sink(&self, sink: impl TraceSink) {
        self.tracer().add_sink(sink);
    }

    /// Refuses new turns, gives running ones `grace` to finish, ends the rest, and flushes traces.
    pub async fn drain(&self, grace: Duration) {
        self.engine.process.running.drain(grace).await;
        tokio::join!(self.engine.toolbox.close(), self.tracer().flush());
    }

    pub(crate) fn profiles(&self) -> &ProfileRegistry {
        &self.engine.profiles
    }

    pub(crate) fn providers(&self) -> &ProviderRegistry {
        &self.engine.providers
    }

    pub(crate) fn store(&self) -> &Store {
        &self.engine.process.store
    }

    pub(crate) fn new_id(&self) -> String {
        self.engine.process.seams.ids.new_id()
    }

    pub(crate) fn tracer(&self) -> &Tracer {
        &self.engine.process.tracer
    }

    pub(crate) fn clock(&self) -> &dyn Clock {
        self.engine.process.seams.clock.as_ref()
    }

    pub(crate) fn keyring(&self) -> &Keyring {
        &self.engine.dependencies.keyring
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.engine.process.workers
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.engine.dependencies.limits
    }

    #[cfg(test)]
    pub(super) fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").finish_non_exhaustive()
    }
}
