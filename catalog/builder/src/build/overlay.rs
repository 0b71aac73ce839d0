//! Lays our own rows and corrections over the upstream layer.

use prost::Message;
use turnpike::internal::parse_yaml;
use turnpike::proto::{self as pb, AdmissionTier, Dialect, ModelStatus, RiskClass};
use wildmatch::WildMatch;

use super::allowlist::Correction;
use super::dialects;
use super::draft::{Draft, Providers, provider_of};
use super::inputs::Inputs;
use super::provenance::{self, OVERLAY};
use super::providers::UNREAD_TERMS;
use crate::Result;

const REPLACED: &str = "the overlay's row replaces the upstream row whole";

pub fn apply(draft: &mut Draft, inputs: &Inputs) -> Result {
    for provider in &inputs.overlay.providers {
        add_provider(draft, provider.clone());
    }
    for model in &inputs.overlay.models {
        add_model(draft, model.clone());
    }
    for correction in &inputs.allowlist.corrections {
        apply_correction(draft, correction)?;
    }
    check_default_models(draft)
}

fn add_provider(draft: &mut Draft, mut provider: pb::CatalogProvider) {
    let risk_reason = if provider.admission_tier() == AdmissionTier::Local {
        "its port is the program's default, and was not probed"
    } else {
        UNREAD_TERMS
    };
    provider.risk_reasons.push(risk_reason.to_owned());
    provider.set_risk(provider.risk().max(RiskClass::ReviewRequired));
    provider.provenance.push(provenance::inferred(&[]));

    if let Some(replaced) = draft.providers.insert(provider.id.clone(), provider) {
        draft
            .ledger
            .note(OVERLAY, &replaced.id, "replaced", REPLACED);
    }
}

fn add_model(draft: &mut Draft, mut model: pb::CatalogModel) {
    model.provenance = vec![provenance::inferred(&[])];
    if let Some(replaced) = draft.models.insert(model.key.clone(), model) {
        draft
            .ledger
            .note(OVERLAY, &replaced.key, "replaced", REPLACED);
    }
}

fn apply_correction(draft: &mut Draft, correction: &Correction) -> Result {
    let patch = Patch::new(correction)?;
    for glob in &correction.keys {
        let pattern = WildMatch::new(glob);
        let mut has_matched = false;
        for (key, model) in &mut draft.models {
            if pattern.matches(key)
                && has_dialect(correction, model, &draft.providers)
                && has_scope(correction, model)
            {
                has_matched = true;
                patch.apply(model)?;
                draft
                    .ledger
                    .note(OVERLAY, key, "normalization", &correction.reason);
            }
        }
        if !has_matched {
            return Err(format!("the correction of {glob} matches no model").into());
        }
    }
    Ok(())
}

fn has_dialect(correction: &Correction, model: &pb::CatalogModel, providers: &Providers) -> bool {
    if correction.dialects.is_empty() {
        return true;
    }
    let dialect = match model.dialect() {
        Dialect::Unspecified => provider_of(model, providers).map(pb::CatalogProvider::dialect),
        own => Some(own),
    };
    let mut wanted = correction.dialects.iter();
    wanted.any(|name| dialects::from_format(name) == dialect)
}

fn has_scope(correction: &Correction, model: &pb::CatalogModel) -> bool {
    match &correction.scope {
        Some(scope) => model.scope().as_str_name().ends_with(&scope.to_uppercase()),
        None => true,
    }
}

/// The fields that a correction sets. They are merged as protobuf merges: a single value is
/// replaced, and a list is extended.
struct Patch {
    encoded: Vec<u8>,
    provenance: pb::Provenance,
}

impl Patch {
    fn new(correction: &Correction) -> Result<Self> {
        // Turnpike's YAML reader takes JSON too, and knows enum values by their short names.
        let model: pb::CatalogModel = parse_yaml(&serde_json::to_string(&correction.set)?)?;
        let fields: Vec<_> = correction.set.keys().map(String::as_str).collect();
        Ok(Self {
            encoded: model.encode_to_vec(),
            provenance: provenance::inferred(&fields),
        })
    }

    fn apply(&self, model: &mut pb::CatalogModel) -> Result {
        model.merge(self.encoded.as_slice())?;
        model.thinking_levels.sort_unstable();
        model.thinking_levels.dedup();
        if !model.provenance.contains(&self.provenance) {
            model.provenance.push(self.provenance.clone());
        }
        Ok(())
    }
}

fn check_default_models(draft: &Draft) -> Result {
    for (id, provider) in &draft.providers {
        if provider.default_model.is_empty() {
            continue;
        }
        let model = draft
            .models
            .get(&format!("{id}/{}", provider.default_model));
        if model.is_none_or(|model| model.status() == ModelStatus::Deprecated) {
            return Err(format!("the default model of {id} is not a current one").into());
        }
    }
    Ok(())
}
