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

/// Where a piece of about `bytes` ends: after a paragraph, which each message is, if one ends soon after that.
fn end_of_piece(text: &str, bytes: usize) -> usize {
    let end = cut_outside_name(text, bytes);
    let slack = &text[end..text.floor_char_boundary(end + bytes / 8)];
    slack.find("\n\n").map_or(end, |at| end + at + 2)
}

impl Run {
    /// What is too long for the compactor is halved, and each summary is folded into the next.
    /// It fails with `ContextOverflow` as soon as it is clear that the turn has too few calls left for that.
    pub(super) async fn summarize(&mut self, profile: &str, text: &str) -> Result<String, Failure> {
        let mut summary = String::new();
        let mut rest = text;
        let mut piece_bytes = text.len();
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(end_of_piece(rest, piece_bytes));
            let earlier = if summary.is_empty() {
                String::new()
            } else {
                prompts::summary(&summary)
            };
            let prompt = prompts::summarize(&prompts::paragraphs([earlier.as_str(), piece]));
            match self.ask_compactor(profile, prompt).await {
                Ok(folded) => {
                    summary = folded;
                    rest = later;
                }
                Err(failure) if failure.reason() == ErrorReason::ContextOverflow => {
                    piece_bytes = piece.len().div_ceil(2);
                    let calls_needed = rest.len().div_ceil(piece_bytes);
                    if calls_needed >= self.calls_left() as usize {
                        return Err(failure);
                    }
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
