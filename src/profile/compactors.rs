//! Checks a profile's compactors: the other profiles that it names to write its summaries.

use std::collections::{BTreeMap, BTreeSet};

use crate::failure::Faults;
use crate::failure::suggest::unknown_name_message;
use crate::proto as pb;

/// Profiles as they were written, by id.
pub(super) type Sources<'a> = BTreeMap<&'a String, &'a pb::Profile>;

/// Says which profile compacts for one model.
pub(super) struct Compactor<'a> {
    pub model_id: &'a String,
    pub profile_id: &'a String,
}

pub(super) fn list(profile: &pb::Profile) -> impl Iterator<Item = Compactor<'_>> {
    let specs = profile.model.iter().flat_map(|policy| &policy.config);
    specs.filter_map(|(model_id, spec)| {
        let profile_id = &spec.compaction.as_ref()?.profile;
        Some(Compactor {
            model_id,
            profile_id,
        })
    })
}

/// Checks that each of the profile's compactors is among `all`, and can do the work.
pub(super) fn check(profile: &pb::Profile, path: &str, all: &Sources<'_>, faults: &mut Faults) {
    for compactor in list(profile) {
        if let Err(message) = check_compactor(compactor.profile_id, profile, all) {
            let model = compactor.model_id;
            faults.add(
                format!("{path}.model.config.{model}.compaction.profile"),
                message,
            );
        }
    }
}

fn check_compactor(id: &String, owner: &pb::Profile, all: &Sources<'_>) -> Result<(), String> {
    let compactor = match all.get(id) {
        Some(compactor) => compactor,
        None if id.is_empty() => return Err("name the profile that writes the summary".to_owned()),
        None => return Err(unknown_name_message(id, "a profile", all.keys().copied())),
    };

    if reachable_from(id, all).contains(&owner.id) {
        return Err(format!("{id:?} is itself compacted by this profile"));
    }
    if !takes_text(compactor) || makes_media(compactor) || needs_host(compactor) {
        return Err(format!(
            "{id:?} must take text and answer in text or JSON, with no hook of the host"
        ));
    }
    if needs_slot(compactor) {
        return Err(format!(
            "{id:?} picks its schema by a slot, so it needs a `fallback`"
        ));
    }
    if uses_caller_credentials(compactor) != uses_caller_credentials(owner) {
        return Err(format!(
            "{id:?} must have the same `caller_credentials`, so that one account pays for the \
             whole turn"
        ));
    }
    Ok(())
}

/// Collects `start`, the ids of its compactors, the ids of theirs, and so on.
fn reachable_from<'a>(start: &'a String, all: &Sources<'a>) -> BTreeSet<&'a String> {
    let mut reached = BTreeSet::new();
    let mut to_visit = vec![start];
    while let Some(id) = to_visit.pop() {
        let is_new = reached.insert(id);
        if is_new && let Some(profile) = all.get(id) {
            to_visit.extend(list(profile).map(|compactor| compactor.profile_id));
        }
    }
    reached
}

fn takes_text(profile: &pb::Profile) -> bool {
    let text = profile.inputs.as_ref().and_then(|inputs| inputs.text);
    text.unwrap_or(true)
}

fn makes_media(profile: &pb::Profile) -> bool {
    let outputs = profile.outputs.as_ref();
    outputs.is_some_and(|outputs| outputs.image.is_some() || outputs.speech.is_some())
}

fn needs_host(profile: &pb::Profile) -> bool {
    let guardrails = profile.guardrails.as_ref();
    let egress = guardrails.and_then(|guardrails| guardrails.egress.as_ref());
    let host_judges = egress.is_some_and(|egress| egress.host);

    let outputs = profile.outputs.as_ref();
    let validation = outputs.and_then(|outputs| outputs.validation.as_ref());
    let host_validates =
        validation.is_some_and(|validation| validation.fields.values().any(|field| field.host));

    host_judges || host_validates
}

/// Whether a turn that fills no slot, as a compactor's does not, would have no schema.
fn needs_slot(profile: &pb::Profile) -> bool {
    let outputs = profile.outputs.as_ref();
    let Some(structured) = outputs.and_then(|outputs| outputs.structured.as_ref()) else {
        return false;
    };
    !structured.by.is_empty() && structured.fallback.is_empty()
}

fn uses_caller_credentials(profile: &pb::Profile) -> bool {
    let policy = profile.model.as_ref();
    policy.is_some_and(|policy| policy.caller_credentials)
}
