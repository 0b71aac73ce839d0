//! A profile's guards.

use std::sync::Arc;

use super::{DEFAULT_RETRIES, Quota, bounded};
use crate::failure::Faults;
use crate::guard::{DEFAULT_KINDS, Egress, InputGuard};
use crate::limits::SPARE_CALLS;
use crate::proto::{self as pb, OnBlock};
use crate::rule::Rule;

const DEFAULT_REFUSAL: &str = "Sorry, I can't share that.";
const EGRESS_VARIABLES: [&str; 2] = ["text", "metadata"];

#[derive(Debug)]
pub struct Guards {
    pub canary: bool,
    pub canary_per_turn: bool,
    pub sanitizes: bool,
    pub redacts: bool,
    pub reject_injection: bool,
    pub input: InputGuard,
    /// The rules that work on the live stream.
    pub egress: Option<Arc<Egress>>,
    pub egress_rule: Option<Rule>,
    pub host_judges: bool,
    /// How often the model may try again after a block. `None` refuses at once.
    pub max_rejections: Option<u32>,
    pub rejection_guidance: String,
    pub refusal: String,
    pub quota: Option<Quota>,
}

impl Guards {
    /// Whether some rule needs a step's whole text before any of it is released.
    pub fn judge_whole_text(&self) -> bool {
        self.egress_rule.is_some() || self.host_judges
    }

    pub(super) fn compile(source: &pb::Profile, at: &str, faults: &mut Faults) -> Self {
        let rails = source.guardrails.clone().unwrap_or_default();
        let at = format!("{at}.guardrails");
        let [canary, sanitizes, redacts] =
            [rails.canary, rails.sanitize_input, rails.redact_sensitive]
                .map(|switch| switch.unwrap_or(true));
        let dependants = [
            ("canary_per_turn", rails.canary_per_turn, "canary", canary),
            (
                "reject_injection",
                rails.reject_injection,
                "sanitize_input",
                sanitizes,
            ),
            (
                "redact_kinds",
                !rails.redact_kinds.is_empty(),
                "redact_sensitive",
                redacts,
            ),
        ];
        for (field, _, guard, _) in dependants
            .into_iter()
            .filter(|(_, set, _, guard_on)| *set && !guard_on)
        {
            faults.add(
                format!("{at}.{field}"),
                format!("has no effect while `{guard}` is off"),
            );
        }
        let kinds: Vec<_> = match (redacts, rails.redact_kinds.is_empty()) {
            (false, _) => Vec::new(),
            (true, true) => DEFAULT_KINDS.to_vec(),
            (true, false) => rails.redact_kinds().collect(),
        };

        let quota = rails
            .quota
            .as_ref()
            .map(|quota| Quota::compile(quota, &format!("{at}.quota"), faults));

        let policy = rails.egress.unwrap_or_default();
        let at = format!("{at}.egress");
        let egress_rule = (!policy.rule.is_empty()).then(|| {
            faults.check(
                format_args!("{at}.rule"),
                Rule::compile(&policy.rule, &EGRESS_VARIABLES),
            )
        });
        let asks_again = policy.on_block() == OnBlock::RejectToAgent;
        let dependants = [
            ("max_retries", policy.max_retries.is_some()),
            ("repair_guidance", !policy.repair_guidance.is_empty()),
        ];
        for (field, _) in dependants
            .into_iter()
            .filter(|(_, set)| *set && !asks_again)
        {
            faults.add(
                format!("{at}.{field}"),
                "has no effect unless `on_block` is `reject_to_agent`",
            );
        }
        let max_rejections = policy.max_retries.map_or(DEFAULT_RETRIES, |retries| {
            bounded(
                retries,
                0..=SPARE_CALLS,
                format!("{at}.max_retries"),
                faults,
            )
        });
        Self {
            quota,
            canary,
            canary_per_turn: rails.canary_per_turn,
            sanitizes,
            redacts,
            reject_injection: rails.reject_injection,
            input: InputGuard::new(sanitizes, &kinds),
            egress: stream_rules(&policy, &at, faults),
            egress_rule: egress_rule.flatten(),
            host_judges: policy.host,
            max_rejections: asks_again.then_some(max_rejections),
            rejection_guidance: policy.repair_guidance,
            refusal: if policy.refusal.is_empty() {
                DEFAULT_REFUSAL.to_owned()
            } else {
                policy.refusal
            },
        }
    }
}

fn stream_rules(policy: &pb::EgressPolicy, at: &str, faults: &mut Faults) -> Option<Arc<Egress>> {
    let (deny_kinds, mask_kinds): (Vec<_>, Vec<_>) =
        (policy.deny_kinds().collect(), policy.mask_kinds().collect());
    if policy.deny.is_empty()
        && policy.mask.is_empty()
        && deny_kinds.is_empty()
        && mask_kinds.is_empty()
    {
        return None;
    }
    let note = |errors: Vec<crate::guard::PatternError>| {
        for error in errors {
            faults.add(
                format!("{at}.{}[{}]", error.field, error.index),
                error.message,
            );
        }
    };
    Egress::compile(&policy.deny, &policy.mask, &deny_kinds, &mask_kinds)
        .map(Arc::new)
        .map_err(note)
        .ok()
}
