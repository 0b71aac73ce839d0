//! The guards on what comes from the model: egress rules, hidden thoughts and gated media.

use super::CARD;
use crate::support::*;

const DEFAULT_REFUSAL: &str = "Sorry, I can't share that.";

async fn with_egress(egress: Value) -> Harness {
    Harness::with_profile(json!({"guardrails": {"egress": egress}})).await
}

/// Streams `text` one character at a time to a profile that masks cards.
async fn mask_cards_in(text: &str, ending: Ending) -> TurnEvents {
    let harness = with_egress(json!({"mask_kinds": ["card"]})).await;
    let pieces = text.chars().map(|character| Piece::Text(character.into()));
    let reply = Reply::Stream(pieces.collect(), ending);
    harness.provider.script([reply]);
    harness.turn(&ask("Go.")).await
}

#[tokio::test]
async fn a_mask_holds_across_deltas() {
    let events = mask_cards_in(&format!("Pay {CARD}."), Ending::Stop).await;

    assert_eq!(events.joined_text("text"), "Pay [masked].");
    let answer = &events.of_kind("message")[1];
    assert_eq!(answer["parts"][0]["text"], "Pay [masked].");
}

#[tokio::test]
async fn a_suspect_tail_is_dropped_when_the_stream_breaks() {
    let events = mask_cards_in("Pay 4111 1111", Ending::Disconnect).await;

    assert_eq!(events.joined_text("text"), "Pay ");
    assert_eq!(events.of_kind("message")[1]["parts"][0]["text"], "Pay ");
}

/// Starts a server that asks the model once more when its answer holds the request's word.
async fn with_a_forbidden_word() -> Harness {
    let egress = json!({
        "rule": "!text.contains(metadata.word)",
        "on_block": "reject_to_agent",
        "max_retries": 1,
        "repair_guidance": "Be vague.",
    });
    with_egress(egress).await
}

fn forbid(word: &str) -> Value {
    merged(ask("Go."), json!({"metadata": {"word": word}}))
}

#[tokio::test]
async fn a_rule_on_the_whole_answer_buffers_it_and_may_ask_again() {
    struct Case {
        second_answer: &'static str,
        stop_kind: &'static str,
    }
    let cases = [
        Case {
            second_answer: "It is a colour.",
            stop_kind: "COMPLETED",
        },
        Case {
            second_answer: "Still blue.",
            stop_kind: "INVALID_OUTPUT",
        },
    ];
    let harness = with_a_forbidden_word().await;
    for case in cases {
        let replies = [say("It is blue."), say(case.second_answer)];
        harness.provider.script(replies);

        let events = harness.turn(&forbid("blue")).await;

        assert_eq!(events.stop_kind(), case.stop_kind);
        assert!(!events.mentions("blue"));
        assert_contains(harness.provider.last_body().to_string(), "Be vague.");
    }
}

#[tokio::test]
async fn a_rule_judges_a_truncated_answer_too() {
    let harness = with_a_forbidden_word().await;
    let replies = [say_truncated("It is blue"), say("Fine.")];
    harness.provider.script(replies);

    let events = harness.turn(&forbid("blue")).await;

    assert!(!events.mentions("blue"));
}

async fn judged_by_the_host() -> Harness {
    let harness = with_egress(json!({"host": true})).await;
    harness.provider.respond_with(|_| say("Hello."));
    harness
}

#[tokio::test]
async fn a_profile_that_the_host_judges_refuses_a_turn_with_no_host() {
    let harness = judged_by_the_host().await;

    assert_eq!(harness.refusal(&ask("Hi")).await.reason, "HOOK_FAILED");
}

#[tokio::test]
async fn an_answer_that_the_host_passes_is_shown() {
    let harness = judged_by_the_host().await;
    let host = |_: &Value| json!({"judge_egress": {"pass": true}});

    let turn = harness.hosted_turn(ask("Hi"), &["JUDGE_EGRESS"], host);
    let events = turn.await.unwrap();

    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_eq!(events.joined_text("text"), "Hello.");
}

#[tokio::test]
async fn an_answer_is_withheld_when_the_host_fails_it_or_hangs_up() {
    let harness = judged_by_the_host().await;
    for reply in [json!({"judge_egress": {}}), Value::Null] {
        let turn = harness.hosted_turn(ask("Hi"), &["JUDGE_EGRESS"], |_| reply.clone());
        let events = turn.await.unwrap();

        assert_eq!(events.stop_kind(), "FILTERED", "{reply}");
        assert_ne!(events.joined_text("text"), "Hello.", "{reply}");
    }
}

