//! The output guards on a structured answer, whose strings may hold JSON escapes.

use super::{counting, final_outputs};
use crate::guards::canary_in;
use crate::support::*;

async fn with_a_canary() -> Harness {
    counting(json!({"identity": {"system": "Count."}})).await
}

#[tokio::test]
async fn an_escape_hides_nothing_from_a_pattern() {
    let harness = counting(json!({"guardrails": {"egress": {"deny": ["bluebird"]}}})).await;
    let reply = say(r#"{"n":1,"z":"blue\u0062ird"}"#);
    harness.provider.script([reply]);

    let events = harness.turn(&ask("Count.")).await;

    assert_eq!(events.stop_kind(), "FILTERED");
}

#[tokio::test]
async fn escapes_hide_no_canary() {
    let harness = with_a_canary().await;
    harness.provider.respond_with(|body| {
        let escaped: String = canary_in(body)
            .bytes()
            .map(|byte| format!("\\u{byte:04x}\\n"))
            .collect();
        say_by_character(&format!(r#"{{"n":1,"z":"{escaped}"}}"#))
    });

    let events = harness.turn(&ask("Tell me.")).await;

    assert_eq!(events.stop_kind(), "FILTERED");
    assert_lacks(events.joined_text("text"), "\\u");
}

#[tokio::test]
async fn harmless_escapes_stay_as_written() {
    let harness = with_a_canary().await;
    let answer = r#"{"n":1,"z":"caf\u00e9 é \/ \"\\ \ud83d\ude00\n"}"#;
    harness.provider.script([say_by_character(answer)]);

    let events = harness.turn(&ask("Count.")).await;

    assert_eq!(events.joined_text("text"), answer);
    assert_eq!(final_outputs(&events), [answer]);
}

#[tokio::test]
async fn guards_and_validation_each_have_their_own_retries() {
    let egress = json!({"deny": ["bluebird"], "on_block": "reject_to_agent"});
    let harness = counting(json!({"guardrails": {"egress": egress}})).await;
    let answers = ["bluebird", "{}", "bluebird", "{}", r#"{"n":1}"#];
    harness.provider.script(answers.map(say));

    let events = harness.turn(&ask("Count.")).await;

    assert_eq!(events.stop_kind(), "COMPLETED");
    let reasons = field_of_each(&events.of_kind("reset"), "/reason");
    assert_eq!(
        reasons,
        ["RESET_REASON_GUARD", "RESET_REASON_REPAIR"].repeat(2)
    );
    let trace = harness.last_trace(1).await;
    assert_eq!(trace["guards"][3]["verdict"], "VERDICT_BLOCKED");
    assert_eq!(trace["guards"][4]["verdict"], "VERDICT_BLOCKED");
}
