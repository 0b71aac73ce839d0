//! The rules of the service, with no front door.

use std::thread;

use serde_json::json;

use super::handler::Context;
use super::{Admitted, ApiKeys, Credentials, Deadline, Handler, Operation, Service, hash_key};
use crate::config::{Environment, Settings};
use crate::failure::{Failure, Faults};
use crate::kernel::Kernel;
use crate::proto::ErrorReason;

/// A request whose handler always fails with a detail, and so shows that it was reached.
struct Probe {
    profile: &'static str,
}

impl Handler for Probe {
    const OPERATION: Operation = Operation::GetProfile;
    type Response = ();

    fn profile_ids(&self) -> impl IntoIterator<Item = &str> {
        [self.profile]
    }

    async fn handle(self, _: &Context) -> Result<(), Failure> {
        Err(Failure::new(ErrorReason::Unavailable, "Reached.").with_detail("private"))
    }
}

/// Makes a service whose keys are `web` and `ops`, and which has room for one turn.
async fn service() -> Service {
    let sha256 = |key: &str| hex::encode(hash_key(key.as_bytes()));
    let config = json!({
        "auth": {"keys": [
            {"name": "web", "sha256": sha256("web"), "scopes": ["run"], "profiles": ["support-*"]},
            {"name": "ops", "sha256": sha256("ops"), "scopes": ["admin"]},
        ]},
        "limits": {"turns": 1, "request_bytes": 9_000, "held_request_bytes": 10_000},
    });
    let settings = Settings::from_yaml(&config.to_string(), Environment::default()).unwrap();
    let keys = ApiKeys::new(settings.config.auth.as_ref(), &mut Faults::default());
    Service::new(Kernel::new(&settings).await.unwrap(), keys)
}

fn admit(service: &Service, key: &str, operation: Operation) -> Result<Admitted, ErrorReason> {
    let credentials = Credentials {
        api_key: Some(key),
        ..Credentials::default()
    };
    service
        .authenticate(credentials)
        .and_then(|principal| principal.authorize(operation))
        .and_then(|authorized| service.admit(authorized, Deadline::NEVER))
        .map_err(|failure| failure.reason())
}

async fn probe(key: &str, operation: Operation, profile: &'static str) -> Failure {
    let admitted = admit(&service().await, key, operation).unwrap();
    admitted.call(Probe { profile }).await.unwrap_err()
}

#[tokio::test]
async fn an_unknown_key_is_refused() {
    let refusal = admit(&service().await, "other", Operation::RunTurn).err();

    assert_eq!(refusal, Some(ErrorReason::Unauthenticated));
}

#[tokio::test]
async fn the_admin_scope_does_not_include_the_others() {
    let refusal = admit(&service().await, "ops", Operation::RunTurn).err();

    assert_eq!(refusal, Some(ErrorReason::PermissionDenied));
}

#[tokio::test]
async fn no_handler_runs_for_a_profile_that_the_key_does_not_cover() {
    let failure = probe("web", Operation::GetProfile, "staff").await;

    assert_eq!(failure.reason(), ErrorReason::PermissionDenied);
}

#[tokio::test]
async fn no_handler_runs_under_the_rule_of_another_operation() {
    let failure = probe("web", Operation::CancelTurn, "support-chat").await;

    assert_eq!(failure.reason(), ErrorReason::Internal);
}

#[tokio::test]
async fn a_failure_loses_its_detail_for_a_caller_who_is_no_admin() {
    let failure = probe("web", Operation::GetProfile, "support-chat").await;

    assert_eq!(failure.message, "Reached.");
    assert_eq!(failure.detail, "");
}

#[tokio::test]
async fn a_failure_keeps_its_detail_for_an_admin() {
    let failure = probe("ops", Operation::GetProfile, "staff").await;

    assert_eq!(failure.detail, "private");
}

#[tokio::test]
async fn a_turn_keeps_its_room_until_it_is_dropped() {
    let service = service().await;
    let turn = admit(&service, "web", Operation::RunTurn);

    let refusal = admit(&service, "web", Operation::RunTurn).err();
    assert_eq!(refusal, Some(ErrorReason::Overloaded));

    drop(turn);
    assert!(admit(&service, "web", Operation::RunTurn).is_ok());
}

#[tokio::test]
async fn a_full_replica_takes_a_small_cancel() {
    let service = service().await;
    let turn = admit(&service, "web", Operation::RunTurn).unwrap();
    turn.message_room().grow_to(9_000).unwrap();

    let cancel = admit(&service, "web", Operation::CancelTurn).unwrap();
    assert_eq!(cancel.message_room().grow_to(4_096), Ok(()));
}

#[tokio::test]
async fn large_requests_share_one_room_for_their_bytes() {
    let service = service().await;
    let first = admit(&service, "ops", Operation::PutProfiles).unwrap();
    let second = admit(&service, "ops", Operation::PutProfiles).unwrap();
    first.message_room().grow_to(6_000).unwrap();

    let failure = second.message_room().grow_to(6_000).unwrap_err();
    assert_eq!(failure.reason(), ErrorReason::Overloaded);

    drop(first);
    assert_eq!(second.message_room().grow_to(6_000), Ok(()));
}

#[tokio::test]
async fn a_request_that_an_idle_replica_could_not_hold_is_not_told_to_retry() {
    let service = service().await;
    let turn = admit(&service, "web", Operation::RunHostedTurn).unwrap();
    turn.message_room().grow_to(6_000).unwrap();

    let failure = turn.message_room().grow_to(6_000).unwrap_err();

    assert_eq!(failure.reason(), ErrorReason::LimitExceeded);
}

#[tokio::test]
async fn a_name_that_holds_its_share_of_calls_leaves_room_for_another() {
    let service = service().await;
    let mut calls = Vec::new();
    while let Ok(call) = admit(&service, "ops", Operation::GetProfile) {
        calls.push(call);
    }

    assert_eq!(calls.len(), 750);
    assert!(admit(&service, "web", Operation::CancelTurn).is_ok());
}

#[tokio::test]
async fn a_large_list_takes_room_but_the_result_of_a_tool_is_never_refused() {
    let service = service().await;
    let list = admit(&service, "ops", Operation::ListProfiles).unwrap();
    let tool = admit(&service, "web", Operation::InvokeTool).unwrap();

    assert_eq!(list.reserve_response(9_000), Ok(()));
    assert_eq!(list.bytes(), 9_000);
    assert_eq!(tool.reserve_response(9_000), Ok(()));
}

#[tokio::test]
async fn work_leaves_the_async_thread_if_it_is_large_or_many_requests_wait() {
    let service = service().await;
    let call = admit(&service, "ops", Operation::ListProfiles).unwrap();
    let runs_inline = async |bytes| {
        let worker = call.work_on(bytes, async { thread::current().id() }).await;
        worker == thread::current().id()
    };

    assert!(runs_inline(1_000).await);
    assert!(!runs_inline(100_000).await);

    let _waiting: Vec<_> = (0..65).map(|_| call.mark_unanswered()).collect();
    assert!(!runs_inline(1_000).await);
}
