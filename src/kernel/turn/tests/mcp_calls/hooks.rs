//! Questions that a host answers while the turn runs.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::mpsc::unbounded_channel;

use super::{EndedTurn, Shop, Step, accept, accepted, asks, finishes, form};
use crate::kernel::caller::Caller;
use crate::kernel::testing::ask;
use crate::limits::{Limits, MAX_QUESTION_ROUNDS};
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Hook, NoticeKind, host_message};

async fn run_hosted(shop: &Shop, host: impl AsyncFn(pb::Elicitation) -> Answer) -> EndedTurn {
    let start = pb::Start {
        request: Some(ask("Go.")),
        hooks: vec![Hook::Elicit.into()],
    };
    let (sender, mut receiver) = unbounded_channel();
    let messages = stream::poll_fn(move |context| receiver.poll_recv(context));
    let starting = shop
        .fixture
        .kernel
        .run_hosted_turn(start, messages, Caller::default());
    let mut turn = starting.await.unwrap();

    let mut events = Vec::new();
    while let Some(numbered) = turn.next().await {
        let event = numbered.event.unwrap();
        if let Event::HostRequest(request) = event.clone()
            && let Some(Question::Elicit(question)) = request.question
        {
            let reply = pb::HostReply {
                request_id: request.id,
                answer: Some(host(question).await),
            };
            let kind = Some(host_message::Kind::Reply(reply));
            _ = sender.send(pb::HostMessage { kind });
        }
        events.push(event);
    }
    EndedTurn::new(Vec::new(), events)
}

async fn answer_oslo(question: pb::Elicitation) -> Answer {
    Answer::Elicit(accept(&question, "Oslo"))
}

fn cancellations(turn: &EndedTurn) -> usize {
    let notices = turn.done().notices.iter();
    notices
        .filter(|notice| notice.kind() == NoticeKind::QuestionCancelled)
        .count()
}

#[tokio::test]
async fn a_hook_answers_each_round_with_no_pause() {
    let shop = Shop::new([asks(&["from"], "s1"), asks(&["to"], "s2"), finishes()]).await;

    let turn = run_hosted(&shop, answer_oslo).await;

    assert_eq!(turn.result(), "Ordered.");
    assert_eq!(
        shop.requests()[2]["responses"],
        json!({"to": accepted("Oslo")})
    );
}

#[tokio::test]
async fn later_pauses_on_the_questions_that_are_left() {
    let shop = Shop::new([asks(&["to", "from"], "s"), finishes()]).await;
    let host = async |question: pb::Elicitation| match question.message.as_str() {
        "to" => answer_oslo(question).await,
        _ => Answer::Later(pb::Later {}),
    };
    let paused = run_hosted(&shop, host).await;
    assert_eq!(paused.done().pending[0].questions.len(), 1);

    shop.run(paused.answer("Rome")).await.unwrap();

    let expected = json!({"to": accepted("Oslo"), "from": accepted("Rome")});
    assert_eq!(shop.requests()[1]["responses"], expected);
}

#[tokio::test]
async fn a_hook_is_told_what_was_wrong_and_asked_again() {
    let shop = Shop::new([Step::Elicit(form("Where?")), finishes()]).await;
    let host = async |question: pb::Elicitation| {
        if question.rejection.contains("/city") {
            answer_oslo(question).await
        } else {
            Answer::Elicit(accept(&question, 7))
        }
    };

    run_hosted(&shop, host).await;

    assert_eq!(*shop.server.responses.lock(), [accepted("Oslo")]);
}

#[tokio::test]
async fn an_open_call_is_told_cancel_when_the_hook_gives_no_good_answer() {
    let shop = Shop::new([
        Step::Elicit(form("fail")),
        Step::Elicit(form("later")),
        Step::Elicit(form("misfit")),
        Step::Elicit(json!({"mode": "url", "url": "ftp://shop.example"})),
        finishes(),
    ])
    .await;
    let host = async |question: pb::Elicitation| match question.message.as_str() {
        "fail" => Answer::Failed("No screen.".into()),
        "later" => Answer::Later(pb::Later {}),
        _ => Answer::Elicit(accept(&question, 7)),
    };

    let turn = run_hosted(&shop, host).await;

    assert_eq!(
        *shop.server.responses.lock(),
        vec![json!({"action": "cancel"}); 4]
    );
    assert_eq!(cancellations(&turn), 4);
    assert_eq!(turn.result(), "Ordered.");
}

#[tokio::test]
async fn with_no_hook_a_flood_of_questions_is_cancelled_with_few_notices() {
    let questions = (0..100).map(|_| Step::Elicit(form("Where?")));
    let shop = Shop::new(questions.chain([finishes()])).await;

    let turn = shop.run(ask("Go.")).await.unwrap();

    assert_eq!(
        *shop.server.responses.lock(),
        vec![json!({"action": "cancel"}); 100]
    );
    assert_eq!(cancellations(&turn), MAX_QUESTION_ROUNDS as usize + 1);
}

/// The server works for `work` before its question and again after it, and the user is slow.
async fn result_after_slow_answer(work: Duration) -> String {
    let question = Step::Elicit(form("Where?"));
    let shop = Shop::new([Step::Sleep(work), question, Step::Sleep(work), finishes()]).await;
    let host = async |question| {
        tokio::time::sleep(2 * Limits::default().tool_timeout).await;
        answer_oslo(question).await
    };
    run_hosted(&shop, host).await.result().to_owned()
}

#[tokio::test]
async fn the_users_time_does_not_count_against_the_timeout() {
    let work = Limits::default().tool_timeout / 3;
    assert_eq!(result_after_slow_answer(work).await, "Ordered.");
}

#[tokio::test]
async fn the_servers_time_before_and_after_a_question_adds_up() {
    let work = Limits::default().tool_timeout * 2 / 3;
    assert!(result_after_slow_answer(work).await.contains("timed out"));
}
