use rust_decimal::Decimal;

use super::{NewInput, UserContent, user_message};
use crate::failure::Failure;
use crate::kernel::testing::{Fixture, PLAIN_PROFILE, ask, user};
use crate::limits::MAX_ID_BYTES;
use crate::proto as pb;

const TWO_MODELS: &str = "
profiles:
  - id: agent
    model:
      allow: [lab/large, lab/small]
      fallback: [lab/small]
      select:
        - { label: best, model: lab/large }
        - { label: fast, model: lab/small }
      max_budget_usd: '0.50'
      config:
        lab/large: { price: { input: '1', output: '1' } }
        lab/small: { price: { input: '1', output: '1' } }
";

fn fault_paths(failure: &Failure) -> Vec<&str> {
    let faults = failure.faults().iter();
    faults.map(|fault| fault.path.as_str()).collect()
}

#[tokio::test]
async fn every_field_that_is_too_large_is_reported_at_once() {
    let fixture = Fixture::new(PLAIN_PROFILE).await;
    let request = pb::RunTurnRequest {
        conversation_id: "c".repeat(MAX_ID_BYTES + 1),
        subject: "s".repeat(MAX_ID_BYTES + 1),
        ..ask("Hello")
    };

    let failure = fixture.check(request).err().unwrap();

    assert_eq!(fault_paths(&failure), ["conversation_id", "subject"]);
}

#[tokio::test]
async fn a_field_that_the_profile_does_not_allow_is_refused() {
    struct Case {
        request: pb::RunTurnRequest,
        path: &'static str,
    }
    let cases = [
        Case {
            request: pb::RunTurnRequest {
                model: "lab/other".to_owned(),
                ..ask("Hello")
            },
            path: "model",
        },
        Case {
            request: pb::RunTurnRequest {
                thinking: Some(true),
                ..ask("Hello")
            },
            path: "thinking",
        },
        Case {
            request: pb::RunTurnRequest {
                credentials: [("lab".to_owned(), "a-key".to_owned())].into(),
                ..ask("Hello")
            },
            path: "credentials",
        },
        Case {
            request: pb::RunTurnRequest {
                output_schema_json: "{}".to_owned(),
                ..ask("Hello")
            },
            path: "output_schema_json",
        },
    ];
    let fixture = Fixture::new(PLAIN_PROFILE).await;

    for case in cases {
        let failure = fixture.check(case.request).err().unwrap();
        assert_eq!(fault_paths(&failure), [case.path]);
    }
}

#[tokio::test]
async fn a_model_is_chosen_by_id_then_by_label_then_by_default() {
    struct Case {
        model: &'static str,
        select: &'static str,
        chosen: &'static str,
    }
    let cases = [
        Case {
            model: "",
            select: "",
            chosen: "lab/large",
        },
        Case {
            model: "",
            select: "fast",
            chosen: "lab/small",
        },
        Case {
            model: "lab/large",
            select: "fast",
            chosen: "lab/large",
        },
    ];
    let fixture = Fixture::new(TWO_MODELS).await;

    for case in cases {
        let request = pb::RunTurnRequest {
            model: case.model.to_owned(),
            select: case.select.to_owned(),
            ..ask("Hello")
        };
        let (checked, _) = fixture.check(request).unwrap();
        assert_eq!(checked.models.first.model.id, case.chosen);
    }
}

#[tokio::test]
async fn the_chosen_model_is_not_its_own_fallback() {
    let fixture = Fixture::new(TWO_MODELS).await;
    let request = pb::RunTurnRequest {
        model: "lab/small".to_owned(),
        ..ask("Hello")
    };

    let (checked, _) = fixture.check(request).unwrap();

    assert!(checked.models.fallbacks.is_empty());
}

#[tokio::test]
async fn a_request_can_lower_the_profiles_budget_but_not_raise_it() {
    let fixture = Fixture::new(TWO_MODELS).await;
    let budget_with = |max_budget_usd: &str| {
        let request = pb::RunTurnRequest {
            max_budget_usd: max_budget_usd.to_owned(),
            ..ask("Hello")
        };
        fixture.check(request).unwrap().0.spec.max_budget
    };

    assert_eq!(budget_with("0.10"), Some(Decimal::new(10, 2)));
    assert_eq!(budget_with("9"), Some(Decimal::new(50, 2)));
}

#[tokio::test]
async fn only_a_turn_with_system_text_has_a_canary() {
    let fixture = Fixture::new(PLAIN_PROFILE).await;
    let has_canary = |system: &str| {
        let request = pb::RunTurnRequest {
            system: system.to_owned(),
            ..ask("Hello")
        };
        let (checked, _) = fixture.check(request).unwrap();
        checked.spec.answer.canary.is_some()
    };

    assert!(has_canary("Be brief."));
    assert!(!has_canary(""));
}

#[tokio::test]
async fn blank_text_makes_a_message_with_no_parts() {
    let (context, _stream) = Fixture::new(PLAIN_PROFILE).await.context();
    let content = UserContent {
        text: " \n".to_owned(),
        ..UserContent::default()
    };

    let message = user_message(&context.spec.profile, content, context.ids()).unwrap();

    assert_eq!(message.parts, []);
}

#[test]
fn a_resume_can_bring_new_messages() {
    let resume = pb::Resume::default();
    let messages = vec![user("Never mind.")];

    let input = NewInput::new(messages.clone(), Some(resume.clone()), None, None);

    assert_eq!(input, Ok(NewInput::Resume { resume, messages }));
}

#[test]
fn inputs_that_ask_for_two_things_are_refused() {
    #[derive(Default)]
    struct Case {
        messages: Vec<pb::Message>,
        resume: Option<pb::Resume>,
        continue_from: Option<pb::ContinueFrom>,
        repair: Option<pb::Repair>,
        path: &'static str,
    }
    let cases = [
        Case {
            resume: Some(pb::Resume::default()),
            continue_from: Some(pb::ContinueFrom::default()),
            path: "resume",
            ..Case::default()
        },
        Case {
            resume: Some(pb::Resume::default()),
            repair: Some(pb::Repair::default()),
            path: "resume",
            ..Case::default()
        },
        Case {
            continue_from: Some(pb::ContinueFrom::default()),
            messages: vec![user("And another thing.")],
            path: "continue_from",
            ..Case::default()
        },
        Case {
            continue_from: Some(pb::ContinueFrom::default()),
            repair: Some(pb::Repair::default()),
            path: "continue_from",
            ..Case::default()
        },
    ];

    for case in cases {
        let input = NewInput::new(case.messages, case.resume, case.continue_from, case.repair);
        assert_eq!(fault_paths(&input.unwrap_err()), [case.path]);
    }
}
