//! A cluster that loses a replica or its store.

use std::cell::Cell;

use futures_util::future::join_all;

use super::cluster::{Cluster, ask_profile};
use crate::support::*;

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_rolling_restart_under_load_fails_no_turn() {
    let mut cluster = Cluster::start().await;
    cluster.provider.respond_with(|_| say("Hello."));
    let client = cluster.balanced.clone();
    let is_restarting = Cell::new(true);

    let load = join_all((0..4).map(async |_| {
        while is_restarting.get() {
            assert_eq!(client.turn(&ask("Hi")).await.stop_kind(), "COMPLETED");
        }
    }));
    let restarts = async {
        for index in 0..2 {
            let served = cluster.provider.requests().len();
            eventually(async || cluster.provider.requests().len() > served + 20).await;
            cluster.restart_replica(index).await;
        }
        is_restarting.set(false);
    };
    tokio::join!(load, restarts);
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn an_attached_stream_ends_when_the_turns_replica_dies() {
    let mut cluster = Cluster::start().await;
    let turn = cluster.attach_across_replicas().await;

    cluster.kill_replica(0);

    assert_eq!(turn.read_to_end().await.stop_kind(), "STREAM_INCOMPLETE");
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_dead_replicas_slot_is_freed() {
    let mut cluster = Cluster::start().await;
    let silence = Reply::Stream(vec![], Ending::Hang);
    cluster.provider.respond_with(move |_| silence.clone());
    let request = ask_profile("one-in-flight");
    let _running = cluster.first.start_turn(&request).await.unwrap();
    assert_eq!(cluster.second.refusal(&request).await.reason, "QUOTA");

    cluster.kill_replica(0);

    eventually(async || cluster.second.start_turn(&request).await.is_ok()).await;
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn with_the_store_down_only_the_turns_that_need_it_are_refused() {
    let mut cluster = Cluster::start().await;
    let client = cluster.balanced.clone();
    let approval = cluster.approval_of_a_refund(&client, "p").await;
    let with_turn_quota = ask_profile("five-turns");
    let with_money_quota = ask_profile("five-cents");
    let detachable = merged(ask("Hi"), json!({"detachable": true}));
    let with_request_id = merged(detachable.clone(), json!({"request_id": "r1"}));
    cluster.kill_valkey();

    // A turn cannot pause for approval.
    cluster.provider.respond_with(|_| call("refund", "{}"));
    let unpaused = client.turn(&ask("Go.")).await;
    assert_eq!(unpaused.stop_kind(), "STREAM_INCOMPLETE");
    assert_eq!(unpaused.error_reason(), "STORE_UNAVAILABLE");

    cluster.provider.respond_with(|_| say("Hello."));
    let need_the_store = [
        &approval,
        &with_turn_quota,
        &with_money_quota,
        &detachable,
        &with_request_id,
    ];
    for request in need_the_store {
        assert_eq!(client.refusal(request).await.reason, "STORE_UNAVAILABLE");
    }
    assert!(cluster.provider.requests().is_empty());

    for profile in ["p", "fails-open"] {
        let events = client.turn(&ask_profile(profile)).await;
        assert_eq!(events.stop_kind(), "COMPLETED");
    }

    // The store comes back empty.
    cluster.start_valkey().await;
    for replica in [&cluster.first, &cluster.second] {
        eventually(async || replica.start_turn(&with_turn_quota).await.is_ok()).await;
    }
    assert_eq!(
        client.turn(&with_request_id).await.stop_kind(),
        "COMPLETED",
        "a refused request's id is free"
    );
    assert_eq!(client.refusal(&approval).await.reason, "EXPIRED_TOKEN");
    assert!(cluster.provider.tool_requests().is_empty());
}
