//! Detachable turns on one replica. `replicas.rs` has them across two.

use crate::support::*;

fn detachable() -> Value {
    merged(ask("Hi"), json!({"detachable": true, "request_id": "r1"}))
}

#[tokio::test]
async fn a_reader_that_drops_and_attaches_gets_every_event_once() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.script([Reply::Stream(
        vec![Piece::Text("Hello.".into())],
        Ending::Gated,
    )]);
    let (mut stream, mut answer) = (
        harness.start_turn(&detachable()).await.unwrap(),
        TurnEvents::default(),
    );
    let id = answer.read_until("started", &mut stream).await["turnId"].clone();
    answer.read_until("text", &mut stream).await;
    drop(stream);
    let stream = harness
        .attach(&json!({"turn_id": id, "after_seq": answer.events.len()}))
        .await
        .unwrap();
    harness.provider.gate.add_permits(1);
    let answer = answer.read_to_end(stream).await;
    assert_eq!(answer.done()["text"], "Hello.");
    assert_eq!(
        (
            harness.turn(&detachable()).await.events,
            harness.provider.requests().len()
        ),
        (answer.events, 1),
        "the same request attaches"
    );
    assert_eq!(
        harness
            .attach(&json!({"turn_id": id, "subject": "other"}))
            .await
            .unwrap_err()
            .reason,
        "NOT_FOUND"
    );
    assert_eq!(
        harness
            .attach(&json!({"turn_id": id, "after_seq": 99}))
            .await
            .unwrap_err()
            .paths,
        ["after_seq"]
    );
    assert_eq!(
        harness
            .hosted_turn(detachable(), &[], |_| Value::Null)
            .await
            .unwrap_err()
            .paths,
        ["detachable"]
    );
}

#[tokio::test]
async fn a_detached_turn_is_cancelled_with_no_reader_or_too_long_a_log() {
    for (limit, value, native) in [
        ("detached_timeout", "100ms", "no_reader"),
        ("detached_log_bytes", "10", "log_full"),
    ] {
        let harness = Harness::with_config(json!({}), json!({"limits": {limit: value}})).await;
        harness.provider.script([Reply::Stream(
            vec![Piece::Text("Hello.".into())],
            Ending::Hang,
        )]);
        harness.start_turn(&detachable()).await.unwrap();
        let trace = harness.last_trace(1).await;
        assert_eq!(
            trace["stop"],
            json!({"kind": "STOP_KIND_CANCELLED", "native": native})
        );
        assert!(trace["error"]["message"].to_string().contains(limit));
    }
}

#[tokio::test]
async fn a_request_id_starts_one_turn_for_as_long_as_its_log_is_kept() {
    let (harness, request) = (Harness::with_profile(json!({})).await, detachable());
    harness.provider.respond_with(|_| say("Hello."));
    assert_eq!(
        harness
            .refusal(&merged(detachable(), json!({"model": "lab/other"})))
            .await
            .paths,
        ["model"]
    );
    futures_util::future::join_all((0..10).map(|_| harness.turn(&request))).await;
    for (minutes, turns) in [(9, 1), (2, 2)] {
        tokio::time::pause();
        tokio::time::advance(std::time::Duration::from_mins(minutes)).await;
        tokio::time::resume();
        assert_eq!(
            (
                harness.turn(&request).await.stop_kind(),
                harness.provider.requests().len()
            ),
            ("COMPLETED", turns)
        );
    }
}
