//! Runs turns as a host does: it keeps the history, and resumes each pause.

use tonic::{Status, Streaming};
use tonic_types::StatusExt;

use super::history::History;
use super::screen::Screen;
use super::user::Reply;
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
    /// The token of the pause that history ends with. New input takes it along, so that the server can tell the
    /// model that the waiting calls were not run.
    resume_token: Option<String>,
}

impl<'a> Conversation<'a> {
    pub fn new(args: &'a Args, connection: Connection, template: pb::RunTurnRequest) -> Self {
        Self {
            args,
            client: TurnServiceClient::new(connection),
            template,
            history: History::default(),
            resume_token: None,
        }
    }

    /// Runs one turn to its end. Any ending but a finished answer is an error.
    pub async fn say(&mut self, mut input: pb::TurnInput) -> Outcome {
        input
            .attachments
            .iter()
            .chain(&input.voice)
            .for_each(|media| self.history.remember(media));
        let mut decisions = Vec::new();
        loop {
            let done = self.call(input, decisions).await?;
            self.template
                .session_permissions
                .clone_from(&done.session_permissions);
            match (
                done.stop.as_ref().map(pb::Stop::kind).unwrap_or_default(),
                &done.error,
            ) {
                (StopKind::Completed, _) => return Ok(()),
                (StopKind::Tool, _) => (input, decisions) = self.settle(&done).await?,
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
        decisions: Vec<pb::CallDecision>,
    ) -> Outcome<pb::Done> {
        let mut events = self.open(input, decisions).await?;
        let mut screen = Screen::default();
        while let Some(event) = events.message().await? {
            if self.args.json {
                output::print_json(&event)?;
            }
            let Some(event) = event.event else { continue };
            self.history.apply(&event);
            self.track_pause(&event);
            if !self.args.json {
                self.show(&event, &mut screen)?;
            }
            if let Event::Done(done) = event {
                return Ok(done);
            }
        }
        Err("the stream ended before the turn did".into())
    }

    async fn open(
        &mut self,
        input: pb::TurnInput,
        decisions: Vec<pb::CallDecision>,
    ) -> Outcome<Streaming<pb::TurnEvent>> {
        let can_do_without_token = !input.text.is_empty() && decisions.is_empty();
        let resume = self
            .resume_token
            .clone()
            .map(|token| pb::Resume { token, decisions });
        let mut request = pb::RunTurnRequest {
            input: Some(pb::TurnInput {
                history: self.history.messages.clone(),
                ..input
            }),
            resume,
            ..self.template.clone()
        };
        let response = match self.client.run_turn(request.clone()).await {
            // A server whose secret has changed would otherwise refuse every message from here on.
            Err(status) if can_do_without_token && is_bad_token(&status) => {
                self.resume_token = None;
                request.resume = None;
                self.client.run_turn(request).await
            }
            response => response,
        };
        Ok(response?.into_inner())
    }

    fn track_pause(&mut self, event: &Event) {
        match event {
            Event::Done(done) if !done.resume_token.is_empty() => {
                self.resume_token = Some(done.resume_token.clone());
            }
            Event::Done(_) => self.resume_token = None,
            // History has gone past the pause, even if the stream now breaks.
            Event::Message(message) if message.role() != pb::Role::Tool => self.resume_token = None,
            _ => {}
        }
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

    /// Asks about each pending call. The input is empty, unless the user cut that short with a message.
    async fn settle(&mut self, done: &pb::Done) -> Outcome<(pb::TurnInput, Vec<pb::CallDecision>)> {
        let mut input = pb::TurnInput::default();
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
                    match user::consent(call).await? {
                        Reply::Decision(decision) => decision,
                        Reply::Message(text) => {
                            input.text = text;
                            break;
                        }
                    }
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
        Ok((input, decisions))
    }
}

fn is_bad_token(status: &Status) -> bool {
    status
        .get_details_error_info()
        .is_some_and(|info| info.reason == "BAD_TOKEN")
}
