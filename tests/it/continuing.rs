//! Going on from an answer that was cut off, or that the host rejected.

use insta::assert_snapshot;

use crate::support::*;

fn ask_with_auto_continue() -> Value {
    merged(ask("Count."), json!({"auto_continue": true}))
}

#[tokio::test]
async fn a_cut_off_answer_is_continued_automatically_only_once() {
    let harness = Harness::with_profile(json!({})).await;
    harness
        .provider
        .script([say_truncated("One, "), say_truncated("two, ")]);

    let answer = harness.turn(&ask_with_auto_continue()).await;
    assert_snapshot!("continued_once", answer.snapshot());
}

#[tokio::test]
async fn partial_text_that_history_already_holds_is_not_sent_twice() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.script([
        say_truncated("One, "),
        say_truncated("two, "),
        say("three."),
    ]);
    let mut history = Vec::new();
    harness.chat(ask_with_auto_continue(), &mut history).await;

    let request = continue_from("LENGTH", "One, two, ");
    let answer = harness.chat(request, &mut history).await;
    assert_eq!(answer.stop_kind(), "COMPLETED");
    let sent = harness.provider.last_body().to_string();
    assert_eq!(sent.matches("two, ").count(), 1, "{sent}");
}

#[tokio::test]
async fn the_policy_says_what_may_be_continued_and_what_is_continued_automatically() {
    struct Case {
        policy: Value,
        /// What `done` advises after a `LENGTH` stop.
        advice: Value,
        calls_with_auto_continue: usize,
        continuable_stops: &'static [&'static str],
    }
    let cases = [
        Case {
            policy: json!({}),
            advice: json!({"allowed": true, "automatic": true, "delay": "1.500s"}),
            calls_with_auto_continue: 2,
            continuable_stops: &["LENGTH"],
        },
        Case {
            policy: json!({"auto_continue": []}),
            advice: json!({"allowed": true}),
            calls_with_auto_continue: 1,
            continuable_stops: &["LENGTH"],
        },
        Case {
            policy: json!({"allow_continue": []}),
            advice: json!({}),
            calls_with_auto_continue: 1,
            continuable_stops: &[],
        },
        Case {
            policy: json!({"allow_continue": ["cancelled"]}),
            advice: json!({}),
            calls_with_auto_continue: 1,
            continuable_stops: &["CANCELLED"],
        },
    ];
    for case in cases {
        let policy = case.policy;
        let harness = Harness::with_profile(json!({"outputs": {"continuation": policy}})).await;
        harness.provider.respond_with(|_| say_truncated("One, "));

        let answer = harness.turn(&ask("Count.")).await;
        assert_eq!(answer.done()["continuation"], case.advice, "{policy}");
        assert_eq!(harness.provider.requests().len(), 1, "{policy}");

        harness.turn(&ask_with_auto_continue()).await;
        let calls = harness.provider.requests().len() - 1;
        assert_eq!(calls, case.calls_with_auto_continue, "{policy}");

        for stop in ["LENGTH", "CANCELLED"] {
            let started = harness.start_turn(&continue_from(stop, "One, ")).await;
            if case.continuable_stops.contains(&stop) {
                assert!(started.is_ok(), "{stop} with {policy}");
            } else {
                let paths = started.unwrap_err().paths;
                assert_eq!(paths, ["continue_from.stop"], "{stop} with {policy}");
            }
        }
    }
}

/// Returns the bodies that `request` would send after each of two histories with no answer's text.
/// The profile has the repair guidance "Unused.".
async fn bodies_when_history_lacks_the_answer(request: Value) -> Vec<String> {
    let profile = json!({"outputs": {"validation": {"repair_guidance": "Unused."}}});
    let harness = Harness::with_profile(profile).await;
    let only_a_thought = json!([
        {"role": "ROLE_USER", "content": "Hi"},
        {"role": "ROLE_ASSISTANT", "parts": [{"thought": "Hm."}]},
    ]);

    let mut bodies = Vec::new();
    for history in [json!([]), only_a_thought] {
        let request = merged(request.clone(), json!({"input": {"history": history}}));
        bodies.push(harness.preview_body(request).await.to_string());
    }
    bodies
}

#[tokio::test]
async fn a_continuation_shows_the_model_what_history_lacks() {
    let artifact = json!({"continue_from": {"partial_artifact": "A draft."}});
    let request = merged(continue_from("LENGTH", "One, "), artifact);

    for sent in bodies_when_history_lacks_the_answer(request).await {
        assert_contains(&sent, "One, ");
        assert_contains(&sent, "A draft.");
        assert_contains(&sent, "was cut off");
        assert_lacks(&sent, "Unused.");
    }
}

#[tokio::test]
async fn a_repair_shows_the_model_what_history_lacks() {
    let request = json!({
        "profile": "p",
        "input": {"repair": {
            "previous_output": "One, ",
            "errors": ["Too short."],
            "guidance": "Go to ten.",
        }},
    });

    for sent in bodies_when_history_lacks_the_answer(request).await {
        assert_contains(&sent, "One, ");
        assert_contains(&sent, "Too short.");
        assert_contains(&sent, "Go to ten.");
        assert_lacks(&sent, "Unused.");
    }
}

async fn harness_with_clock() -> Harness {
    let profile = json!({"tools": {"allow": ["*"]}});
    Harness::with_config(profile, json!({"tools": [{"name": "clock"}]})).await
}

fn half_a_call(ending: Ending) -> Reply {
    let pieces = vec![
        Piece::Text("Let me look.".into()),
        Piece::Call("clock".into(), r#"{"zo"#.into()),
    ];
    Reply::Stream(pieces, ending)
}

#[tokio::test]
async fn a_call_that_reached_the_output_limit_is_not_continued() {
    let harness = harness_with_clock().await;
    harness.provider.script([half_a_call(Ending::Length)]);

    let answer = harness.turn(&ask_with_auto_continue()).await;
    assert_eq!(answer.stop_kind(), "LENGTH");
    assert_eq!(harness.provider.requests().len(), 1);
}

#[tokio::test]
async fn a_call_that_lost_its_connection_is_asked_for_again_whole() {
    let harness = harness_with_clock().await;
    harness
        .provider
        .script([half_a_call(Ending::Disconnect), call("clock", "{}")]);

    let answer = harness.turn(&ask_with_auto_continue()).await;
    assert_eq!(answer.stop_kind(), "TOOL");
    let sent = harness.provider.last_body().to_string();
    assert_contains(sent, "make the whole call");
}
