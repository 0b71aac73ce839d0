//! A profile's models, each resolved to an endpoint, and the bounds on a turn's work.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rust_decimal::Decimal;

use super::{Compaction, bounded};
use crate::catalog::check_card;
use crate::failure::Faults;
use crate::failure::suggest::not_among;
use crate::limits::MAX_STEPS;
use crate::proto as pb;
use crate::provider::{Builtin, Model, ProviderRegistry};

const MAX_ATTEMPTS: u32 = 10;

/// Enough for an agent to use a few tools and then answer.
const DEFAULT_STEPS_WITH_TOOLS: u32 = 10;

#[derive(Debug)]
pub struct Models {
    pub policy: pb::ModelPolicy,
    /// By id: every model in `allow`.
    pub choices: BTreeMap<String, Arc<ModelChoice>>,
    pub max_steps: u32,
    pub retry: Retry,
    pub budget: Option<Decimal>,
}

/// A model that a profile allows, with the profile's settings for it.
#[derive(Debug)]
pub struct ModelChoice {
    pub model: Model,
    pub spec: pb::ModelSpec,
    pub compaction: Option<Compaction>,
}

#[derive(Clone, Copy, Debug)]
pub struct Retry {
    pub max_attempts: u32,
    pub initial_backoff: Duration,
    pub max_backoff: Duration,
}

/// An amount of USD above zero, or `None` for empty text.
pub fn parse_budget(text: &str) -> Result<Option<Decimal>, &'static str> {
    if text.is_empty() {
        return Ok(None);
    }
    let amount = Decimal::from_str_exact(text.trim())
        .ok()
        .filter(|amount| *amount > Decimal::ZERO);
    amount
        .map(Some)
        .ok_or("must be an amount of USD above zero, such as \"0.25\"")
}

impl Models {
    pub(super) fn compile(
        source: &pb::Profile,
        at: &str,
        providers: &ProviderRegistry,
        faults: &mut Faults,
    ) -> Self {
        let policy = source.model.clone().unwrap_or_default();
        let at = format!("{at}.model");
        check_references(&policy, &at, faults);

        let mut choices = BTreeMap::new();
        for (index, id) in policy.allow.iter().enumerate() {
            let spec = spec_with_defaults(&policy, id);
            let Some(model) = faults.check(
                format_args!("{at}.allow[{index}]"),
                providers.model(id, &spec),
            ) else {
                continue;
            };
            let at = format!("{at}.config.{id}");
            check_spec(&spec, &model, &at, faults);
            let of_own_keys = [
                ("key", !spec.key.is_empty()),
                ("key_builtins", spec.key_builtins.is_some()),
            ];
            for (field, _) in of_own_keys
                .into_iter()
                .filter(|(_, set)| *set && policy.caller_credentials)
            {
                faults.add(
                    format!("{at}.{field}"),
                    "has no effect beside `caller_credentials`",
                );
            }
            let compaction = spec.compaction.as_ref().map(|source| {
                Compaction::compile(
                    source,
                    model.context_window,
                    &format!("{at}.compaction"),
                    faults,
                )
            });
            choices.insert(
                id.clone(),
                Arc::new(ModelChoice {
                    model,
                    spec,
                    compaction,
                }),
            );
        }

        let allows_tools = source
            .tools
            .as_ref()
            .is_some_and(|tools| !tools.allow.is_empty());
        let default_steps = if allows_tools {
            DEFAULT_STEPS_WITH_TOOLS
        } else {
            1
        };
        let max_steps = policy.max_steps.map_or(default_steps, |steps| {
            bounded(steps, 1..=MAX_STEPS, format!("{at}.max_steps"), faults)
        });
        let retry = Retry::compile(
            policy.retry.unwrap_or_default(),
            &format!("{at}.retry"),
            faults,
        );
        let budget = faults.check(
            format_args!("{at}.max_budget_usd"),
            parse_budget(&policy.max_budget_usd),
        );
        Self {
            policy,
            choices,
            max_steps,
            retry,
            budget: budget.flatten(),
        }
    }
}

