use super::{StateBinding, StateScope, Transcript, text};
use crate::failure::Failure;
use crate::kernel::testing::{
    Fixture, PLAIN_PROFILE, assistant, assistant_calls, call, tool_result, user,
};
use crate::limits::Limits;
use crate::proto::{self as pb, Origin, Role};

fn check(messages: Vec<pb::Message>) -> Result<Transcript, Failure> {
    Transcript::new(messages, "history", &Limits::default())
}

fn continue_prompt() -> pb::Message {
    let mut message = user("Go on.");
    message.set_origin(Origin::Continue);
    message
}

fn binding_after(subject: &str, prompt: &str) -> StateBinding {
    let scope = StateScope {
        subject: subject.to_owned(),
        ..StateScope::default()
    };
    let mut binding = StateBinding::new(scope, true);
    binding.extend_prompt(|| prompt.into());
    binding
}

#[test]
fn plain_content_becomes_a_text_part() {
    let message = pb::Message {
        role: Role::User.into(),
        content: "Hello".to_owned(),
        ..Default::default()
    };

    let transcript = check(vec![message]).unwrap();

    assert_eq!(transcript.messages(), [user("Hello")]);
}

#[test]
fn each_fault_is_named_by_its_path() {
    struct Case {
        messages: Vec<pb::Message>,
        fault: &'static str,
    }
    let lookup = call("c1", "lookup", "{}");
    let cases = [
        Case {
            messages: vec![pb::Message::default()],
            fault: "history[0].role: is required",
        },
        Case {
            messages: vec![user("Hi"), assistant("")],
            fault: "history[1].parts[0]: is empty",
        },
        Case {
            messages: vec![user("Hi"), tool_result("c1", "found")],
            fault: "history[1].parts[0]: answers no open call of the assistant message before it",
        },
        Case {
            messages: vec![assistant_calls(&[lookup.clone(), lookup])],
            fault: "history[0].parts[1]: repeats a call's id",
        },
    ];

    for case in cases {
        let failure = check(case.messages).unwrap_err();
        assert_eq!(failure.message, case.fault);
    }
}

#[test]
fn a_message_that_is_added_is_returned() {
    let mut transcript = check(Vec::new()).unwrap();

    let added = transcript.push(user("Hello"));

    assert_eq!(added.map(text).as_deref(), Some("Hello"));
}

#[test]
fn an_empty_message_is_not_added() {
    let mut transcript = check(Vec::new()).unwrap();

    assert_eq!(transcript.push(assistant("")), None);
    assert_eq!(transcript.messages(), []);
}

#[test]
fn the_last_calls_say_which_have_results() {
    let calls = [call("c1", "lookup", "{}"), call("c2", "lookup", "{}")];
    let messages = vec![assistant_calls(&calls), tool_result("c2", "found")];
    let transcript = check(messages).unwrap();

    let last_calls = transcript.last_calls();

    let have_results: Vec<bool> = last_calls.iter().map(|call| call.has_result).collect();
    assert_eq!(have_results, [false, true]);
}

#[test]
fn calls_that_a_user_message_follows_are_not_the_last() {
    let calls = [call("c1", "lookup", "{}")];
    let transcript = check(vec![assistant_calls(&calls), user("Never mind.")]).unwrap();

    assert!(transcript.last_calls().is_empty());
}

#[test]
fn the_last_answer_joins_the_pieces_that_continue_each_other() {
    let transcript = check(vec![
        assistant("An older answer."),
        user("Count."),
        assistant("One, "),
        continue_prompt(),
        assistant("two."),
    ]);

    assert_eq!(transcript.unwrap().last_answer(), "One, two.");
}

#[tokio::test]
async fn provider_state_opens_only_for_the_same_owner_and_prompt() {
    struct Case {
        subject: &'static str,
        prompt: &'static str,
        opens: bool,
    }
    let cases = [
        Case {
            subject: "ann",
            prompt: "Hello",
            opens: true,
        },
        Case {
            subject: "bob",
            prompt: "Hello",
            opens: false,
        },
        Case {
            subject: "ann",
            prompt: "Goodbye",
            opens: false,
        },
    ];
    let fixture = Fixture::new(PLAIN_PROFILE).await;
    let keyring = fixture.kernel.keyring();
    let sealed = binding_after("ann", "Hello").seal(b"reasoning", keyring);

    for case in cases {
        let opened = binding_after(case.subject, case.prompt).open(&sealed, keyring);
        let name = format!("{} after {}", case.subject, case.prompt);
        assert_eq!(opened.is_some(), case.opens, "{name}");
    }
}
