//! Runs a call that has its consent, on its tool's executor.
//!
//! A new kind of executor is a variant of [`Executor`] and an arm in [`execute`]. The compiler then
//! points to the other matches that must say how it is treated.

use std::ops::Range;

use tokio::time::Instant;

use super::arguments::Arguments;
use super::loader::load_tools;
use super::set::ToolSet;
use crate::kernel::context::TurnContext;
use crate::kernel::events::Unanswered;
use crate::kernel::events::questions::RunTool;
use crate::kernel::prompts::INTERRUPTED;
use crate::kernel::request::TurnKind;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Hook, ToolStatus};
use crate::tool::{CallContext, Executor, Tool, error_result, leave_out_binaries, timeout_message};

/// A call that may run now.
pub(super) struct RunnableCall<'a> {
    pub tool: &'a Tool,
    /// The call as the model wrote it, with its pseudonyms. Events show this one.
    pub written: &'a pb::ToolCall,
    pub arguments: &'a Arguments,
    pub idempotency_key: &'a str,
}

/// A tool's result, and when the tool ran.
pub(super) struct Execution {
    pub result: pb::ToolResult,
    pub time: Range<Instant>,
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
        result: None,
    }));

    let started = Instant::now();
    let result = match call.tool.executor() {
        Executor::Http(_) | Executor::Mcp(_) => run_remote(context, &call).await,
        Executor::Host => run_on_host(context, &call).await?,
        Executor::AskUser => ask_user(context, &call).await?,
        Executor::Loader => {
            load_tools(
                context,
                tools,
                &call.written.id,
                &call.arguments.call.arguments_json,
            )
            .await
        }
    };
    Some(Execution {
        result,
        time: started..Instant::now(),
    })
}

/// Whether only the host can run the tool, and cannot be asked to while the turn runs.
pub(super) fn needs_pause(context: &TurnContext, tool: &Tool) -> bool {
    match tool.executor() {
        Executor::Host | Executor::AskUser => !context.host.has_hook(Hook::RunTool),
        Executor::Http(_) | Executor::Mcp(_) | Executor::Loader => false,
    }
}

/// An interrupt does not stop the call, so that history tells the truth about what it did.
async fn run_remote(context: &TurnContext, call: &RunnableCall<'_>) -> pb::ToolResult {
    let spec = &context.spec;
    let call_context = CallContext {
        subject: &spec.owner.subject,
        tool_context: &spec.tool_context,
        idempotency_key: call.idempotency_key,
        hidden_values: &call.arguments.hidden_values,
        credentials: &spec.tool_credentials,
        transport: context.tool_transport(),
    };
    let mut result = call.tool.run(&call.arguments.call, call_context).await;
    if spec.kind == TurnKind::Conversation {
        leave_out_binaries(&mut result);
    }
    result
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
