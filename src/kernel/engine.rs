//! Builds, from a config, all that its turns share.

use std::sync::Arc;

use super::context::{ContextOptions, TurnContext};
use super::dependencies::Dependencies;
use super::events::{Host, Turn};
use super::model::{Pacer, ProviderHealth};
use super::request::{RequestChecker, TurnSpec};
use super::running::RunningTurns;
use super::seams::Seams;
use crate::compute::Workers;
use crate::config::Settings;
use crate::failure::{Failure, Faults};
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::profile::ProfileRegistry;
use crate::proto::ErrorReason;
use crate::provider::ProviderRegistry;
use crate::store::{Store, StoreMetrics};
use crate::tool::{Selection, ToolDemand, ToolSupply, Toolbox, Tools};
use crate::trace::Tracer;

/// One config, checked and connected. A reload builds a new engine, and turns that are running
/// finish on the old one.
pub struct Engine {
    pub dependencies: Arc<Dependencies>,
    pub providers: Arc<ProviderRegistry>,
    pub profiles: ProfileRegistry,
    pub toolbox: Toolbox,
    pub process: ProcessState,
}

/// What outlives a reload of the config. Clones share all of it.
#[derive(Clone)]
pub struct ProcessState {
    pub store: Store,
    pub tracer: Tracer,
    pub running: Arc<RunningTurns>,
    pub provider_health: Arc<ProviderHealth>,
    pub pacer: Arc<Pacer>,
    pub workers: Arc<Workers>,
    pub seams: Seams,
}

impl ProcessState {
    pub fn new(settings: &Settings, seams: Seams, faults: &mut Faults) -> Self {
        let config = &settings.config;
        let environment = &settings.environment;
        let tracer = Tracer::new(config, environment, faults);
        let store_metrics = StoreMetrics {
            up: tracer.metrics().store_up.clone(),
            failures: tracer.metrics().store_failures.clone(),
        };
        let pacer = Arc::new(Pacer::new(tracer.clone()));
        Self {
            store: Store::open(config, environment, &store_metrics, faults),
            tracer,
            running: Arc::default(),
            provider_health: Arc::default(),
            pacer,
            workers: Arc::default(),
            seams,
        }
    }
}

impl Engine {
    /// Checks the settings, and reports their faults together with those in `faults`. Only a config
    /// with no fault has any effect, such as starting an MCP server or creating a secret file.
    ///
    /// On a reload, `previous_tools` are those of the engine that this one replaces.
    pub async fn new(
        settings: &Settings,
        process: ProcessState,
        previous_tools: Option<&Toolbox>,
        mut faults: Faults,
    ) -> Result<Self, Failure> {
        let config = &settings.config;
        let environment = &settings.environment;

        let limits = Limits::new(config, &mut faults);
        let providers = ProviderRegistry::new(config, environment, &limits, &mut faults);
        let providers = Arc::new(providers);
        let mut toolbox = Toolbox::new(config, environment, &limits, &mut faults);
        let store = process.store.clone();
        let profiles = ProfileRegistry::new(config, Arc::clone(&providers), store, &mut faults);
        Keyring::check(config, environment, &mut faults);
        faults.finish(ErrorReason::InvalidConfig)?;

        let keyring = Keyring::load(config, environment)?;
        match previous_tools {
            Some(previous) => toolbox.take_over(previous).await,
            None => toolbox.start().await,
        }
        if let Err(failure) = profiles.refresh().await {
            tracing::warn!(%failure, "registered profiles are not served until the store answers");
        }

        let dependencies = Dependencies {
            limits,
            keyring,
            store: process.store.clone(),
            seams: process.seams.clone(),
            workers: Arc::clone(&process.workers),
        };
        Ok(Self {
            dependencies: Arc::new(dependencies),
            providers,
            profiles,
            toolbox,
            process,
        })
    }

    pub fn request_checker(&self) -> RequestChecker<'_> {
        RequestChecker {
            dependencies: &self.dependencies,
            profiles: self.profiles.current(),
        }
    }

    /// Finds the operator's tools for a request, and refuses it if a `required` server has none.
    pub async fn supply_tools(
        &self,
        spec: &TurnSpec,
        selection: Selection<'_>,
    ) -> Result<ToolSupply, Failure> {
        let demand = ToolDemand {
            allowlist: &spec.profile.allowlist,
            selection,
            credentials: &spec.tool_credentials,
            key_name: &spec.owner.key_name,
            subject: &spec.owner.subject,
        };
        let supply = self.toolbox.supply(demand, &self.process.workers).await?;
        supply.check_required()?;
        Ok(supply)
    }

    /// Returns the context of a new turn, and the stream of its events.
    pub fn open_context(
        &self,
        spec: TurnSpec,
        host: Arc<Host>,
        configured_tools: Arc<Tools>,
    ) -> (TurnContext, Turn) {
        TurnContext::open(ContextOptions {
            spec,
            host,
            configured_tools,
            dependencies: Arc::clone(&self.dependencies),
            traces_content: self.process.tracer.wants_content(),
            exports_spans: self.process.tracer.exports_spans(),
        })
    }
}
