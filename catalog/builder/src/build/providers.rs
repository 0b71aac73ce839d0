//! Makes the rows of the providers that the allowlist admits.
//!
//! The allowlist binds both ways: a provider that it lacks is left out, and one that it has must
//! still be in the source, as it was when it was admitted.

use turnpike::proto::{self as pb, AdmissionTier, Dialect, RiskClass};

use super::allowlist::{Admission, Allowlist};
use super::draft::{Draft, Providers};
use super::inputs::Inputs;
use super::ledger::Exclusion;
use super::{dialects, provenance, urls};
use crate::Result;
use crate::fact::Provider;

pub const UNREAD_TERMS: &str = "its terms of service were not read, and it was never called";

/// The fields that no source states, and that are filled in for every provider.
const INFERRED_FIELDS: [&str; 6] = [
    "risk",
    "risk_reasons",
    "admission_tier",
    "subscription",
    "default_model",
    "quirks",
];

pub fn add(draft: &mut Draft, inputs: &Inputs, source: &str) -> Result {
    let Some(admitted) = inputs.allowlist.admitted.get(source) else {
        return Err(format!("the allowlist has no section for {source}").into());
    };
    for id in admitted.keys() {
        if !inputs.providers(source).any(|fact| fact.id == *id) {
            return Err(format!("{id} is on the allowlist, and {source} no longer has it").into());
        }
    }

    for fact in inputs.providers(source) {
        if let Some(admission) = admitted.get(&fact.id) {
            admit(draft, fact, admission, source)?;
        } else {
            let exclusion = leave_out(draft, fact, &inputs.allowlist, source);
            draft.ledger.reject(source, &fact.id, &exclusion);
        }
    }
    Ok(())
}

fn admit(draft: &mut Draft, fact: &Provider, admission: &Admission, source: &str) -> Result {
    let id = &fact.id;
    let dialect =
        check_admission(fact, admission).map_err(|fault| format!("{source}: {id}: {fault}"))?;
    let row = to_row(fact, dialect, admission, source);

    if let Some(reason) = &admission.reason {
        draft.ledger.note(source, id, "normalization", reason);
    } else if row.base_url != fact.url {
        let reason = format!("its root is {}, from {}", row.base_url, fact.url);
        draft.ledger.note(source, id, "normalization", &reason);
    }

    let earlier = draft.providers.insert(id.clone(), row);
    if earlier.is_some() {
        return Err(format!("{id} is admitted from two sources").into());
    }
    draft.ledger.accept(source);
    Ok(())
}

/// Checks that the source says what the allowlist expects, and returns the provider's dialect.
fn check_admission(fact: &Provider, expected: &Admission) -> Result<Dialect, String> {
    let Some(dialect) = dialects::from_format(&fact.format) else {
        return Err(format!("its format {:?} is unknown", fact.format));
    };
    if fact.category != expected.category || fact.category != "api-key" {
        return Err(format!("its category is now {}", fact.category));
    }
    if Some(dialect) != dialects::from_format(&expected.dialect) {
        return Err(format!("its format is now {}", fact.format));
    }

    let host = urls::callable_host(&fact.url).unwrap_or_default();
    if host != expected.host {
        return Err(format!(
            "its root's host is now {host:?}, not {:?}",
            expected.host
        ));
    }
    if expected.base_url.is_some() && expected.reason.is_none() {
        return Err("a corrected root needs a reason".to_owned());
    }
    Ok(dialect)
}

