//! Questions that pause a turn.

use std::time::Duration;

use serde_json::json;

use super::{Shop, Step, accept, accepted, asks, finishes};
use crate::kernel::caller::Caller;
use crate::kernel::prompts::QUESTION_UNANSWERED;
use crate::kernel::testing::{ask, result_text, tool_result};
use crate::limits::MAX_QUESTION_ROUNDS;
use crate::proto::{self as pb, Decision, ErrorReason, Need};

#[tokio::test]
async fn an_answer_goes_to_the_server_and_nowhere_else() {
    let shop = Shop::new([asks(&["where"], "state-1"), finishes()]).await;
    let paused = shop.run(ask("Go.")).await.unwrap();
    assert_eq!(paused.done().pending[0].needs(), Need::Answer);
    assert_eq!(paused.question().server, "shop");
    assert_eq!(paused.question().call_id, "c1");

    let resumed = shop.run(paused.answer("Oslo")).await.unwrap();

    assert_eq!(resumed.result(), "Ordered.");
    let requests = shop.requests();
    let expected = json!({
        "key": requests[0]["key"],
        "responses": {"where": accepted("Oslo")},
        "state": "state-1",
    });
    assert_eq!(requests[1], expected);
    assert!(!shop.model_has_seen("Oslo"));
    assert!(!format!("{:?}", resumed.events).contains("Oslo"));
}

#[tokio::test]
async fn a_bad_resume_is_refused_and_the_token_stays_good() {
    let shop = Shop::new([asks(&["where"], "s"), finishes()]).await;
    let paused = shop.run(ask("Go.")).await.unwrap();
    let good = accept(paused.question(), "Oslo");
    let mut without_the_tool = paused.answer("Oslo");
    without_the_tool.tools.insert("shop_order".into(), false);
    let bad_requests = [
        paused.answer(7),
        paused.resume(Vec::new(), ""),
        paused.resume(vec![good.clone(), good], ""),
        paused.resume(vec![accept(&pb::Elicitation::default(), "Oslo")], ""),
        without_the_tool,
    ];

    for request in bad_requests {
        let failure = shop.run(request).await.err().unwrap();
        assert_eq!(failure.reason(), ErrorReason::InvalidRequest);
        assert!(failure.faults()[0].path.starts_with("resume.answers"));
    }

    let resumed = shop.run(paused.answer("Oslo")).await.unwrap();
    assert_eq!(resumed.result(), "Ordered.");
}

#[tokio::test]
async fn each_round_runs_once_whichever_of_its_tokens_is_resumed() {
    let shop = Shop::new([asks(&["from"], "s1"), asks(&["to"], "s2"), finishes()]).await;
    let first = shop.run(ask("Go.")).await.unwrap();
    let second = shop.run(first.answer("Oslo")).await.unwrap();
    shop.fixture.clock.advance(Duration::from_hours(1));
    let second_again = shop.run(first.answer("Oslo")).await.unwrap();
    assert_eq!(second_again.question(), second.question());
    assert_eq!(
        second_again.done().resume_expires_at,
        second.done().resume_expires_at
    );

    let finished = shop.run(second.answer("Rome")).await.unwrap();
    let repeated = shop.run(second_again.answer("Bern")).await.unwrap();

    assert_eq!(finished.result(), "Ordered.");
    assert_eq!(repeated.result(), "Ordered.");
    assert_eq!(shop.requests().len(), 3);
    assert_eq!(
        shop.requests()[2]["responses"],
        json!({"to": accepted("Rome")})
    );
}

#[tokio::test]
async fn an_approved_call_that_asks_needs_no_second_approval() {
    let shop = Shop::calling("shop_pay", [asks(&["where"], "s"), finishes()]).await;
    let unapproved = shop.run(ask("Go.")).await.unwrap();
    let mut approval = unapproved.resume(Vec::new(), "");
    approval
        .resume
        .as_mut()
        .unwrap()
        .decisions
        .push(pb::CallDecision {
            call_id: "c1".into(),
            decision: Decision::Approve.into(),
            ..Default::default()
        });
    shop.run(approval.clone()).await.unwrap();
    let asking = shop.run(approval).await.unwrap();

    let finished = shop.run(asking.answer("Oslo")).await.unwrap();

    assert_eq!(finished.result(), "Ordered.");
    let requests = shop.requests();
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0]["key"], requests[1]["key"]);
}

#[tokio::test]
async fn new_input_closes_the_question() {
    let shop = Shop::new([asks(&["where"], "s")]).await;
    let paused = shop.run(ask("Go.")).await.unwrap();

    let closed = shop.run(paused.resume(Vec::new(), "Stop.")).await.unwrap();
    let late = shop.run(paused.answer("Oslo")).await.err().unwrap();

    assert_eq!(closed.result(), QUESTION_UNANSWERED);
    assert_eq!(closed.done().text, "Done.");
    assert_eq!(late.reason(), ErrorReason::ExpiredToken);
    assert_eq!(shop.requests().len(), 1);
}

