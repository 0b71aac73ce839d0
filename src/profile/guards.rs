//! A profile's guards.

use std::sync::Arc;

use super::{DEFAULT_RETRIES, InputGuards, Quota, bounded};
use crate::failure::Faults;
use crate::guard::Egress;
use crate::limits::SPARE_CALLS;
use crate::proto::{self as pb, OnBlock};
use crate::rule::Rule;

const DEFAULT_REFUSAL: &str = "Sorry, I can't share that.";
const EGRESS_VARIABLES: [&str; 2] = ["text", "metadata"];

#[derive(Debug)]
pub struct Guards {
    /// `None` means on for a turn that has system text.
    pub canary: Option<bool>,
    pub canary_per_turn: bool,
    /// Whether users' text goes to the model between tags that mark it as data.
    pub fences: bool,
    pub input: InputGuards,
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
        let input = InputGuards::compile(&rails, &at, faults);
        if rails.canary_per_turn && rails.canary == Some(false) {
            faults.add(
                format!("{at}.canary_per_turn"),
                "has no effect while `canary` is off",
            );
        }
        let fences = rails.canary.unwrap_or(rails.sanitize_input == Some(true));
        // It is the canary's instruction that explains the fence.
        let needs_canary = fences || rails.canary_per_turn;
        let canary = rails.canary.or(needs_canary.then_some(true));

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
            fences,
            input,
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
