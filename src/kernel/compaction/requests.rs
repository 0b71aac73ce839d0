//! Compaction and its meter, for hosts that compact between turns.

use std::sync::Arc;

use super::gauge::{by_rule, count_each, saturated};
use crate::failure::Failure;
use crate::kernel::conclusion::Conclusion;
use crate::kernel::host::Host;
use crate::kernel::quota::QuotaPass;
use crate::kernel::resolve::{choose, invalid};
use crate::kernel::run::Run;
use crate::kernel::{Caller, Kernel};
use crate::limits::METADATA_BYTES;
use crate::profile::{Compaction, ModelChoice};
use crate::proto::{self as pb, CompactionMeter, ErrorReason, StopKind};
use crate::tokens;

impl Kernel {
    /// Summarizes history now, whatever the meter says.
    pub async fn compact_history(
        &self,
        request: pb::CompactHistoryRequest,
        caller: Caller,
    ) -> Result<pb::CompactHistoryResponse, Failure> {
        let pb::CompactHistoryRequest {
            profile,
            model,
            select,
            history,
            conversation_id,
            subject,
            credentials,
        } = request;
        let input = Some(pb::TurnInput {
            history,
            ..Default::default()
        });
        let request = pb::RunTurnRequest {
            profile,
            model,
            select,
            input,
            conversation_id,
            subject,
            credentials,
            ..Default::default()
        };
        let (mut run, turn) = Run::open(self, request, &caller, Arc::new(Host::absent()))
            .map_err(|failure| failure.without_path_prefix("input."))?;
        policy_of(&run.route.leg.choice)?;
        run.quota_pass = QuotaPass::request(self, &run.plan, &caller).await?;
        self.run_aside(run, turn, |run| Box::pin(run.compact_now()))
            .await
    }

    /// Estimates the tokens in history, as the compaction meter does.
    pub async fn count_tokens(
        &self,
        request: pb::CountTokensRequest,
    ) -> Result<pb::CountTokensResponse, Failure> {
        let limits = self.limits();
        if request.history.len() > limits.messages
            || tokens::upper_bound(&request.history) > limits.text_bytes as u64
        {
            let message = format!(
                "has over {} messages or {} bytes of text",
                limits.messages, limits.text_bytes
            );
            return Err(Failure::at(ErrorReason::LimitExceeded, "history", message));
        }
        if request
            .metadata
            .iter()
            .map(|(key, value)| key.len() + value.len())
            .sum::<usize>()
            > METADATA_BYTES
        {
            return Err(Failure::at(
                ErrorReason::LimitExceeded,
                "metadata",
                format!("has over {METADATA_BYTES} bytes"),
            ));
        }
        let profiles = self.profiles().current();
        let names_model = [&request.profile, &request.model, &request.select]
            .iter()
            .any(|name| !name.is_empty());
        let choice = names_model
            .then(|| {
                choose(
                    profiles.profile(&request.profile)?,
                    &request.model,
                    &request.select,
                )
            })
            .transpose()?;
        let tokens = count_each(request.history).await?.iter().sum();
        let signal = |policy: &Compaction| {
            if policy.meter != CompactionMeter::History || policy.host_trigger {
                return None;
            }
            Some(pb::CompactionSignal {
                needed: tokens > 0
                    && by_rule(policy, tokens, &serde_json::json!(request.metadata)).ok()?,
                meter: policy.meter.into(),
                tokens: saturated(tokens),
                prompt_tokens: 0,
            })
        };
        Ok(pb::CountTokensResponse {
            tokens: saturated(tokens),
            compaction: choice
                .and_then(|(choice, _)| choice.compaction.as_ref())
                .and_then(signal),
        })
    }
}

impl Run {
    async fn compact_now(&mut self) -> Result<(pb::CompactHistoryResponse, Conclusion), Failure> {
        let choice = Arc::clone(&self.route.leg.choice);
        let policy = policy_of(&choice)?;
        // The calls of a paused turn stay, or its token would be void.
        let is_paused = !self.transcript.last_calls().is_empty();
        let compacted = self.compact(policy, &[policy.keep], is_paused).await?;
        let response = pb::CompactHistoryResponse {
            compacted,
            usage: Some(self.meter.usage()),
            cost: self.meter.cost(),
            notices: self.emitter.journal.notices(),
        };
        Ok((
            response,
            Conclusion::new(StopKind::Completed, "compact_history"),
        ))
    }
}

fn policy_of(choice: &ModelChoice) -> Result<&Compaction, Failure> {
    let missing = || {
        invalid(
            "model",
            format!("{} has no `compaction` in this profile", choice.model.id),
        )
    };
    choice.compaction.as_ref().ok_or_else(missing)
}
