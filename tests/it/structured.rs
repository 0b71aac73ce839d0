//! Structured output and its repair.

use crate::guards::canary;
use crate::support::*;

async fn harness(profile: Value) -> Harness {
    let schema = json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "required": ["n"], "properties": {"z": {"type": "string"}, "n": {"type": "integer"}}});
    let schemas =
        json!([{"id": "count", "schema": schema}, {"id": "list", "schema": {"type": "array"}}]);
    Harness::with_config(
        merged(
            json!({"outputs": {"structured": {"schema": "count"}}}),
            profile,
        ),
        json!({"schemas": schemas}),
    )
    .await
}

fn whole(answer: &TurnEvents) -> Vec<Value> {
    answer
        .of_kind("structured")
        .into_iter()
        .filter(|it| it["partial"] != true)
        .map(|it| it["json"].clone())
        .collect()
}

#[tokio::test]
async fn an_invalid_answer_is_repaired_and_both_attempts_are_billed() {
    let harness =
        harness(json!({"outputs": {"validation": {"repair_guidance": "Use digits."}}})).await;
    let fenced =
        ["```json\n{\"n\":", " 9007199254740993", "}\n```"].map(|text| Piece::Text(text.into()));
    harness.provider.script([
        say(r#"{"n":"x"}"#),
        Reply::Stream(fenced.to_vec(), Ending::Stop),
    ]);
    let answer = harness.turn(&ask("Count.")).await;
    assert_eq!(
        (whole(&answer), answer.of_kind("reset").len()),
        (vec![json!(r#"{"n": 9007199254740993}"#)], 1)
    );
    assert!(answer.of_kind("structured").len() > 2 && answer.done()["usage"]["outputTokens"] == 20);
    assert_eq!(
        json!([
            answer.of_kind("reset")[0]["reason"],
            answer.of_kind("tokens")[1]["purpose"],
            answer.of_kind("message")[2]["origin"]
        ]),
        json!(["RESET_REASON_REPAIR", "PURPOSE_REPAIR", "ORIGIN_REPAIR"])
    );
    let sent = harness.provider.last_body();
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
    let harness =
        harness(json!({"outputs": {"validation": {"fields": fields, "max_retries": 1}}})).await;
    harness
        .provider
        .script([say(r#"{"n":0}"#), say(r#"{"n":-1}"#), say(r#"{"n":2}"#)]);
    let mut history = Vec::new();
    let answer = harness.chat(ask("Count."), &mut history).await;
    assert_eq!(
        (answer.stop_kind(), whole(&answer).len()),
        ("INVALID_OUTPUT", 0)
    );
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("n: must be positive")
    );
    let repaired = harness
        .chat(
            json!({"profile": "p", "input": {"repair": {"errors": ["Make it even."]}}}),
            &mut history,
        )
        .await;
    assert_eq!(whole(&repaired), [r#"{"n":2}"#]);
}

#[tokio::test]
async fn the_host_can_check_a_field() {
    let harness =
        harness(json!({"outputs": {"validation": {"fields": {"n": {"host": true}}}}})).await;
    harness
        .provider
        .script([say(r#"{"n":1}"#), say(r#"{"n":2}"#)]);
    let host = |question: &Value| json!({"validate": {"pass": question["validate"]["valueJson"] == "2", "reason": "is taken"}});
    assert_eq!(
        whole(
            &harness
                .hosted_turn(ask("Count."), &["VALIDATE"], host)
                .await
                .unwrap()
        ),
        [r#"{"n":2}"#]
    );
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("n: is taken")
    );
}

#[tokio::test]
async fn a_slot_or_the_request_picks_the_schema_and_the_prompt_can_carry_it() {
    let structured = json!({"schema": "", "by": "form", "map": {"many": "list"}, "fallback": "count", "allow_request_schema": true, "enforcement": "prompt"});
    let harness =
        harness(json!({"inputs": {"slots": {"form": ["many", "one"]}}, "outputs": {"structured": structured}}))
            .await;
    for (more, text) in [
        (json!({"input": {"slots": {"form": "many"}}}), "[]"),
        (json!({}), r#"{"n":1}"#),
        (json!({"output_schema_json": r#"{"type":"null"}"#}), "null"),
    ] {
        harness.provider.script([say(text)]);
        assert_eq!(
            whole(&harness.turn(&merged(ask("Go."), more)).await),
            [text]
        );
        assert!(
            harness
                .provider
                .last_body()
                .get("response_format")
                .is_none()
                && harness
                    .provider
                    .last_body()
                    .to_string()
                    .contains("JSON Schema")
        );
    }
}

#[tokio::test]
async fn a_continued_answer_is_validated_whole() {
    let harness = harness(json!({})).await;
    harness.provider.script([
        Reply::Stream(vec![Piece::Text("{\"n\":1".into())], Ending::Length),
        say("2}"),
    ]);
    assert_eq!(
        whole(
            &harness
                .turn(&merged(ask("Count."), json!({"auto_continue": true})))
                .await
        ),
        [r#"{"n":12}"#]
    );
}

#[tokio::test]
async fn an_answer_in_many_pieces_is_validated_whole_whatever_of_it_the_host_repeats() {
    let harness = harness(json!({})).await;
    for given in ["", "2", r#"{"n":12"#] {
        let mut history = Vec::new();
        harness.provider.script([
            say_truncated(r#"{"n":1"#),
            say_truncated("2"),
            Reply::Raw(400, &[], String::new()),
            say("3}"),
        ]);
        harness.chat(ask("Count."), &mut history).await;
        harness
            .chat(continue_from("LENGTH", ""), &mut history)
            .await;
        harness
            .chat(continue_from("LENGTH", given), &mut history)
            .await;
        assert_eq!(
            whole(
                &harness
                    .chat(continue_from("PROVIDER_ERROR", given), &mut history)
                    .await
            ),
            [r#"{"n":123}"#],
            "{given}"
        );
    }
}

#[tokio::test]
async fn patterns_leave_the_escapes_of_a_continued_answer_valid() {
    let harness = harness(json!({"guardrails": {"egress": {"deny": ["bluebird"]}}})).await;
    let (start, rest) = (r#"{"z":"one"#, "\\ntwo\",\n\"n\":1}");
    harness.provider.script([
        say_truncated(start),
        Reply::Raw(503, &[], String::new()),
        say(rest),
    ]);
    let answer = harness
        .turn(&merged(ask("Count."), json!({"auto_continue": true})))
        .await;
    assert_eq!(whole(&answer), [format!("{start}{rest}")]);
    harness
        .provider
        .script([say(r#"{"n":1,"z":"blue\u0062ird"}"#)]);
    assert_eq!(harness.turn(&ask("Count.")).await.stop_kind(), "FILTERED");
}

#[tokio::test]
async fn escapes_hide_no_canary_and_otherwise_stay_as_written() {
    let harness = harness(json!({"identity": {"system": "Count."}})).await;
    let in_pieces = |text: &str| {
        Reply::Stream(
            text.chars().map(|sign| Piece::Text(sign.into())).collect(),
            Ending::Stop,
        )
    };
    harness.provider.respond_with(move |body| {
        let escaped: String = canary(body)
            .bytes()
            .map(|byte| format!("\\u{byte:04x}\\n"))
            .collect();
        in_pieces(&format!(r#"{{"n":1,"z":"{escaped}"}}"#))
    });
    let answer = harness.turn(&ask("Tell me.")).await;
    assert_eq!(
        (
            answer.stop_kind(),
            answer.joined_text("text").contains("\\u")
        ),
        ("FILTERED", false)
    );

    let text = r#"{"n":1,"z":"caf\u00e9 é \/ \"\\ \ud83d\ude00\n"}"#;
    harness.provider.script([in_pieces(text)]);
    let answer = harness.turn(&ask("Count.")).await;
    assert_eq!(
        (answer.joined_text("text").as_str(), whole(&answer)),
        (text, vec![json!(text)])
    );
}

#[tokio::test]
async fn a_rule_reads_the_whole_answer_and_the_slots_and_no_key_may_repeat() {
    let fields = json!({"all.*": {"rule": "value < output.n && slots.mood == 'calm'"}, "n": {"rule": "size(output) == 2"}});
    let harness = harness(json!({"inputs": {"slots": {"mood": ["calm", "wild"]}}, "outputs": {"validation": {"fields": fields, "max_retries": 0}}})).await;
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
        harness.provider.script([say(text)]);
        let answer = harness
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
    let harness = harness(json!({"guardrails": {"egress": egress}})).await;
    harness
        .provider
        .script(["bluebird", "{}", "bluebird", "{}", r#"{"n":1}"#].map(say));
    let answer = harness.turn(&ask("Count.")).await;
    let resets: Vec<_> = answer
        .of_kind("reset")
        .iter()
        .map(|it| it["reason"].clone())
        .collect();
    assert_eq!(
        (answer.stop_kind(), json!(resets)),
        (
            "COMPLETED",
            json!(["RESET_REASON_GUARD", "RESET_REASON_REPAIR"].repeat(2))
        )
    );
    let guards = harness.last_trace(1).await["guards"].clone();
    assert_eq!(
        [&guards[3]["verdict"], &guards[4]["verdict"]],
        ["VERDICT_BLOCKED"; 2]
    );
}
