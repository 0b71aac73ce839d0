//! Finds providers and models, in the config first and then in the catalog.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::embedded::{self, Embedded};
use super::{Home, Model, Provider, overlay};
use crate::catalog::{Catalog, split_key};
use crate::config::Environment;
use crate::failure::suggest::nearest;
use crate::failure::{Failure, Faults};
use crate::limits::{ID_BYTES, Limits};
use crate::proto::config::{self, Config};
use crate::proto::{self as pb, Dialect, Discovery, ErrorReason, ModelStatus, RiskClass};

pub struct ProviderRegistry {
    catalog: Catalog,
    /// By id: the config's, and those of the catalog that have been asked for.
    known: Mutex<BTreeMap<String, Arc<Provider>>>,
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
        let catalog = faults
            .check(
                "catalog_overlay",
                overlay::load(&config.catalog_overlay, environment),
            )
            .unwrap_or_default();
        let mut known = BTreeMap::new();
        for (id, settings) in &config.providers {
            let row = catalog.provider(id).or_else(|unknown| {
                if id.is_empty() || id.contains('/') || id == embedded::PROVIDER {
                    faults.add(format!("providers.{id}"), "an id has no `/`, and is not `embedded`");
                } else if settings.dialect() == Dialect::Unspecified && settings.base_url.is_empty() {
                    return Err(unknown);
                } else if settings.dialect() == Dialect::Unspecified
                    || settings.base_url.is_empty() && settings.cloud == 0
                {
                    faults.add(
                        format!("providers.{id}"),
                        "your own endpoint needs both `dialect`, such as openai-chat, and `base_url`",
                    );
                }
                Ok(own_row(id))
            });
            let row = faults
                .check(format_args!("providers.{id}"), row)
                .unwrap_or_else(|| own_row(id));
            let provider = Arc::new(Provider::new(
                row,
                settings.clone(),
                environment,
                limits,
                faults,
            ));
            if let Some(twin) = known.insert(provider.id().to_owned(), provider) {
                let fault = format!(
                    "another entry is for {} too, under its id or an alias; keep one",
                    twin.id()
                );
                faults.add(format!("providers.{id}"), fault);
            }
        }
        let (embedded_folders, environment, limits) = (
            config.embedded_models.clone(),
            environment.clone(),
            limits.clone(),
        );
        Self {
            catalog,
            known: Mutex::new(known),
            embedded_folders,
            environment,
            limits,
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// A profile's model. A name that the catalog lacks is taken for a mistake, unless the spec spells out its wire id.
    pub fn model(&self, id: &str, spec: &pb::ModelSpec) -> Result<Model, Failure> {
        self.resolve(id, spec, false)
            .map_err(|failure| match failure.reason() {
                ErrorReason::UnknownModel => Failure::new(
                    failure.reason(),
                    format!("{failure} (to use it anyway, set its `api_id` under `config`)"),
                ),
                _ => failure,
            })
    }

    pub fn resolve(
        &self,
        id: &str,
        spec: &pb::ModelSpec,
        allow_unlisted: bool,
    ) -> Result<Model, Failure> {
        if id.len() > ID_BYTES {
            return Err(Failure::new(
                ErrorReason::LimitExceeded,
                format!("a model's name has {ID_BYTES} bytes at most"),
            ));
        }
        let (provider_id, name) = if spec.provider.is_empty() {
            split_key(id)?
        } else {
            (spec.provider.as_str(), id)
        };
        let provider = self.provider(provider_id)?;
        let unprefixed = name
            .strip_prefix(provider_id)
            .and_then(|rest| rest.strip_prefix('/'))
            .filter(|_| !spec.provider.is_empty());
        if provider_id == embedded::PROVIDER {
            let engine = Embedded::find(
                unprefixed.unwrap_or(name),
                &self.embedded_folders,
                &self.environment,
            )?;
            return Ok(Model::embedded(
                id,
                unprefixed.unwrap_or(name),
                provider,
                engine,
                spec,
            ));
        }
        let spelled = wire_id(&provider, id, name, spec);
        let find = |name: &str| self.catalog.find(provider.id(), name);
        let by_name = || find(name).or_else(|| find(unprefixed?));
        // There, the name on the wire may be only the customer's own for a model that the catalog has.
        let has_deployments = matches!(provider.home, Home::Azure | Home::Bedrock);
        let row = match spelled.as_deref().map(find) {
            Some(None) if has_deployments => by_name(),
            found => found.unwrap_or_else(by_name),
        };
        let lists_none = || self.catalog.models(provider.id()).is_empty();
        let is_open = allow_unlisted
            || spelled.is_some()
            || !provider.row.endpoint_template.is_empty()
            || provider.row.discovery() == Discovery::Local;
        let passes =
            provider.settings.is_own_endpoint() || (is_open && !provider.row.list_is_authoritative);
        match &row {
            Some(row) if row.status() == ModelStatus::Blocked => return Err(blocked(&row.key)),
            None if !passes && !lists_none() => {
                return Err(self.not_found(&provider, unprefixed.unwrap_or(name), spec));
            }
            _ => {}
        }
        let wire_id = spelled.or_else(|| Some(row.as_ref()?.wire_id.clone()));
        Model::new(
            id,
            wire_id.unwrap_or_else(|| unprefixed.unwrap_or(name).to_owned()),
            provider,
            row,
            spec,
        )
    }

    pub(super) fn provider(&self, id: &str) -> Result<Arc<Provider>, Failure> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let row = match known.get(id) {
            Some(provider) => provider.row.clone(),
            None if id == embedded::PROVIDER => own_row(id),
            None => self.catalog.provider(id).map_err(|unknown| {
                match nearest(id, known.keys().map(String::as_str)) {
                    Some(near) => Failure::new(
                        unknown.reason(),
                        format!("there is no provider {id:?}; did you mean {near:?}?"),
                    ),
                    None => unknown,
                }
            })?,
        };
        if row.risk() == RiskClass::Blocked {
            return Err(blocked(id));
        }
        let unconfigured = |row| {
            Provider::new(
                row,
                config::Provider::default(),
                &self.environment,
                &self.limits,
                &mut Faults::default(),
            )
        };
        Ok(Arc::clone(
            known
                .entry(row.id.clone())
                .or_insert_with(|| Arc::new(unconfigured(row))),
        ))
    }

