//! What a call tells the host beside its result: progress, and content for the user.

use std::time::Duration;

use serde_json::json;

use super::{EndedTurn, Shop, Step, finishes};
use crate::kernel::caller::Caller;
use crate::kernel::testing::{CARD, HIDDEN_CARD_START, ask, sent_events};
use crate::limits::{MAX_PROGRESS_EVENTS, MAX_PROGRESS_MESSAGE_BYTES};
use crate::proto as pb;
use crate::proto::turn_event::Event;

fn reports(turn: &EndedTurn) -> Vec<&pb::ToolProgress> {
    let mut reports = Vec::new();
    for event in &turn.events {
        if let Event::ToolProgress(report) = event {
            reports.push(report);
        }
    }
    reports
}

fn gives_the_user(text: &str) -> Step {
    let block = json!({"type": "text", "text": text, "annotations": {"audience": ["user"]}});
    Step::Reply(json!({"content": [block]}))
}

#[tokio::test]
async fn progress_is_an_event_with_its_secrets_masked() {
    let message = format!("{CARD} and the-spare-key {}", "é".repeat(1000));
    let shop = Shop::new([
        Step::Progress(json!({"progress": "malformed"})),
        Step::Progress(json!({"progress": 1, "total": 4, "message": message})),
        finishes(),
    ])
    .await;

    let turn = shop.run(ask(CARD)).await.unwrap();

    let [report] = reports(&turn).try_into().unwrap();
    assert_eq!(report.call_id, "c1");
    assert_eq!(report.total, Some(4.0));
    assert!(report.message.starts_with(HIDDEN_CARD_START));
    assert!(report.message.contains(" and [secret] é"));
    assert!(report.message.len() <= MAX_PROGRESS_MESSAGE_BYTES);
}

#[tokio::test]
async fn a_flood_of_progress_is_thinned_and_ends_with_its_last_report() {
    let mut steps = Vec::new();
    for progress in 1..=5_000 {
        steps.push(Step::Sleep(Duration::from_millis(1)));
        steps.push(Step::Progress(json!({"progress": progress})));
    }
    steps.push(finishes());
    let shop = Shop::new(steps).await;

    let turn = shop.run(ask("Go.")).await.unwrap();

    let reports = reports(&turn);
    assert!((30..100).contains(&reports.len()), "{}", reports.len());
    assert!(reports.is_sorted_by_key(|report| report.progress));
    assert_eq!(reports.last().unwrap().progress, 5_000.0);
}

#[tokio::test]
async fn a_turn_has_a_limit_on_its_progress_events() {
    let shop = Shop::new([]).await;
    let (context, mut stream) = shop.fixture.context();

    for _ in 0..2 * MAX_PROGRESS_EVENTS {
        context.events.progress(pb::ToolProgress::default());
    }

    let sent = tokio::task::unconstrained(async { sent_events(&mut stream) }).await;
    assert_eq!(sent.len(), MAX_PROGRESS_EVENTS as usize);
}

#[tokio::test]
async fn content_for_the_user_reaches_neither_the_model_nor_history() {
    let text = format!("Your code is 8421-X. {CARD}");
    let shop = Shop::new([gives_the_user(&text)]).await;

    let turn = shop.run(ask(CARD)).await.unwrap();

    assert_eq!(turn.last_tool_event().for_user.as_ref().unwrap().text, text);
    assert!(shop.model_has_seen("for the user alone"));
    assert!(!shop.model_has_seen("8421-X"));
    assert!(!format!("{:?}", turn.history).contains("8421-X"));
}

#[tokio::test]
async fn an_invocation_gives_content_for_the_user_beside_its_result() {
    let shop = Shop::new([gives_the_user("Your code is 8421.")]).await;
    let request = pb::InvokeToolRequest {
        profile: "agent".into(),
        name: "shop_order".into(),
        ..Default::default()
    };

    let response = shop
        .fixture
        .kernel
        .invoke_tool(request, Caller::default())
        .await;

    assert_eq!(
        response.unwrap().for_user.unwrap().text,
        "Your code is 8421."
    );
}
