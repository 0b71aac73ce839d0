//! What a compaction within a turn does to the history, and what it costs.

use super::{harness, history, third_question};
use crate::support::*;

fn is_for_compactor(body: &Value) -> bool {
    body["model"] == "small"
}

/// Runs a hosted turn whose host asks for a compaction.
async fn compacted_turn(harness: &Harness) -> TurnEvents {
    harness.provider.script([say("They spoke."), say("Fine.")]);
    let accept = |_: &Value| json!({"decide_compaction": {"compact": true}});
    harness
        .hosted_turn(third_question(json!({})), &["DECIDE_COMPACTION"], accept)
        .await
        .unwrap()
}

#[tokio::test]
async fn the_summary_replaces_the_start_of_the_history() {
    let harness = harness(json!({"host_trigger": true})).await;
    let mut history = history();
    compacted_turn(&harness).await.apply_to(&mut history);

    assert_eq!(history.len(), 6);
    assert_eq!(history[0]["role"], "ROLE_SYSTEM");
    assert_eq!(history[1]["origin"], "ORIGIN_SUMMARY");
    assert_eq!(history[2]["content"], "second");

    let sent = harness.provider.last_body().to_string();
    assert_contains(&sent, "They spoke.");
    assert_lacks(&sent, "first");
}

#[tokio::test]
async fn the_summary_is_billed_at_the_compactors_rate() {
    let harness = harness(json!({"host_trigger": true})).await;
    let answer = compacted_turn(&harness).await;

    assert_eq!(answer.of_kind("tokens")[0]["purpose"], "PURPOSE_COMPACTION");
    assert_eq!(answer.done()["cost"]["totalUsd"], "0.011");
}

#[tokio::test]
async fn the_summary_spends_from_the_turns_budget() {
    let harness = harness(json!({"max_tokens": 2})).await;
    harness.provider.respond_with(|_| say("Fine."));
    let request = third_question(json!({"max_budget_usd": "0.005"}));
    harness.turn(&request).await;

    // Half of the budget buys 25 tokens of the compactor. After 10, the rest buys the model 4.
    let requests = harness.provider.requests();
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0].body["max_tokens"], 25);
    assert_eq!(requests[1].body["max_tokens"], 4);
}

#[tokio::test]
async fn a_failed_empty_or_truncated_summary_loses_no_history() {
    let harness = harness(json!({"max_tokens": 2})).await;
    for summary in [Reply::status(500, ""), say(" "), say_truncated("They")] {
        harness.provider.script([summary, say("Fine.")]);
        let answer = harness.turn(&third_question(json!({}))).await;

        assert_eq!(answer.stop_kind(), "COMPLETED");
        assert_eq!(answer.notice_kinds(), ["COMPACTION_FAILED"]);
        assert!(answer.of_kind("compacted").is_empty());
        assert_contains(harness.provider.last_body().to_string(), "first");
    }
}

/// Plays a model that calls its tool once in most turns, and about twenty times in a few.
fn model_with_tool_loops() -> impl FnMut(&Value) -> Reply {
    let mut steps = 0;
    move |body| {
        if is_for_compactor(body) {
            return say("That is all for now.");
        }
        steps += 1;
        if steps % 2 == 1 || steps % 200 < 20 {
            call("echo", r#"{"words":"one two three four five six seven"}"#)
        } else {
            say("That is all for now.")
        }
    }
}

#[tokio::test]
async fn a_long_conversation_stays_under_its_limit_and_pays_for_each_summary_once() {
    let harness = harness(json!({"previous_exchanges": 0.2})).await;
    harness.provider.respond_with(model_with_tool_loops());

    let mut history = Vec::new();
    let mut summaries = 0;
    for turn in 0..300 {
        let request = ask(&format!("Question {turn}, if you please."));
        let answer = harness.chat(request, &mut history).await;
        assert_eq!(answer.stop_kind(), "COMPLETED", "{}", answer.done());
        summaries += answer.of_kind("compacted").len();

        let count = rpc!(harness, Turns.count_tokens, {"history": history}).unwrap();
        assert!(
            count["tokens"].as_u64().unwrap() < 400,
            "turn {turn}: {count}"
        );
    }

    assert!((30..150).contains(&summaries), "{summaries}");
    let requests = harness.provider.requests();
    let compactor_calls = requests
        .iter()
        .filter(|request| is_for_compactor(&request.body))
        .count();
    assert_eq!(compactor_calls, summaries);
}

#[tokio::test]
async fn the_compactor_reads_every_digit_of_a_call_and_its_result() {
    let harness = harness(json!({"previous_exchanges": 0})).await;
    let numbers = "[1.10,12345678901234567890123,1e400]";
    let arguments = format!(r#"{{"n":{numbers}}}"#);
    let replies = [call("echo", &arguments), say("Done.")];
    harness.provider.script(replies);
    let mut history = Vec::new();
    harness.chat(ask("Go."), &mut history).await;

    harness.provider.script([say("They spoke.")]);
    rpc!(harness, Turns.compact_history, {"profile": "p", "history": history}).unwrap();

    let sent = harness.provider.last_body().to_string();
    assert_eq!(sent.matches(numbers).count(), 2, "{sent}");
}
