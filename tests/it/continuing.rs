//! Going on from an answer that was cut off, or that the host rejected.

use crate::support::*;

fn automatic() -> Value {
    merged(ask("Count."), json!({"auto_continue": true}))
}

#[tokio::test]
async fn a_cut_off_answer_is_continued_once_with_no_repeat() {
    let (harness, mut history) = (Harness::with_profile(json!({})).await, Vec::new());
    harness
        .provider
        .script([say_truncated("One, "), say_truncated("two, ")]);
    let answer = harness.chat(automatic(), &mut history).await;
    assert_eq!(
        (
            answer.stop_kind(),
            &answer.done()["text"],
            &answer.done()["continuation"]
        ),
        ("LENGTH", &json!("One, two, "), &json!({"allowed": true}))
    );
    assert_eq!(
        answer.of_kind("notice"),
        [json!({"kind": "NOTICE_KIND_CONTINUED", "count": 1, "detail": "length"})]
    );
    let purposes: Vec<_> = answer
        .of_kind("tokens")
        .iter()
        .map(|it| it["purpose"].clone())
        .collect();
    assert!(
        purposes == ["PURPOSE_STEP", "PURPOSE_CONTINUE"]
            && history[2]["origin"] == "ORIGIN_CONTINUE"
    );

    harness.provider.script([say("three.")]);
    assert_eq!(
        harness
            .chat(continue_from("LENGTH", "One, two, "), &mut history)
            .await
            .stop_kind(),
        "COMPLETED"
    );
    assert_eq!(
        harness
            .provider
            .last_body()
            .to_string()
            .matches("two, ")
            .count(),
        1
    );
}

#[tokio::test]
async fn the_policy_says_what_may_be_continued_and_what_is_by_itself() {
    for (policy, advice, calls, accepted) in [
        (
            json!({}),
            json!({"allowed": true, "automatic": true, "delay": "1.500s"}),
            2,
            [true, false],
        ),
        (
            json!({"auto_continue": []}),
            json!({"allowed": true}),
            1,
            [true, false],
        ),
        (json!({"allow_continue": []}), json!({}), 1, [false, false]),
        (
            json!({"allow_continue": ["cancelled"]}),
            json!({}),
            1,
            [false, true],
        ),
    ] {
        let harness = Harness::with_profile(json!({"outputs": {"continuation": policy}})).await;
        harness.provider.respond_with(|_| say_truncated("One, "));
        assert_eq!(
            harness.turn(&ask("Count.")).await.done()["continuation"],
            advice,
            "{policy}"
        );
        harness.turn(&automatic()).await;
        assert_eq!(harness.provider.requests().len(), 1 + calls, "{policy}");
        for (stop, accepted) in ["LENGTH", "CANCELLED"].into_iter().zip(accepted) {
            let paths = harness
                .start_turn(&continue_from(stop, "One, "))
                .await
                .err()
                .map(|refusal| refusal.paths);
            assert_eq!(
                paths,
                (!accepted).then(|| vec!["continue_from.stop".to_owned()]),
                "{policy}"
            );
        }
    }
}

#[tokio::test]
async fn the_model_is_shown_what_history_lacks() {
    let harness =
        Harness::with_profile(json!({"outputs": {"validation": {"repair_guidance": "Unused."}}}))
            .await;
    let from = merged(
        continue_from("LENGTH", "One, "),
        json!({"continue_from": {"partial_artifact": "A draft."}}),
    );
    let repair =
        json!({"previous_output": "One, ", "errors": ["Too short."], "guidance": "Go to ten."});
    let wordless = json!([{"role": "ROLE_USER", "content": "Hi"}, {"role": "ROLE_ASSISTANT", "parts": [{"thought": "Hm."}]}]);
    for history in [json!([]), wordless] {
        for (request, words) in [
            (from.clone(), ["One, ", "A draft.", "was cut off"]),
            (
                json!({"profile": "p", "input": {"repair": repair}}),
                ["One, ", "Too short.", "Go to ten."],
            ),
        ] {
            let sent = harness
                .preview_body(merged(request, json!({"input": {"history": history}})))
                .await
                .to_string();
            assert!(
                words.iter().all(|it| sent.contains(it)) && !sent.contains("Unused."),
                "{sent}"
            );
        }
    }
}

#[tokio::test]
async fn a_call_that_was_cut_is_never_continued_as_prose() {
    let harness = Harness::with_config(
        json!({"tools": {"allow": ["*"]}}),
        json!({"tools": [{"name": "clock"}]}),
    )
    .await;
    let half = vec![
        Piece::Text("Let me look.".into()),
        Piece::Call("clock".into(), r#"{"zo"#.into()),
    ];
    harness
        .provider
        .script([Reply::Stream(half.clone(), Ending::Length)]);
    assert_eq!(
        (
            harness.turn(&automatic()).await.stop_kind(),
            harness.provider.requests().len()
        ),
        ("LENGTH", 1)
    );
    harness
        .provider
        .script([Reply::Stream(half, Ending::Disconnect), call("clock", "{}")]);
    assert_eq!(harness.turn(&automatic()).await.stop_kind(), "TOOL");
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("make the whole call")
    );
}
