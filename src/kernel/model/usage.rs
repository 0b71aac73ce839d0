//! What a provider call used and cost, however it ended.

use jiff::Timestamp;
use rust_decimal::Decimal;
use tokio::time::Instant;

use crate::catalog::reported_cost;
use crate::kernel::budget::estimate_tokens;
use crate::proto as pb;
use crate::provider::{Ending, Model, ModelEvent};

/// Watches the events of one reply. It lives outside the future that reads them, because a
/// cancellation drops that future and the provider still bills for what it did.
#[derive(Default)]
pub(super) struct CallUsage {
    /// Whether the request went out and was not turned away.
    is_billable: bool,
    /// Whether the reply came to its end, so that the provider's counts are final.
    is_final: bool,
    first_output_at: Option<Instant>,
    output_bytes: usize,
    reported_usage: Option<pb::Usage>,
    reported_cost: Option<Decimal>,
    /// Whether the provider did work that its token prices do not cover, such as a search.
    has_unpriced_work: bool,
}

/// What a call is charged for.
#[derive(Clone, Debug, PartialEq)]
pub struct Charge {
    pub usage: pb::Usage,
    pub cost: pb::Cost,
}

impl CallUsage {
    pub fn set_billable(&mut self, is_billable: bool) {
        self.is_billable = is_billable;
    }

    pub fn observe(&mut self, event: &ModelEvent) {
        match event {
            ModelEvent::Text(text) | ModelEvent::Thought(text) => self.add_output(text.len()),
            ModelEvent::ToolCall(call) => {
                self.add_output(call.name.len() + call.arguments_json.len());
            }
            ModelEvent::File { .. }
            | ModelEvent::Audio { .. }
            | ModelEvent::Grounding(_)
            | ModelEvent::Evidence(_) => {
                self.has_unpriced_work = true;
                self.add_output(0);
            }
            // No call uses no tokens, so a total of zero means that the provider did not count.
            ModelEvent::Usage(usage) if usage.total_tokens <= 0 => self.reported_usage = None,
            ModelEvent::Usage(usage) => self.reported_usage = Some(*usage),
            ModelEvent::UnpricedInput => self.has_unpriced_work = true,
            ModelEvent::Cost(cost) => self.reported_cost = Some(*cost),
            ModelEvent::End(Ending::Stopped { .. } | Ending::Unfinished { .. }) => {
                self.is_final = true;
            }
            // A failure before any output is a refusal, even if it came inside the stream.
            ModelEvent::End(Ending::Failed(_)) if self.first_output_at.is_none() => {
                self.is_billable = false;
            }
            ModelEvent::End(_)
            | ModelEvent::State(_)
            | ModelEvent::Boundary
            | ModelEvent::InteractionId(_) => {}
        }
    }

    pub fn first_output_at(&self) -> Option<Instant> {
        self.first_output_at
    }

    /// Returns `None` if the provider did no work. Its own cost stands if it gave one.
    pub fn charge(
        &self,
        model: &Model,
        now: Timestamp,
        estimate_input_tokens: impl FnOnce() -> i32,
    ) -> Option<Charge> {
        let usage = self.usage(estimate_input_tokens)?;
        let cost = match self.reported_cost {
            Some(usd) => reported_cost(usd),
            None => {
                let mut listed = model.cost(&usage, now);
                listed.partial |= self.has_unpriced_work;
                listed
            }
        };
        Some(Charge { usage, cost })
    }

    /// The provider's counts if they are final, and an estimate if they are not.
    pub fn usage(&self, estimate_input_tokens: impl FnOnce() -> i32) -> Option<pb::Usage> {
        let has_final_counts = self.is_final && self.reported_usage.is_some();
        if has_final_counts || !self.is_billable {
            return self.reported_usage;
        }

        let so_far = self.reported_usage.unwrap_or_default();
        let input_tokens = if so_far.input_tokens > 0 {
            so_far.input_tokens
        } else {
            estimate_input_tokens()
        };
        let output_tokens = so_far.output_tokens.max(estimate_tokens(self.output_bytes));
        Some(pb::Usage {
            input_tokens,
            output_tokens,
            total_tokens: input_tokens.saturating_add(output_tokens),
            estimated: true,
            ..so_far
        })
    }

    fn add_output(&mut self, bytes: usize) {
        self.output_bytes += bytes;
        self.first_output_at.get_or_insert_with(Instant::now);
    }
}
