//! The operations that answer with one message.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::StreamExt;

use super::Kernel;
use crate::failure::Failure;
use crate::kernel::background::with_background;
use crate::kernel::caller::Caller;
use crate::kernel::compaction::{count_tokens, signal_for_history};
use crate::kernel::events::Turn;
use crate::kernel::request::{check_token_count_size, choose_model, read_tool_credentials};
use crate::kernel::running::TurnHandle;
use crate::kernel::turn::{self, HistoryCompaction, Placement, ToolInvocation};
use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, ErrorReason};
use crate::tool::{Selection, ToolDemand};

impl Kernel {
    /// Shows the turn's first provider call. It reveals the profile's system text.
    pub async fn preview_turn(
        &self,
        request: pb::RunTurnRequest,
        caller: Caller,
    ) -> Result<pb::PreviewTurnResponse, Failure> {
        let caller = self.with_quota_of(caller, &request.subject).await?;
        let opened = self
            .open_turn(request, caller, Placement::unhosted())
            .await?;
        turn::preview(opened.parts, opened.fields).await
    }

    /// Runs one HTTP or MCP tool with no model, under the profile's checks and consent.
    pub async fn invoke_tool(
        &self,
        request: pb::InvokeToolRequest,
        caller: Caller,
    ) -> Result<pb::InvokeToolResponse, Failure> {
        let caller = self.with_quota_of(caller, &request.subject).await?;
        let checker = self.engine.request_checker();
        let request = checker.check_invocation(request, caller)?;
        let (invocation, stream) = ToolInvocation::start(&self.engine, request).await?;
        let spec = &invocation.context().spec;
        self.count_request(&spec.caller, &spec.owner.subject, Some(&spec.profile))
            .await?;

        let handle = TurnHandle::new(invocation.context());
        self.run_as_turn(handle, stream, invocation.run()).await
    }

    /// Summarizes history now, whatever its size.
    pub async fn compact_history(
        &self,
        request: pb::CompactHistoryRequest,
        caller: Caller,
    ) -> Result<pb::CompactHistoryResponse, Failure> {
        let caller = self.with_quota_of(caller, &request.subject).await?;
        let (parts, stream) = self.open_compaction(request, caller).await?;
        let compaction = HistoryCompaction::start(parts).await?;

        let handle = TurnHandle::new(compaction.context());
        self.run_as_turn(handle, stream, compaction.run()).await
    }

    /// Estimates the tokens in history, as a turn does when it decides whether to compact.
    pub async fn count_tokens(
        &self,
        request: pb::CountTokensRequest,
    ) -> Result<pb::CountTokensResponse, Failure> {
        self.count_tokens_for(request, Caller::default()).await
    }

    /// As [`Self::count_tokens`], under the caller's `per_minute` quotas.
    pub(crate) async fn count_tokens_for(
        &self,
        request: pb::CountTokensRequest,
        caller: Caller,
    ) -> Result<pb::CountTokensResponse, Failure> {
        check_token_count_size(&request, self.limits())?;

        let profiles = self.profiles().current();
        let names = [&request.profile, &request.model, &request.select];
        let mut profile = None;
        let mut policy = None;
        if names.iter().any(|name| !name.is_empty()) {
            let named = profiles.profile(&request.profile)?;
            let chosen = choose_model(named, &request.model, &request.select)?;
            profile = Some(named.as_ref());
            policy = chosen.choice.compaction.as_ref();
        }

        let caller = self.with_quota_of(caller, &request.subject).await?;
        self.count_request(&caller, &request.subject, profile)
            .await?;

        let tokens = count_tokens(request.history).await?;
        let signal = |policy| signal_for_history(policy, tokens, &request.metadata);
        Ok(pb::CountTokensResponse {
            tokens: tokens.try_into().unwrap_or(i32::MAX),
            compaction: policy.and_then(signal),
        })
    }

    /// The configured tools that a profile allows, in order of name.
    pub(crate) async fn list_tools(
        &self,
        profile: &str,
        tool_credentials: BTreeMap<String, String>,
        caller: &Caller,
    ) -> Result<Vec<pb::ToolDeclaration>, Failure> {
        let profile = Arc::clone(self.profiles().current().profile(profile)?);
        let demand = ToolDemand {
            allowlist: &profile.allowlist,
            selection: Selection::All,
            credentials: &read_tool_credentials(tool_credentials)?,
            key_name: &caller.key_name,
            subject: "",
        };
        let supply = self.engine.toolbox.supply(demand, self.workers()).await?;

        let tools = supply.tools.values();
        let allowed = tools.filter(|tool| profile.allowlist.allows(tool.name()));
        Ok(allowed.map(|tool| tool.declaration.clone()).collect())
    }

    /// Runs `work` as a turn is run: it can be cancelled, a drain waits for it, and it is traced.
    async fn run_as_turn<T: Send + 'static>(
        &self,
        handle: TurnHandle,
        mut stream: Turn,
        work: impl Future<Output = (Result<T, Failure>, TraceRecord)> + Send + 'static,
    ) -> Result<T, Failure> {
        let tracer = self.tracer().clone();
        let work = Box::pin(work);
        let task = self.engine.process.running.spawn(handle, async move {
            let (response, record) = work.await;
            tracer.record(record);
            response
        })?;

        // Nobody wants the events. The stream is held so that a caller who leaves stops the work.
        let discard_events = async { while stream.next().await.is_some() {} };
        match with_background(task, discard_events).await {
            Ok(response) => response,
            Err(_) => Err(Failure::new(ErrorReason::Internal, "The request failed.")),
        }
    }
}