#[tokio::test]
async fn hidden_thoughts_are_in_no_event_and_still_go_back() {
    let streaming = json!({"stream_thoughts": false, "mode": "buffered"});
    let harness = Harness::with_profile(json!({"outputs": {"streaming": streaming}})).await;
    harness.provider.respond_with(|_| {
        let pieces = vec![
            Piece::Thought,
            Piece::Text("Hel".into()),
            Piece::Text("lo.".into()),
        ];
        Reply::Stream(pieces, Ending::Stop)
    });
    let mut history = Vec::new();

    let events = harness.chat(ask("Hi"), &mut history).await;
    assert!(!events.mentions("think"));
    assert_eq!(events.of_kind("text"), [json!({"text": "Hello."})]);

    harness.chat(ask("And?"), &mut history).await;
    assert_contains(harness.provider.last_body().to_string(), "Let me think.");
}

#[tokio::test]
async fn each_egress_setting_has_its_effect() {
    struct Case {
        egress: Value,
        reply: Reply,
        stop_kind: &'static str,
        text: &'static str,
        verdict: &'static str,
        notes_a_mask: bool,
    }
    let cases = [
        Case {
            egress: json!({"deny_kinds": ["card"], "refusal": "No."}),
            reply: say(&format!("Pay {CARD}.")),
            stop_kind: "FILTERED",
            text: "No.",
            verdict: "VERDICT_BLOCKED",
            notes_a_mask: false,
        },
        Case {
            egress: json!({"mask": [r"blue\w+"]}),
            reply: say("A bluebird."),
            stop_kind: "COMPLETED",
            text: "A [masked].",
            verdict: "VERDICT_CHANGED",
            notes_a_mask: true,
        },
        Case {
            egress: json!({"mask": [r"blue\w+"]}),
            reply: call("any", r#"{"a":"bluebird"}"#),
            stop_kind: "FILTERED",
            text: DEFAULT_REFUSAL,
            verdict: "VERDICT_BLOCKED",
            notes_a_mask: false,
        },
        Case {
            egress: json!({"deny": ["blue"], "on_block": "reject_to_agent", "max_retries": 0}),
            reply: say("blue"),
            stop_kind: "INVALID_OUTPUT",
            text: DEFAULT_REFUSAL,
            verdict: "VERDICT_BLOCKED",
            notes_a_mask: false,
        },
        Case {
            egress: json!({"rule": "text != 'blue'"}),
            reply: say("Red."),
            stop_kind: "COMPLETED",
            text: "Red.",
            verdict: "VERDICT_PASSED",
            notes_a_mask: false,
        },
        Case {
            egress: json!({"rule": "text != 'blue'"}),
            reply: call("any", "{}"),
            stop_kind: "MAX_STEPS",
            text: "",
            verdict: "VERDICT_SKIPPED",
            notes_a_mask: false,
        },
    ];
    for case in cases {
        let egress = case.egress;
        let harness = with_egress(egress.clone()).await;
        harness.provider.script([case.reply]);

        let events = harness.turn(&ask("Go.")).await;

        assert_eq!(events.stop_kind(), case.stop_kind, "{egress}");
        let text = events.done()["text"].as_str().unwrap_or_default();
        assert_eq!(text, case.text, "{egress}");
        let trace = harness.last_trace(1).await;
        assert_eq!(trace["guards"][3]["verdict"], case.verdict, "{egress}");
        let notes_a_mask = events.notice_kinds() == ["MASKED"];
        assert_eq!(notes_a_mask, case.notes_a_mask, "{egress}");
        assert_eq!(harness.provider.requests().len(), 1, "{egress}");
    }
}

/// Runs a turn in which the model sends an image, and then text that the profile denies.
async fn image_before_denied_text(streaming: Value) -> TurnEvents {
    let profile = json!({
        "model": {"allow": ["gemini-lab/m"]},
        "outputs": {"image": {}, "streaming": streaming},
        "guardrails": {"egress": {"deny": ["blue"]}},
    });
    let harness = Harness::with_profile(profile).await;
    let parts = json!([
        {"inlineData": {"mimeType": "image/png", "data": "AQID"}},
        {"text": "A bluebird."},
    ]);
    let frame = json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    let reply = Reply::sse(&[frame]);
    harness.provider.script([reply]);
    harness.turn(&ask("Draw.")).await
}

#[tokio::test]
async fn ungated_media_streams_before_its_answer_is_blocked() {
    let events = image_before_denied_text(json!({"gate_media": false})).await;

    assert_eq!(events.stop_kind(), "FILTERED");
    assert_eq!(events.of_kind("media")[0]["mimeType"], "image/png");
}

#[tokio::test]
async fn gated_media_is_withheld_with_a_blocked_answer() {
    let events = image_before_denied_text(json!({"gate_media": true})).await;

    assert_eq!(events.stop_kind(), "FILTERED");
    assert!(events.of_kind("media").is_empty());
}
