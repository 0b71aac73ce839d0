//! Turns that are ended by their host, by a reader that goes away, or by a shutdown.

use futures_util::future::try_join_all;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use super::{partial_answer, unavailable};
use crate::support::*;

#[tokio::test]
async fn a_turn_that_its_owner_cancels_ends_with_done_and_an_estimate() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.script([partial_answer(Ending::Hang)]);
    let request = merged(ask("Hi"), json!({"auto_continue": true}));
    let mut stream = harness.start_turn(&request).await.unwrap();
    let mut answer = TurnEvents::default();
    let turn_id = answer.read_until("started", &mut stream).await["turnId"].clone();
    answer.read_until("text", &mut stream).await;

    let by_another = rpc!(harness, Turns.cancel_turn, {"turn_id": turn_id, "subject": "other"});
    assert_eq!(by_another.unwrap_err().reason, "NOT_FOUND");

    rpc!(harness, Turns.cancel_turn, {"turn_id": turn_id}).unwrap();
    let answer = answer.read_to_end(stream).await;
    assert_eq!(answer.stop_kind(), "CANCELLED");
    assert_eq!(answer.done()["usage"]["estimated"], true);
    assert_eq!(harness.last_trace(1).await["stop"]["native"], "cancelled");
    assert_eq!(harness.provider.requests().len(), 1);
}

/// Starts a server whose model calls a tool, and answers the second step with `second_reply`.
async fn harness_with_two_steps(second_reply: Reply) -> Harness {
    let retry = json!({"initial_backoff": "200s", "max_backoff": "200s"});
    let harness = Harness::with_profile(json!({"model": {"max_steps": 2, "retry": retry}})).await;
    harness
        .provider
        .script([call("unknown", "{}"), second_reply]);
    harness
}

/// Runs a turn, and cancels it at its first event of `kind`.
async fn turn_cancelled_at(harness: &Harness, kind: &str) -> TurnEvents {
    let mut stream = harness.start_turn(&ask("Hi")).await.unwrap();
    let mut answer = TurnEvents::default();
    let started = answer.read_until("started", &mut stream).await;
    answer.read_until(kind, &mut stream).await;

    rpc!(harness, Turns.cancel_turn, {"turn_id": started["turnId"]}).unwrap();
    answer.read_to_end(stream).await
}

#[tokio::test]
async fn a_cancel_in_a_backoff_starts_no_call_and_keeps_the_earlier_count() {
    let harness = harness_with_two_steps(unavailable()).await;
    let answer = turn_cancelled_at(&harness, "notice").await;

    assert_eq!(answer.stop_kind(), "CANCELLED");
    assert_eq!(harness.provider.requests().len(), 2);
    let estimated = field_of_each(&answer.of_kind("tokens"), "/usage/estimated");
    assert_eq!(estimated, [Value::Null]);
}

#[tokio::test]
async fn a_cancel_in_a_later_step_estimates_only_that_step() {
    let harness = harness_with_two_steps(partial_answer(Ending::Hang)).await;
    let answer = turn_cancelled_at(&harness, "text").await;

    assert_eq!(answer.stop_kind(), "CANCELLED");
    assert_eq!(harness.provider.requests().len(), 2);
    let estimated = field_of_each(&answer.of_kind("tokens"), "/usage/estimated");
    assert_eq!(estimated, [Value::Null, Value::Bool(true)]);
}

#[tokio::test]
async fn dropped_streams_close_their_connections_and_free_their_places() {
    let harness = Harness::with_config(json!({}), json!({"limits": {"turns": 200}})).await;
    harness
        .provider
        .respond_with(|_| Reply::Stream(vec![], Ending::Hang));
    let request = ask("Hi");
    let starts = (0..200).map(|_| harness.start_turn(&request));
    let streams = try_join_all(starts).await.unwrap();
    eventually(async || harness.provider.open_replies() == 200).await;

    // A full server refuses turns, but still answers health checks.
    let refusal = harness.refusal(&request).await;
    assert_eq!(refusal.reason, "OVERLOADED");
    assert!(refusal.has_retry_delay);
    let mut health = HealthClient::new(harness.channel.clone());
    health.check(HealthCheckRequest::default()).await.unwrap();

    drop(streams);
    eventually(async || harness.provider.open_replies() == 0).await;
    let trace = harness.last_trace(200).await;
    assert_eq!(trace["stop"]["native"], "disconnected");
    harness.start_turn(&request).await.unwrap();
}

#[tokio::test]
async fn a_reader_that_stalls_holds_the_provider_back_and_is_then_cancelled() {
    let profile = json!({"guardrails": {"canary": false}});
    let config = json!({"limits": {"reader_stall": "200ms"}});
    let harness = Harness::with_config(profile, config).await;
    let evidence = json!({"executed_tools": [{"output": "x".repeat(50_000)}]});
    let chunk = json!({"choices": [{"delta": evidence}]});
    harness
        .provider
        .script([Reply::Endless(format!("data: {chunk}\n\n"))]);

    let _unread = harness.start_turn(&ask("Hi")).await.unwrap();
    let trace = harness.last_trace(1).await;
    assert_eq!(trace["stop"]["native"], "reader_stalled");
}

#[tokio::test]
async fn shutdown_lets_turns_finish_and_then_ends_the_rest_resumably() {
    let config = json!({"limits": {"drain_timeout": "2s"}});
    let mut harness = Harness::with_config(json!({}), config).await;
    harness.provider.script([partial_answer(Ending::Gated)]);
    let finishing = harness.start_turn(&ask("Hi")).await.unwrap();
    eventually(async || harness.provider.open_replies() == 1).await;
    harness.provider.script([partial_answer(Ending::Hang)]);
    let endless = harness.start_turn(&ask("Hi")).await.unwrap();

    harness.shut_down();
    harness.provider.gate.add_permits(1);

    let finished = TurnEvents::default().read_to_end(finishing).await;
    assert_eq!(finished.stop_kind(), "COMPLETED");
    let interrupted = TurnEvents::default().read_to_end(endless).await;
    assert_eq!(interrupted.stop_kind(), "STREAM_INCOMPLETE");
    assert_eq!(interrupted.error_reason(), "SHUTDOWN");
    assert_eq!(interrupted.done()["continuation"]["allowed"], true);
}
