//! The history rules, on the fixtures that every client shares and on pauses.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use serde_json::{Value, json};
use turnpike_client::proto as pb;
use turnpike_client::{Conversation, json as proto_json};

const HISTORY_CASES: &str = include_str!("../../fixtures/history.json");
/// A conversation of four messages that is paused on a refund.
const SAVED_V1: &str = include_str!("../../fixtures/saved-v1.json");

fn apply(chat: &mut Conversation, event: Value) {
    chat.apply(&proto_json::from_str(&event.to_string()).unwrap());
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn paused() -> Conversation {
    Conversation::from_json(SAVED_V1).unwrap()
}

fn file(id: &str) -> pb::Media {
    pb::Media {
        id: id.into(),
        mime_type: "image/png".into(),
        data: vec![1, 2, 3].into(),
        ..Default::default()
    }
}

fn attachment(id: &str) -> pb::TurnInput {
    pb::TurnInput {
        attachments: vec![file(id)],
        ..Default::default()
    }
}

fn speech(id: &str) -> pb::TurnInput {
    pb::TurnInput {
        voice: vec![file(id)],
        ..Default::default()
    }
}

fn message_naming(file_id: &str) -> Value {
    json!({"role": "ROLE_USER", "parts": [{"media": {"id": file_id, "mimeType": "image/png"}}]})
}

fn first_part(chat: &Conversation) -> pb::part::Kind {
    chat.history()[0].parts[0].kind.clone().unwrap()
}

fn results() -> Vec<pb::ToolResult> {
    vec![pb::ToolResult {
        call_id: "call_1".into(),
        ..Default::default()
    }]
}

#[test]
fn each_shared_case_gives_its_history_after_saving_and_loading() {
    let cases: Vec<Value> = serde_json::from_str(HISTORY_CASES).unwrap();
    for case in cases {
        let mut chat = Conversation::new("default");
        chat.say(attachment(""));
        for event in case["events"].as_array().unwrap() {
            apply(&mut chat, event.clone());
        }

        let mut loaded = Conversation::from_json(&chat.to_json().unwrap()).unwrap();
        let request = parse(&proto_json::to_string(&loaded.say("Hi")).unwrap());
        assert_eq!(
            request["input"]["history"], case["history"],
            "{}",
            case["name"]
        );
    }
}

#[test]
fn a_conversation_of_version_1_is_saved_as_it_was_loaded() {
    assert_eq!(parse(&paused().to_json().unwrap()), parse(SAVED_V1));
}

#[test]
fn loading_skips_the_fields_of_a_later_release() {
    let chat = Conversation::from_json(r#"{"profile": "support", "later": 1}"#).unwrap();
    assert_eq!(chat.profile, "support");
}

#[test]
fn loading_refuses_what_is_not_one_conversation() {
    for text in ["", "[]", r#"{"input": 1}"#, "{} {}"] {
        assert!(Conversation::from_json(text).is_err(), "{text}");
    }
}

#[test]
fn a_conversation_that_was_saved_with_no_pause_loads_with_none() {
    let saved = Conversation::new("default").to_json().unwrap();
    let loaded = Conversation::from_json(&saved).unwrap();
    assert_eq!(loaded.resume_token(), None);
}

#[test]
fn compaction_keeps_the_bytes_of_an_earlier_turns_file() {
    let mut chat = Conversation::new("default");
    chat.say(attachment("f"));
    apply(&mut chat, json!({"message": message_naming("f")}));
    apply(&mut chat, json!({"done": {"usage": {}}}));

    let compacted = json!({"dropCount": 1, "replacement": [message_naming("f")]});
    apply(&mut chat, json!({"compacted": compacted}));
    assert_eq!(first_part(&chat), pb::part::Kind::Media(file("f")));
}

#[test]
fn compaction_drops_no_more_than_there_is() {
    let mut chat = paused();
    apply(&mut chat, json!({"compacted": {"dropCount": 99}}));
    assert_eq!(chat.history(), []);
}

#[test]
fn speech_gets_its_bytes_back() {
    let mut chat = Conversation::new("default");
    chat.say(speech("f"));
    apply(&mut chat, json!({"message": message_naming("f")}));
    assert_eq!(first_part(&chat), pb::part::Kind::Media(file("f")));
}

#[test]
fn session_permissions_go_with_the_next_request() {
    let mut chat = Conversation::new("default");
    let done = json!({"usage": {}, "sessionPermissions": ["refund"]});
    apply(&mut chat, json!({"done": done}));
    assert_eq!(chat.say("Hi").session_permissions, ["refund"]);
}

#[test]
fn a_saved_conversation_answers_its_pauses_question() {
    let mut chat = Conversation::new("default");
    apply(
        &mut chat,
        json!({"done": {"usage": {}, "resumeToken": "t"}}),
    );
    let mut chat = Conversation::from_json(&chat.to_json().unwrap()).unwrap();
    let answers = vec![pb::ElicitationAnswer {
        question_id: "q1".into(),
        action: pb::ElicitationAction::Decline.into(),
        ..Default::default()
    }];

    let request = chat.resume_with_answers(answers.clone(), Vec::new(), Vec::new());

    let resume = request.resume.unwrap();
    assert_eq!(resume.token, "t");
    assert_eq!(resume.answers, answers);
}

#[test]
fn a_resume_has_the_pauses_token_and_the_decisions() {
    let mut chat = Conversation::new("default");
    apply(
        &mut chat,
        json!({"done": {"usage": {}, "resumeToken": "t"}}),
    );
    let decisions = vec![pb::CallDecision {
        call_id: "call_1".into(),
        decision: pb::Decision::Approve.into(),
        ..Default::default()
    }];

    let request = chat.resume(decisions.clone(), Vec::new());
    let token = "t".to_owned();
    let expected = pb::Resume {
        token,
        decisions,
        ..Default::default()
    };
    assert_eq!(request.resume, Some(expected));
}

#[test]
fn new_input_of_any_kind_takes_the_pauses_token_along() {
    for input in ["Any news?".into(), attachment("f"), speech("f")] {
        let mut chat = paused();
        let resume = chat.say(input).resume.unwrap();
        assert_eq!(Some(resume.token.as_str()), chat.resume_token());
    }
}

#[test]
fn empty_input_does_not_resume() {
    assert_eq!(paused().say("").resume, None);
}

#[test]
fn new_input_has_no_token_once_the_pause_is_forgotten() {
    let mut chat = paused();
    chat.forget_pause();
    assert_eq!(chat.say("Any news?").resume, None);
}

#[test]
fn a_finished_turn_ends_the_pause() {
    let mut chat = paused();
    apply(&mut chat, json!({"done": {"usage": {}}}));
    assert_eq!(chat.resume_token(), None);
}

#[test]
fn a_message_past_the_pause_ends_it() {
    let mut chat = paused();
    apply(&mut chat, json!({"message": {"role": "ROLE_ASSISTANT"}}));
    assert_eq!(chat.resume_token(), None);
}

#[test]
fn a_tools_message_leaves_the_pause() {
    let mut chat = paused();
    apply(&mut chat, json!({"message": {"role": "ROLE_TOOL"}}));
    assert!(chat.resume_token().is_some());
}

#[test]
fn the_done_of_a_lost_turn_leaves_the_pause() {
    let mut chat = paused();
    apply(&mut chat, json!({"done": {}}));
    assert!(chat.resume_token().is_some());
}

#[test]
fn results_are_in_the_request_but_not_yet_in_the_history() {
    let mut chat = paused();
    let request = chat.resume(Vec::new(), results());
    assert_eq!(request.input.unwrap().history.len(), 5);
    assert_eq!(chat.history().len(), 4);
}

#[test]
fn only_the_latest_requests_results_join_the_history() {
    let mut chat = paused();
    let _refused = chat.resume(Vec::new(), results());
    let accepted = chat.resume(Vec::new(), results());
    apply(&mut chat, json!({"started": {}}));
    assert_eq!(chat.history(), accepted.input.unwrap().history);
}

#[test]
fn new_input_drops_the_results_of_a_refused_resume() {
    let mut chat = paused();
    let _refused = chat.resume(Vec::new(), results());
    chat.say("Never mind.");
    apply(&mut chat, json!({"started": {}}));
    assert_eq!(chat.history(), paused().history());
}
