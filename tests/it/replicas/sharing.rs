//! What replicas share through the store: approvals, quotas, profiles and running turns.

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;

use super::cluster::{Cluster, ask_profile};
use crate::support::*;

/// Sends `request` through each of `clients` at once, runs the admitted turns to their end, and
/// counts them.
async fn count_admitted(clients: &[&Client], request: &Value) -> usize {
    let outcomes = join_all(clients.iter().map(|client| client.start_turn(request))).await;
    let admitted = outcomes.into_iter().filter_map(Result::ok);
    let turns = admitted.map(|stream| TurnEvents::default().read_to_end(stream));
    join_all(turns).await.len()
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn an_approval_runs_its_call_once_on_any_replica_and_only_for_its_key() {
    let cluster = Cluster::start().await;
    let approval = cluster.approval_of_a_refund(&cluster.first, "p").await;
    cluster.provider.respond_with(|_| say("Done."));

    let stranger = cluster.second.with_key("other");
    assert_eq!(stranger.refusal(&approval).await.reason, "BAD_TOKEN");

    cluster.second.turn(&approval).await;
    join_all((0..10).map(|_| cluster.balanced.turn(&approval))).await;
    assert_eq!(cluster.provider.tool_requests().len(), 1);
    assert_contains(cluster.provider.last_body().to_string(), "signed-by");
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn replicas_share_quotas() {
    let cluster = Cluster::start().await;
    cluster.provider.respond_with(|_| say("Done."));
    for profile in ["five-turns", "five-cents"] {
        let admitted = count_admitted(&[&cluster.balanced; 50], &ask_profile(profile)).await;

        assert_eq!(admitted, 5, "{profile}");
    }
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_profile_that_is_put_on_one_replica_reaches_the_other() {
    let cluster = Cluster::start().await;
    cluster.provider.respond_with(|_| say("Done."));
    let profile = json!({"id": "new", "model": {"allow": ["lab/m"]}});

    rpc!(cluster.first, Profiles.put_profiles, {"profiles": [profile]}).unwrap();

    let request = ask_profile("new");
    eventually(async || cluster.second.start_turn(&request).await.is_ok()).await;
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_resume_is_free_once_among_all_replicas() {
    let cluster = Cluster::start().await;
    let first = &cluster.first;
    let approval = cluster.approval_of_a_refund(first, "five-turns").await;
    cluster.provider.respond_with(|_| say("Done."));

    let replicas = [first, &cluster.second].repeat(10);
    let admitted = count_admitted(&replicas, &approval).await;

    // One is free, and four are what the paused turn left of the day's five.
    assert_eq!(admitted, 1 + 4);
    assert_eq!(cluster.provider.tool_requests().len(), 1);
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn a_turn_can_be_attached_to_and_cancelled_from_the_other_replica_by_its_owner_alone() {
    let cluster = Cluster::start().await;
    let turn = cluster.attach_across_replicas().await;
    let request = json!({"turn_id": turn.id});

    let stranger = cluster.second.with_key("other");
    let refusal = stranger.attach(&request).await.unwrap_err();
    assert_eq!(refusal.reason, "NOT_FOUND");
    let refusal = rpc!(stranger, Turns.cancel_turn, request).unwrap_err();
    assert_eq!(refusal.reason, "NOT_FOUND");

    rpc!(cluster.second, Turns.cancel_turn, request).unwrap();
    assert_eq!(turn.read_to_end().await.stop_kind(), "CANCELLED");
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx"]
async fn one_keys_cancels_cannot_keep_out_anothers() {
    let cluster = Cluster::start().await;
    let silence = Reply::Stream(vec![], Ending::Hang);
    cluster.provider.respond_with(move |_| silence.clone());
    let mut stream = cluster.first.start_turn(&ask("Hi")).await.unwrap();
    let mut events = TurnEvents::default();
    let started = events.read_until("started", &mut stream).await;
    let cancel = json!({"turn_id": started["turnId"]});

    let stranger = cluster.second.with_key("other");
    let mut refusals: FuturesUnordered<_> = (0..400)
        .map(async |_| rpc!(stranger, Turns.cancel_turn, cancel).unwrap_err())
        .collect();
    assert_eq!(refusals.next().await.unwrap().reason, "OVERLOADED");

    rpc!(cluster.second, Turns.cancel_turn, cancel).unwrap();

    while let Some(refusal) = refusals.next().await {
        let reason = refusal.reason.as_str();
        assert!(matches!(reason, "OVERLOADED" | "NOT_FOUND"), "{refusal:?}");
    }
}
