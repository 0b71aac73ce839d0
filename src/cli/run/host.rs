//! Runs turns as a host does: it keeps the conversation, and resumes each pause.

use tonic::{Status, Streaming};
use tonic_types::StatusExt;

use super::screen::Screen;
use super::user::ConsentReply;
use super::{Args, files, questions, user};
use crate::cli::remote::Connection;
use crate::cli::{CommandResult, output};
use crate::conversation::{Conversation, result_message};
use crate::proto::turn_service_client::TurnServiceClient;
use crate::proto::{self as pb, Need, StopKind, part::Kind, turn_event::Event};

/// The command's side of one conversation. It can go on after a turn that failed.
pub struct Host<'a> {
    args: &'a Args,
    client: TurnServiceClient<Connection>,
    conversation: Conversation,
}

impl<'a> Host<'a> {
    pub fn new(args: &'a Args, connection: Connection, profile: String) -> Self {
        Self {
            args,
            client: TurnServiceClient::new(connection),
            conversation: Conversation::new(profile),
        }
    }

    /// Runs one turn to its end. Any ending but a finished answer is an error.
    pub async fn say(&mut self, input: pb::TurnInput) -> CommandResult {
        let request = self.conversation.say(input);
        let mut events = self.send(request).await?;
        loop {
            let done = self.read_until_done(events).await?;
            match done.stop.as_ref().map(pb::Stop::kind).unwrap_or_default() {
                StopKind::Completed => return Ok(()),
                StopKind::Tool => events = self.resume(done.pending).await?,
                kind => return Err(describe_unfinished(kind, done.error.as_ref()).into()),
            }
        }
    }

    /// Goes on from a pause. If the server refuses what was typed in a form, it asks again.
    async fn resume(
        &mut self,
        mut pending: Vec<pb::PendingCall>,
    ) -> CommandResult<Streaming<pb::TurnEvent>> {
        loop {
            let request = self.answer_pause(&pending).await?;
            let has_message = has_message(&request);
            match self.send(request).await {
                Err(status) if is_bad_answer(&status) && !has_message => {
                    output::note(status.message());
                }
                response => return Ok(response?),
            }
            // The results are in the history already.
            pending.retain(|pending| pending.needs() != Need::Result);
        }
    }

    async fn send(
        &mut self,
        mut request: pb::RunTurnRequest,
    ) -> Result<Streaming<pb::TurnEvent>, Status> {
        request.model = self.args.model.model.clone().unwrap_or_default();
        for name in &self.args.tool {
            request.tools.insert(name.clone(), true);
        }

        let response = match self.client.run_turn(request.clone()).await {
            // A server whose secret has changed would otherwise refuse every later message.
            Err(status) if is_bad_token(&status) && can_go_without_token(&request) => {
                self.conversation.forget_pause();
                request.resume = None;
                self.client.run_turn(request).await?
            }
            response => response?,
        };
        Ok(response.into_inner())
    }

    async fn read_until_done(
        &mut self,
        mut events: Streaming<pb::TurnEvent>,
    ) -> CommandResult<pb::Done> {
        let mut screen = Screen::default();
        while let Some(event) = events.message().await? {
            self.conversation.apply(&event);
            if self.args.json {
                output::print_json(&event)?;
            } else if let Some(event) = &event.event {
                self.show(event, &mut screen)?;
            }
            if let Some(Event::Done(done)) = event.event {
                return Ok(done);
            }
        }
        Err("the stream ended before the turn did".into())
    }

    fn show(&self, event: &Event, screen: &mut Screen) -> CommandResult {
        screen.show(event)?;
        // The event only names an answer's files. The copy in the history has their bytes.
        if let Event::Message(_) = event
            && let Some(message) = self.conversation.history().last()
            && message.role() == pb::Role::Assistant
        {
            self.save_files(message, screen)?;
        }
        Ok(())
    }

    fn save_files(&self, message: &pb::Message, screen: &mut Screen) -> CommandResult {
        for part in &message.parts {
            if let Some(Kind::Media(media)) = &part.kind {
                let path = files::save(media, &self.args.save_in)?;
                screen.note(&format!("saved {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// Asks the user about each pending call, and builds the request that resumes the turn. A
    /// message in place of a decision ends the questions, and goes with the request.
    async fn answer_pause(
        &mut self,
        pending: &[pb::PendingCall],
    ) -> CommandResult<pb::RunTurnRequest> {
        let mut decisions = Vec::new();
        let mut answers = Vec::new();
        let mut message = String::new();
        for pending in pending {
            let Some(call) = &pending.call else {
                return Err("the server paused on no call".into());
            };
            if pending.needs() == Need::Answer {
                for question in &pending.questions {
                    answers.push(questions::ask(question).await?);
                }
                continue;
            }
            if pending.needs() != Need::Approval {
                let result = user::ask_result(call).await?;
                self.add_result(result);
                continue;
            }
            match self.consent(call).await? {
                ConsentReply::Decision(decision) => decisions.push(pb::CallDecision {
                    call_id: call.id.clone(),
                    decision: decision.into(),
                    ..Default::default()
                }),
                ConsentReply::Message(text) => {
                    message = text;
                    break;
                }
            }
        }

        let mut request = self
            .conversation
            .resume_with_answers(answers, decisions, Vec::new());
        request.input.get_or_insert_default().text = message;
        Ok(request)
    }

    async fn consent(&self, call: &pb::ToolCall) -> CommandResult<ConsentReply> {
        if self.args.approve.contains(&call.name) {
            return Ok(ConsentReply::Decision(pb::Decision::Approve));
        }
        user::ask_consent(call).await
    }

    /// The result joins the history at once, so that it is not lost if the user leaves a later
    /// question unanswered.
    fn add_result(&mut self, result: pb::ToolResult) {
        self.conversation.apply(&pb::TurnEvent {
            event: Some(Event::Message(result_message(result))),
            ..Default::default()
        });
    }
}

fn describe_unfinished(kind: StopKind, error: Option<&pb::Error>) -> String {
    if let Some(error) = error {
        return output::explain(error);
    }
    let reason = output::spaced(&kind.word());
    format!("the turn stopped before its answer was finished: {reason}")
}

fn is_bad_token(status: &Status) -> bool {
    status
        .get_details_error_info()
        .is_some_and(|info| info.reason == "BAD_TOKEN")
}

fn is_bad_answer(status: &Status) -> bool {
    let Some(details) = status.get_details_bad_request() else {
        return false;
    };
    let mut violations = details.field_violations.iter();
    violations.any(|violation| violation.field.starts_with("resume.answers["))
}

/// A message means something without the pause's token, but a decision or an answer does not.
fn can_go_without_token(request: &pb::RunTurnRequest) -> bool {
    let resume = request.resume.as_ref();
    has_message(request)
        && resume.is_none_or(|resume| resume.decisions.is_empty() && resume.answers.is_empty())
}

fn has_message(request: &pb::RunTurnRequest) -> bool {
    let input = request.input.as_ref();
    input.is_some_and(|input| !input.text.is_empty())
}
