//! A structured answer that takes more than one reply.

use super::{counting, final_outputs};
use crate::support::*;

fn count_to_the_end() -> Value {
    merged(ask("Count."), json!({"auto_continue": true}))
}

#[tokio::test]
async fn a_continued_answer_is_validated_whole() {
    let harness = counting(json!({})).await;
    let replies = [say_truncated(r#"{"n":1"#), say("2}")];
    harness.provider.script(replies);

    let events = harness.turn(&count_to_the_end()).await;

    assert_eq!(final_outputs(&events), [r#"{"n":12}"#]);
}

#[tokio::test]
async fn an_answer_in_many_pieces_is_validated_whole_whatever_of_it_the_host_repeats() {
    let harness = counting(json!({})).await;
    for repeated in ["", "2", r#"{"n":12"#] {
        harness.provider.script([
            say_truncated(r#"{"n":1"#),
            say_truncated("2"),
            Reply::status(400, ""),
            say("3}"),
        ]);
        let mut history = Vec::new();
        let earlier_requests = [
            ask("Count."),
            continue_from("LENGTH", ""),
            continue_from("LENGTH", repeated),
        ];
        for request in earlier_requests {
            harness.chat(request, &mut history).await;
        }

        let last_request = continue_from("PROVIDER_ERROR", repeated);
        let events = harness.chat(last_request, &mut history).await;

        assert_eq!(final_outputs(&events), [r#"{"n":123}"#], "{repeated}");
    }
}

#[tokio::test]
async fn patterns_leave_the_escapes_of_a_continued_answer_valid() {
    let harness = counting(json!({"guardrails": {"egress": {"deny": ["bluebird"]}}})).await;
    let start = r#"{"z":"one"#;
    let rest = "\\ntwo\",\n\"n\":1}";
    let replies = [say_truncated(start), Reply::status(503, ""), say(rest)];
    harness.provider.script(replies);

    let events = harness.turn(&count_to_the_end()).await;

    assert_eq!(final_outputs(&events), [format!("{start}{rest}")]);
}
