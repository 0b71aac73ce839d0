//! Runs the compactor, which is an ordinary profile, as a turn within the turn.

use std::sync::Arc;

use futures_util::StreamExt;

use crate::failure::Failure;
use crate::guard::pseudonym::cut_outside_name;
use crate::kernel::host::Host;
use crate::kernel::interrupt::alongside;
use crate::kernel::quota::QuotaPass;
use crate::kernel::run::Run;
use crate::kernel::{Caller, prompts};
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, Purpose, StopKind};

/// A compactor that cannot take a text of this size will take no smaller one either.
const SHORTEST_PIECE: usize = 2048;

impl Run {
    /// What is too long for the compactor is halved, and each summary is folded into the next.
    pub(super) async fn summarize(
        &mut self,
        profile: &str,
        mut pieces: Vec<String>,
    ) -> Result<String, Failure> {
        let mut summary = String::new();
        let mut batch = pieces.len();
        while !pieces.is_empty() {
            batch = batch.min(pieces.len());
            let earlier = if summary.is_empty() {
                String::new()
            } else {
                prompts::summary(&summary)
            };
            let texts = [&earlier].into_iter().chain(&pieces[..batch]);
            let text = prompts::summarize(&prompts::paragraphs(texts.map(String::as_str)));
            match self.ask_compactor(profile, text).await {
                Ok(folded) => {
                    summary = folded;
                    pieces.drain(..batch);
                }
                Err(failure) if failure.reason() != ErrorReason::ContextOverflow => {
                    return Err(failure);
                }
                Err(_) if batch > 1 => batch /= 2,
                // One message, such as one with a long file, can be too much by itself.
                Err(_) if pieces[0].len() > SHORTEST_PIECE => {
                    let middle = cut_outside_name(&pieces[0], pieces[0].len() / 2);
                    let second_half = pieces[0].split_off(middle);
                    pieces.insert(1, second_half);
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(summary)
    }

    async fn ask_compactor(&mut self, profile: &str, text: String) -> Result<String, Failure> {
        if self.calls_left() <= 1 {
            return Err(Failure::new(
                ErrorReason::LimitExceeded,
                "The turn has no provider calls left for a summary.",
            ));
        }
        let (inner, mut events) = self.open_compactor(profile, text).await?;
        let (outer, interrupt) = (self.interrupt.clone(), inner.interrupt.clone());
        let running = alongside(inner.finish(), async {
            interrupt.raise(outer.wait().await)
        });
        let listening = async {
            let mut last = pb::Done::default();
            while let Some(event) = events.next().await {
                match event.event {
                    Some(Event::Tokens(tokens)) => {
                        self.meter.add(
                            &tokens.usage.unwrap_or_default(),
                            &tokens.cost.clone().unwrap_or_default(),
                        );
                        self.emitter.emit(Event::Tokens(pb::Tokens {
                            purpose: Purpose::Compaction.into(),
                            ..tokens
                        }));
                    }
                    Some(Event::Done(done)) => last = done,
                    _ => {}
                }
            }
            last
        };
        let offset = self.emitter.journal.offset(tokio::time::Instant::now());
        let (record, done) = tokio::join!(running, listening);
        for mut call in record.provider_calls {
            call.offset = (crate::trace::elapsed(offset) + crate::trace::elapsed(call.offset))
                .try_into()
                .ok();
            call.set_purpose(Purpose::Compaction);
            self.emitter.journal.provider_call(call);
            self.progress.provider_calls += 1;
        }
        match done.error {
            Some(error) => Err(error.into()),
            None if done.stop.unwrap_or_default().kind() == StopKind::Completed
                && !done.text.trim().is_empty() =>
            {
                Ok(done.text)
            }
            None => Err(Failure::new(
                ErrorReason::InvalidOutput,
                "The compactor gave no whole summary.",
            )),
        }
    }

    /// It spends the turn's money within its own profile's quota too, and has no tools and no compaction of its own.
    async fn open_compactor(
        &mut self,
        profile: &str,
        text: String,
    ) -> Result<(Box<Self>, crate::kernel::Turn), Failure> {
        let outer = &self.plan.request;
        let request = pb::RunTurnRequest {
            profile: profile.to_owned(),
            input: Some(pb::TurnInput {
                text,
                ..Default::default()
            }),
            conversation_id: outer.conversation_id.clone(),
            subject: outer.subject.clone(),
            metadata: outer.metadata.clone(),
            credentials: outer.credentials.clone(),
            ..Default::default()
        };
        let caller = Caller {
            key_name: self.plan.owner.key_name.clone(),
            admin: self.plan.admin,
            ..Caller::default()
        };
        let (mut inner, events) =
            Self::open(&self.kernel, request, &caller, Arc::new(Host::absent()))?;
        self.meter.lend(&mut inner.meter).await;
        inner.gauge.is_off = true;
        inner.offer.withdraw_all();
        inner.take_input()?;
        inner.check_first_call().await?;
        inner.quota_pass = QuotaPass::request(&self.kernel, &inner.plan, &caller).await?;
        Ok((inner, events))
    }
}