#[tokio::test]
async fn new_input_with_an_earlier_token_closes_the_later_round() {
    let shop = Shop::new([asks(&["where"], "s"), asks(&["when"], "t")]).await;
    let first = shop.run(ask("Go.")).await.unwrap();
    let second = shop.run(first.answer("Oslo")).await.unwrap();

    let closed = shop.run(first.resume(Vec::new(), "Stop.")).await.unwrap();
    let late = shop.run(second.answer("Oslo")).await.unwrap();

    assert_eq!(closed.result(), QUESTION_UNANSWERED);
    assert_eq!(late.result(), QUESTION_UNANSWERED);
    assert_eq!(shop.requests().len(), 2);
}

#[tokio::test]
async fn new_input_with_an_earlier_token_learns_that_the_call_has_finished() {
    let shop = Shop::new([asks(&["where"], "s"), asks(&["when"], "t"), finishes()]).await;
    let first = shop.run(ask("Go.")).await.unwrap();
    let second = shop.run(first.answer("Oslo")).await.unwrap();
    shop.run(second.answer("Oslo")).await.unwrap();

    let next = shop.run(first.resume(Vec::new(), "Well?")).await.unwrap();

    assert_eq!(next.result(), "Ordered.");
}

#[tokio::test]
async fn an_expired_question_takes_no_answer_but_lets_the_user_go_on() {
    let shop = Shop::new([asks(&["where"], "s")]).await;
    let paused = shop.run(ask("Go.")).await.unwrap();
    shop.fixture.clock.advance(Duration::from_hours(25));

    let late = shop.run(paused.answer("Oslo")).await.err().unwrap();
    let next = shop.run(paused.resume(Vec::new(), "Hello?")).await.unwrap();

    assert_eq!(late.reason(), ErrorReason::ExpiredToken);
    assert_eq!(next.done().text, "Done.");
}

#[tokio::test]
async fn a_host_may_give_the_call_a_result_instead() {
    let shop = Shop::new([asks(&["where"], "s")]).await;
    let mut paused = shop.run(ask("Go.")).await.unwrap();
    paused.history.push(tool_result("c1", "No such tool here."));

    let resumed = shop.run(paused.resume(Vec::new(), "")).await.unwrap();

    assert_eq!(resumed.done().text, "Done.");
    assert!(shop.model_has_seen("No such tool here."));
    assert_eq!(shop.requests().len(), 1);
}

#[tokio::test]
async fn a_server_that_never_stops_asking_meets_a_limit() {
    let shop = Shop::new((0..=MAX_QUESTION_ROUNDS).map(|_| asks(&["where"], "s"))).await;

    let mut turn = shop.run(ask("Go.")).await.unwrap();
    for _ in 0..MAX_QUESTION_ROUNDS {
        turn = shop.run(turn.answer("Oslo")).await.unwrap();
    }

    assert!(turn.result().contains("limit of 32 times"));
}

#[tokio::test]
async fn a_state_alone_is_sent_back_without_the_answers() {
    let shop = Shop::new([asks(&["where"], "s1"), asks(&[], "s2"), finishes()]).await;
    let paused = shop.run(ask("Go.")).await.unwrap();

    let resumed = shop.run(paused.answer("Oslo")).await.unwrap();

    assert_eq!(resumed.result(), "Ordered.");
    assert_eq!(shop.requests()[2]["state"], "s2");
    assert_eq!(shop.requests()[2]["responses"], json!(null));
}

#[tokio::test]
async fn a_server_that_only_sends_states_meets_the_timeout() {
    let shop = Shop::new((0..40).map(|_| asks(&[], "s"))).await;

    let turn = shop.run(ask("Go.")).await.unwrap();

    assert!(turn.result().contains("timed out"));
}

#[tokio::test]
async fn a_form_that_cannot_be_checked_is_not_put_to_the_user() {
    let params = json!({"message": "?", "requestedSchema": {"type": 7}});
    let requests = json!({"a": {"method": "elicitation/create", "params": params}});
    let result = json!({"resultType": "input_required", "inputRequests": requests});
    let shop = Shop::new([Step::Reply(result)]).await;

    let turn = shop.run(ask("Go.")).await.unwrap();

    assert!(turn.result().contains("a form whose schema"));
}

#[tokio::test]
async fn an_invocation_pauses_and_goes_on_as_a_turn_does() {
    let shop = Shop::new([asks(&["where"], "s"), finishes()]).await;
    let kernel = &shop.fixture.kernel;
    let mut request = pb::InvokeToolRequest {
        profile: "agent".into(),
        name: "shop_order".into(),
        ..Default::default()
    };
    let paused = kernel
        .invoke_tool(request.clone(), Caller::default())
        .await
        .unwrap();
    request.resume = Some(pb::Resume {
        token: paused.resume_token,
        answers: vec![accept(&paused.pending[0].questions[0], "Oslo")],
        ..Default::default()
    });

    let response = kernel
        .invoke_tool(request, Caller::default())
        .await
        .unwrap();

    assert_eq!(result_text(&response.result.unwrap()), "Ordered.");
}
