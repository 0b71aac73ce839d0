//! The catalog while it is being built.

use std::collections::BTreeMap;

use turnpike::internal::validate_catalog;
use turnpike::proto as pb;

use super::ledger::Ledger;
use crate::{Result, secrets};

/// Providers by id.
pub type Providers = BTreeMap<String, pb::CatalogProvider>;

/// The rows that will ship, which each step of the build adds to or corrects.
#[derive(Default)]
pub struct Draft {
    pub providers: Providers,
    /// Models by key.
    pub models: BTreeMap<String, pb::CatalogModel>,
    pub ledger: Ledger,
}

impl Draft {
    /// Checks the rows with the validator that Turnpike uses for an operator's overlay.
    pub fn validate(&self) -> Result {
        let rows = pb::CatalogOverlay {
            providers: self.providers.values().cloned().collect(),
            models: self.models.values().cloned().collect(),
            ..Default::default()
        };
        validate_catalog(&rows, secrets::holds_secret)?;
        Ok(())
    }
}

pub fn provider_of<'a>(
    model: &pb::CatalogModel,
    providers: &'a Providers,
) -> Option<&'a pb::CatalogProvider> {
    let (id, _) = model.key.split_once('/')?;
    providers.get(id)
}
