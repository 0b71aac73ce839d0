//! Going on from an answer that was cut off, or that the host rejected.

use crate::previews::body;
use crate::support::*;

pub fn cut_at(text: &str) -> Reply {
    Reply::Stream(vec![Piece::Text(text.into())], "length")
}

pub fn go_on(stop: &str, text: &str) -> Value {
    json!({"profile": "p", "continue_from": {"stop": {"kind": format!("STOP_KIND_{stop}")}, "partial_text": text}})
}

fn automatic() -> Value {
    merged(ask("Count."), json!({"auto_continue": true}))
}

#[tokio::test]
async fn a_cut_off_answer_is_continued_once_with_no_repeat() {
    let (world, mut history) = (World::with(json!({})).await, Vec::new());
    world.provider.play([cut_at("One, "), cut_at("two, ")]);
    let answer = world.chat(automatic(), &mut history).await;
    assert_eq!(
        (
            answer.stop(),
            &answer.done()["text"],
            &answer.done()["continuation"]
        ),
        ("LENGTH", &json!("One, two, "), &json!({"allowed": true}))
    );
    assert_eq!(
        answer.of("notice"),
        [json!({"kind": "NOTICE_KIND_CONTINUED", "count": 1, "detail": "length"})]
    );
    let purposes: Vec<_> = answer
        .of("tokens")
        .iter()
        .map(|it| it["purpose"].clone())
        .collect();
    assert!(
        purposes == ["PURPOSE_STEP", "PURPOSE_CONTINUE"]
            && history[2]["origin"] == "ORIGIN_CONTINUE"
    );

    world.provider.play([say("three.")]);
    assert_eq!(
        world
            .chat(go_on("LENGTH", "One, two, "), &mut history)
            .await
            .stop(),
        "COMPLETED"
    );
    assert_eq!(
        world.provider.last().to_string().matches("two, ").count(),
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
        let world = World::with(json!({"outputs": {"continuation": policy}})).await;
        world.provider.always(|_| cut_at("One, "));
        assert_eq!(
            world.turn(&ask("Count.")).await.done()["continuation"],
            advice,
            "{policy}"
        );
        world.turn(&automatic()).await;
        assert_eq!(world.provider.requests().len(), 1 + calls, "{policy}");
        for (stop, accepted) in ["LENGTH", "CANCELLED"].into_iter().zip(accepted) {
            let paths = world
                .open(&go_on(stop, "One, "))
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
    let world =
        World::with(json!({"outputs": {"validation": {"repair_guidance": "Unused."}}})).await;
    let from = merged(
        go_on("LENGTH", "One, "),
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
            let sent = body(
                &world,
                merged(request, json!({"input": {"history": history}})),
            )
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
    let world = World::configured(
        json!({"tools": {"allow": ["*"]}}),
        json!({"tools": [{"name": "clock"}]}),
    )
    .await;
    let half = vec![
        Piece::Text("Let me look.".into()),
        Piece::Call("clock".into(), r#"{"zo"#.into()),
    ];
    world.provider.play([Reply::Stream(half.clone(), "length")]);
    assert_eq!(
        (
            world.turn(&automatic()).await.stop(),
            world.provider.requests().len()
        ),
        ("LENGTH", 1)
    );
    world
        .provider
        .play([Reply::Stream(half, "cut"), call("clock", "{}")]);
    assert_eq!(world.turn(&automatic()).await.stop(), "TOOL");
    assert!(
        world
            .provider
            .last()
            .to_string()
            .contains("make the whole call")
    );
}
