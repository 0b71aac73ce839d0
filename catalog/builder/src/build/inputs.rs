//! The committed files that the catalog is built from.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use turnpike::internal::parse_yaml;
use turnpike::proto as pb;

use super::allowlist::Allowlist;
use crate::Result;
use crate::fact::{Fact, Model, Provider};
use crate::files::read_yaml;
use crate::pin::{self, Pin};

/// All that a build reads. The same inputs always give the same bytes.
pub struct Inputs {
    pub pins: Vec<Pin>,
    /// Each source's facts, by its id.
    pub facts: BTreeMap<String, Vec<Fact>>,
    pub allowlist: Allowlist,
    pub overlay: pb::CatalogOverlay,
}

impl Inputs {
    pub fn read(catalog_dir: &Path) -> Result<Self> {
        let pins = pin::read_all(catalog_dir)?;
        let mut facts = BTreeMap::new();
        for pin in &pins {
            let path = catalog_dir.join(pin.facts_path());
            facts.insert(pin.id.clone(), read_facts(&path)?);
        }
        let allowlist = read_yaml(&catalog_dir.join("allowlist.yaml"))?;
        let overlay = fs::read_to_string(catalog_dir.join("overlay.yaml"))?;

        Ok(Self {
            pins,
            facts,
            allowlist,
            overlay: parse_yaml(&overlay)?,
        })
    }

    pub(super) fn providers(&self, source: &str) -> impl Iterator<Item = &Provider> {
        self.facts_of(source).iter().filter_map(|fact| match fact {
            Fact::Provider(provider) => Some(provider),
            _ => None,
        })
    }

    pub(super) fn models(&self, source: &str) -> impl Iterator<Item = &Model> {
        self.facts_of(source).iter().filter_map(|fact| match fact {
            Fact::Model(model) => Some(model.as_ref()),
            _ => None,
        })
    }

    fn facts_of(&self, source: &str) -> &[Fact] {
        self.facts.get(source).map_or(&[], Vec::as_slice)
    }
}

fn read_facts(path: &Path) -> Result<Vec<Fact>> {
    let mut facts = Vec::new();
    for line in fs::read_to_string(path)?.lines() {
        facts.push(serde_json::from_str(line)?);
    }
    Ok(facts)
}
