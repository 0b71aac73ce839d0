//! `CompactHistory`: one compaction, for a host that compacts between turns.

use super::child::Children;
use super::done::done_event;
use super::parts::TurnParts;
use crate::failure::Failure;
use crate::kernel::budget::TurnQuota;
use crate::kernel::compaction::{CompactionPlan, LastExchange};
use crate::kernel::context::TurnContext;
use crate::kernel::outcome::Conclusion;
use crate::kernel::request::invalid;
use crate::profile::{Compaction, ModelChoice};
use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, StopKind};

/// A compaction that has been admitted. It is counted and traced as a turn.
pub struct HistoryCompaction {
    parts: TurnParts,
    quota: TurnQuota,
}

impl HistoryCompaction {
    pub async fn start(parts: TurnParts) -> Result<Self, Failure> {
        policy_of(&parts.router.current().choice)?;
        let quota = TurnQuota::acquire(&parts.context, None).await?;
        Ok(Self { parts, quota })
    }

    pub fn context(&self) -> &TurnContext {
        &self.parts.context
    }

    pub async fn run(mut self) -> (Result<pb::CompactHistoryResponse, Failure>, TraceRecord) {
        let compacted = self.compact().await;
        self.quota.release().await;

        let conclusion = match &compacted {
            Ok(_) => Conclusion::new(StopKind::Completed, "compact_history"),
            Err(failure) => Conclusion::provider_failed(failure.clone(), false),
        };
        let parts = self.parts;
        let done = pb::Done {
            usage: Some(parts.meter.usage()),
            cost: parts.meter.cost(),
            model: parts.router.current().model().id.clone(),
            ..done_event(&parts.context, conclusion)
        };
        let response = compacted.map(|compacted| pb::CompactHistoryResponse {
            compacted,
            usage: done.usage,
            cost: done.cost.clone(),
            notices: done.notices.clone(),
        });
        (response, parts.context.events.finish(done))
    }

    /// Returns `None` if there was nothing to compact.
    async fn compact(&mut self) -> Result<Option<pb::Compacted>, Failure> {
        let parts = &mut self.parts;
        let context = &parts.context;
        let conversation = &mut parts.conversation;
        let policy = policy_of(&parts.router.current().choice)?;

        // The calls of a paused turn must stay, or its resume token would be void.
        let last_exchange = if conversation.transcript().last_calls().is_empty() {
            LastExchange::Finished
        } else {
            LastExchange::InProgress
        };
        let keep_options = [policy.keep];
        let messages = conversation.messages();
        let plan = CompactionPlan::new(context, messages, &keep_options, last_exchange);
        let Some(plan) = plan.await? else {
            return Ok(None);
        };

        let children = Children::new(&parts.engine, context, &parts.meter);
        let compacted = plan.run(context, conversation, &children, &policy.profile);
        compacted.await.map(Some)
    }
}

fn policy_of(choice: &ModelChoice) -> Result<&Compaction, Failure> {
    choice.compaction.as_ref().ok_or_else(|| {
        let fault = format!("{} has no `compaction` in this profile", choice.model.id);
        invalid("model", fault)
    })
}
