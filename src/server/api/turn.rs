//! `TurnService`.

use futures_util::StreamExt;
use tonic::{Request, Streaming};

use super::{Api, Reply, answer};
use crate::failure::Failure;
use crate::proto::turn_service_server::TurnService;
use crate::proto::{self as pb, ErrorReason, host_message};
use crate::server::detach;
use crate::server::heartbeat::Events;

#[tonic::async_trait]
impl TurnService for Api {
    type RunTurnStream = Events;
    type RunHostedTurnStream = Events;
    type AttachTurnStream = Events;

    async fn run_turn(&self, request: Request<pb::RunTurnRequest>) -> Reply<Events> {
        answer(request, async |request, pass| {
            pass.grant.check_profile(&request.profile)?;
            if request.detachable {
                let events =
                    Box::pin(detach::start(&self.kernel, request, &pass, &self.writers)).await?;
                return Ok(Events::new(events, self.heartbeat, pass.ticket));
            }
            Ok(Events::new(
                self.kernel.run_turn(request, pass.grant.caller).await?,
                self.heartbeat,
                pass.ticket,
            ))
        })
        .await
    }

    async fn run_hosted_turn(&self, request: Request<Streaming<pb::HostMessage>>) -> Reply<Events> {
        answer(request, async |mut messages, pass| {
            let Ok(Some(pb::HostMessage {
                kind: Some(host_message::Kind::Start(start)),
            })) = messages.message().await
            else {
                return Err(Failure::at(
                    ErrorReason::InvalidRequest,
                    "start",
                    "must be the first message",
                ));
            };
            pass.grant.check_profile(
                start
                    .request
                    .as_ref()
                    .map_or("", |request| &request.profile),
            )?;
            // A message that cannot be read ends the turn, as a second `start` does.
            let unreadable = |_| pb::HostMessage {
                kind: Some(host_message::Kind::Start(pb::Start::default())),
            };
            let messages = messages.map(move |message| message.unwrap_or_else(unreadable));
            Ok(Events::new(
                self.kernel
                    .run_hosted_turn(start, messages, pass.grant.caller)
                    .await?,
                self.heartbeat,
                pass.ticket,
            ))
        })
        .await
    }

    async fn attach_turn(&self, request: Request<pb::AttachTurnRequest>) -> Reply<Events> {
        answer(request, async |request, pass| {
            Ok(Events::new(
                detach::attach(&self.kernel, &request, &pass.grant.caller).await?,
                self.heartbeat,
                pass.ticket,
            ))
        })
        .await
    }

    async fn cancel_turn(
        &self,
        request: Request<pb::CancelTurnRequest>,
    ) -> Reply<pb::CancelTurnResponse> {
        answer(request, async |request, pass| {
            self.kernel
                .cancel_turn(&request, &pass.grant.caller)
                .await
                .map(|()| pb::CancelTurnResponse {})
        })
        .await
    }

    async fn invoke_tool(
        &self,
        request: Request<pb::InvokeToolRequest>,
    ) -> Reply<pb::InvokeToolResponse> {
        answer(request, async |request, pass| {
            pass.grant.check_profile(&request.profile)?;
            self.kernel.invoke_tool(request, pass.grant.caller).await
        })
        .await
    }

    async fn compact_history(
        &self,
        request: Request<pb::CompactHistoryRequest>,
    ) -> Reply<pb::CompactHistoryResponse> {
        answer(request, async |request, pass| {
            pass.grant.check_profile(&request.profile)?;
            self.kernel
                .compact_history(request, pass.grant.caller)
                .await
        })
        .await
    }

    async fn count_tokens(
        &self,
        request: Request<pb::CountTokensRequest>,
    ) -> Reply<pb::CountTokensResponse> {
        answer(request, async |request, pass| {
            if !request.profile.is_empty() {
                pass.grant.check_profile(&request.profile)?;
            }
            // Counting cannot be stopped, so it keeps its ticket if the caller leaves.
            let kernel = self.kernel.clone();
            let counting = tokio::spawn(async move {
                let _ticket = pass.ticket;
                kernel.count_tokens(request).await
            });
            counting.await.map_err(|_| {
                Failure::new(ErrorReason::Internal, "The tokens could not be counted.")
            })?
        })
        .await
    }

    async fn preview_turn(
        &self,
        request: Request<pb::PreviewTurnRequest>,
    ) -> Reply<pb::PreviewTurnResponse> {
        answer(request, async |preview, pass| {
            let request = preview.request.unwrap_or_default();
            pass.grant.check_profile(&request.profile)?;
            self.kernel.preview_turn(request, pass.grant.caller).await
        })
        .await
    }
}
