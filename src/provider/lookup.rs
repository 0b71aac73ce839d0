//! Finds a model in the catalog, and works out its name on the wire.

use std::sync::Arc;

use super::{Hosting, Model, Provider};
use crate::catalog::{Catalog, split_key};
use crate::failure::Failure;
use crate::limits::MAX_ID_BYTES;
use crate::proto::{self as pb, Discovery, ErrorReason, ModelStatus};

/// A model's name in a profile or a request, taken apart.
pub struct ModelName<'a> {
    pub provider_id: &'a str,
    /// The name without the provider's id before it.
    pub bare: &'a str,
    /// The name as it was given.
    id: &'a str,
    /// The part of `id` that names the model. If the spec names the provider, this is all of `id`,
    /// and it may still start with the provider's id.
    name: &'a str,
}

/// One search for a model at a provider.
pub struct Lookup<'a> {
    pub catalog: &'a Catalog,
    pub provider: Arc<Provider>,
    pub name: ModelName<'a>,
    pub spec: &'a pb::ModelSpec,
    /// The caller accepts a model that the catalog lacks.
    pub allow_unlisted: bool,
}

impl<'a> ModelName<'a> {
    pub fn parse(id: &'a str, spec: &'a pb::ModelSpec) -> Result<Self, Failure> {
        if id.len() > MAX_ID_BYTES {
            let message = format!("a model's name has {MAX_ID_BYTES} bytes at most");
            return Err(Failure::new(ErrorReason::LimitExceeded, message));
        }

        if spec.provider.is_empty() {
            let (provider_id, name) = split_key(id)?;
            return Ok(Self {
                provider_id,
                bare: name,
                id,
                name,
            });
        }

        let provider_id = spec.provider.as_str();
        let bare = id
            .strip_prefix(provider_id)
            .and_then(|rest| rest.strip_prefix('/'));
        Ok(Self {
            provider_id,
            bare: bare.unwrap_or(id),
            id,
            name: id,
        })
    }
}

impl Lookup<'_> {
    pub fn into_model(self) -> Result<Model, Failure> {
        let explicit_wire_id = self.explicit_wire_id();
        let row = self.find_row(explicit_wire_id.as_deref());
        match &row {
            Some(row) if row.status() == ModelStatus::Blocked => return Err(blocked(&row.key)),
            None if !self.accepts_unlisted(explicit_wire_id.as_deref()) => {
                return Err(self.not_found());
            }
            _ => {}
        }

        let wire_id = match (explicit_wire_id, &row) {
            (Some(wire_id), _) => wire_id,
            (None, Some(row)) => row.wire_id.clone(),
            (None, None) => self.name.bare.to_owned(),
        };
        Model::remote(self.name.id, wire_id, self.provider, row, self.spec)
    }

    /// The name on the wire, if the config or the profile gives one.
    fn explicit_wire_id(&self) -> Option<String> {
        let model_map = &self.provider.settings.model_map;
        let mapped = model_map
            .get(self.name.id)
            .or_else(|| model_map.get(self.name.name));
        if let Some(wire_id) = mapped {
            return Some(wire_id.clone());
        }

        let is_openrouter = self.provider.id() == "openrouter";
        if is_openrouter && !self.spec.open_router_id.is_empty() {
            return Some(self.spec.open_router_id.clone());
        }

        let api_id = &self.spec.api_id;
        if api_id.is_empty() {
            return None;
        }
        // Every name on OpenRouter starts with its maker. One that does not comes from a profile
        // that was written for Gemini.
        if is_openrouter && !api_id.contains('/') {
            return Some(format!("google/{api_id}"));
        }
        Some(api_id.clone())
    }

    fn find_row(&self, explicit_wire_id: Option<&str>) -> Option<pb::CatalogModel> {
        let find = |name: &str| self.catalog.find(self.provider.id(), name);

        if let Some(wire_id) = explicit_wire_id {
            let row = find(wire_id);
            // A deployment's name may be the customer's own for a model that the catalog has.
            let has_deployments =
                matches!(self.provider.hosting, Hosting::Azure | Hosting::Bedrock);
            if row.is_some() || !has_deployments {
                return row;
            }
        }

        let ModelName { name, bare, .. } = self.name;
        match find(name) {
            None if bare != name => find(bare),
            row => row,
        }
    }

    /// Whether a model that the catalog lacks is used all the same, and not taken for a mistake.
    fn accepts_unlisted(&self, explicit_wire_id: Option<&str>) -> bool {
        let row = &self.provider.row;
        let is_deliberate = self.allow_unlisted || explicit_wire_id.is_some();
        let has_customers_models =
            !row.endpoint_template.is_empty() || row.discovery() == Discovery::Local;
        let may_exist = (is_deliberate || has_customers_models) && !row.list_is_authoritative;

        self.provider.settings.is_own_endpoint()
            || may_exist
            || self.catalog.models(self.provider.id()).is_empty()
    }

    fn not_found(&self) -> Failure {
        let provider_id = self.provider.id();
        if !self.spec.provider.is_empty()
            && let Ok(other) = self.catalog.model(self.name.bare)
        {
            let message = format!(
                "{} is another provider's model, and {provider_id} has none of that name",
                other.key
            );
            return Failure::new(ErrorReason::ProviderMismatch, message);
        }
        self.catalog.unknown_model(provider_id, self.name.bare)
    }
}

/// The failure for a provider or a model that the catalog forbids.
pub fn blocked(name: &str) -> Failure {
    Failure::new(ErrorReason::Blocked, format!("the catalog blocks {name}"))
}
