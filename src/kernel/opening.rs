//! Opens a turn. Whatever fails here is a refusal: no event has been read and nothing has been spent.

use std::sync::Arc;

use rust_decimal::Decimal;

use super::compaction::Gauge;
use super::emitter::Emitter;
use super::history::{Scrubber, Transcript};
use super::host::Host;
use super::interrupt::Interrupt;
use super::journal::Journal;
use super::meter::Meter;
use super::permit::Permit;
use super::quota::{Purse, QuotaPass};
use super::reply::Draft;
use super::resolve::{Plan, invalid};
use super::run::{Progress, Run};
use super::tools::{Offer, Resumption};
use super::{Caller, Kernel, Turn};
use crate::failure::Failure;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, Purpose};

impl Run {
    pub(super) async fn start(
        kernel: &Kernel,
        request: pb::RunTurnRequest,
        caller: &Caller,
        host: Arc<Host>,
    ) -> Result<(Box<Self>, Turn), Failure> {
        if request.detachable {
            return Err(invalid("detachable", "is only for `RunTurn` on a server"));
        }
        let (mut run, turn) = Self::open(kernel, request, caller, host)?;
        if let Some(hook) = run.missing_hook() {
            let message = format!(
                "This profile needs `RunHostedTurn` with {}.",
                hook.as_str_name()
            );
            return Err(Failure::new(ErrorReason::HookFailed, message));
        }
        run.take_input()?;
        run.resume().await?;
        run.check_first_call().await?;
        run.quota_pass = QuotaPass::request(kernel, &run.plan, caller).await?;
        Ok((run, turn))
    }

    /// Resolves the request and checks its history.
    pub(super) fn open(
        kernel: &Kernel,
        request: pb::RunTurnRequest,
        caller: &Caller,
        host: Arc<Host>,
    ) -> Result<(Box<Self>, Turn), Failure> {
        let mut plan = Plan::new(kernel, request, caller)?;
        let (route, interrupt) = (
            plan.route()?,
            Interrupt::after(kernel.limits().turn_timeout),
        );
        let mut transcript = Transcript::new(
            std::mem::take(&mut plan.input.history),
            "input.history",
            kernel.limits(),
        )?;
        let (emitter, turn) = Emitter::open(
            &plan.turn_id,
            Journal::open(kernel, &plan, caller),
            &interrupt,
        );
        let (profile, model) = (&plan.profile, route.leg.choice.model.id.clone());
        emitter.emit(Event::Started(pb::Started {
            turn_id: plan.turn_id.clone(),
            profile: profile.id().to_owned(),
            revision: profile.revision.clone(),
            model,
        }));
        route.leg.announce(&emitter);

        let mut offer = Offer::new(&kernel.0.toolbox, &mut plan, &host, &emitter)?;
        let mut scrubber = Scrubber::new(&plan.profile.guards.input, &offer.configured);
        transcript.scrub(&mut scrubber);
        scrubber.report(&emitter);
        plan.secrets
            .open_history(transcript.messages_mut(), &offer.configured, &emitter)?;
        offer.recall(&plan.profile, transcript.messages());
        let session_permissions = std::mem::take(&mut plan.request.session_permissions)
            .into_iter()
            .collect();
        let run = Self {
            kernel: kernel.clone(),
            meter: Meter::new(plan.budget, Purse::new(kernel, &plan, caller)),
            gauge: Gauge::new(&plan.input, transcript.messages().len())?,
            progress: Progress {
                purpose: Purpose::Step,
                session_permissions,
                ..Progress::default()
            },
            draft: Draft::new(&plan),
            quota_pass: QuotaPass::default(),
            prepared: None,
            plan,
            host,
            emitter,
            interrupt,
            transcript,
            offer,
            route,
        };
        Ok((Box::new(run), turn))
    }

    /// Refuses a request whose first provider call could not be made.
    pub(super) async fn check_first_call(&mut self) -> Result<(), Failure> {
        let committed = self.transcript.messages().len();
        self.transcript.try_out(&self.progress.queued_input);
        let checked = self.prepare_first_call().await;
        self.transcript.truncate(committed);
        checked
    }

    async fn prepare_first_call(&mut self) -> Result<(), Failure> {
        let leg = &self.route.leg;
        leg.credential.as_ref().map_err(Failure::clone)?;
        leg.check_modalities(&self.plan, &self.transcript)?;
        self.meter.check_priced(&leg.choice.model)?;
        // The calls of a resume run even if there is no money left for the step after them.
        let permit = if self.plan.request.resume.is_some() {
            Permit::uncapped(&leg.choice)
        } else {
            self.permit().await?
        };
        self.prepared = Some(self.prepare_within(permit, false)?);
        Ok(())
    }

    fn missing_hook(&self) -> Option<pb::Hook> {
        let legs = [&self.route.leg].into_iter().chain(&self.route.fallbacks);
        legs.flat_map(|leg| self.plan.profile.required_hooks(&leg.choice))
            .find(|hook| !self.host.has(*hook))
    }

    pub(super) async fn resume(&mut self) -> Result<(), Failure> {
        let Some(resume) = &self.plan.request.resume else {
            return Ok(());
        };
        let has_new_input = !self.plan.continues_pause;
        let calls = self.transcript.last_calls();
        let resumption =
            Resumption::open(&self.kernel, &self.plan, resume, &calls, has_new_input).await?;
        self.check_approved(&resumption.jobs)?;
        self.progress.resumed = resumption.jobs;
        if has_new_input {
            // New input starts a new turn, with steps and a budget of its own.
            self.progress.token_to_spend = resumption.token;
        } else {
            self.progress.steps = resumption.steps;
            self.meter
                .carry_over(resumption.spent.parse().unwrap_or(Decimal::ZERO));
        }
        Ok(())
    }
}
