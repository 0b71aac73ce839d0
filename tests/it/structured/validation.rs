//! Choosing a schema, checking an answer against it and against field rules, and repairs.

use insta::assert_snapshot;

use super::{counting, final_outputs};
use crate::support::*;

async fn with_validation(validation: Value) -> Harness {
    counting(json!({"outputs": {"validation": validation}})).await
}

#[tokio::test]
async fn an_invalid_answer_is_repaired_and_both_attempts_are_billed() {
    let harness = with_validation(json!({"repair_guidance": "Use digits."})).await;
    // The number does not fit a double, so it survives only if it is never converted.
    let fenced = ["```json\n{\"n\":", " 9007199254740993", "}\n```"];
    let pieces = fenced.map(|text| Piece::Text(text.into()));
    harness.provider.script([
        say(r#"{"n":"x"}"#),
        Reply::Stream(pieces.to_vec(), Ending::Stop),
    ]);

    let events = harness.turn(&ask("Count.")).await;

    assert_eq!(final_outputs(&events), [r#"{"n": 9007199254740993}"#]);
    assert_eq!(events.done()["usage"]["outputTokens"], 20);
    assert_snapshot!("repaired_answer", events.snapshot());

    let sent = harness.provider.last_body();
    assert_contains(sent.to_string(), "Count.");
    assert_contains(sent.to_string(), "/n: value is not of type");
    assert_contains(sent.to_string(), "Use digits.");
    let schema = &sent["response_format"]["json_schema"]["schema"];
    let properties: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    assert_eq!(properties, ["z", "n"], "properties keep their order");
}

#[tokio::test]
async fn field_rules_run_out_of_repairs_and_the_host_can_ask_for_another() {
    let fields = json!({"n": {"rule": "value > 0", "message": "must be positive"}});
    let harness = with_validation(json!({"fields": fields, "max_retries": 1})).await;
    let answers = [r#"{"n":0}"#, r#"{"n":-1}"#, r#"{"n":2}"#];
    harness.provider.script(answers.map(say));
    let mut history = Vec::new();

    let failed = harness.chat(ask("Count."), &mut history).await;
    assert_eq!(failed.stop_kind(), "INVALID_OUTPUT");
    assert!(final_outputs(&failed).is_empty());
    let sent = harness.provider.last_body();
    assert_contains(sent.to_string(), "n: must be positive");

    let repair = json!({"profile": "p", "input": {"repair": {"errors": ["Make it even."]}}});
    let repaired = harness.chat(repair, &mut history).await;
    assert_eq!(final_outputs(&repaired), [r#"{"n":2}"#]);
}

#[tokio::test]
async fn the_host_can_check_a_field() {
    let harness = with_validation(json!({"fields": {"n": {"host": true}}})).await;
    let answers = [r#"{"n":1}"#, r#"{"n":2}"#];
    harness.provider.script(answers.map(say));
    let host = |question: &Value| {
        let is_free = question["validate"]["valueJson"] == "2";
        json!({"validate": {"pass": is_free, "reason": "is taken"}})
    };

    let turn = harness.hosted_turn(ask("Count."), &["VALIDATE"], host);
    let events = turn.await.unwrap();

    assert_eq!(final_outputs(&events), [r#"{"n":2}"#]);
    assert_contains(harness.provider.last_body().to_string(), "n: is taken");
}

#[tokio::test]
async fn a_slot_or_the_request_picks_the_schema_and_the_prompt_can_carry_it() {
    struct Case {
        request: Value,
        valid_answer: &'static str,
    }
    let cases = [
        Case {
            request: json!({"input": {"slots": {"form": "many"}}}),
            valid_answer: "[]",
        },
        Case {
            request: json!({}),
            valid_answer: r#"{"n":1}"#,
        },
        Case {
            request: json!({"output_schema_json": r#"{"type":"null"}"#}),
            valid_answer: "null",
        },
    ];
    let profile = json!({
        "inputs": {"slots": {"form": ["many", "one"]}},
        "outputs": {
            "structured": {
                "schema": "",
                "by": "form",
                "map": {"many": "list"},
                "fallback": "count",
                "allow_request_schema": true,
                "enforcement": "prompt",
            },
        },
    });
    let harness = counting(profile).await;
    for case in cases {
        harness.provider.script([say(case.valid_answer)]);

        let events = harness.turn(&merged(ask("Go."), case.request)).await;

        assert_eq!(final_outputs(&events), [case.valid_answer]);
        let sent = harness.provider.last_body();
        assert_eq!(sent.get("response_format"), None);
        assert_contains(sent.to_string(), "JSON Schema");
    }
}

#[tokio::test]
async fn a_rule_reads_the_whole_answer_and_the_slots_and_no_key_may_repeat() {
    struct Case {
        answer: &'static str,
        mood: &'static str,
        /// The error's detail up to its first colon. It is empty for a valid answer.
        fault: &'static str,
    }
    let cases = [
        Case {
            answer: r#"{"n":3,"all":[1,2]}"#,
            mood: "calm",
            fault: "",
        },
        Case {
            answer: r#"{"n":2,"all":[1,2]}"#,
            mood: "calm",
            fault: "all.1",
        },
        Case {
            answer: r#"{"n":3,"all":[1]}"#,
            mood: "wild",
            fault: "all.0",
        },
        Case {
            answer: r#"{"n":3}"#,
            mood: "calm",
            fault: "n",
        },
        Case {
            answer: r#"{"n":"x","n":3,"all":[]}"#,
            mood: "calm",
            fault: "an object repeats a key",
        },
    ];
    let fields = json!({
        "all.*": {"rule": "value < output.n && slots.mood == 'calm'"},
        "n": {"rule": "size(output) == 2"},
    });
    let profile = json!({
        "inputs": {"slots": {"mood": ["calm", "wild"]}},
        "outputs": {"validation": {"fields": fields, "max_retries": 0}},
    });
    let harness = counting(profile).await;
    for case in cases {
        harness.provider.script([say(case.answer)]);

        let slots = json!({"input": {"slots": {"mood": case.mood}}});
        let events = harness.turn(&merged(ask("Count."), slots)).await;

        let error = &events.done()["error"];
        let detail = error["detail"].as_str().unwrap_or_default();
        let fault = detail.split(':').next().unwrap();
        assert_eq!(fault, case.fault, "{}", case.answer);
    }
}