    fn not_found(&self, provider: &Provider, name: &str, spec: &pb::ModelSpec) -> Failure {
        match self
            .catalog
            .model(name)
            .ok()
            .filter(|_| !spec.provider.is_empty())
        {
            Some(other) => Failure::new(
                ErrorReason::ProviderMismatch,
                format!(
                    "{} is another provider's model, and {} has none of that name",
                    other.key,
                    provider.id()
                ),
            ),
            None => self.catalog.unknown_model(provider.id(), name),
        }
    }
}

fn own_row(id: &str) -> pb::CatalogProvider {
    pb::CatalogProvider {
        id: id.to_owned(),
        keyless: true,
        ..Default::default()
    }
}

fn blocked(what: &str) -> Failure {
    Failure::new(ErrorReason::Blocked, format!("the catalog blocks {what}"))
}

/// The name on the wire, where the config or the profile gives one.
fn wire_id(provider: &Provider, id: &str, name: &str, spec: &pb::ModelSpec) -> Option<String> {
    let mapped = provider
        .settings
        .model_map
        .get(id)
        .or_else(|| provider.settings.model_map.get(name));
    mapped.cloned().or(
        match (
            provider.id(),
            spec.open_router_id.as_str(),
            spec.api_id.as_str(),
        ) {
            ("openrouter", own, _) if !own.is_empty() => Some(own.to_owned()),
            (_, _, "") => None,
            // Every name there starts with its maker. A bare one comes from a profile that was written for Gemini.
            ("openrouter", _, bare) if !bare.contains('/') => Some(format!("google/{bare}")),
            (_, _, api_id) => Some(api_id.to_owned()),
        },
    )
}