impl Retry {
    fn compile(policy: pb::RetryPolicy, at: &str, faults: &mut Faults) -> Self {
        let mut wait = |field: &str, given: Option<prost_types::Duration>, default: Duration| {
            let given =
                given.map(|wait| Duration::try_from(wait).map_err(|_| "must not be negative"));
            given
                .and_then(|wait| faults.check(format_args!("{at}.{field}"), wait))
                .unwrap_or(default)
        };
        Self {
            initial_backoff: wait(
                "initial_backoff",
                policy.initial_backoff,
                Duration::from_millis(250),
            ),
            max_backoff: wait("max_backoff", policy.max_backoff, Duration::from_secs(8)),
            max_attempts: policy.max_attempts.map_or(3, |attempts| {
                bounded(
                    attempts,
                    1..=MAX_ATTEMPTS,
                    format!("{at}.max_attempts"),
                    faults,
                )
            }),
        }
    }
}

fn spec_with_defaults(policy: &pb::ModelPolicy, id: &str) -> pb::ModelSpec {
    let mut spec = policy.config.get(id).cloned().unwrap_or_default();
    if spec.provider.is_empty() {
        spec.provider.clone_from(&policy.provider);
    }
    if spec.protocol() == pb::Dialect::Unspecified {
        spec.protocol = policy.protocol;
    }
    if spec.key.is_empty() {
        spec.key.clone_from(&policy.key);
    }
    spec
}

fn check_references(policy: &pb::ModelPolicy, at: &str, faults: &mut Faults) {
    if policy.allow.is_empty() {
        faults.add(
            format!("{at}.allow"),
            "name at least one model, such as `openrouter/openai/gpt-4.1`",
        );
    }
    let selected = policy
        .select
        .iter()
        .enumerate()
        .map(|(index, to)| (format!("select[{index}].model"), &to.model));
    let fallbacks = policy
        .fallback
        .iter()
        .enumerate()
        .map(|(index, id)| (format!("fallback[{index}]"), id));
    let configured = policy.config.keys().map(|id| (format!("config.{id}"), id));
    for (field, id) in selected.chain(fallbacks).chain(configured) {
        if !policy.allow.contains(id) {
            faults.add(
                format!("{at}.{field}"),
                not_among(id, "in `allow`", &policy.allow),
            );
        }
    }
    let mut labels = BTreeSet::new();
    for (index, selection) in policy.select.iter().enumerate() {
        if selection.label.is_empty() || !labels.insert(&selection.label) {
            faults.add(
                format!("{at}.select[{index}].label"),
                "each entry needs a label of its own",
            );
        }
    }
}

fn check_spec(spec: &pb::ModelSpec, model: &Model, at: &str, faults: &mut Faults) {
    for (field, tokens) in [
        ("max_output_tokens", spec.max_output_tokens),
        ("context_window", spec.context_window),
    ] {
        if tokens.is_some_and(|tokens| tokens <= 0) {
            faults.add(format!("{at}.{field}"), "must be above zero");
        }
    }
    if spec
        .temperature
        .is_some_and(|temperature| !(0.0..=2.0).contains(&temperature))
    {
        faults.add(format!("{at}.temperature"), "must be from 0 to 2");
    }
    if let Some(card) = &spec.price {
        check_card(card, &format!("{at}.price"), faults);
        if !matches!(
            card.service_class(),
            pb::ServiceClass::Unspecified | pb::ServiceClass::Standard
        ) {
            faults.add(
                format!("{at}.price.service_class"),
                "must be standard, as every turn is",
            );
        }
    }
    if !spec.key.is_empty() && !model.provider.has_slot(&spec.key) {
        faults.add(
            format!("{at}.key"),
            format!(
                "provider {} has no key named {:?}",
                model.provider.id(),
                spec.key
            ),
        );
    }
    let builtins = Builtin::ALL.map(|builtin| builtin.name().to_owned());
    for (index, name) in spec
        .key_builtins
        .iter()
        .flat_map(|list| &list.names)
        .enumerate()
    {
        if !builtins.contains(name) {
            faults.add(
                format!("{at}.key_builtins.names[{index}]"),
                not_among(name, "a builtin", &builtins),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wait_of_a_retry_policy_is_read_or_has_its_default() {
        let waits = |policy| {
            let retry = Retry::compile(policy, "retry", &mut Faults::default());
            [retry.initial_backoff, retry.max_backoff].map(|wait| wait.as_millis())
        };
        let [initial_backoff, max_backoff] =
            [1, 2].map(|seconds| Duration::from_secs(seconds).try_into().ok());
        assert_eq!(
            waits(pb::RetryPolicy {
                initial_backoff,
                max_backoff,
                max_attempts: None
            }),
            [1000, 2000]
        );
        assert_eq!(waits(pb::RetryPolicy::default()), [250, 8000]);
    }
}
