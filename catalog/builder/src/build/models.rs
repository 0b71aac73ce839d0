//! Maps the models of the admitted providers.

use std::collections::BTreeMap;

use turnpike::proto::{
    self as pb, Confidence, Dialect, Modality, ModelScope, ModelStatus, SchemaSupport,
    ThinkingLevel, ThinkingStyle,
};

use super::allowlist::{dialect, root};
use super::providers::compatible_quirks;
use super::{Draft, Inputs, said};
use crate::Outcome;
use crate::fact::Model;

type Refusal = (&'static str, String);

pub(super) fn add(draft: &mut Draft, inputs: &Inputs, source: &str) -> Outcome {
    let mut newest: BTreeMap<&str, &Model> = BTreeMap::new();
    for fact in inputs.models(source) {
        let admitted = inputs
            .allowlist
            .admitted
            .get(source)
            .and_then(|admitted| admitted.get(&fact.provider));
        let mapped = match admitted.zip(draft.providers.get(&fact.provider)) {
            None => Err((
                "provider-left-out",
                "this source's row for its provider does not ship".to_owned(),
            )),
            Some(_) if fact.id.is_empty() || draft.models.contains_key(&fact.key()) => {
                Err(("duplicate-id", "the source lists it twice".to_owned()))
            }
            Some((admitted, provider)) => map(fact, provider, admitted.controls_thinking, source),
        };
        match mapped {
            Ok(row) => {
                let is_current = row.status() == ModelStatus::Candidate
                    && row.tool_calling()
                    && row.output_modalities == [Modality::Text as i32];
                if is_current
                    && newest
                        .get(fact.provider.as_str())
                        .is_none_or(|other| other.released < fact.released)
                {
                    newest.insert(&fact.provider, fact);
                }
                draft.models.insert(row.key.clone(), row);
                draft.accept(source);
            }
            Err((class, reason)) => draft.reject(source, &fact.key(), class, &reason),
        }
    }
    for (id, model) in newest {
        draft
            .providers
            .get_mut(id)
            .ok_or("a model has no provider")?
            .default_model
            .clone_from(&model.id);
    }
    Ok(())
}

fn map(
    fact: &Model,
    provider: &pb::CatalogProvider,
    controls_thinking: bool,
    source: &str,
) -> Result<pb::CatalogModel, Refusal> {
    let scope = match (fact.kind.as_str(), fact.output.join(" ").as_str()) {
        ("image", _) | ("", "image") => ModelScope::Image,
        ("speech", _) | ("", "audio") => ModelScope::Speech,
        ("", output) if output.is_empty() || output.contains("text") => ModelScope::Chat,
        ("", kind) | (kind, _) => {
            return Err((
                "out-of-scope",
                format!("it is for {kind}, not for chat, images or speech"),
            ));
        }
    };
    let (own_dialect, base_url) = endpoint(fact, provider)?;
    let spoken = own_dialect.unwrap_or(provider.dialect());
    let (thinking_levels, style) =
        thinking(fact, spoken != Dialect::OpenaiChat || controls_thinking);
    let quirks = pb::Quirks {
        unsupported_parameters: (fact.temperature == Some(false))
            .then(|| "temperature".to_owned())
            .into_iter()
            .collect(),
        thinking_style: style.into(),
        schema_support: if fact.structured == Some(true) {
            SchemaSupport::Unspecified
        } else {
            SchemaSupport::Prompt
        }
        .into(),
        echo_reasoning_content: (fact.echo_reasoning && spoken == Dialect::OpenaiChat)
            .then_some(true),
        ..own_dialect
            .filter(|_| !provider.base_url.is_empty())
            .and_then(compatible_quirks)
            .unwrap_or_default()
    };
    let unstated = [
        ("tool_calling", fact.tools.is_none()),
        ("input_modalities", fact.input.is_empty()),
        ("output_modalities", fact.output.is_empty()),
    ];
    let unstated: Vec<_> = unstated
        .into_iter()
        .filter_map(|(field, is_unstated)| is_unstated.then_some(field))
        .collect();
    let defaults =
        (!unstated.is_empty()).then(|| said("overlay", &unstated, "", Confidence::Unknown));
    Ok(pb::CatalogModel {
        key: fact.key(),
        wire_id: fact.id.clone(),
        display_name: fact.name.clone(),
        canonical_id: fact.canonical.clone(),
        scope: scope.into(),
        status: match fact.status.as_str() {
            "deprecated" => ModelStatus::Deprecated,
            "alpha" | "beta" => ModelStatus::Experimental,
            _ => ModelStatus::Candidate,
        }
        .into(),
        dialect: own_dialect.unwrap_or_default().into(),
        base_url,
        context_window: fact.context,
        max_input_tokens: fact.max_input,
        max_output_tokens: fact.max_output,
        input_modalities: modalities(&fact.input),
        output_modalities: modalities(&fact.output),
        tool_calling: fact.tools,
        reasoning: fact.reasoning,
        thinking_levels,
        quirks: Some(quirks).filter(|quirks| *quirks != pb::Quirks::default()),
        provenance: [said(source, &[], "", Confidence::Declared)]
            .into_iter()
            .chain(defaults)
            .collect(),
        ..Default::default()
    })
}

/// Its dialect and its root, where they are not its provider's.
fn endpoint(
    fact: &Model,
    provider: &pb::CatalogProvider,
) -> Result<(Option<Dialect>, String), Refusal> {
    let unknown = || {
        (
            "unrepresentable-protocol",
            format!("it speaks {}, which is none of the dialects", fact.format),
        )
    };
    let spoken = if fact.format.is_empty() {
        provider.dialect()
    } else {
        dialect(&fact.format).ok_or_else(unknown)?
    };
    let own_dialect = Some(spoken).filter(|spoken| *spoken != provider.dialect());
    if fact.url.is_empty() {
        return Ok((own_dialect, String::new()));
    }
    let provider_host = root(&provider.base_url, spoken).map(|(_, host)| host);
    let (url, _) = root(&fact.url, spoken)
        .filter(|(_, host)| Some(host) == provider_host.as_ref())
        .ok_or((
            "foreign-root",
            "its root is not on its provider's host, and a key goes to one host only".to_owned(),
        ))?;
    Ok((
        own_dialect,
        if url == provider.base_url {
            String::new()
        } else {
            url
        },
    ))
}

/// Plain chat APIs have named efforts at most. `is_controllable` says that this one has more.
fn thinking(fact: &Model, is_controllable: bool) -> (Vec<i32>, ThinkingStyle) {
    let level = |name: &String| {
        ThinkingLevel::from_str_name(&format!("THINKING_LEVEL_{}", name.to_uppercase()))
    };
    let (mut levels, mut style): (Vec<_>, _) = (
        fact.efforts.iter().filter_map(level).collect(),
        ThinkingStyle::Unspecified,
    );
    if is_controllable && levels.is_empty() && fact.budget {
        levels = vec![
            ThinkingLevel::Minimal,
            ThinkingLevel::Low,
            ThinkingLevel::Medium,
            ThinkingLevel::High,
            ThinkingLevel::Xhigh,
        ];
        style = ThinkingStyle::Budget;
    }
    if is_controllable && fact.toggle {
        levels.extend(levels.is_empty().then_some(ThinkingLevel::High));
        levels.push(ThinkingLevel::None);
    }
    levels.sort();
    levels.dedup();
    (levels.into_iter().map(Into::into).collect(), style)
}

fn modalities(names: &[String]) -> Vec<i32> {
    let modality = |name: &String| {
        Modality::from_str_name(&format!(
            "MODALITY_{}",
            name.replace("pdf", "document").to_uppercase()
        ))
    };
    names.iter().filter_map(modality).map(Into::into).collect()
}
