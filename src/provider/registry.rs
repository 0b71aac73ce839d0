//! Finds providers and models, in the config first and then in the catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::embedded::{self, EmbeddedModel};
use super::lookup::{Lookup, ModelName, blocked};
use super::{Model, Provider, catalog_overlay, discovery};
use crate::catalog::Catalog;
use crate::config::Environment;
use crate::failure::suggest::nearest;
use crate::failure::{Failure, Faults};
use crate::limits::Limits;
use crate::proto::config::{self, Config};
use crate::proto::{self as pb, Dialect, ErrorReason, RiskClass};

/// Providers by id.
type Providers = BTreeMap<String, Arc<Provider>>;

/// Resolves names to models under one config.
///
/// It has one [`Provider`] for each id, whatever alias names it, so that all of a provider's models
/// share its connections. It never gives out what the catalog blocks.
pub struct ProviderRegistry {
    catalog: Catalog,
    /// It holds the config's providers, and those of the catalog that have been asked for.
    providers: Mutex<Providers>,
    embedded_folders: BTreeMap<String, String>,
    environment: Environment,
    limits: Limits,
}

impl ProviderRegistry {
    pub(crate) fn new(
        config: &Config,
        environment: &Environment,
        limits: &Limits,
        faults: &mut Faults,
    ) -> Self {
        let catalog = catalog_overlay::load(&config.catalog_overlay, environment);
        let catalog = faults.check("catalog_overlay", catalog).unwrap_or_default();

        let mut providers = Providers::new();
        for (id, settings) in &config.providers {
            let path = format!("providers.{id}");
            let row = match catalog.provider(id) {
                Ok(row) => row,
                Err(unknown) => {
                    faults.check(&path, check_own_endpoint(id, settings, &unknown));
                    blank_row(id)
                }
            };

            let provider = Provider::new(row, settings.clone(), environment, limits, faults);
            if let Some(earlier) = providers.insert(provider.id().to_owned(), Arc::new(provider)) {
                let message = format!(
                    "another entry is for {} too, under its id or an alias; keep one",
                    earlier.id()
                );
                faults.add(path, message);
            }
        }

        Self {
            catalog,
            providers: Mutex::new(providers),
            embedded_folders: config.embedded_models.clone(),
            environment: environment.clone(),
            limits: limits.clone(),
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Resolves a profile's model. A name that the catalog lacks is taken for a mistake, unless the
    /// spec gives its wire id.
    pub fn model(&self, id: &str, spec: &pb::ModelSpec) -> Result<Model, Failure> {
        match self.resolve(id, spec, false) {
            Err(failure) if failure.reason() == ErrorReason::UnknownModel => {
                let message =
                    format!("{failure} (to use it anyway, set its `api_id` under `config`)");
                Err(Failure::new(ErrorReason::UnknownModel, message))
            }
            outcome => outcome,
        }
    }

    /// With `allow_unlisted`, a name that the catalog lacks is accepted, unless the catalog's list
    /// for that provider is authoritative.
    pub fn resolve(
        &self,
        id: &str,
        spec: &pb::ModelSpec,
        allow_unlisted: bool,
    ) -> Result<Model, Failure> {
        let name = ModelName::parse(id, spec)?;
        let provider = self.provider(name.provider_id)?;

        if name.provider_id == embedded::PROVIDER {
            let model = EmbeddedModel::find(name.bare, &self.embedded_folders, &self.environment)?;
            return Ok(Model::embedded(id, name.bare, provider, model, spec));
        }
        let lookup = Lookup {
            catalog: &self.catalog,
            provider,
            name,
            spec,
            allow_unlisted,
        };
        lookup.into_model()
    }

    /// Asks a provider for the models that it serves at present. They are sorted by key.
    pub async fn discover(&self, provider_id: &str) -> Result<Vec<pb::DiscoveredModel>, Failure> {
        let provider = self.provider(provider_id)?;
        discovery::discover(&provider, &self.catalog).await
    }

    /// A provider that only the catalog has is made on first use, with default settings.
    fn provider(&self, id: &str) -> Result<Arc<Provider>, Failure> {
        let mut providers = self.providers.lock();
        if let Some(provider) = providers.get(id) {
            check_not_blocked(id, &provider.row)?;
            return Ok(Arc::clone(provider));
        }

        let row = if id == embedded::PROVIDER {
            blank_row(id)
        } else {
            let row = self.catalog.provider(id);
            row.map_err(|unknown| suggest_provider(id, &providers, unknown))?
        };
        check_not_blocked(id, &row)?;

        // If `id` is an alias, the provider may already be there under the row's id.
        let provider = providers.entry(row.id.clone()).or_insert_with(|| {
            let settings = config::Provider::default();
            let faults = &mut Faults::default();
            let provider = Provider::new(row, settings, &self.environment, &self.limits, faults);
            Arc::new(provider)
        });
        Ok(Arc::clone(provider))
    }
}

/// Checks an entry whose id the catalog lacks. One that describes no endpoint at all is taken for a
/// misspelling, and gets the catalog's `unknown` failure.
fn check_own_endpoint(
    id: &str,
    settings: &config::Provider,
    unknown: &Failure,
) -> Result<(), String> {
    if id.is_empty() || id.contains('/') || id == embedded::PROVIDER {
        return Err("an id has no `/`, and is not `embedded`".into());
    }

    let has_dialect = settings.dialect() != Dialect::Unspecified;
    let has_base_url = !settings.base_url.is_empty();
    let has_cloud = settings.cloud != i32::from(pb::Cloud::Unspecified);
    if !has_dialect && !has_base_url {
        return Err(unknown.to_string());
    }
    let has_address = has_base_url || has_cloud;
    if !has_dialect || !has_address {
        let message = "your own endpoint needs both `dialect`, such as openai-chat, and `base_url`";
        return Err(message.into());
    }
    Ok(())
}

/// The row of a provider that the catalog lacks.
fn blank_row(id: &str) -> pb::CatalogProvider {
    pb::CatalogProvider {
        id: id.to_owned(),
        keyless: true,
        ..Default::default()
    }
}

fn check_not_blocked(id: &str, row: &pb::CatalogProvider) -> Result<(), Failure> {
    if row.risk() == RiskClass::Blocked {
        return Err(blocked(id));
    }
    Ok(())
}

/// A near miss among the providers in use is a better hint than the catalog's.
fn suggest_provider(id: &str, providers: &Providers, unknown: Failure) -> Failure {
    let Some(suggestion) = nearest(id, providers.keys().map(String::as_str)) else {
        return unknown;
    };
    let message = format!("there is no provider {id:?}; did you mean {suggestion:?}?");
    Failure::new(unknown.reason(), message)
}
