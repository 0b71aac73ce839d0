//! One call to a provider: encode it, and read its reply into the draft.

use tokio::time::Instant;

use super::conclusion::{BUDGET, Conclusion};
use super::decide::Outcome;
use super::interrupt::Cause;
use super::meter::estimate_tokens;
use super::permit::{Permit, budget_used_up};
use super::render::{Binding, render};
use super::resolve::Leg;
use super::run::Run;
use super::tally::Tally;
use crate::failure::Failure;
use crate::guard::redact;
use crate::proto::{ErrorReason, NoticeKind, Purpose, StopKind};
use crate::provider::{Call, Ending, ModelEvent, ModelTransport, NetworkModelTransport, Prompt};
use crate::schema::loosen;
use crate::tokens;

/// A request that is ready to send.
pub struct Prepared {
    pub call: Call,
    permit: Permit,
    /// What the reply's state will be sealed to.
    binding: Binding,
    pub dropped_states: usize,
}

impl Run {
    pub(super) async fn call_model(&mut self) -> Outcome {
        if self.skip_failing_model() {
            // What was reserved is the price of the model that was left.
            self.meter.settle().await;
        }
        let permit = match self.permit().await {
            Ok(permit) => permit,
            Err(failure) => return Outcome::Stopped(Conclusion::of_meter(failure)),
        };
        let ready = self
            .prepared
            .take()
            .filter(|prepared| prepared.permit == permit);
        let prepared = match ready.map_or_else(|| self.prepare_within(permit, true), Ok) {
            Ok(prepared) => prepared,
            Err(failure) => {
                self.meter.settle().await;
                return match failure.reason() {
                    ErrorReason::Budget => Outcome::Stopped(Conclusion::of_meter(failure)),
                    _ => Outcome::Failed {
                        failure,
                        cut_off: false,
                    },
                };
            }
        };
        self.draft.expect_pseudonyms();
        if self.progress.purpose == Purpose::Continue && !self.draft.has_output() {
            self.draft.go_on_from(&self.progress.earlier_text());
        }
        self.emitter
            .notice(NoticeKind::StateDropped, prepared.dropped_states, "");
        self.draft.bind(prepared.binding);
        self.progress.provider_calls += 1;

        let (started, mut tally, interrupt) =
            (Instant::now(), Tally::default(), self.interrupt.clone());
        let received = interrupt
            .or(self.receive(prepared.call, permit, &mut tally))
            .await;
        let mut outcome = received.flatten().unwrap_or_else(|cause| {
            interrupt.raise(cause);
            Outcome::Stopped(cause.into())
        });
        if let Outcome::Failed { failure, .. } = &mut outcome {
            self.log_complaint(failure);
        }
        self.account(&outcome, &tally, started);
        self.meter.settle().await;
        self.note_health(&outcome);
        outcome
    }

    /// A caller with no admin rights is not sent a provider's complaint, so the operator can read it in the log.
    /// It can quote the prompt, and with it the canary.
    fn log_complaint(&self, failure: &mut Failure) {
        let mut detail = self.plan.secrets.mask(&failure.detail);
        if let Some(canary) = &self.plan.canary {
            detail = canary.mask(&detail);
        }
        tracing::debug!(
            model = self.route.leg.choice.model.id,
            status = failure.provider_status,
            detail = ?redact(&detail),
            "a provider call failed"
        );
        *failure = failure.clone().with_detail(detail);
    }

    pub(super) async fn permit(&mut self) -> Result<Permit, Failure> {
        if !self.meter.has_cap() {
            return Ok(Permit::uncapped(&self.route.leg.choice));
        }
        let input_tokens = self.input_estimate();
        Box::pin(self.meter.permit(&self.route.leg.choice, input_tokens)).await
    }

    /// Encodes the call on the present leg. A limit that is too low for the model to take is the money's fault.
    pub(super) fn prepare_within(
        &self,
        permit: Permit,
        goes_on: bool,
    ) -> Result<Prepared, Failure> {
        let leg = &self.route.leg;
        self.prepare(leg, permit, goes_on).map_err(|failure| {
            let is_too_low = permit.is_capped
                && self
                    .prepare(leg, Permit::uncapped(&leg.choice), goes_on)
                    .is_ok();
            if is_too_low {
                budget_used_up()
            } else {
                failure
            }
        })
    }

