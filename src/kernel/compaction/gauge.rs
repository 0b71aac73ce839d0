//! The compaction meter, and the decision that is taken on its reading.

use serde_json::json;

use crate::failure::Failure;
use crate::kernel::resolve::invalid;
use crate::kernel::run::Run;
use crate::profile::Compaction;
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::{self as pb, CompactionMeter, ErrorReason, Hook, NoticeKind};
use crate::tokens;

#[derive(Default)]
pub struct Gauge {
    /// How many messages the request's history had, and their size if the host gave it.
    history: (usize, Option<u64>),
    /// The size of the last prompt.
    input: Option<u64>,
    /// By the provider's own count.
    prompt_tokens: i32,
    pub(super) has_overflowed: bool,
    pub(super) is_off: bool,
}

impl Gauge {
    pub fn new(input: &pb::TurnInput, history_length: usize) -> Result<Self, Failure> {
        let count = |field: &str, given: Option<i32>| {
            given
                .map(u64::try_from)
                .transpose()
                .map_err(|_| invalid(field, "must not be negative"))
        };
        let history = (
            history_length,
            count("input.history_tokens", input.history_tokens)?,
        );
        Ok(Self {
            history,
            input: count("input.input_tokens", input.input_tokens)?,
            ..Self::default()
        })
    }

    pub fn read(&mut self, usage: &pb::Usage) {
        if !usage.estimated {
            (self.input, self.prompt_tokens) =
                (usage.input_tokens.try_into().ok(), usage.input_tokens);
        }
    }

    /// History has changed, so no count of it holds.
    pub(super) fn forget(&mut self) {
        (self.history, self.input) = ((0, None), None);
    }
}

impl Run {
    /// Before the first step the meter reads the request's history alone; later, this turn's messages too.
    pub(super) async fn is_due(&self, policy: &Compaction) -> Result<bool, Failure> {
        let messages = self.transcript.messages();
        let counted = if self.progress.provider_calls == 0 {
            &messages[..self.gauge.history.0]
        } else {
            messages
        };
        let by_threshold = policy.trigger.is_none() && !policy.host_trigger;
        let is_estimated =
            policy.meter == CompactionMeter::History && self.gauge.history.1.is_none();
        if counted.is_empty()
            || (by_threshold
                && is_estimated
                && !policy.is_over_threshold(tokens::upper_bound(counted)))
        {
            return Ok(false);
        }
        match self.reading(policy, counted).await? {
            Some(tokens) => self.decide_on(policy, tokens).await,
            None => Ok(false),
        }
    }

    pub(in crate::kernel) async fn signal_after_turn(&self) -> Option<pb::CompactionSignal> {
        let policy = self
            .route
            .leg
            .choice
            .compaction
            .as_ref()
            .filter(|policy| policy.after_turn && !self.gauge.is_off)?;
        let tokens = self
            .reading(policy, self.transcript.messages())
            .await
            .ok()??;
        let report = |failure: &Failure| {
            self.emitter
                .notice(NoticeKind::CompactionFailed, 1, &failure.message)
        };
        let needed = self
            .decide_on(policy, tokens)
            .await
            .inspect_err(report)
            .ok()?;
        Some(pb::CompactionSignal {
            needed,
            meter: policy.meter.into(),
            tokens: saturated(tokens),
            prompt_tokens: self.gauge.prompt_tokens,
        })
    }

    async fn reading(
        &self,
        policy: &Compaction,
        messages: &[pb::Message],
    ) -> Result<Option<u64>, Failure> {
        let (known, rest) = match (policy.meter, self.gauge.history) {
            (CompactionMeter::Input, _) => return Ok(self.gauge.input),
            (_, (length, Some(given))) => (given, &messages[length..]),
            _ => (0, messages),
        };
        Ok(Some(
            known + count_each(rest.to_vec()).await?.iter().sum::<u64>(),
        ))
    }

    async fn decide_on(&self, policy: &Compaction, tokens: u64) -> Result<bool, Failure> {
        if policy.host_trigger {
            let (max_tokens, meter) = (policy.max_tokens.cast_signed(), policy.meter.into());
            let question = Question::DecideCompaction(pb::CompactionQuestion {
                tokens: saturated(tokens),
                max_tokens,
                compact_at: policy.compact_at,
                meter,
            });
            let decision = |answer| {
                if let Answer::DecideCompaction(due) = answer {
                    Some(due.compact)
                } else {
                    None
                }
            };
            let asked = self
                .interrupt
                .or(self.host.ask(
                    &self.emitter,
                    question,
                    self.kernel.limits().hook_timeout,
                    decision,
                ))
                .await;
            return asked.unwrap_or(Ok(false)).map_err(|unanswered| {
                unanswered.into_failure(Hook::DecideCompaction, &self.plan.secrets)
            });
        }
        by_rule(policy, tokens, &json!(self.plan.request.metadata))
    }
}

pub(super) fn by_rule(
    policy: &Compaction,
    tokens: u64,
    metadata: &serde_json::Value,
) -> Result<bool, Failure> {
    let Some(trigger) = &policy.trigger else {
        return Ok(policy.is_over_threshold(tokens));
    };
    let meter = if policy.meter == CompactionMeter::Input {
        "input"
    } else {
        "history"
    };
    let (tokens, max_tokens, compact_at, meter) = (
        json!(tokens),
        json!(policy.max_tokens),
        json!(policy.compact_at),
        json!(meter),
    );
    let variables = [
        ("tokens", &tokens),
        ("max_tokens", &max_tokens),
        ("compact_at", &compact_at),
        ("meter", &meter),
        ("metadata", metadata),
    ];
    trigger.test(&variables).map_err(|error| {
        Failure::new(
            ErrorReason::InvalidConfig,
            "The compaction trigger could not be evaluated.",
        )
        .with_detail(error)
    })
}

/// Off the async threads, as the tokenizer is slow.
pub(super) async fn count_each(messages: Vec<pb::Message>) -> Result<Vec<u64>, Failure> {
    let counting =
        tokio::task::spawn_blocking(move || messages.chunks(1).map(tokens::count).collect());
    counting
        .await
        .map_err(|_| Failure::new(ErrorReason::Internal, "The tokens could not be counted."))
}

pub(super) fn saturated(tokens: u64) -> i32 {
    tokens.try_into().unwrap_or(i32::MAX)
}
