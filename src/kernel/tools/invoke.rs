//! Tools outside a model's turn: listing a profile's, and running one as a button in a UI would.

use std::sync::Arc;

use super::arguments::Arguments;
use super::desk::Settled;
use super::{Job, Pause, Resumption};
use crate::failure::Failure;
use crate::kernel::conclusion::Conclusion;
use crate::kernel::host::Host;
use crate::kernel::resolve::invalid;
use crate::kernel::run::Run;
use crate::kernel::{Caller, Kernel};
use crate::proto::{self as pb, ErrorReason, StopKind};

/// There is one call, and a repeat of the request must make the same one.
const CALL_ID: &str = "invoke";

impl Kernel {
    /// Runs one HTTP or MCP tool with no model, under the profile's checks and consent.
    pub async fn invoke_tool(
        &self,
        request: pb::InvokeToolRequest,
        caller: Caller,
    ) -> Result<pb::InvokeToolResponse, Failure> {
        let pb::InvokeToolRequest {
            profile,
            name,
            arguments_json,
            session_permissions,
            tool_context,
            resume,
            conversation_id,
            subject,
        } = request;
        let request = pb::RunTurnRequest {
            profile,
            session_permissions,
            tool_context,
            conversation_id,
            subject,
            ..Default::default()
        };
        let (mut run, turn) = Run::open(self, request, &caller, Arc::new(Host::absent()))?;
        run.plan.is_invocation = true;
        let tool = run
            .offer
            .available
            .get(&name)
            .filter(|tool| !tool.runs_on_host())
            .cloned();
        let tool = tool.ok_or_else(|| {
            Failure::at(
                ErrorReason::NotFound,
                "name",
                "is not an HTTP or MCP tool that this profile allows",
            )
        })?;
        let call = pb::ToolCall {
            id: CALL_ID.to_owned(),
            name,
            arguments_json,
        };
        Arguments::new(&tool, &call, &run.plan.secrets)
            .map_err(|fault| invalid("arguments_json", fault))?;
        run.offer.loaded.insert(call.name.clone(), tool);
        let jobs = match &resume {
            Some(resume) => {
                Resumption::open(self, &run.plan, resume, &[(&call, false)], false)
                    .await?
                    .jobs
            }
            None => vec![Job::new(call)],
        };
        self.run_aside(run, turn, |run| Box::pin(run.invoke(jobs)))
            .await
    }

    /// The configured tools that a profile allows, by name.
    pub(crate) fn list_tools(&self, profile: &str) -> Result<Vec<pb::ToolDeclaration>, Failure> {
        let profiles = self.profiles().current();
        let (allowlist, tools) = (
            &profiles.profile(profile)?.allowlist,
            self.0.toolbox.tools(),
        );
        Ok(tools
            .values()
            .filter(|tool| allowlist.allows(tool.name()))
            .map(|tool| tool.declaration.clone())
            .collect())
    }
}

impl Run {
    async fn invoke(
        &mut self,
        jobs: Vec<Job>,
    ) -> Result<(pb::InvokeToolResponse, Conclusion), Failure> {
        let (mut response, mut kind) = (pb::InvokeToolResponse::default(), StopKind::Completed);
        for (call, settled) in self.settle_all(jobs).await {
            match settled {
                Settled::Done(result) => response.result = Some(result),
                Settled::Unclaimed(failure) => return Err(failure),
                Settled::Waits(need) => {
                    let pending = vec![pb::PendingCall {
                        call: Some(call),
                        needs: need.into(),
                    }];
                    let pause =
                        Pause::issue(&self.kernel, &self.plan, pending, 0, self.meter.spent())
                            .await?;
                    (
                        response.pending,
                        response.resume_token,
                        response.resume_expires_at,
                    ) = (pause.pending, pause.token, pause.expires_at);
                    kind = StopKind::Tool;
                }
            }
        }
        response.session_permissions = self.progress.session_permissions.iter().cloned().collect();
        Ok((response, Conclusion::new(kind, "invoke_tool")))
    }
}
