//! Runs a call to an HTTP or MCP tool, through as many rounds of questions as the host can answer
//! while the turn runs.

use async_trait::async_trait;
use serde_json::value::RawValue;

use super::arguments::Arguments;
use super::elicitation::{Asker, too_many_rounds};
use super::progress::ProgressReporter;
use super::suspended::{AskedQuestion, SuspendedCall, ToolEnd};
use super::token::fingerprint;
use crate::kernel::background::with_background;
use crate::kernel::context::TurnContext;
use crate::kernel::request::TurnKind;
use crate::limits::MAX_QUESTION_ROUNDS;
use crate::proto::{self as pb, NoticeKind};
use crate::tool::question::unfinished_message;
use crate::tool::{
    CallContext, CallListener, CallOutcome, Continuation, InputRequired, Tool, leave_out_binaries,
};

pub(super) struct RemoteCall<'a> {
    pub context: &'a TurnContext,
    pub tool: &'a Tool,
    /// The call as the model wrote it.
    pub written: &'a pb::ToolCall,
    pub arguments: &'a Arguments,
    pub idempotency_key: &'a str,
    pub trace_headers: &'a [(&'static str, String)],
}

/// Passes on to the host what a server says while its call runs.
struct Listener<'a> {
    progress: ProgressReporter<'a>,
    asker: Asker<'a>,
}

/// `answered` is set if the call goes on from a pause.
pub(super) async fn run_remote(call: RemoteCall<'_>, answered: Option<&SuspendedCall>) -> ToolEnd {
    let listener = Listener {
        progress: ProgressReporter::new(call.context, call.tool, &call.written.id),
        asker: Asker::new(call.context, call.tool, &call.written.id),
    };
    let mut round = answered.map_or(0, |answered| answered.round);
    let mut continuation = answered.map(SuspendedCall::continuation);
    loop {
        let input = match call.send(continuation.as_ref(), &listener).await {
            CallOutcome::InputRequired(input) => input,
            CallOutcome::Finished(mut output) => {
                if call.context.spec.kind == TurnKind::Conversation {
                    leave_out_binaries(&mut output.result);
                }
                if output.result.is_error {
                    call.report_refused_token();
                }
                return ToolEnd::Finished(output);
            }
        };

        round += 1;
        let suspended = match Box::pin(call.ask(input, round, &listener.asker)).await {
            Ok(suspended) => suspended,
            Err(fault) => return ToolEnd::error(unfinished_message(&fault)),
        };
        if !suspended.open_questions().is_empty() {
            return ToolEnd::Suspended(Box::new(suspended));
        }
        continuation = Some(suspended.continuation());
    }
}

impl RemoteCall<'_> {
    /// An interrupt does not stop the call, so that history tells the truth about what it did.
    async fn send(
        &self,
        continuation: Option<&Continuation>,
        listener: &Listener<'_>,
    ) -> CallOutcome {
        let spec = &self.context.spec;
        let call_context = CallContext {
            subject: &spec.owner.subject,
            tool_context: &spec.tool_context,
            idempotency_key: self.idempotency_key,
            hidden_values: &self.arguments.hidden_values,
            credentials: &spec.tool_credentials,
            trace_context: self.trace_headers,
            continuation,
            listener,
            transport: self.context.tool_transport(),
        };
        let running = self.tool.run(&self.arguments.call, call_context);
        let outcome = with_background(running, listener.progress.keep_sending()).await;
        listener.progress.flush();
        outcome
    }

    fn report_refused_token(&self) {
        if let Some(name) = self.tool.token_name()
            && let Some(token) = self.context.spec.tool_credentials.get(name)
            && token.was_refused()
        {
            self.context
                .events
                .notice(NoticeKind::ToolTokenRefused, 1, name);
        }
    }

    /// Asks one question after another, until the host cannot answer one. An error follows the
    /// words "its server".
    async fn ask(
        &self,
        input: InputRequired,
        round: u32,
        asker: &Asker<'_>,
    ) -> Result<SuspendedCall, String> {
        if round > MAX_QUESTION_ROUNDS {
            return Err(too_many_rounds());
        }
        let mut questions = Vec::new();
        for keyed in input.questions {
            questions.push(AskedQuestion {
                key: keyed.key,
                question: asker.prepare(keyed.question).await?,
                response: None,
            });
        }

        for asked in &mut questions {
            asked.response = asker.ask(&asked.question).await;
            if asked.response.is_none() {
                break;
            }
        }
        Ok(SuspendedCall {
            fingerprint: fingerprint(self.written),
            idempotency_key: self.idempotency_key.to_owned(),
            round,
            request_state: input.request_state,
            questions,
            ..Default::default()
        })
    }
}

#[async_trait]
impl CallListener for Listener<'_> {
    fn progress(&self, params: &RawValue) {
        self.progress.receive(params);
    }

    async fn elicit(&self, params: &RawValue) -> Box<RawValue> {
        let response = self.asker.ask_in_call(params).await;
        RawValue::from_string(response).unwrap_or_default()
    }
}
