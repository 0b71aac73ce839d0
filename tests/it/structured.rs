//! Structured output and its repair.

use crate::continuing::{cut_at, go_on};
use crate::guards::canary;
use crate::support::*;

async fn world(profile: Value) -> World {
    let schema = json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "required": ["n"], "properties": {"z": {"type": "string"}, "n": {"type": "integer"}}});
    let schemas =
        json!([{"id": "count", "schema": schema}, {"id": "list", "schema": {"type": "array"}}]);
    World::configured(
        merged(
            json!({"outputs": {"structured": {"schema": "count"}}}),
            profile,
        ),
        json!({"schemas": schemas}),
    )
    .await
}

fn whole(answer: &Answer) -> Vec<Value> {
    answer
        .of("structured")
        .into_iter()
        .filter(|it| it["partial"] != true)
        .map(|it| it["json"].clone())
        .collect()
}

#[tokio::test]
async fn an_invalid_answer_is_repaired_and_both_attempts_are_billed() {
    let world = world(json!({"outputs": {"validation": {"repair_guidance": "Use digits."}}})).await;
    let fenced =
        ["```json\n{\"n\":", " 9007199254740993", "}\n```"].map(|text| Piece::Text(text.into()));
    world
        .provider
        .play([say(r#"{"n":"x"}"#), Reply::Stream(fenced.to_vec(), "stop")]);
    let answer = world.turn(&ask("Count.")).await;
    assert_eq!(
        (whole(&answer), answer.of("reset").len()),
        (vec![json!(r#"{"n": 9007199254740993}"#)], 1)
    );
    assert!(answer.of("structured").len() > 2 && answer.done()["usage"]["outputTokens"] == 20);
    assert_eq!(
        json!([
            answer.of("reset")[0]["reason"],
            answer.of("tokens")[1]["purpose"],
            answer.of("message")[2]["origin"]
        ]),
        json!(["RESET_REASON_REPAIR", "PURPOSE_REPAIR", "ORIGIN_REPAIR"])
    );
    let sent = world.provider.last();
    assert!(
        ["Count.", "/n: value is not of type", "Use digits."]
            .iter()
            .all(|text| sent.to_string().contains(text))
    );
    let properties = sent["response_format"]["json_schema"]["schema"]["properties"]
        .as_object()
        .unwrap();
    assert_eq!(properties.keys().collect::<Vec<_>>(), ["z", "n"]);
}

#[tokio::test]
async fn field_rules_run_out_of_repairs_and_the_host_can_ask_for_another() {
    let fields = json!({"n": {"rule": "value > 0", "message": "must be positive"}});
    let world =
        world(json!({"outputs": {"validation": {"fields": fields, "max_retries": 1}}})).await;
    world
        .provider
        .play([say(r#"{"n":0}"#), say(r#"{"n":-1}"#), say(r#"{"n":2}"#)]);
    let mut history = Vec::new();
    let answer = world.chat(ask("Count."), &mut history).await;
    assert_eq!((answer.stop(), whole(&answer).len()), ("INVALID_OUTPUT", 0));
    assert!(
        world
            .provider
            .last()
            .to_string()
            .contains("n: must be positive")
    );
    let repaired = world
        .chat(
            json!({"profile": "p", "input": {"repair": {"errors": ["Make it even."]}}}),
            &mut history,
        )
        .await;
    assert_eq!(whole(&repaired), [r#"{"n":2}"#]);
}

#[tokio::test]
async fn the_host_can_check_a_field() {
    let world = world(json!({"outputs": {"validation": {"fields": {"n": {"host": true}}}}})).await;
    world.provider.play([say(r#"{"n":1}"#), say(r#"{"n":2}"#)]);
    let host = |question: &Value| json!({"validate": {"pass": question["validate"]["valueJson"] == "2", "reason": "is taken"}});
    assert_eq!(
        whole(
            &world
                .hosted(ask("Count."), &["VALIDATE"], host)
                .await
                .unwrap()
        ),
        [r#"{"n":2}"#]
    );
    assert!(world.provider.last().to_string().contains("n: is taken"));
}

#[tokio::test]
async fn a_slot_or_the_request_picks_the_schema_and_the_prompt_can_carry_it() {
    let structured = json!({"schema": "", "by": "form", "map": {"many": "list"}, "fallback": "count", "allow_request_schema": true, "enforcement": "prompt"});
    let world =
        world(json!({"inputs": {"slots": {"form": ["many", "one"]}}, "outputs": {"structured": structured}}))
            .await;
    for (more, text) in [
        (json!({"input": {"slots": {"form": "many"}}}), "[]"),
        (json!({}), r#"{"n":1}"#),
        (json!({"output_schema_json": r#"{"type":"null"}"#}), "null"),
    ] {
        world.provider.play([say(text)]);
        assert_eq!(whole(&world.turn(&merged(ask("Go."), more)).await), [text]);
        assert!(
            world.provider.last().get("response_format").is_none()
                && world.provider.last().to_string().contains("JSON Schema")
        );
    }
}

#[tokio::test]
async fn a_continued_answer_is_validated_whole() {
    let world = world(json!({})).await;
    world.provider.play([
        Reply::Stream(vec![Piece::Text("{\"n\":1".into())], "length"),
        say("2}"),
    ]);
    assert_eq!(
        whole(
            &world
                .turn(&merged(ask("Count."), json!({"auto_continue": true})))
                .await
        ),
        [r#"{"n":12}"#]
    );
}

#[tokio::test]
async fn an_answer_in_many_pieces_is_validated_whole_whatever_of_it_the_host_repeats() {
    let world = world(json!({})).await;
    for given in ["", "2", r#"{"n":12"#] {
        let mut history = Vec::new();
        world.provider.play([
            cut_at(r#"{"n":1"#),
            cut_at("2"),
            Reply::Raw(400, &[], String::new()),
            say("3}"),
        ]);
        world.chat(ask("Count."), &mut history).await;
        world.chat(go_on("LENGTH", ""), &mut history).await;
        world.chat(go_on("LENGTH", given), &mut history).await;
        assert_eq!(
            whole(
                &world
                    .chat(go_on("PROVIDER_ERROR", given), &mut history)
                    .await
            ),
            [r#"{"n":123}"#],
            "{given}"
        );
    }
}

#[tokio::test]
async fn patterns_leave_the_escapes_of_a_continued_answer_valid() {
    let world = world(json!({"guardrails": {"egress": {"deny": ["bluebird"]}}})).await;
    let (start, rest) = (r#"{"z":"one"#, "\\ntwo\",\n\"n\":1}");
    world.provider.play([
        cut_at(start),
        Reply::Raw(503, &[], String::new()),
        say(rest),
    ]);
    let answer = world
        .turn(&merged(ask("Count."), json!({"auto_continue": true})))
        .await;
    assert_eq!(whole(&answer), [format!("{start}{rest}")]);
    world.provider.play([say(r#"{"n":1,"z":"blue\u0062ird"}"#)]);
    assert_eq!(world.turn(&ask("Count.")).await.stop(), "FILTERED");
}

#[tokio::test]
async fn escapes_hide_no_canary_and_otherwise_stay_as_written() {
    let world = world(json!({"identity": {"system": "Count."}})).await;
    let in_pieces = |text: &str| {
        Reply::Stream(
            text.chars().map(|sign| Piece::Text(sign.into())).collect(),
            "stop",
        )
    };
    world.provider.always(move |body| {
        let escaped: String = canary(body)
            .bytes()
            .map(|byte| format!("\\u{byte:04x}\\n"))
            .collect();
        in_pieces(&format!(r#"{{"n":1,"z":"{escaped}"}}"#))
    });
    let answer = world.turn(&ask("Tell me.")).await;
    assert_eq!(
        (answer.stop(), answer.joined("text").contains("\\u")),
        ("FILTERED", false)
    );

    let text = r#"{"n":1,"z":"caf\u00e9 é \/ \"\\ \ud83d\ude00\n"}"#;
    world.provider.play([in_pieces(text)]);
    let answer = world.turn(&ask("Count.")).await;
    assert_eq!(
        (answer.joined("text").as_str(), whole(&answer)),
        (text, vec![json!(text)])
    );
}

#[tokio::test]
async fn a_rule_reads_the_whole_answer_and_the_slots_and_no_key_may_repeat() {
    let fields = json!({"all.*": {"rule": "value < output.n && slots.mood == 'calm'"}, "n": {"rule": "size(output) == 2"}});
    let world = world(json!({"inputs": {"slots": {"mood": ["calm", "wild"]}}, "outputs": {"validation": {"fields": fields, "max_retries": 0}}})).await;
    for (text, mood, fault) in [
        (r#"{"n":3,"all":[1,2]}"#, "calm", ""),
        (r#"{"n":2,"all":[1,2]}"#, "calm", "all.1"),
        (r#"{"n":3,"all":[1]}"#, "wild", "all.0"),
        (r#"{"n":3}"#, "calm", "n"),
        (
            r#"{"n":"x","n":3,"all":[]}"#,
            "calm",
            "an object repeats a key",
        ),
    ] {
        world.provider.play([say(text)]);
        let answer = world
            .turn(&merged(
                ask("Count."),
                json!({"input": {"slots": {"mood": mood}}}),
            ))
            .await;
        assert_eq!(
            answer.done()["error"]["detail"]
                .as_str()
                .unwrap_or_default()
                .split(':')
                .next(),
            Some(fault),
            "{text}"
        );
    }
}

#[tokio::test]
async fn guards_and_validation_each_have_their_own_retries() {
    let egress = json!({"deny": ["bluebird"], "on_block": "reject_to_agent"});
    let world = world(json!({"guardrails": {"egress": egress}})).await;
    world
        .provider
        .play(["bluebird", "{}", "bluebird", "{}", r#"{"n":1}"#].map(say));
    let answer = world.turn(&ask("Count.")).await;
    let resets: Vec<_> = answer
        .of("reset")
        .iter()
        .map(|it| it["reason"].clone())
        .collect();
    assert_eq!(
        (answer.stop(), json!(resets)),
        (
            "COMPLETED",
            json!(["RESET_REASON_GUARD", "RESET_REASON_REPAIR"].repeat(2))
        )
    );
    let guards = world.trace(1).await["guards"].clone();
    assert_eq!(
        [&guards[3]["verdict"], &guards[4]["verdict"]],
        ["VERDICT_BLOCKED"; 2]
    );
}
