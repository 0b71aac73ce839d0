//! Quotas on turns and on money.

use futures_util::future::join_all;

use crate::money::priced;
use crate::support::*;

#[tokio::test]
async fn each_quota_admits_exactly_its_share_of_a_burst() {
    for (quota, is_free_after) in [
        (json!({"per_day": 5}), false),
        (json!({"in_flight": 5}), true),
        (json!({"usd_per_day": "0.05"}), false),
    ] {
        let harness = Harness::with_profile(priced(json!({"guardrails": {"quota": quota}}))).await;
        harness
            .provider
            .respond_with(|_| Reply::Stream(vec![Piece::Text("Hello.".into())], Ending::Gated));
        let request = ask("Hi");
        let (admitted, refused): (Vec<_>, Vec<_>) =
            join_all((0..50).map(|_| harness.start_turn(&request)))
                .await
                .into_iter()
                .partition(Result::is_ok);
        assert_eq!(admitted.len(), 5, "{quota}");
        assert!(
            refused
                .into_iter()
                .map(Result::unwrap_err)
                .all(|it| it.code == tonic::Code::ResourceExhausted && it.has_retry_delay)
        );
        harness.provider.gate.add_permits(9);
        join_all(
            admitted
                .into_iter()
                .map(|stream| TurnEvents::default().read_to_end(stream.unwrap())),
        )
        .await;
        assert_eq!(
            harness.start_turn(&request).await.is_ok(),
            is_free_after,
            "{quota}"
        );
        assert_eq!(
            harness
                .turn(&merged(request, json!({"subject": "other"})))
                .await
                .stop_kind(),
            "COMPLETED"
        );
    }
}

#[tokio::test]
async fn money_that_was_held_and_not_spent_comes_back() {
    let harness = Harness::with_profile(priced(
        json!({"guardrails": {"quota": {"usd_per_day": "0.01"}}}),
    ))
    .await;
    harness
        .provider
        .script([Reply::Raw(400, &[], String::new()), say("Hello.")]);
    assert_eq!(harness.turn(&ask("Hi")).await.stop_kind(), "PROVIDER_ERROR");
    assert_eq!(harness.turn(&ask("Hi")).await.stop_kind(), "COMPLETED");
    assert_eq!(harness.refusal(&ask("Hi")).await.reason, "QUOTA");
}

#[tokio::test]
async fn money_that_is_only_held_is_worth_waiting_for() {
    let harness = Harness::with_profile(priced(
        json!({"guardrails": {"quota": {"usd_per_day": "0.01"}}}),
    ))
    .await;
    harness
        .provider
        .respond_with(|_| Reply::Stream(vec![Piece::Text("Hello.".into())], Ending::Gated));
    let running = harness.start_turn(&ask("Hi")).await.unwrap();
    assert!(
        harness
            .refusal(&ask("Hi"))
            .await
            .message
            .starts_with("Running turns hold")
    );
    harness.provider.gate.add_permits(1);
    TurnEvents::default().read_to_end(running).await;
    assert!(
        harness
            .refusal(&ask("Hi"))
            .await
            .message
            .ends_with("is used up.")
    );
}

#[tokio::test]
async fn a_resume_is_free_once_and_each_repeat_is_a_turn() {
    let profile = json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}, "guardrails": {"quota": {"per_day": 2}}});
    let harness = Harness::with_config(profile, json!({"tools": [{"name": "clock"}]})).await;
    harness.provider.respond_with(|_| call("clock", "{}"));
    let mut history = Vec::new();
    let pause = harness.chat(ask("When?"), &mut history).await;
    assert_eq!(
        harness
            .refusal(&pause.resume_request(&history, "APPROVE"))
            .await
            .paths,
        ["input.history"]
    );
    history.push(tool_message(&pause.done()["pending"][0]["call"], "Noon."));
    let resume = pause.resume_request(&history, "APPROVE");
    let forged = merged(resume.clone(), json!({"resume": {"token": "forged"}}));
    assert_eq!(
        rpc!(harness, Turns.preview_turn, {"request": forged})
            .unwrap_err()
            .reason,
        "BAD_TOKEN"
    );
    rpc!(harness, Turns.preview_turn, {"request": resume}).unwrap();

    harness.provider.respond_with(|_| call("unknown", "{}"));
    for _ in 0..2 {
        assert_eq!(harness.turn(&resume).await.stop_kind(), "MAX_STEPS");
    }
    assert_eq!(
        harness.provider.requests().len(),
        2,
        "the token carries the first step"
    );
    let padded = format!(" {}", pause.done()["resumeToken"].as_str().unwrap());
    assert_eq!(
        harness
            .refusal(&merged(resume, json!({"resume": {"token": padded}})))
            .await
            .reason,
        "QUOTA"
    );
}

#[tokio::test]
async fn a_model_that_takes_over_gets_a_reservation_of_its_own() {
    let cheap = json!({"price": {"input": "0", "output": "1"}, "max_output_tokens": 10});
    let model = json!({"allow": ["lab/cheap", "lab/m"], "fallback": ["lab/m"], "config": {"lab/cheap": cheap}, "retry": {"max_attempts": 1}});
    let harness = Harness::with_profile(priced(
        json!({"model": model, "guardrails": {"quota": {"usd_per_day": "9"}}}),
    ))
    .await;
    harness.provider.respond_with(|body| {
        if body["model"] == "m" {
            say("Hello.")
        } else {
            Reply::Raw(503, &[], String::new())
        }
    });
    for _ in 0..7 {
        assert_eq!(harness.turn(&ask("Hi")).await.stop_kind(), "COMPLETED");
        assert_eq!(harness.provider.last_body()["max_tokens"], 10);
    }
    assert!(
        harness.provider.requests().len() < 14,
        "the cheap model was skipped in the end"
    );
}
