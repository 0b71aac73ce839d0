//! Runs a call that has its consent, on its tool's executor.
//!
//! A new kind of executor is a variant of [`Executor`] and an arm in [`execute`]. The compiler then
//! points to the other matches that must say how it is treated.

use std::ops::Range;

use tokio::time::Instant;

use super::arguments::Arguments;
use super::loader::load_tools;
use super::remote::{RemoteCall, run_remote};
use super::set::ToolSet;
use super::suspended::{SuspendedCall, ToolEnd};
use crate::kernel::context::TurnContext;
use crate::kernel::events::Unanswered;
use crate::kernel::events::questions::RunTool;
use crate::kernel::prompts::INTERRUPTED;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Hook, ToolStatus};
use crate::tool::{Executor, Tool, error_result, timeout_message};

/// A call that may run now.
pub(super) struct RunnableCall<'a> {
    pub tool: &'a Tool,
    /// The call as the model wrote it, with its pseudonyms. Events show this one.
    pub written: &'a pb::ToolCall,
    pub arguments: &'a Arguments,
    pub idempotency_key: &'a str,
    /// Set if the call goes on from a pause, with its questions answered.
    pub answered: Option<&'a SuspendedCall>,
}

pub(super) struct Execution {
    pub end: ToolEnd,
    pub span: RunSpan,
}

/// What a trace says of a tool that ran.
pub(super) struct RunSpan {
    pub time: Range<Instant>,
    /// The id that the tool was given for this span. It may be empty.
    pub id: String,
}

/// Returns `None` if the host will bring the result after a pause.
pub(super) async fn execute(
    context: &TurnContext,
    tools: &ToolSet,
    call: RunnableCall<'_>,
) -> Option<Execution> {
    if needs_pause(context, call.tool) {
        return None;
    }
    context.events.emit(Event::Tool(pb::ToolEvent {
        call: Some(call.written.clone()),
        status: ToolStatus::Started.into(),
        ..Default::default()
    }));

    let started = Instant::now();
    let mut span_id = String::new();
    let end = match call.tool.executor() {
        Executor::Http(_) | Executor::Mcp(_) => {
            let trace = context.trace_context().for_tool_call(call.idempotency_key);
            span_id = trace.span_id;
            let remote = RemoteCall {
                context,
                tool: call.tool,
                written: call.written,
                arguments: call.arguments,
                idempotency_key: call.idempotency_key,
                trace_headers: &trace.headers,
            };
            run_remote(remote, call.answered).await
        }
        Executor::Host => run_on_host(context, &call).await?.into(),
        Executor::AskUser => ask_user(context, &call).await?.into(),
        Executor::Loader => {
            let arguments_json = &call.arguments.call.arguments_json;
            let result = load_tools(context, tools, &call.written.id, arguments_json).await;
            result.into()
        }
    };
    let span = RunSpan {
        time: started..Instant::now(),
        id: span_id,
    };
    Some(Execution { end, span })
}

/// Whether only the host can run the tool, and cannot be asked to while the turn runs.
pub(super) fn needs_pause(context: &TurnContext, tool: &Tool) -> bool {
    match tool.executor() {
        Executor::Host | Executor::AskUser => !context.host.has_hook(Hook::RunTool),
        Executor::Http(_) | Executor::Mcp(_) | Executor::Loader => false,
    }
}

/// A host that does not answer may have run the call, so it is never asked a second time.
async fn run_on_host(context: &TurnContext, call: &RunnableCall<'_>) -> Option<pb::ToolResult> {
    let timeout = call.tool.timeout.unwrap_or(context.limits().tool_timeout);
    let asking = context.ask_host(RunTool(call.arguments.call.clone()), timeout);
    match context.interrupt.run_until_raised(asking).await {
        Ok(Ok(result)) => Some(result),
        Ok(Err(Unanswered::Later)) => None,
        Ok(Err(Unanswered::Failed(reason))) => Some(error_result("", reason)),
        Ok(Err(Unanswered::TimedOut)) => Some(error_result("", timeout_message(timeout))),
        Err(_) => Some(error_result("", INTERRUPTED)),
    }
}

/// A question does no harm by being asked again, so one that has no answer pauses the turn.
async fn ask_user(context: &TurnContext, call: &RunnableCall<'_>) -> Option<pb::ToolResult> {
    let question = RunTool(call.arguments.call.clone());
    let asking = context.ask_host(question, context.approval_timeout());
    match context.interrupt.run_until_raised(asking).await {
        Ok(Ok(result)) => Some(result),
        Ok(Err(Unanswered::Failed(reason))) => Some(error_result("", reason)),
        Ok(Err(Unanswered::Later | Unanswered::TimedOut)) | Err(_) => None,
    }
}
