//! Maps providers, and holds them to the allowlist both ways.

use turnpike::proto::{self as pb, AdmissionTier, Confidence, Dialect, RiskClass};

use super::allowlist::{Admitted, dialect, root};
use super::{Draft, Inputs, entry, said};
use crate::Outcome;
use crate::fact::Provider;

pub const UNREAD_TERMS: &str = "its terms of service were not read, and it was never called";

pub(super) fn add(draft: &mut Draft, inputs: &Inputs, source: &str) -> Outcome {
    let admitted = inputs
        .allowlist
        .admitted
        .get(source)
        .ok_or(format!("the allowlist has no section for {source}"))?;
    if let Some(gone) = admitted
        .keys()
        .find(|id| inputs.providers(source).all(|provider| provider.id != **id))
    {
        return Err(format!("{gone} is on the allowlist, and {source} no longer has it").into());
    }
    for fact in inputs.providers(source) {
        let Some(expected) = admitted.get(&fact.id) else {
            let (class, reason) = leave_out(draft, inputs, source, fact);
            draft.reject(source, &fact.id, &class, &reason);
            continue;
        };
        let row = map(fact, expected, source)
            .map_err(|fault| format!("{source}: {}: {fault}", fact.id))?;
        if let Some(reason) = &expected.reason {
            draft.note(source, &fact.id, "normalization", reason);
        } else if row.base_url != fact.url {
            draft.note(
                source,
                &fact.id,
                "normalization",
                &format!("its root is {}, from {}", row.base_url, fact.url),
            );
        }
        if draft.providers.insert(fact.id.clone(), row).is_some() {
            return Err(format!("{} is admitted from two sources", fact.id).into());
        }
        draft.accept(source);
    }
    Ok(())
}

fn map(fact: &Provider, expected: &Admitted, source: &str) -> Result<pb::CatalogProvider, String> {
    let spoken = dialect(&fact.format).ok_or(format!("its format {:?} is unknown", fact.format))?;
    let (upstream_root, host) = root(&fact.url, spoken).unwrap_or_default();
    if fact.category != expected.category || fact.category != "api-key" {
        return Err(format!("its category is now {}", fact.category));
    } else if Some(spoken) != dialect(&expected.dialect) {
        return Err(format!("its format is now {}", fact.format));
    } else if host != expected.host {
        return Err(format!(
            "its root's host is now {host:?}, not {:?}",
            expected.host
        ));
    } else if expected.root.is_some() && expected.reason.is_none() {
        return Err("a corrected root needs a reason".to_owned());
    }
    let url = expected.root.clone().unwrap_or(upstream_root);
    let (base_url, endpoint_template) = if url.contains('<') {
        (String::new(), url)
    } else {
        (url, String::new())
    };
    // The source lists accounts and regions among the variables too.
    let is_key = |name: &&String| {
        ["KEY", "TOKEN", "PAT"]
            .iter()
            .any(|end| name.ends_with(end))
    };
    let mut key_variables: Vec<_> = fact.key_variables.iter().filter(is_key).cloned().collect();
    let mut defaults = vec![
        "risk",
        "risk_reasons",
        "admission_tier",
        "subscription",
        "default_model",
        "quirks",
    ];
    if key_variables.is_empty() {
        key_variables.push(format!(
            "{}_API_KEY",
            fact.id.to_uppercase().replace(['-', '.'], "_")
        ));
        defaults.push("key_variables");
    }
    defaults.extend(
        expected
            .root
            .iter()
            .flat_map(|_| ["base_url", "endpoint_template"]),
    );
    Ok(pb::CatalogProvider {
        id: fact.id.clone(),
        display_name: fact.name.clone(),
        dialect: spoken.into(),
        base_url,
        endpoint_template,
        key_variables,
        subscription: expected.subscription,
        quirks: compatible_quirks(spoken),
        admission_tier: AdmissionTier::PinnedUpstream.into(),
        citation: if fact.site.is_empty() {
            format!("{source}: {}", fact.id)
        } else {
            fact.site.clone()
        },
        risk: RiskClass::ReviewRequired.into(),
        risk_reasons: vec![UNREAD_TERMS.to_owned()],
        provenance: vec![
            said(source, &[], "", Confidence::Declared),
            said("overlay", &defaults, "", Confidence::Inferred),
        ],
        ..Default::default()
    })
}

/// A server that copies a dialect may know only its older version.
pub fn compatible_quirks(dialect: Dialect) -> Option<pb::Quirks> {
    let version = match dialect {
        Dialect::Anthropic => "2023-06-01",
        Dialect::Gemini => "v1beta",
        _ => return None,
    };
    Some(pb::Quirks {
        api_version: Some(version.to_owned()),
        ..Default::default()
    })
}

/// The class and the reason. A row that agrees with a shipped one on the host becomes its second witness.
fn leave_out(
    draft: &mut Draft,
    inputs: &Inputs,
    source: &str,
    fact: &Provider,
) -> (String, String) {
    let host = |url: &str| root(url, Dialect::OpenaiChat).map(|(_, host)| host);
    if let Some(reason) = inputs.allowlist.blocked.get(&fact.id) {
        return ("blocked".to_owned(), reason.clone());
    }
    let mut twins: Vec<_> = draft
        .providers
        .values_mut()
        .filter(|row| host(&fact.url).is_some() && host(&row.base_url) == host(&fact.url))
        .collect();
    twins.sort_by_key(|row| (row.id != fact.id, row.id.len()));
    if let Some(twin) = twins
        .into_iter()
        .next()
        .filter(|_| ["api-key", "own-executor"].contains(&fact.category.as_str()))
    {
        twin.provenance
            .push(said(source, &["base_url"], &fact.id, Confidence::Declared));
        return (
            "second-witness".to_owned(),
            format!("it ships as {}, on the same host", twin.id),
        );
    }
    if let Some(row) = draft.providers.get(&fact.id) {
        if let Some((theirs, ours)) = host(&fact.url).zip(host(&row.base_url)) {
            draft.disagreements.push(entry(
                source,
                &fact.id,
                "root",
                &format!("{theirs}, against {ours}"),
            ));
        }
        return (
            "duplicate-id".to_owned(),
            "another source's row of this id ships".to_owned(),
        );
    }
    let reason = match fact.category.as_str() {
        "api-key" => {
            return (
                "not-allowlisted".to_owned(),
                "it is not on the allowlist".to_owned(),
            );
        }
        "free-oauth" | "oauth" | "web-cookie" => "it needs a consumer's login",
        "local" => "local servers are the overlay's own rows",
        "no-registry-entry" | "uncatalogued" => "the source has only half a row for it",
        "own-executor" => "the source reaches it with code of its own, which is never read",
        _ => "it serves no chat models",
    };
    (format!("category-{}", fact.category), reason.to_owned())
}
