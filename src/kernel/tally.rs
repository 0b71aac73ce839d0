//! What a provider call used and cost, however it ended.

use jiff::Timestamp;
use rust_decimal::Decimal;
use tokio::time::Instant;

use super::conclusion::Conclusion;
use super::decide::Outcome;
use super::meter::{estimate_tokens, estimated_usage};
use super::run::Run;
use crate::catalog::reported_cost;
use crate::proto::trace::ProviderCall;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, StopKind};
use crate::provider::{Ending, ModelEvent};

/// Kept outside the future that reads the reply, since a cancellation drops that.
#[derive(Default)]
pub struct Tally {
    /// The request went out and was not turned away, so it may be billed.
    pub is_billable: bool,
    /// The reply came to its end, so its counts are final.
    is_final: bool,
    refused: bool,
    first_output: Option<Instant>,
    output_bytes: usize,
    usage: Option<pb::Usage>,
    cost: Option<Decimal>,
    /// The provider did work that has a price of its own.
    has_extras: bool,
}

impl Tally {
    pub fn count(&mut self, event: &ModelEvent) {
        match event {
            ModelEvent::Text(text) | ModelEvent::Thought(text) => self.count_output(text.len()),
            ModelEvent::ToolCall(call) => {
                self.count_output(call.name.len() + call.arguments_json.len())
            }
            ModelEvent::File { .. }
            | ModelEvent::Audio { .. }
            | ModelEvent::Grounding(_)
            | ModelEvent::Evidence(_) => {
                self.has_extras = true;
                self.count_output(0);
            }
            ModelEvent::Usage(usage) => {
                self.usage = Some(*usage).filter(|usage| usage.total_tokens > 0)
            }
            ModelEvent::UnpricedInput => self.has_extras = true,
            ModelEvent::Cost(cost) => self.cost = Some(*cost),
            ModelEvent::End(ending) => {
                self.is_final =
                    matches!(ending, Ending::Stopped { .. } | Ending::Unfinished { .. });
                self.refused = matches!(ending, Ending::Failed(_)) && self.first_output.is_none();
            }
            ModelEvent::State(_) | ModelEvent::Boundary | ModelEvent::InteractionId(_) => {}
        }
    }

    fn count_output(&mut self, bytes: usize) {
        self.output_bytes += bytes;
        self.first_output.get_or_insert_with(Instant::now);
    }

    /// The provider's counts if they are final, and an estimate if not. `None` if it did no work.
    fn usage(&self, input_estimate: impl FnOnce() -> i32) -> Option<pb::Usage> {
        if !self.is_billable || self.refused || (self.is_final && self.usage.is_some()) {
            return self.usage;
        }
        let so_far = self.usage.unwrap_or_default();
        let input = if so_far.input_tokens > 0 {
            so_far.input_tokens
        } else {
            input_estimate()
        };
        let estimate = estimated_usage(
            input,
            so_far.output_tokens.max(estimate_tokens(self.output_bytes)),
        );
        let pb::Usage {
            input_tokens,
            output_tokens,
            total_tokens,
            estimated,
            ..
        } = estimate;
        Some(pb::Usage {
            input_tokens,
            output_tokens,
            total_tokens,
            estimated,
            ..so_far
        })
    }
}

impl Run {
    pub(super) fn account(&mut self, outcome: &Outcome, tally: &Tally, started: Instant) {
        let (model, purpose) = (&self.route.leg.choice.model, self.progress.purpose.into());
        let usage = tally.usage(|| self.input_estimate());
        let cost = usage.map(|usage| {
            let listed = || {
                let cost = model.cost(&usage, Timestamp::now());
                pb::Cost {
                    partial: cost.partial || tally.has_extras,
                    ..cost
                }
            };
            tally.cost.map_or_else(listed, reported_cost)
        });
        let (stop, error) = match outcome {
            Outcome::Finished { native } | Outcome::Unfinished { native, .. } => (
                Some(Conclusion::new(StopKind::Completed, native).stop()),
                None,
            ),
            Outcome::Stopped(conclusion) => (Some(conclusion.stop()), None),
            Outcome::Failed { failure, .. }
            | Outcome::Blocked { failure, .. }
            | Outcome::Invalid { failure, .. } => (None, Some(failure.clone().into())),
        };
        self.emitter.journal.provider_call(ProviderCall {
            offset: self.emitter.journal.offset(started),
            duration: started.elapsed().try_into().ok(),
            first_token: tally
                .first_output
                .and_then(|first| (first - started).try_into().ok()),
            provider: model.provider.id().to_owned(),
            model: model.id.clone(),
            purpose,
            stop,
            error,
            usage,
            cost: cost.clone(),
        });
        if let Some((usage, cost)) = usage.zip(cost) {
            self.meter.charge(&usage, &cost);
            self.gauge.read(&usage);
            let model = model.id.clone();
            self.emitter.emit(Event::Tokens(pb::Tokens {
                model,
                purpose,
                usage: Some(usage),
                cost: Some(cost),
            }));
        }
    }
}
