//! Profiles and schemas whose references to each other all hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Profile, check_id};
use crate::failure::suggest::not_among;
use crate::failure::{Failure, Faults};
use crate::proto::{self as pb, ErrorReason};
use crate::provider::ProviderRegistry;
use crate::schema::Schema;

#[derive(Clone, Debug, Default)]
pub struct ProfileSet {
    pub profiles: BTreeMap<String, Arc<Profile>>,
    pub schemas: BTreeMap<String, Arc<NamedSchema>>,
}

#[derive(Debug)]
pub struct NamedSchema {
    pub source: pb::Schema,
    pub schema: Arc<Schema>,
}

/// Something to compile, and the path under which its faults are reported.
pub(super) type Entry<'a, T> = (String, &'a T);

impl ProfileSet {
    pub fn profile(&self, id: &str) -> Result<&Arc<Profile>, Failure> {
        // No other id is offered, as the caller may not be allowed to know of it.
        self.profiles.get(id).ok_or_else(|| match id {
            "" => Failure::at(
                ErrorReason::InvalidRequest,
                "profile",
                "a profile's id is required",
            ),
            _ => Failure::at(
                ErrorReason::NotFound,
                "profile",
                "there is no profile with this id",
            ),
        })
    }

    /// This set with more in it. Whatever adds to `faults` is left out.
    pub(super) fn extended(
        &self,
        schemas: &[Entry<'_, pb::Schema>],
        profiles: &[Entry<'_, pb::Profile>],
        providers: &ProviderRegistry,
        faults: &mut Faults,
    ) -> Self {
        let mut set = self.clone();
        let mut ids: BTreeSet<&String> = self.schemas.keys().collect();
        for (at, source) in schemas {
            let id = faults.check(
                format_args!("{at}.id"),
                check_id(&source.id).and(claim(&mut ids, &source.id)),
            );
            let schema = faults.check(
                format_args!("{at}.schema_json"),
                Schema::compile(&source.schema_json),
            );
            if let (Some(()), Some(schema)) = (id, schema) {
                let named = NamedSchema {
                    source: (*source).clone(),
                    schema: Arc::new(schema),
                };
                set.schemas.insert(source.id.clone(), Arc::new(named));
            }
        }

        let existing = self
            .profiles
            .iter()
            .map(|(id, profile)| (id, &profile.source));
        let sources = profiles
            .iter()
            .map(|(_, source)| (&source.id, *source))
            .chain(existing)
            .collect();
        let mut ids: BTreeSet<&String> = self.profiles.keys().collect();
        for (at, source) in profiles {
            let faults_before = faults.count();
            faults.check(format_args!("{at}.id"), claim(&mut ids, &source.id));
            check_compactors(source, at, &sources, faults);
            let profile = Profile::compile(source, at, &set.schemas, providers, faults);
            if let Some(profile) = profile.filter(|_| faults.count() == faults_before) {
                set.profiles.insert(source.id.clone(), Arc::new(profile));
            }
        }
        set
    }
}

/// Each model's id, and the id of the profile that compacts for it.
pub(super) fn compactors(profile: &pb::Profile) -> impl Iterator<Item = (&String, &String)> {
    let specs = profile.model.iter().flat_map(|policy| &policy.config);
    specs.filter_map(|(model, spec)| Some((model, &spec.compaction.as_ref()?.profile)))
}

fn claim<'a>(ids: &mut BTreeSet<&'a String>, id: &'a String) -> Result<(), String> {
    if ids.insert(id) {
        Ok(())
    } else {
        Err("this id is already taken".to_owned())
    }
}

fn check_compactors(
    source: &pb::Profile,
    at: &str,
    all: &BTreeMap<&String, &pb::Profile>,
    faults: &mut Faults,
) {
    for (model, id) in compactors(source) {
        let fault = match all.get(id) {
            None if id.is_empty() => "name the profile that writes the summary".to_owned(),
            None => not_among(id, "a profile", all.keys().copied()),
            Some(_) if leads_to(id, &source.id, all) => {
                format!("{id:?} is itself compacted by this profile")
            }
            Some(compactor) if !can_summarize(compactor) => {
                format!(
                    "{id:?} must take text and answer in text or JSON, with no hook of the host"
                )
            }
            Some(compactor) if needs_slot(compactor) => {
                format!("{id:?} picks its schema by a slot, so it needs a `fallback`")
            }
            Some(compactor) if uses_callers_keys(compactor) != uses_callers_keys(source) => {
                format!(
                    "{id:?} must have the same `caller_credentials`, so that one account pays for the whole turn"
                )
            }
            Some(_) => continue,
        };
        faults.add(
            format!("{at}.model.config.{model}.compaction.profile"),
            fault,
        );
    }
}

fn leads_to(from: &String, to: &String, all: &BTreeMap<&String, &pb::Profile>) -> bool {
    let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
    while let Some(id) = next.pop() {
        if seen.insert(id) {
            next.extend(
                all.get(id)
                    .into_iter()
                    .flat_map(|profile| compactors(profile))
                    .map(|(_, id)| id),
            );
        }
    }
    seen.contains(to)
}

fn uses_callers_keys(profile: &pb::Profile) -> bool {
    profile
        .model
        .as_ref()
        .is_some_and(|policy| policy.caller_credentials)
}

fn needs_slot(profile: &pb::Profile) -> bool {
    let mut structured = profile
        .outputs
        .iter()
        .flat_map(|outputs| &outputs.structured);
    structured.any(|it| !it.by.is_empty() && it.fallback.is_empty())
}

fn can_summarize(profile: &pb::Profile) -> bool {
    let takes_text = profile
        .inputs
        .as_ref()
        .is_none_or(|inputs| inputs.text != Some(false));
    let host_judges = profile
        .guardrails
        .iter()
        .flat_map(|rails| &rails.egress)
        .any(|egress| egress.host);
    let answers_alone = profile.outputs.as_ref().is_none_or(|outputs| {
        let host_validates = outputs
            .validation
            .iter()
            .flat_map(|it| it.fields.values())
            .any(|field| field.host);
        outputs.image.is_none() && outputs.speech.is_none() && !host_validates
    });
    takes_text && answers_alone && !host_judges
}