    /// Encodes the conversation for `leg`. `goes_on` adds the reply that this same leg left unfinished.
    fn prepare(&self, leg: &Leg, permit: Permit, goes_on: bool) -> Result<Prepared, Failure> {
        let plan = &self.plan;
        // Concealing can add a secret, so it comes before the schemas make room for them.
        let history = plan
            .secrets
            .conceal(self.transcript.messages(), &self.offer.configured)?;
        let stand_ins = plan.secrets.stand_ins();
        let mut tools = self.offer.specs();
        let loosened_parameters: Vec<_> = tools
            .iter()
            .map(|tool| loosen(tool.parameters, &stand_ins))
            .collect();
        for (tool, loosened) in tools.iter_mut().zip(&loosened_parameters) {
            tool.parameters = loosened.as_ref().unwrap_or(tool.parameters);
        }
        let schema = plan.schema.as_ref().map(|schema| schema.value());
        let loosened_schema = schema.and_then(|schema| loosen(schema, &stand_ins));
        let schema = loosened_schema.as_ref().or(schema);

        let has_tools = !tools.is_empty() || !plan.builtins.is_empty();
        let (format, system) = plan.format_and_system(&leg.choice.model, has_tools, schema);
        let mut rendered = render(&history, &system, &tools, plan, leg, self.kernel.keyring());
        let continuation = self.progress.continuation.as_deref().filter(|_| goes_on);
        if goes_on && continuation.is_none() {
            rendered.messages.extend(self.draft.unfinished_message());
        }
        let call = leg.choice.model.encode(&Prompt {
            target: &leg.choice.model.target,
            system: &system,
            messages: &rendered.messages,
            tools: &tools,
            builtins: &plan.builtins,
            thinking: leg.thinking,
            format,
            max_output_tokens: permit.max_output_tokens,
            temperature: leg.choice.spec.temperature,
            continuation,
            store: plan.request.store,
            previous_interaction_id: Some(plan.request.previous_interaction_id.as_str())
                .filter(|id| !id.is_empty()),
        })?;
        Ok(Prepared {
            call,
            permit,
            binding: rendered.binding,
            dropped_states: rendered.dropped_states,
        })
    }

    pub(super) fn can_take(&self, leg: &Leg) -> bool {
        leg.credential.is_ok()
            && self.meter.check_priced(&leg.choice.model).is_ok()
            && leg.check_modalities(&self.plan, &self.transcript).is_ok()
            && self
                .prepare(leg, Permit::uncapped(&leg.choice), false)
                .is_ok()
    }

    pub(super) fn input_estimate(&self) -> i32 {
        let schema = self
            .plan
            .schema
            .as_ref()
            .map_or(0, |schema| schema.value().to_string().len());
        let history =
            usize::try_from(tokens::weight(self.transcript.messages())).unwrap_or(usize::MAX);
        estimate_tokens(
            history.saturating_add(self.plan.system.len() + self.offer.declared_bytes() + schema),
        )
    }

    async fn receive(
        &mut self,
        call: Call,
        permit: Permit,
        tally: &mut Tally,
    ) -> Result<Outcome, Cause> {
        let stall = self.kernel.limits().reader_stall;
        self.emitter.ready(stall).await?;
        let transport: &dyn ModelTransport = &NetworkModelTransport;
        let sent = async {
            call.send(
                self.route.leg.credential.as_ref().map_err(Failure::clone)?,
                transport,
            )
            .await
        };
        let overdue_at = Instant::now() + self.kernel.limits().first_token_timeout;
        tally.is_billable = true;
        // Boxed, so that what sending needs is freed while the reply streams.
        let mut reply = match Box::pin(sent).await {
            Ok(reply) => reply,
            Err(failure) => {
                // A provider that kept silent may be at work, unlike one that refused or could not be reached.
                tally.is_billable = failure.provider_status == 0 && Instant::now() >= overdue_at;
                return Ok(Outcome::Failed {
                    failure,
                    cut_off: false,
                });
            }
        };
        loop {
            let event = reply.next().await;
            tally.count(&event);
            match event {
                ModelEvent::End(ending) => return Ok(outcome_of(ending, permit)),
                ModelEvent::InteractionId(id) if self.plan.request.store => {
                    self.progress.interaction_id = id
                }
                content => {
                    if let Err(outcome) = self.draft.push(content, &self.emitter) {
                        return Ok(outcome);
                    }
                    self.emitter.ready(stall).await?;
                }
            }
        }
    }

    fn note_health(&mut self, outcome: &Outcome) {
        let (health, endpoint) = (&self.kernel.0.lasting.health, self.route.leg.endpoint());
        if self.route.failures == 0 {
            health.earn_retry(self.route.leg.choice.model.provider.id());
        }
        if let Outcome::Failed { failure, .. } = outcome {
            self.route.failures += 1;
            endpoint
                .into_iter()
                .for_each(|endpoint| health.failed(endpoint, failure));
        } else if self.interrupt.cause().is_none() {
            self.route.succeeded();
            endpoint
                .iter()
                .for_each(|endpoint| health.succeeded(endpoint));
        }
    }
}

fn outcome_of(ending: Ending, permit: Permit) -> Outcome {
    match ending {
        Ending::Stopped {
            kind: StopKind::Completed | StopKind::Tool,
            native,
        } => Outcome::Finished { native },
        Ending::Stopped {
            kind: StopKind::Length,
            ..
        } if permit.is_capped => Outcome::Stopped(Conclusion::new(StopKind::Length, BUDGET)),
        Ending::Stopped {
            kind: StopKind::Filtered,
            native,
        } => {
            let failure = Failure::provider(ErrorReason::ContentFilter, "").with_code(&native);
            Outcome::Stopped(Conclusion::new(StopKind::Filtered, native).because(failure))
        }
        Ending::Stopped { kind, native } => Outcome::Stopped(Conclusion::new(kind, native)),
        Ending::Unfinished { native, token } => Outcome::Unfinished { native, token },
        Ending::Failed(failure) => Outcome::Failed {
            failure,
            cut_off: false,
        },
        Ending::CutOff(failure) => Outcome::Failed {
            failure,
            cut_off: true,
        },
    }
}
