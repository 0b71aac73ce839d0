//! A model's compaction policy.

use crate::failure::Faults;
use crate::proto::{self as pb, CompactionMeter, CompactionTiming};
use crate::rule::Rule;

const DEFAULT_COMPACT_AT: f64 = 0.75;
const TRIGGER_VARIABLES: [&str; 5] = ["tokens", "max_tokens", "compact_at", "meter", "metadata"];

#[derive(Debug)]
pub struct Compaction {
    pub max_tokens: u32,
    pub compact_at: f64,
    pub keep: KeepRecent,
    /// The compactor's id.
    pub profile: String,
    /// The host compacts between turns, instead of the turn before a step.
    pub after_turn: bool,
    /// Never unspecified.
    pub meter: CompactionMeter,
    pub trigger: Option<Rule>,
    pub host_trigger: bool,
}

/// Which of the newest exchanges stay word for word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeepRecent {
    Exchanges(usize),
    /// As many as fit.
    Tokens(u64),
}

impl Compaction {
    pub fn is_over_threshold(&self, tokens: u64) -> bool {
        tokens as f64 > self.compact_at * f64::from(self.max_tokens)
    }

    pub(super) fn compile(
        source: &pb::Compaction,
        context_window: Option<u32>,
        at: &str,
        faults: &mut Faults,
    ) -> Self {
        let max_tokens = match source.max_tokens {
            Some(tokens) => u32::try_from(tokens)
                .ok()
                .filter(|tokens| *tokens > 0)
                .ok_or("must be above zero"),
            None => context_window.ok_or("is required, as the model's context window is not known"),
        };
        let max_tokens = faults
            .check(format_args!("{at}.max_tokens"), max_tokens)
            .unwrap_or_default();
        let compact_at = source.compact_at.unwrap_or(DEFAULT_COMPACT_AT);
        if !(compact_at > 0.0 && compact_at < 1.0) {
            faults.add(format!("{at}.compact_at"), "must be between 0 and 1");
        }
        let keep = keep(source.previous_exchanges, compact_at, max_tokens);
        let keep = faults
            .check(format_args!("{at}.previous_exchanges"), keep)
            .unwrap_or(KeepRecent::Exchanges(0));
        let trigger = (!source.trigger.is_empty()).then(|| {
            faults.check(
                format_args!("{at}.trigger"),
                Rule::compile(&source.trigger, &TRIGGER_VARIABLES),
            )
        });
        if trigger.is_some() && source.host_trigger {
            faults.add(
                format!("{at}.host_trigger"),
                "cannot be set beside `trigger`",
            );
        }
        Self {
            max_tokens,
            compact_at,
            keep,
            profile: source.profile.clone(),
            after_turn: source.timing() == CompactionTiming::After,
            meter: source.meter().max(CompactionMeter::History),
            trigger: trigger.flatten(),
            host_trigger: source.host_trigger,
        }
    }
}

fn keep(
    previous_exchanges: f64,
    compact_at: f64,
    max_tokens: u32,
) -> Result<KeepRecent, &'static str> {
    match previous_exchanges {
        count if count >= 0.0 && count.fract() == 0.0 => Ok(KeepRecent::Exchanges(count as usize)),
        share if share > 0.0 && share < compact_at => {
            Ok(KeepRecent::Tokens((share * f64::from(max_tokens)) as u64))
        }
        share if share > 0.0 && share < 1.0 => {
            Err("a fraction must be below `compact_at`, or nothing would be saved")
        }
        _ => Err("must be a whole number of exchanges, or a fraction between 0 and 1"),
    }
}
