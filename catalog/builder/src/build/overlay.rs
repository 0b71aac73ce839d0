//! Lays our own rows and corrections over the upstream layer.

use prost::Message;
use turnpike::internal::parse_yaml;
use turnpike::proto::{self as pb, AdmissionTier, Confidence, Dialect, ModelStatus, RiskClass};
use wildmatch::WildMatch;

use super::allowlist::{Correction, dialect};
use super::providers::UNREAD_TERMS;
use super::{Draft, Inputs, said};
use crate::Outcome;

const SOURCE: &str = "overlay";

pub(super) fn apply(draft: &mut Draft, inputs: &Inputs) -> Outcome {
    let ours = || vec![said(SOURCE, &[], "", Confidence::Inferred)];
    for mut provider in inputs.overlay.providers.iter().cloned() {
        provider.provenance.extend(ours());
        provider.set_risk(provider.risk().max(RiskClass::ReviewRequired));
        provider.risk_reasons.push(
            if provider.admission_tier() == AdmissionTier::Local {
                "its port is the program's default, and was not probed"
            } else {
                UNREAD_TERMS
            }
            .to_owned(),
        );
        if let Some(replaced) = draft.providers.insert(provider.id.clone(), provider) {
            draft.note(
                SOURCE,
                &replaced.id,
                "replaced",
                "the overlay's row replaces the upstream row whole",
            );
        }
    }
    for model in &inputs.overlay.models {
        if draft
            .models
            .insert(
                model.key.clone(),
                pb::CatalogModel {
                    provenance: ours(),
                    ..model.clone()
                },
            )
            .is_some()
        {
            draft.note(
                SOURCE,
                &model.key,
                "replaced",
                "the overlay's row replaces the upstream row whole",
            );
        }
    }
    for correction in &inputs.allowlist.corrections {
        let patch = parse_yaml::<pb::CatalogModel>(&serde_json::to_string(&correction.set)?)?
            .encode_to_vec();
        let fields: Vec<_> = correction.set.keys().map(String::as_str).collect();
        for glob in &correction.keys {
            let pattern = WildMatch::new(glob);
            let matching = draft
                .models
                .values()
                .filter(|it| pattern.matches(&it.key) && is_within(correction, it, draft));
            let keys: Vec<_> = matching.map(|model| model.key.clone()).collect();
            if keys.is_empty() {
                return Err(format!("the correction of {glob} matches no model").into());
            }
            keys.iter()
                .for_each(|key| draft.note(SOURCE, key, "normalization", &correction.reason));
            for model in draft
                .models
                .values_mut()
                .filter(|model| keys.contains(&model.key))
            {
                model.merge(patch.as_slice())?;
                model.thinking_levels.sort_unstable();
                model.thinking_levels.dedup();
                let provenance = said(SOURCE, &fields, "", Confidence::Inferred);
                model
                    .provenance
                    .extend(Some(provenance).filter(|entry| !model.provenance.contains(entry)));
            }
        }
    }
    let is_current = |key: String| {
        draft
            .models
            .get(&key)
            .is_some_and(|model| model.status() != ModelStatus::Deprecated)
    };
    match draft.providers.values().find(|it| {
        !it.default_model.is_empty() && !is_current(format!("{}/{}", it.id, it.default_model))
    }) {
        Some(provider) => {
            Err(format!("the default model of {} is not a current one", provider.id).into())
        }
        None => Ok(()),
    }
}

fn is_within(correction: &Correction, model: &pb::CatalogModel, draft: &Draft) -> bool {
    let provider = model
        .key
        .split_once('/')
        .and_then(|(id, _)| draft.providers.get(id));
    let own = Some(model.dialect()).filter(|own| *own != Dialect::Unspecified);
    let spoken = own.or(provider.map(pb::CatalogProvider::dialect));
    (correction.dialects.is_empty()
        || correction
            .dialects
            .iter()
            .any(|name| dialect(name) == spoken))
        && correction
            .scope
            .as_ref()
            .is_none_or(|it| model.scope().as_str_name().ends_with(&it.to_uppercase()))
}
