//! Runs turns as a host does: it keeps the history, and resumes each pause.

use super::history::History;
use super::screen::Screen;
use super::{Args, files, user};
use crate::cli::remote::Connection;
use crate::cli::{Outcome, output};
use crate::proto::turn_service_client::TurnServiceClient;
use crate::proto::{self as pb, StopKind, part::Kind, turn_event::Event};

pub struct Conversation<'a> {
    args: &'a Args,
    client: TurnServiceClient<Connection>,
    /// What every request has in common.
    template: pb::RunTurnRequest,
    history: History,
}

impl<'a> Conversation<'a> {
    pub fn new(args: &'a Args, connection: Connection, template: pb::RunTurnRequest) -> Self {
        Self {
            args,
            client: TurnServiceClient::new(connection),
            template,
            history: History::default(),
        }
    }

    /// Runs one turn to its end. Any ending but a finished answer is an error.
    pub async fn say(&mut self, mut input: pb::TurnInput) -> Outcome {
        input
            .attachments
            .iter()
            .chain(&input.voice)
            .for_each(|media| self.history.remember(media));
        let mut resume = None;
        loop {
            let done = self.call(std::mem::take(&mut input), resume).await?;
            self.template
                .session_permissions
                .clone_from(&done.session_permissions);
            match (
                done.stop.as_ref().map(pb::Stop::kind).unwrap_or_default(),
                &done.error,
            ) {
                (StopKind::Completed, _) => return Ok(()),
                (StopKind::Tool, _) => resume = Some(self.settle(done).await?),
                (_, Some(error)) => return Err(output::explain(error).into()),
                (kind, None) => {
                    let why = output::words(kind.word());
                    return Err(
                        format!("the turn stopped before its answer was finished: {why}").into(),
                    );
                }
            }
        }
    }

    async fn call(
        &mut self,
        input: pb::TurnInput,
        resume: Option<pb::Resume>,
    ) -> Outcome<pb::Done> {
        let input = Some(pb::TurnInput {
            history: self.history.messages.clone(),
            ..input
        });
        let request = pb::RunTurnRequest {
            input,
            resume,
            ..self.template.clone()
        };
        let mut events = self.client.run_turn(request).await?.into_inner();
        let mut screen = Screen::default();
        while let Some(event) = events.message().await? {
            if self.args.json {
                output::print_json(&event)?;
            }
            let Some(event) = event.event else { continue };
            self.history.apply(&event);
            if !self.args.json {
                self.show(&event, &mut screen)?;
            }
            if let Event::Done(done) = event {
                return Ok(done);
            }
        }
        Err("the stream ended before the turn did".into())
    }

    fn show(&self, event: &Event, screen: &mut Screen) -> Outcome {
        screen.show(event)?;
        let is_answer =
            matches!(event, Event::Message(message) if message.role() == pb::Role::Assistant);
        for part in self
            .history
            .messages
            .last()
            .filter(|_| is_answer)
            .iter()
            .flat_map(|message| &message.parts)
        {
            if let Some(Kind::Media(media)) = &part.kind {
                screen.note(&format!(
                    "saved {}",
                    files::save(media, &self.args.save_in)?.display()
                ))?;
            }
        }
        Ok(())
    }

    async fn settle(&mut self, done: pb::Done) -> Outcome<pb::Resume> {
        let mut decisions = Vec::new();
        for pending in &done.pending {
            let call = pending
                .call
                .as_ref()
                .ok_or("the server paused on no call")?;
            if pending.needs() == pb::Need::Approval {
                let approved = self.args.approve.contains(&call.name);
                let decision = if approved {
                    pb::Decision::Approve
                } else {
                    user::consent(call).await?
                };
                decisions.push(pb::CallDecision {
                    call_id: call.id.clone(),
                    decision: decision.into(),
                    ..Default::default()
                });
            } else {
                let part = pb::Part {
                    kind: Some(Kind::ToolResult(user::answer(call).await?)),
                    ..Default::default()
                };
                self.history.messages.push(pb::Message {
                    role: pb::Role::Tool.into(),
                    parts: vec![part],
                    ..Default::default()
                });
            }
        }
        Ok(pb::Resume {
            token: done.resume_token,
            decisions,
        })
    }
}
