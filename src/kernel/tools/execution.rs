//! Runs a call that may run: here, or on the host.

use std::ops::Range;

use tokio::time::Instant;

use super::arguments::Arguments;
use super::loader;
use crate::kernel::host::Unanswered;
use crate::kernel::prompts::INTERRUPTED;
use crate::kernel::run::Run;
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Hook, ToolStatus};
use crate::tool::{
    ASK_USER, CallContext, LOAD_TOOLS, NetworkToolTransport, Tool, ToolTransport, error_result,
    leave_out_binaries, timed_out,
};

pub struct Execution {
    pub result: pb::ToolResult,
    pub time: Range<Instant>,
}

/// `call` is as the model wrote it, for events. `None` when the host will bring the result after a pause.
pub async fn execute(
    run: &Run,
    tool: &Tool,
    call: &pb::ToolCall,
    arguments: &Arguments,
    idempotency_key: &str,
) -> Option<Execution> {
    if tool.runs_on_host() && tool.name() != LOAD_TOOLS && !run.host.has(Hook::RunTool) {
        return None;
    }
    run.emitter.emit(Event::Tool(pb::ToolEvent {
        call: Some(call.clone()),
        status: ToolStatus::Started.into(),
        result: None,
    }));
    let started = Instant::now();
    let result = if tool.name() == LOAD_TOOLS {
        loader::run(run, call, &arguments.value).await
    } else if tool.runs_on_host() {
        on_host(run, tool, &arguments.call).await?
    } else {
        let transport: &dyn ToolTransport = &NetworkToolTransport;
        let context = CallContext {
            subject: &run.plan.owner.subject,
            tool_context: &run.plan.request.tool_context,
            idempotency_key,
            hidden_values: &arguments.hidden_values,
            transport,
        };
        let mut result = tool.run(&arguments.call, context).await;
        if !run.plan.is_invocation {
            leave_out_binaries(&mut result);
        }
        result
    };
    Some(Execution {
        result,
        time: started..Instant::now(),
    })
}

async fn on_host(run: &Run, tool: &Tool, call: &pb::ToolCall) -> Option<pb::ToolResult> {
    let Run {
        host,
        emitter,
        interrupt,
        kernel,
        ..
    } = run;
    let asks_user = tool.name() == ASK_USER;
    let timeout = if asks_user {
        kernel.limits().approval_timeout.min(interrupt.time_left())
    } else {
        tool.timeout.unwrap_or(kernel.limits().tool_timeout)
    };
    let result = |answer| {
        if let Answer::RunTool(result) = answer {
            Some(result)
        } else {
            None
        }
    };
    let failed = |text: String| Some(error_result("", text));
    match interrupt
        .or(host.ask(emitter, Question::RunTool(call.clone()), timeout, result))
        .await
    {
        Ok(Ok(result)) => Some(result),
        Ok(Err(Unanswered::Failed(why))) => failed(why),
        Ok(Err(Unanswered::Later)) => None,
        // A question does no harm by being asked again.
        _ if asks_user => None,
        Ok(Err(Unanswered::TimedOut)) => failed(timed_out(timeout)),
        Err(_) => failed(INTERRUPTED.to_owned()),
    }
}