fn to_row(
    fact: &Provider,
    dialect: Dialect,
    admission: &Admission,
    source: &str,
) -> pb::CatalogProvider {
    let citation = if fact.website.is_empty() {
        format!("{source}: {}", fact.id)
    } else {
        fact.website.clone()
    };
    let mut row = pb::CatalogProvider {
        id: fact.id.clone(),
        display_name: fact.name.clone(),
        dialect: dialect.into(),
        key_variables: stated_key_variables(fact),
        subscription: admission.subscription,
        quirks: dialects::compatibility_quirks(dialect),
        admission_tier: AdmissionTier::PinnedUpstream.into(),
        citation,
        risk: RiskClass::ReviewRequired.into(),
        risk_reasons: vec![UNREAD_TERMS.to_owned()],
        ..Default::default()
    };
    let mut inferred = INFERRED_FIELDS.to_vec();

    if row.key_variables.is_empty() {
        let prefix = fact.id.to_uppercase().replace(['-', '.'], "_");
        row.key_variables.push(format!("{prefix}_API_KEY"));
        inferred.push("key_variables");
    }

    let mut url = "";
    if let Some(corrected) = &admission.base_url {
        url = corrected;
        inferred.extend(["base_url", "endpoint_template"]);
    } else if urls::callable_host(&fact.url).is_some() {
        url = urls::base_url(&fact.url, dialect);
    }
    if url.contains('<') {
        row.endpoint_template = url.to_owned();
    } else {
        row.base_url = url.to_owned();
    }

    row.provenance = vec![
        provenance::declared(source, &[]),
        provenance::inferred(&inferred),
    ];
    row
}

/// Picks the variables that hold a key. A source lists accounts and regions among them too.
fn stated_key_variables(fact: &Provider) -> Vec<String> {
    let holds_key = |name: &&String| {
        ["KEY", "TOKEN", "PAT"]
            .iter()
            .any(|end| name.ends_with(end))
    };
    fact.key_variables
        .iter()
        .filter(holds_key)
        .cloned()
        .collect()
}

/// Says why a provider that is not admitted from this source is left out.
///
/// The row may still bear on a shipped one. If they agree on the host, the shipped row cites it as
/// a second witness. If they have the same id and differ, the ledger notes the disagreement.
fn leave_out(draft: &mut Draft, fact: &Provider, allowlist: &Allowlist, source: &str) -> Exclusion {
    if let Some(reason) = allowlist.blocked.get(&fact.id) {
        return Exclusion::new("blocked", reason);
    }

    let takes_api_key = matches!(fact.category.as_str(), "api-key" | "own-executor");
    if takes_api_key && let Some(shipped) = shipped_on_same_host(&mut draft.providers, fact) {
        let witness = provenance::declared_in_row(source, &["base_url"], &fact.id);
        shipped.provenance.push(witness);
        let reason = format!("it ships as {}, on the same host", shipped.id);
        return Exclusion::new("second-witness", reason);
    }

    if let Some(shipped) = draft.providers.get(&fact.id) {
        if let Some(theirs) = urls::callable_host(&fact.url)
            && let Some(ours) = urls::callable_host(&shipped.base_url)
        {
            let detail = format!("{theirs}, against {ours}");
            draft
                .ledger
                .note_disagreement(source, &fact.id, "root", &detail);
        }
        return Exclusion::new("duplicate-id", "another source's row of this id ships");
    }
    exclusion_by_category(&fact.category)
}

/// Of several providers on the host, this prefers the one with the same id, and then the one with
/// the shortest.
fn shipped_on_same_host<'a>(
    providers: &'a mut Providers,
    fact: &Provider,
) -> Option<&'a mut pb::CatalogProvider> {
    let host = urls::callable_host(&fact.url)?;
    providers
        .values_mut()
        .filter(|row| urls::callable_host(&row.base_url).as_ref() == Some(&host))
        .min_by_key(|row| (row.id != fact.id, row.id.len()))
}

fn exclusion_by_category(category: &str) -> Exclusion {
    let reason = match category {
        "api-key" => return Exclusion::new("not-allowlisted", "it is not on the allowlist"),
        "free-oauth" | "oauth" | "web-cookie" => "it needs a consumer's login",
        "local" => "local servers are the overlay's own rows",
        "no-registry-entry" | "uncatalogued" => "the source has only half a row for it",
        "own-executor" => "the source reaches it with code of its own, which is never read",
        _ => "it serves no chat models",
    };
    Exclusion::new(format!("category-{category}"), reason)
}
