//! `InvokeTool`: one tool call with no model, as a button in a host's interface would make.

use std::sync::Arc;

use super::done::done_event;
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::kernel::engine::Engine;
use crate::kernel::events::{Host, Turn};
use crate::kernel::history::LastCall;
use crate::kernel::outcome::Conclusion;
use crate::kernel::request::{CheckedInvocation, invalid};
use crate::kernel::tools::{
    Arguments, Pause, QueuedCall, ResultReader, Resumption, SavedProgress, SessionPermissions,
    ToolDispatcher, ToolSet,
};
use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, ErrorReason, StopKind};
use crate::tool::{Selection, ToolSupply};

/// The id is fixed, because a resume must make the very call that its token was issued for.
const CALL_ID: &str = "invoke";

/// A host's own call, which passed its checks. It needs the same consent as a model's would, and is
/// traced as a turn.
pub struct ToolInvocation {
    context: TurnContext,
    tools: ToolSet,
    permissions: SessionPermissions,
    calls: Vec<QueuedCall>,
}

impl ToolInvocation {
    /// Returns the invocation, and the stream of its events.
    pub async fn start(
        engine: &Engine,
        request: CheckedInvocation,
    ) -> Result<(Self, Turn), Failure> {
        let selection = Selection::One(&request.tool_name);
        let supply = engine.supply_tools(&request.spec, selection).await?;
        let host = Arc::new(Host::absent());
        let (context, stream) = engine.open_context(request.spec, host, Arc::clone(&supply.tools));
        let requested = request.tools;
        let mut tools = ToolSet::new(
            &context,
            &engine.toolbox,
            &supply,
            requested.dynamic_tools,
            &requested.switches,
        )?;
        let Some(tool) = tools.load_for_invocation(&request.tool_name) else {
            return Err(missing_tool(&context, &supply, &request.tool_name));
        };

        let call = pb::ToolCall {
            id: CALL_ID.to_owned(),
            name: request.tool_name,
            arguments_json: request.arguments_json,
        };
        Arguments::new(&context, &tool, &call)
            .await
            .map_err(|fault| invalid("arguments_json", fault))?;
        let calls = match &request.resume {
            Some(resume) => resumed_calls(&context, resume, &call).await?,
            None => vec![QueuedCall::new(call)],
        };

        let invocation = Self {
            context,
            tools,
            permissions: SessionPermissions::new(requested.session_permissions),
            calls,
        };
        Ok((invocation, stream))
    }

    pub fn context(&self) -> &TurnContext {
        &self.context
    }

    pub async fn run(mut self) -> (Result<pb::InvokeToolResponse, Failure>, TraceRecord) {
        let mut response = self.dispatch().await;
        if let Ok(response) = &mut response {
            response.session_permissions = self.permissions.into_names();
        }

        let conclusion = match &response {
            Ok(response) if response.pending.is_empty() => {
                Conclusion::new(StopKind::Completed, "invoke_tool")
            }
            Ok(_) => Conclusion::new(StopKind::Tool, "invoke_tool"),
            Err(failure) => Conclusion::provider_failed(failure.clone(), false),
        };
        let done = pb::Done {
            usage: Some(pb::Usage::default()),
            ..done_event(&self.context, conclusion)
        };
        (response, self.context.events.finish(done))
    }

    async fn dispatch(&mut self) -> Result<pb::InvokeToolResponse, Failure> {
        let calls = std::mem::take(&mut self.calls);
        let dispatcher = ToolDispatcher {
            context: &self.context,
            tools: &self.tools,
            permissions: &self.permissions,
            reader: ResultReader::Host,
            may_pause: true,
        };
        let mut step = dispatcher.dispatch(calls).await;
        if let Some(failure) = step.store_failure {
            return Err(failure);
        }

        let mut pause = Pause::default();
        if !step.pending.is_empty() {
            pause = Pause::issue(&self.context, step.pending, SavedProgress::default()).await?;
        }
        let credentials = &self.context.spec.tool_credentials;
        let mut response = pb::InvokeToolResponse {
            pending: pause.pending,
            resume_token: pause.token,
            resume_expires_at: pause.expires_at,
            token_refused: credentials.refused().next().is_some(),
            ..Default::default()
        };
        if let Some(output) = step.outputs.pop() {
            response.result = Some(output.result);
            response.for_user = output.for_user;
        }
        Ok(response)
    }
}

/// Says why the tool is not among those that the request may use.
fn missing_tool(context: &TurnContext, supply: &ToolSupply, name: &str) -> Failure {
    if let Some(gap) = supply.gaps.first() {
        return gap.to_failure();
    }
    let needs_token = supply.tools.get(name).and_then(|tool| tool.token_name());
    if needs_token.is_some() && context.spec.profile.allowlist.allows(name) {
        let fault = format!("has no token for `{name}`");
        return Failure::at(ErrorReason::MissingCredentials, "tool_credentials", fault);
    }
    let fault = "is not an HTTP or MCP tool that this profile allows";
    Failure::at(ErrorReason::NotFound, "name", fault)
}

async fn resumed_calls(
    context: &TurnContext,
    resume: &pb::Resume,
    call: &pb::ToolCall,
) -> Result<Vec<QueuedCall>, Failure> {
    let paused = [LastCall {
        call,
        has_result: false,
    }];
    let resumption = Resumption::check(context, resume, &paused, false).await?;
    Ok(resumption.calls)
}
