//! What a request would send, with no provider called.

use std::sync::Arc;

use jiff::Timestamp;

use super::host::Host;
use super::meter::estimated_usage;
use super::run::Run;
use super::{Caller, Kernel};
use crate::failure::Failure;

use crate::proto::{self as pb, NoticeKind};

impl Kernel {
    /// Shows the turn's first provider call. It reveals the profile's system text.
    pub async fn preview_turn(
        &self,
        request: pb::RunTurnRequest,
        caller: Caller,
    ) -> Result<pb::PreviewTurnResponse, Failure> {
        let (mut run, _turn) = Run::open(self, request, &caller, Arc::new(Host::absent()))?;
        run.take_input()?;
        run.resume().await?;
        run.commit_queued_input();
        let (leg, model) = (&run.route.leg, &run.route.leg.choice.model);
        leg.check_modalities(&run.plan, &run.transcript)?;
        let usage = estimated_usage(run.input_estimate(), 0);
        let prepared =
            run.prepare_within(run.meter.forecast(&leg.choice, usage.input_tokens)?, false)?;
        run.emitter
            .notice(NoticeKind::StateDropped, prepared.dropped_states, "");
        let body = String::from_utf8_lossy(&prepared.call.body()).into_owned();
        let functions = run.offer.specs().into_iter().map(|tool| tool.name);
        Ok(pb::PreviewTurnResponse {
            revision: run.plan.profile.revision.clone(),
            model: model.id.clone(),
            provider: model.provider.id().to_owned(),
            wire_id: model.target.wire_id.clone(),
            dialect: model.dialect.into(),
            thinking_level: leg.thinking.level.into(),
            tools: functions
                .chain(run.plan.builtins.iter().map(|builtin| builtin.name()))
                .map(str::to_owned)
                .collect(),
            fallback: run
                .route
                .fallbacks
                .iter()
                .filter(|leg| run.can_take(leg))
                .map(|leg| leg.choice.model.id.clone())
                .collect(),
            body_json: run
                .plan
                .canary
                .as_ref()
                .map_or_else(|| body.clone(), |canary| canary.mask(&body)),
            usage: Some(usage),
            cost: Some(model.cost(&usage, Timestamp::now())),
            notices: run.emitter.journal.notices(),
        })
    }
}
